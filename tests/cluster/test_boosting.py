import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import arrayboost as ab
from arrayboost import DecisionTreeRegressor
from arrayboost._runtime.backends import Backend
from tests.cluster.helpers import InProcess, assert_same_model, binned, parted, stump
from tests.helpers import (
    IGNORES_OPEN_SOCKETS,
    bagged,
    boosted,
    messy,
    smooth,
    summed,
    uneven_weights,
)

pytestmark = IGNORES_OPEN_SOCKETS


def numeric(depth, **options):
    return DecisionTreeRegressor(max_depth=depth, max_bins=16, **options)


SIGNS = [1, 0, -1, 0, 0, -1]
MODELS = {
    "discrete": (boosted(stump()), 2),
    "fast rate": (boosted(stump(max_bins=300), learning_rate=1.6, class_weight={0: 3}), 2),
    "samme": (boosted(stump(criterion="error"), learning_rate=0.5), 3),
    "many classes": (boosted(binned(), 3), 7),
    "entropy": (boosted(binned(2, criterion="entropy"), 3), 2),
    "real": (boosted(stump(monotonic_cst=SIGNS), algorithm="real"), 2),
    "gentle": (boosted(binned(2), 3, algorithm="gentle"), 3),
    "logit": (boosted(binned(4, min_samples_leaf=3, monotonic_cst=SIGNS), 3, algorithm="logit"), 2),
    "logit, many": (boosted(stump(min_samples_leaf=0.1), 3, algorithm="logit"), 3),
    "random axis": (boosted(stump(max_features=1)), 2),
    "random trees": (
        boosted(binned(max_features=2, min_samples_split=20, min_weight_fraction_leaf=0.05), 3),
        3,
    ),
    "pruned": (boosted(binned(4, max_leaf_nodes=5), 3, class_weight="balanced"), 3),
    "balanced logit": (boosted(stump(), 3, algorithm="logit", class_weight="balanced"), 2),
    "balanced trees": (boosted(binned(2, class_weight="balanced"), 3), 3),
    "a class left out": (boosted(binned(2, class_weight={0: 0, 1: 2}, min_samples_leaf=0.1), 3), 3),
    "least gain": (summed(numeric(3, min_impurity_decrease=0.02, max_leaf_nodes=6), 3), 0),
    "drucker": (ab.AdaBoostRegressor(numeric(3), n_estimators=3, loss="square"), 0),
    "least squares": (summed(numeric(1)), 0),
    "poisson": (summed(numeric(2, monotonic_cst=SIGNS), 3, algorithm="poisson"), 5),
    "least-squares trees": (summed(numeric(4, min_samples_leaf=2, monotonic_cst=SIGNS), 2), 0),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", MODELS)
def test_any_partitioning_gives_the_model_of_the_whole_table(tile_cells, name, seed):
    tile_cells([2**17, 2**17, 64][seed])
    model, n_classes = MODELS[name]
    X, y = messy(200, n_classes, seed)
    order, generator = np.argsort(y if seed else X[:, 0]), np.random.default_rng(seed)
    X, y, weights = (
        X[order],
        y[order],
        [None, uneven_weights(200), generator.random(200) ** 9][seed],
    )
    sizes = (1, 0, *np.diff([1, *np.sort(generator.integers(1, 200, 3)), 200]).tolist())
    spread = None if weights is None else parted(weights, (150, 0, 50))
    found = ab.dask.fit(model, parted(X, sizes), parted(y, (70, 130)), spread, InProcess())
    assert_same_model(found, clone(model).fit(X, y, weights))


@pytest.mark.parametrize(
    "name", ["discrete", "logit", "least squares", "poisson", "drucker", "pruned", "balanced trees"]
)
def test_partitions_on_any_back_end(backend, name):
    model, n_classes = MODELS[name]
    (X, y), weights = messy(90, n_classes), uneven_weights(90)
    if backend.name == "strict":
        pytest.skip("its arrays have no length, which Dask needs")
    blocks = [
        da.from_delayed(dask.delayed(backend)(x), x.shape, meta=np.empty((0, 0)))
        for x in (X[:30], X[30:])
    ]
    found = ab.dask.fit(
        model, da.concatenate(blocks), parted(y, 45), parted(weights, 90), InProcess()
    )
    assert_same_model(found, clone(model).fit(X, y, weights))


def test_a_perfect_round_and_a_round_at_chance():
    X = np.array([[0.0, 0], [1, 3], [2, 1], [3, 2], [4, 0], [5, 3]])
    model, y = boosted(binned(2, max_features=1), 30), np.array([0, 1, 0, 1, 1, 0])
    found = ab.dask.fit(model, parted(X, 2), parted(y, 2), client=InProcess())
    assert_same_model(found, clone(model).fit(X, y))
    y = (X[:, 1] > 1).astype(int)
    found = ab.dask.fit(model, parted(X, 2), parted(y, 2), client=InProcess())
    assert found.stop_reason_ == "perfect"
    assert_same_model(found, clone(model).fit(X, y))
    with pytest.warns(UserWarning, match="better than chance"):
        assert (
            len(ab.dask.fit(boosted(stump()), parted(X * 0, 2), parted(y, 2), client=InProcess()))
            == 0
        )


@pytest.mark.parametrize("scoring", [None, "loss"])
@pytest.mark.parametrize("name", ["discrete", "logit, many", "drucker", "least squares", "poisson"])
def test_early_stopping_gives_the_model_of_the_whole_tables(backend, name, scoring):
    if backend.name == "strict":
        pytest.skip("its arrays have no length, which Dask needs")
    model, n_classes = MODELS[name]
    model = clone(model).set_params(n_estimators=60, n_iter_no_change=4, scoring=scoring)
    (X, y), weights = messy(150, n_classes), uneven_weights(70)
    held = {"X_val": X[80:], "y_val": y[80:], "sample_weight_val": weights}
    spread = {name: parted(x, (1, 0, 39, 30)) for name, x in held.items()}
    spread["X_val"] = spread["X_val"].map_blocks(backend, meta=np.empty((0, 0)), name="placed")
    found = ab.dask.fit(model, parted(X[:80], 50), parted(y[:80], 50), None, InProcess(), **spread)
    expected = model.fit(X[:80], y[:80], **held)
    assert_same_model(found, expected)
    assert_array_equal(found.validation_score_, expected.validation_score_)
    assert found.stop_reason_ == "validation"


def test_early_stopping_that_cannot_work_is_refused():
    X, y = smooth()
    model, rows = boosted(stump(), n_iter_no_change=2), (parted(X, 50), parted(y, 50))

    def fit(model, X_val=rows[0], y_val=rows[1]):
        ab.dask.fit(model, *rows, client=InProcess(), X_val=X_val, y_val=y_val)

    for arguments, message in [
        ((clone(model).set_params(scoring="f1"),), "does not take a scorer"),
        ((boosted(stump()),), "n_iter_no_change must be set"),
        ((model, rows[0], None), "passed together"),
        ((model, rows[0][:, 1:]), "X_val has 3 features"),
        ((model, rows[0][1:]), "X_val has 119 rows, but y_val has 120"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(*arguments)


@pytest.mark.parametrize(
    ("model", "n_classes", "most"),
    [
        (boosted(stump()), 2, 2),
        (boosted(binned(3)), 3, 4),
        (boosted(stump(), algorithm="gentle"), 2, 4),
        (boosted(binned(3, monotonic_cst=SIGNS), algorithm="logit"), 2, 7),
        (summed(numeric(1)), 0, 8),
        (summed(numeric(3)), 0, 12),
    ],
)
def test_a_round_makes_few_round_trips(model, n_classes, most):
    class Counting(InProcess):
        n_trips = 0

        def gather(self, futures):
            self.n_trips += 1
            return super().gather(futures)

    (X, y), counts = messy(200, n_classes), []
    for n_rounds in 2, 3:
        model = clone(model).set_params(n_estimators=n_rounds)
        ab.dask.fit(model, parted(X, 100), parted(y, 100), client=(counting := Counting()))
        counts.append(counting.n_trips)
    assert 0 < counts[1] - counts[0] <= most


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (boosted(), "max_bins=256"),
        (boosted(binned(5)), "Lower max_depth"),
        (boosted(ab.ObliqueStump()), "oblique"),
        (boosted(LogisticRegression()), "outside learner"),
        (bagged(stump()), "only boosts"),
        (boosted(stump(), n_iter_no_change=3), "Pass X_val and y_val"),
        (boosted(stump(), resample=True), "resample"),
    ],
)
def test_what_a_cluster_cannot_do_is_refused_before_any_data_is_read(model, message):
    with pytest.raises(ValueError, match=message):
        ab.dask.fit(model, None, None)


def test_a_fit_that_lacks_memory_points_here(monkeypatch):
    monkeypatch.setattr(Backend, "free_bytes", lambda _: 0)
    with pytest.raises(MemoryError, match=r"arrayboost\.dask\.fit"):
        boosted().fit(np.broadcast_to(0.0, (10**5, 200)), np.arange(10**5) % 2)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 7.0}], ids=["balanced", "dict"])
def test_class_weight_weighs_the_validation_partitions_too(class_weight):
    model, n_classes = MODELS["logit, many"]
    model = clone(model).set_params(n_estimators=9, n_iter_no_change=4, class_weight=class_weight)
    X, y = messy(150, n_classes)
    held = {"X_val": X[80:], "y_val": y[80:]}
    spread = {name: parted(x, (1, 0, 39, 30)) for name, x in held.items()}
    found = ab.dask.fit(model, parted(X[:80], 50), parted(y[:80], 50), None, InProcess(), **spread)
    assert_array_equal(found.validation_score_, model.fit(X[:80], y[:80], **held).validation_score_)
