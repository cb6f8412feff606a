from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from arrayboost import BaggingRegressor, fit_many, load
from tests.helpers import assert_identical, boosted, plain, reopened

X, y = plain()


TEXT = np.array(["né", "oui"])[y]


@pytest.mark.parametrize(
    ("odd", "usual"),
    [
        (np.strings.encode(TEXT, "utf-8"), TEXT),
        (pd.Series(np.strings.encode(TEXT, "utf-8").tolist()), TEXT.astype(object)),
        (TEXT.astype(np.dtypes.StringDType()), TEXT),
        (y.astype(">i4"), y),
        (y.astype(">f8"), y),
        ([Decimal(int(label)) for label in y], y),
        (pl.Series(y).cast(pl.Int128), y),
    ],
    ids=["bytes", "bytes objects", "strings", "big-endian", "big floats", "decimals", "int128"],
)
def test_label_types(backend, tmp_path, odd, usual):
    model, expected = boosted().fit(backend(X), odd), boosted().fit(X, usual)
    model.save(tmp_path / "model")
    assert model.score(backend(X), usual) == expected.score(X, odd) == expected.score(X, usual)
    assert expected.score(X, load(tmp_path / "model").predict(backend(X))) == 1


def test_wide_numbers_as_a_target_or_a_column():
    model, whole = BaggingRegressor(n_estimators=2, random_state=0), np.round(X * 100)
    expected = model.fit(whole, whole[:, 0] / 4).predict(whole)
    frame = pl.DataFrame(whole).cast(pl.Int128)
    decimals = [Decimal(value) / 4 for value in whole[:, 0]]
    assert_array_equal(model.fit(frame, decimals).predict(frame), expected)
    with pytest.raises(ValueError, match="too large to tell apart"):
        boosted().fit(X, [2**80 + int(label) for label in y])


def test_a_masked_weight_is_zero(backend):
    gone = np.arange(200) % 3 == 0
    masked, expected = np.ma.array(np.ones(200), mask=gone), boosted().fit(X[~gone], y[~gone])
    assert_identical(boosted().fit(backend(X), y, masked), expected)
    assert_identical(fit_many(boosted(), backend(X), y, sample_weight=[masked] * 2)[1], expected)
    assert expected.score(backend(X), y, masked) == expected.score(X[~gone], y[~gone])


@pytest.mark.parametrize(
    "with_gaps",
    [
        lambda gone: np.where(gone, np.nan, y),
        lambda gone: np.where(gone, None, TEXT),
        lambda gone: [np.nan if x else label for x, label in zip(gone, TEXT.tolist(), strict=True)],
        lambda gone: pd.Series(y, dtype="Int64").mask(gone),
        lambda gone: np.ma.array(y, mask=gone),
    ],
    ids=["nan", "none", "list", "nullable", "masked"],
)
def test_an_absent_row_needs_no_label(backend, with_gaps):
    gone = np.arange(200) % 3 == 0
    labels, expected = with_gaps(gone), boosted().fit(X[~gone], y[~gone])
    model = boosted().fit(backend(X), labels, ~gone)
    batch = fit_many(boosted(), backend(X), labels, sample_weight=[~gone, ~gone])
    for found in model, batch[1]:
        assert_array_equal(found.decision_function(X), expected.decision_function(X))
    assert model.score(X, labels, ~gone) == expected.score(X[~gone], y[~gone])
    with pytest.raises(ValueError, match=r"y contains (missing|NaN)"):
        fit_many(boosted(), X, labels, sample_weight=[~gone, gone])


@pytest.mark.parametrize("kind", [list, pl.Series, lambda labels: np.array(labels, dtype=object)])
def test_text_that_ends_in_a_null_is_its_own_label(kind):
    labels = [["a", "a\0"][number] for number in y]
    model = reopened(boosted().fit(X, kind(labels)))
    assert model.classes_.tolist() == ["a", "a\0"]
    assert model.score(X, kind(labels)) == boosted().fit(X, y).score(X, y)
    assert fit_many(boosted(), [X, X], [kind(labels)] * 2).classes_.tolist() == ["a", "a\0"]
    assert fit_many(boosted(), X, X[:, 2] > 0, groups=kind(labels)).groups_.tolist() == ["a", "a\0"]


def test_labels_that_no_array_keeps_apart_are_refused():
    for pair, message in [
        ([b"a", b"a\0"], "differ only in zero bytes"),
        ([-1, 2**63 + 1], "too large to tell apart"),
        ([2.0**53, 2**53 + 1], "too large to tell apart"),
    ]:
        with pytest.raises(ValueError, match=message):
            boosted().fit(X, [pair[number] for number in y])


def test_large_labels_are_found_in_any_integer_type(backend):
    signed, other = 2**60 + y, X[:, 2] > 0
    unsigned = backend(signed, np.uint64)
    assert boosted().fit(X, signed).score(X, unsigned) == boosted().fit(X, y).score(X, y)
    batch = fit_many(boosted(), X, other, groups=signed)
    assert_array_equal(backend.read(batch.predict(backend(X), unsigned)), other)
    with pytest.raises(ValueError, match="have no model"):
        batch.predict(X, backend(signed + 2, np.uint64))


def test_a_list_of_labels_on_both_sides_of_int64s_end():
    ids = [1, 2**63, 2**63 + 1]
    labels = [ids[row % 3] for row in range(200)]
    assert boosted().fit(X, labels).classes_.tolist() == ids
    assert fit_many(boosted(), X, y, groups=labels).groups_.tolist() == ids
    mixed = [2**60 + y, (2**60 + y).astype(np.uint64)]
    for rows in X, [X, X]:
        assert fit_many(boosted(), rows, mixed).classes_.tolist() == [2**60, 2**60 + 1]
