"""Groups in production: keys of several columns, a fallback, and updates."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from arrayboost import fit_many
from tests.helpers import (
    assert_identical,
    bagged,
    boosted,
    reopened,
    smooth,
    summed,
    uneven_weights,
)

X, Y = smooth(240, n_classes=3)
KEY = pd.DataFrame(
    {"shop": np.array(["b", "a", "c"])[np.arange(240) % 3], "item": np.arange(240) // 120}
)
TUPLES = list(KEY.itertuples(index=False, name=None))
SHOP, IS_OLD = KEY.shop.to_numpy(), KEY.shop.to_numpy() != "c"
COPIES = [reopened, lambda x: pickle.loads(pickle.dumps(x))]


def of_old_shops(model, X=X, y=Y, **options):
    return fit_many(
        model,
        X[np.flatnonzero(IS_OLD), ...],
        y[IS_OLD],
        groups=SHOP[IS_OLD],
        fallback=True,
        **options,
    )


FORMS = {
    "pandas": KEY,
    "categories": KEY.astype("category"),
    "Polars": pl.from_pandas(KEY),
    "MultiIndex": pd.MultiIndex.from_frame(KEY),
    "tuples": TUPLES,
    "a Series of tuples": pd.Series(TUPLES),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_key_of_two_columns(form):
    batch = fit_many(boosted(), X, Y, groups=FORMS[form])
    assert batch.groups_.tolist() == sorted(set(TUPLES))
    own = (KEY.shop == "b") & (KEY["item"] == 1)
    assert_identical(batch.for_group(("b", 1)), boosted().fit(X[own], Y[own]))
    expected = batch.predict_proba(X, groups=TUPLES)
    assert_array_equal(expected[own], batch.for_group(("b", 1)).predict_proba(X[own]))
    for copy in COPIES:
        assert copy(batch).groups_.tolist() == batch.groups_.tolist()
        assert_array_equal(copy(batch).predict_proba(X, groups=KEY), expected)


@pytest.mark.parametrize(
    "part",
    [
        pd.date_range("2024-01-01", periods=2),
        pd.date_range("2024-01-01", periods=2, tz="Europe/Paris"),
        pd.period_range("2024-01", periods=2, freq="M"),
        pd.interval_range(0, 2),
        pd.Index([datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)]),
        pd.to_timedelta([1, 2], "h"),
        pd.Index([0.5, 1.5]),
        pd.Index([False, True]),
    ],
    ids=lambda x: str(x.dtype),
)
def test_any_kind_of_label_may_be_a_part(part):
    key = KEY.assign(item=part[KEY["item"]])
    batch, expected = (fit_many(boosted(), X, Y, groups=x) for x in (key, KEY))
    for found in batch, reopened(batch), batch[:4].updated(reopened(batch[2:])):
        assert_array_equal(found.predict(X, key), expected.predict(X, KEY))
        assert_identical(found.for_group(("a", part[1])), expected[1])


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (KEY[["item", "shop"]], r"has the columns \['item', 'shop'\]"),
        (KEY.shop, "of another kind, such as \\('a', 0\\)"),
        (KEY.astype(str), "of another kind"),
        ([*TUPLES[1:], ("a",)], "tuples of one length"),
        (KEY.assign(shop=KEY.shop.where(IS_OLD)), "missing values"),
    ],
)
def test_a_mistaken_key_is_not_handed_to_the_fallback(groups, message):
    with pytest.raises(ValueError, match=message):
        reopened(fit_many(boosted(), X, Y, groups=KEY, fallback=True)).predict(X, groups)


def test_without_a_fallback_new_labels_are_named_and_counted():
    batch = fit_many(boosted(), X, Y, groups=np.arange(240) % 2)
    assert batch.fallback_ is None
    with pytest.raises(
        ValueError,
        match=r"8 labels that have no model: group 2, 3, 4, 5, 6 and 3 more.*fallback=True",
    ):
        batch.predict(X, np.arange(240) % 10)
    with pytest.raises(ValueError, match="needs groups"):
        fit_many(boosted(), X, Y, fallback=True)


@pytest.mark.parametrize("model", [boosted(), bagged(), summed()], ids=lambda x: type(x).__name__)
def test_the_fallback_answers_for_new_groups(backend, model):
    batch = fit_many(model, backend(X[IS_OLD]), Y[IS_OLD], groups=SHOP[IS_OLD], fallback=True)
    whole, plain = clone(model).fit(X[IS_OLD], Y[IS_OLD]), fit_many(model, X, Y, groups=SHOP)[:2]
    assert_identical(batch.fallback_, whole)
    assert_identical(batch.for_group("c"), whole)
    assert (len(batch), len(batch.feature_importances_), len(batch.predict(X))) == (2, 2, 2)
    for method in "predict", "predict_proba", "decision_function":
        if hasattr(batch, method):
            found = backend.read(getattr(batch, method)(backend(X), SHOP))
            assert_array_equal(found[~IS_OLD], getattr(whole, method)(X[~IS_OLD]))
            assert_array_equal(found[IS_OLD], getattr(plain, method)(X[IS_OLD], SHOP[IS_OLD]))
    explained = backend.read(batch.contributions(backend(X), SHOP).values)
    assert_allclose(explained[~IS_OLD], whole.contributions(X[~IS_OLD]).values)
    scores = plain.score(X[IS_OLD], Y[IS_OLD], groups=SHOP[IS_OLD])
    assert_array_equal(backend.read(batch.score(backend(X), Y, groups=SHOP)), scores)
    assert_array_equal(list(batch.staged_score(X, Y, groups=SHOP))[-1], scores)
    assert np.isnan(batch.score(X[~IS_OLD], Y[~IS_OLD], groups=SHOP[~IS_OLD])).all()


def test_the_fallback_goes_wherever_the_batch_does():
    batch = of_old_shops(boosted(None, 6), np.column_stack([0 * X[:, :1], X]), n_shards=2)
    rows, whole = np.column_stack([0 * X[:, :1], X]), batch.fallback_
    new = np.full(240, "new")
    for copy in *COPIES, lambda x: x[1:]:
        assert_array_equal(copy(batch).predict_proba(rows, new), whole.predict_proba(rows))
    assert_array_equal(batch.truncated(2).predict(rows, new), whole.truncated(2).predict(rows))
    assert_array_equal(
        batch.compacted().predict(rows[:, batch.used_features_], new), whole.predict(rows)
    )


def test_a_slice_keeps_the_fallbacks_classes():
    batch = fit_many(boosted(), X, Y, groups=Y, fallback=True)[:1]
    assert batch.classes_.tolist() == [0, 1, 2]
    assert_array_equal(batch.predict(X, np.full(240, 9)), batch.fallback_.predict(X))


def test_the_fallback_stops_on_all_the_validation_rows():
    model, weights = boosted(None, 30, n_iter_no_change=3), uneven_weights(160)
    held = {"X_val": X[::-1], "y_val": Y[::-1]}
    batch = of_old_shops(model, sample_weight=weights, groups_val=SHOP[::-1], **held)
    assert_identical(batch.fallback_, clone(model).fit(X[IS_OLD], Y[IS_OLD], weights, **held))


def test_an_update_has_the_newer_model_of_each_group():
    frame = pd.DataFrame(X).add_prefix("x").assign(level=np.array(["p", "q"])[Y % 2])
    names, is_new = np.array(["low", "mid", "top"]), SHOP != "a"
    old = fit_many(
        boosted(), frame[IS_OLD], names[Y.clip(1)][IS_OLD], groups=SHOP[IS_OLD], fallback=True
    )
    newer = boosted(None, 9, algorithm="logit")
    new = fit_many(newer, frame[is_new], names[Y][is_new], groups=list(SHOP[is_new]))
    both = old.updated(new)
    assert (both.groups_.tolist(), both.classes_.tolist()) == (["a", "b", "c"], names.tolist())
    assert old.groups_.tolist() == ["a", "b"]
    for copy in lambda x: x, *COPIES:
        for ours, theirs in zip(copy(both), [old[0], *new], strict=True):
            assert_identical(ours, theirs)
        assert_identical(copy(both).fallback_, old.fallback_)
    found = both.predict(frame, SHOP)
    assert_array_equal(found[is_new], new.predict(frame[is_new], SHOP[is_new]))
    assert_array_equal(found[~is_new], old[0].predict(frame[~is_new]))


def test_an_update_takes_the_newer_fallback_and_is_saved():
    old, new = of_old_shops(boosted()), of_old_shops(boosted(None, 7))
    both = reopened(old.updated(new[[False, True]]))
    assert [x.n_estimators for x in (*both, both.fallback_)] == [old[0].n_estimators, 7, 7]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda f: fit_many(bagged(), f, Y, groups=SHOP), "of one class"),
        (lambda f: fit_many(boosted(), f, Y), "fitted with groups"),
        (lambda f: fit_many(boosted(), f.iloc[:, 1:], Y, groups=SHOP), "count of columns"),
        (lambda f: fit_many(boosted(), f.iloc[:, ::-1], Y, groups=SHOP), "same columns"),
        (lambda f: fit_many(boosted(), f.assign(x0=SHOP), Y, groups=SHOP), "'x0' holds number"),
        (lambda f: fit_many(boosted(), f, Y.astype(str), groups=SHOP), "classes of one kind"),
        (lambda f: fit_many(boosted(), f, Y, groups=KEY), "of another kind"),
    ],
)
def test_batches_that_do_not_agree_are_refused(other, message):
    frame = pd.DataFrame(X).add_prefix("x")
    with pytest.raises(ValueError, match=message):
        fit_many(boosted(), frame, Y, groups=SHOP).updated(other(frame))


def test_no_rows_and_a_module(torch):
    batch = fit_many(boosted(), X, Y, groups=KEY.assign(item=Y), fallback=True)[:2]
    assert batch.predict_proba(X[:0], KEY[:0]).shape == (0, 3)
    assert_array_equal(batch.to_torch("predict_proba")(torch.asarray(X)), batch.predict_proba(X))
