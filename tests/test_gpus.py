"""What is particular to a GPU: long rows, large layouts, subnormal numbers and a second device."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from arrayboost import (
    BaggingClassifier,
    DecisionStump,
    ObliqueStump,
    RandomForestClassifier,
    fit_many,
    model_selection,
)
from arrayboost._core.shallow import layout
from arrayboost._runtime.gpu_reductions import MOST_FOR_A_BLOCK
from arrayboost._runtime.hardware import every_device
from arrayboost._training.search_setup import Features

from .conftest import Place
from .helpers import assert_identical, bagged, boosted, messy, smooth, tree, uneven_weights

LONG = MOST_FOR_A_BLOCK + 2048


@pytest.mark.parametrize(
    ("shape", "axis"), [((1, LONG), 1), ((2, LONG + 5), -1), ((1, 9000, 8), 1), ((3, 30_000), None)]
)
def test_long_rows_give_what_numpy_does(gpu, shape, axis):
    x, xp = np.random.default_rng(0).integers(-4000, 4000, shape) << 38, gpu.backend.xp
    x[..., -1] += 1 << 55  # an extreme among the elements that are left over
    for name in ("sum", "max", "min", "argmax", "count_nonzero"):
        found = getattr(xp, name)(gpu(x), axis=axis, keepdims=True)
        assert_array_equal(gpu.read(found), getattr(np, name)(x, axis, keepdims=True), name)
    flags = (x < -3990 << 38).astype(np.int8)
    assert_array_equal(gpu.read(xp.argmax(gpu(flags), axis=axis)), flags.argmax(axis))
    if axis is not None:
        assert_array_equal(gpu.read(xp.cumulative_sum(gpu(x), axis=axis)), x.cumsum(axis))
        assert_array_equal(gpu.read(xp.sort(gpu(x), axis=axis)), np.sort(x, axis))
        assert_array_equal(gpu.read(xp.argsort(gpu(x), axis=axis)), x.argsort(axis, stable=True))


@pytest.mark.parametrize(
    "model",
    [boosted(None, 2), boosted(DecisionStump(max_bins=9), 2), bagged(tree(2, max_features=1), 1)],
    ids=["stumps", "bins", "bagged-trees"],
)
def test_no_block_of_threads_gets_a_long_row(gpu, model):
    recorder = pytest.importorskip("gpu_on_cpu", reason="only a stand-in GPU lists its launches")
    if gpu.name != "cupy":
        pytest.skip("PyTorch's launches have no shapes")
    X, y = smooth(LONG, 2)
    with recorder.launches() as launches:
        clone(model).fit(gpu(X), y).predict_proba(gpu(X))
    assert max(x.elements for x in launches if x.grid) >= LONG
    assert not [x for x in launches if x.grid and x.elements > MOST_FOR_A_BLOCK * math.prod(x.grid)]


@pytest.mark.parametrize(
    ("cells", "columns", "kinds"),
    [
        (2**20, [0, 1, 4], "dense"),
        (4000, [0, 4, 5], "dense"),
        (700, [0, 4, 5], "dense+dense+dense"),
        (700, [1, 3], "packed"),
    ],
)
@pytest.mark.parametrize("criterion", ["error", "gini"])
def test_every_layout_is_reached(gpu, tile_cells, monkeypatch, cells, columns, kinds, criterion):
    X, y = messy(600)
    X, weights = X[:, columns], uneven_weights(600)
    model = boosted(DecisionStump(criterion=criterion), 3)
    expected, plans, plan = clone(model).fit(X, y, weights), [], layout.plan_search
    monkeypatch.setattr(layout, "plan_search", lambda *args: plans.append(plan(*args)) or plans[-1])
    tile_cells(cells * (1 + (criterion == "gini")))
    assert_identical(model.fit(gpu(X), y, weights), expected)
    assert ("+".join(["dense"] * len(plans[0].dense)) or "packed") == kinds


@pytest.mark.parametrize("learner", [DecisionStump(), ObliqueStump(), tree(2)], ids=str)
def test_subnormal_float32_features_are_not_zeros(backend, learner):
    X, y = smooth()
    with np.errstate(under="ignore"):
        X = (X * [1e-43, 1, 1, 1e-38]).astype(np.float32)
    expected = boosted(learner, 3).fit(X.astype(np.float64), y)
    assert_identical(boosted(learner, 3).fit(backend(X), y), expected)
    assert_identical(fit_many(boosted(learner, 3), [backend(X)], [y])[0], expected)
    assert_array_equal(backend.read(expected.predict_proba(backend(X))), expected.predict_proba(X))


@pytest.fixture
def second(gpu):
    """A device that is not the current one."""
    others = [x for name, x in every_device().items() if name.startswith(f"{gpu.name}:")]
    if len(others) < 2:
        pytest.skip("needs two GPUs")
    return Place(gpu.name, next(x for x in others if x is not gpu.backend))


def test_every_call_works_on_a_device_that_is_not_current(gpu, second):
    X, y = smooth(60, n_classes=3)
    gentle = boosted(None, 3, algorithm="gentle")

    def answers(on):
        rows, small, tables = on(X), on(X.astype(np.float32)), [on(X[:40]), on(X[40:])]
        model, batch = clone(gentle).fit(rows, on(y)), fit_many(gentle, rows, [y, y[::-1]])
        early = boosted(n_iter_no_change=1, scoring="neg_log_loss")
        yield from (model.predict(small), model.predict_proba(X=rows), model.row_weights(rows, y))
        yield from (model.estimators_[0].predict(rows), model.contributions(rows).values)
        yield from (*model.staged_predict(rows), *batch.staged_score(rows, y))
        yield from (batch.predict(rows), batch.predict_proba(rows), batch.score(rows, y))
        yield from batch.decision_function(tables)
        yield fit_many(gentle, tables, [y[:40], y[40:]], n_shards=2).predict(rows)
        yield early.fit(rows, y).predict(rows)
        yield early.fit(rows, y, X_val=gpu(X), y_val=y).predict(rows)
        yield bagged(DecisionStump()).fit(rows, y).predict(rows)
        search = model_selection.GridSearchCV(gentle, {"n_estimators": [2]}, scoring="f1_macro")
        yield search.fit(rows, y).predict(rows)
        yield on(model_selection.cross_val_score(gentle, rows, y, cv=2, scoring="f1_macro"))
        yield on([model.score(rows, y), *model.staged_score(rows, y)])

    current = gpu.backend.xp.empty(0).device if gpu.name == "cupy" else None
    for found, expected in zip(answers(second), answers(np.asarray), strict=True):
        assert second.read(found) == pytest.approx(expected, rel=1e-12, abs=1e-15)
        assert current is None or gpu.backend.xp.empty(0).device == current


@pytest.mark.parametrize(
    "model", [BaggingClassifier(), RandomForestClassifier(10, max_depth=8)], ids=str
)
def test_bags_fit_in_the_free_memory(gpu, monkeypatch, model):
    if gpu.name != "cuda":
        pytest.skip("only PyTorch records its peak")
    import torch

    X, y = smooth(600, 20)
    rows, free = gpu(X, np.float32), 50 * 4 * X.size
    monkeypatch.setattr(type(gpu.backend), "free_bytes", lambda _: free)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    clone(model).fit(rows, y)
    assert torch.cuda.max_memory_allocated() - before < free


@pytest.mark.parametrize(
    "model", [bagged(tree(), 3), boosted(tree(2), 2)], ids=["bags", "boosters"]
)
def test_a_slice_that_runs_out_of_memory_is_halved(gpu, monkeypatch, model):
    X, y = smooth()
    expected, learner, sizes = fit_many(model, X, [y, 1 - y, y]), Features.learner, []

    def cramped(features, job, task, models):
        sizes.append(len(models))
        if len(models) > most:
            raise gpu.backend.out_of_memory("out of memory")
        return learner(features, job, task, models)

    monkeypatch.setattr(Features, "learner", cramped)
    most = 2
    for ours, theirs in zip(fit_many(model, gpu(X), [y, 1 - y, y]), expected, strict=True):
        assert_identical(ours, theirs)
    assert sizes[0] > 2
    most = 0
    with pytest.raises(gpu.backend.out_of_memory):
        clone(model).fit(gpu(X), y)
