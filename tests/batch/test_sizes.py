"""A batch's work and memory go by what its models hold, and not by the largest of them."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest

from arrayboost import fit_many
from arrayboost.model_selection import cross_val_score
from tests.helpers import boosted, peak_bytes, smooth


def peak_of(call):
    call()
    return peak_bytes(call)


def calls_in(call):
    """The count of calls to our own functions, which does not vary as a time does."""
    call()
    events = []
    sys.setprofile(
        lambda frame, event, _: events.append((event, frame.f_globals.get("__name__", "")))
    )
    try:
        call()
    finally:
        sys.setprofile(None)
    return sum(event == "call" and name.startswith("arrayboost.") for event, name in events)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_no_python_runs_for_each_column_of_numbers(library, tile_cells):
    tile_cells(2**26)

    def count(n_columns):
        X = np.random.default_rng(0).random((20, n_columns))
        frame = pytest.importorskip(library).DataFrame({f"x{i}": x for i, x in enumerate(X.T)})
        model, y = boosted(n_jobs=1), np.arange(20) % 2
        return calls_in(lambda: model.fit(frame, y).predict(frame))

    assert count(2000) - count(200) < 100


def test_no_python_runs_for_each_group_of_a_frame(tile_cells):
    tile_cells(2**26)
    X, y = smooth(6000)
    y[::10], y[1::10] = 0, 1  # so that every group has both classes
    frame = pd.DataFrame(X).add_prefix("x").assign(level=np.array(["a", "b"])[np.arange(6000) % 2])

    def counts(n_groups):
        groups = np.arange(6000) * n_groups // 6000
        batch = fit_many(boosted(n_jobs=1), frame, y, groups=groups)
        calls = (
            lambda: fit_many(boosted(n_jobs=1), frame, y, groups=groups),
            lambda: batch.score(frame, y, groups=groups),
            lambda: batch.for_group(3),
        )
        return np.array(list(map(calls_in, calls)))

    assert (counts(600) - counts(60) < [540, 540, 1]).all()  # less than one for a group


def test_a_gpu_launches_no_more_for_ten_times_the_groups(torch):
    from benchmarks.traffic import traffic_in

    X, y = smooth(6000)
    X = torch.asarray(X)

    def counts(n_groups):
        groups = np.random.default_rng(0).integers(n_groups, size=6000)
        batch = fit_many(boosted(n_jobs=1), X, y, groups=groups)
        fitting = traffic_in(lambda: fit_many(boosted(n_jobs=1), X, y, groups=groups))
        predicting = traffic_in(lambda: batch.predict_proba(X, groups))
        return np.array([[x.operations, x.waits] for x in (fitting, predicting)])

    assert (counts(200) <= 1.2 * counts(20)).all()


def test_one_long_validation_table_pads_no_other():
    (X, y), groups = smooth(12_000), np.arange(4000) // 40

    def fit(lengths):
        held = {"X_val": X[4000:], "y_val": y[4000:], "groups_val": np.repeat(range(100), lengths)}
        return lambda: fit_many(
            boosted(n_iter_no_change=2), X[:4000], y[:4000], groups=groups, **held
        )

    assert peak_of(fit([5030] + [30] * 99)) < 2 * peak_of(fit([80] * 100))


def test_one_long_model_pads_no_other():
    X, y = smooth(500)
    batch = fit_many(boosted(), X, y, params={"n_estimators": [2] * 300 + [400]})
    parts = [peak_of(lambda some=some: some.predict(X)) for some in (batch[:300], batch[300:])]
    assert peak_of(lambda: batch.predict(X)) < 2 * sum(parts)


def test_nothing_has_the_shape_of_models_by_all_labels():
    (X, y), groups = smooth(12_000), np.arange(12_000) // 20

    def study(labels):
        batch = fit_many(boosted(class_weight="balanced"), X, labels, groups=groups)
        batch.score(X, labels, groups=groups, scoring="f1_macro")

    assert peak_of(lambda: study(y + 2 * groups)) < 2 * peak_of(lambda: study(y))


def test_short_folds_cost_no_more_in_a_long_table():
    X, y = smooth(100_000)
    folds = [(np.arange(x, x + 100), np.arange(x + 100, x + 120)) for x in range(0, 5000, 100)]
    short, long = (
        peak_of(lambda n=n: cross_val_score(boosted(), X[:n], y[:n], cv=folds))
        for n in (6000, 100_000)
    )
    assert long < short + X.nbytes


def test_groups_share_an_ordered_categorys_levels(tmp_path):
    (X, y), levels = smooth(2000), [f"level {index}" for index in range(5000)]
    column = pd.Categorical.from_codes(np.arange(2000) * 2, levels, ordered=True)
    frame = pd.DataFrame({"x": X[:, 0], "level": column})

    def sizes(n_groups):
        batch = fit_many(boosted(), frame, y, groups=np.arange(2000) % n_groups)
        batch.save(tmp_path / "batch")
        return np.array([(tmp_path / "batch").stat().st_size, len(pickle.dumps(batch))])

    assert (sizes(50) < 2 * sizes(2)).all()
