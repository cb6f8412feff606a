"""One model over worker processes on the loopback address."""

import os
import pickle
import signal
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import arrayboost as ab
from arrayboost import DecisionStump, DecisionTreeRegressor
from arrayboost._files.plain_data import to_plain
from arrayboost._runtime.backends import Backend
from arrayboost._training.history import History

from .helpers import assert_identical, bagged, boosted, messy, smooth, summed, tree, uneven_weights

# A worker that is killed leaves its sockets for the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


class InProcess:
    """A client that runs each task at once, so that many models can be compared quickly."""

    class Done:
        def __init__(self, value):
            self.value = value

        def release(self):
            del self.value

    def compute(self, tasks):
        return list(map(self.Done, dask.compute(*tasks, scheduler=dask.get)))

    def submit(self, function, *arguments, pure):
        return self.Done(function(*(x.value if isinstance(x, self.Done) else x for x in arguments)))

    def map(self, function, *lists, key):
        return [
            self.submit(function, *arguments, pure=False) for arguments in zip(*lists, strict=True)
        ]

    def gather(self, futures):
        return [future.value for future in futures]


def stump(**options):
    return DecisionStump(**{"max_bins": 8} | options)


def binned(depth=3, **options):
    return tree(depth, max_bins=8, **options)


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
    "least-squares trees": (summed(numeric(4, min_samples_leaf=2, monotonic_cst=SIGNS), 2), 0),
}


def parted(x, sizes):
    return da.from_array(x, chunks=(sizes, *x.shape[1:]), asarray=False, name=False)


def assert_same_model(found, expected):
    assert_identical(found, expected)
    (ours, arrays), (theirs, others) = to_plain(found._fitted), to_plain(expected._fitted)
    assert ours == theirs
    for name in "models/level_shares", "models/n_rows", "models/unit":
        assert_array_equal(arrays[name], others[name], name)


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
    "name", ["discrete", "logit", "least squares", "drucker", "pruned", "balanced trees"]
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
@pytest.mark.parametrize("name", ["discrete", "logit, many", "drucker", "least squares"])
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


def test_early_stopping_that_cannot_work_is_refused_or_warned_of():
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
    with pytest.warns(UserWarning, match="a score that never changed"):
        fit(model.set_params(learning_rate=1e-6))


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


def customers():
    X, y = smooth(300, n_classes=3)
    frame = pd.DataFrame(
        {
            "x": X[:, 0],
            "plan": np.where(X[:, 3] ** 2 > 1, "pro", np.where(y == 0, "free", "team")),
            "grade": pd.cut(X[:, 1], 5, labels=list("edcba")),
            "day": pd.to_datetime(np.round(X[:, 3] * 99), unit="D"),
            "y": np.array(["a", "b", "c"])[y],
            "weight": uneven_weights(300),
        }
    ).sort_values("y", ignore_index=True)
    frame.loc[:80, "plan"], frame.loc[100:160, ["y", "weight"]] = None, [None, 0]
    return frame


def test_a_frame_on_worker_processes(client, capsys):
    frame, model = customers(), boosted(stump(), algorithm="logit", verbose=1)
    spread = dd.from_pandas(frame.assign(row=range(300)), npartitions=6)
    spread, frame = spread[spread.row < 240], frame[:240]  # which leaves a partition empty
    found = ab.dask.fit(model, spread.iloc[:, :4], spread.y, spread.weight)
    assert "6/6" in capsys.readouterr().err
    assert not hasattr(model, "classes_")
    assert_same_model(found, model.fit(frame.iloc[:, :4], frame.y, frame.weight))
    for method in "predict", "predict_proba":
        answers = ab.dask.predict(found, spread.iloc[:, :4], method)
        assert_array_equal(
            answers.compute(), getattr(model, method)(frame.iloc[:, :4]), strict=True
        )


def assert_nothing_is_left(client):
    deadline = time.monotonic() + 20
    while held := sum(client.run(lambda dask_worker: len(dask_worker.data)).values()):
        assert time.monotonic() < deadline, held
        time.sleep(0.05)


def after_round(monkeypatch, number, act):
    add = History.add

    def add_and_act(history, outcomes):
        add(history, outcomes)
        if history.n_rounds == number:
            act()

    monkeypatch.setattr(History, "add", add_and_act)


def test_a_worker_that_is_killed_changes_nothing(client, monkeypatch):
    (X, y), model, killed = smooth(3000), boosted(binned(2)), []
    expected = clone(model).fit(X, y)

    def kill():
        held = client.run(lambda dask_worker: (len(dask_worker.data), os.getpid())).values()
        killed.append(max(held))
        os.kill(killed[0][1], signal.SIGKILL)

    after_round(monkeypatch, 3, kill)
    found = ab.dask.fit(model, parted(X, 800), parted(y, 800))
    assert killed[0][0] > 0
    assert_same_model(found, expected)
    assert_array_equal(
        ab.dask.predict(found, da.from_array(X, (999, 3))).compute(), expected.predict(X)
    )
    client.wait_for_workers(2, timeout=60)
    assert_nothing_is_left(client)


def test_a_fit_that_fails_or_is_interrupted_leaves_nothing(client, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    X, y = smooth()
    with pytest.raises(ValueError, match="y contains NaN") as failed:
        ab.dask.fit(boosted(stump()), parted(X, 40), parted(np.r_[y[1:], np.nan], 40))
    after_round(monkeypatch, 2, interrupt)
    with pytest.raises(KeyboardInterrupt) as interrupted:
        ab.dask.fit(boosted(stump()), parted(X, 40), parted(y, 40))
    assert_nothing_is_left(client)
    assert all(error.traceback for error in (failed, interrupted))  # which hold the fits' frames


def test_what_reaches_the_client_does_not_grow_with_the_rows():
    class Counting(InProcess):
        largest = 0

        def gather(self, futures):
            found = super().gather(futures)
            self.largest = max(self.largest, len(pickle.dumps(found)))
            return found

    sizes = []
    for n_rows in 1000, 20_000:
        X, y = smooth(n_rows)
        ab.dask.fit(
            boosted(binned(), 2),
            parted(X, n_rows // 2),
            parted(y, n_rows // 2),
            client=(counting := Counting()),
        )
        sizes.append(counting.largest)
    assert sizes[0] == sizes[1] < 20_000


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


def test_bad_data_is_refused():
    (X, y), model = smooth(), boosted(stump())
    levels = dd.from_pandas(pd.DataFrame({"town": [f"t{i}" for i in range(120)]}), npartitions=3)
    for arguments, message in [
        ((X, y), "must be a Dask array"),
        ((parted(X, 50), parted(y[1:], 50)), "120 rows, but y has 119"),
        ((parted(X, 50), parted(y, 50), parted(y * 0, 50)), "no row of positive weight"),
        ((levels, parted(y, 50)), "'town' has over 64 levels"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            ab.dask.fit(model, *arguments, client=InProcess())


def test_a_fit_that_lacks_memory_points_here(monkeypatch):
    monkeypatch.setattr(Backend, "free_bytes", lambda _: 0)
    with pytest.raises(MemoryError, match=r"arrayboost\.dask\.fit"):
        boosted().fit(np.broadcast_to(0.0, (10**5, 200)), np.arange(10**5) % 2)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A table in eight Parquet files, and a second one to merge it with."""
    folder, (X, y) = tmp_path_factory.mktemp("tables"), smooth(8000, 10)
    key = np.random.default_rng(0).permutation(8000)
    tables = (
        pd.DataFrame(X).add_prefix("x").assign(y=y, key=key),
        pd.DataFrame({"key": key, "w": 1 + key % 2}),
    )
    for name, table in zip("ab", tables, strict=True):
        dd.from_pandas(table, npartitions=8).to_parquet(folder / name)
    return dd.read_parquet(folder / "a"), dd.read_parquet(folder / "b")


FEATURES = [f"x{number}" for number in range(10)]


@pytest.mark.parametrize(
    "shuffle",
    [
        lambda a, b: a.merge(b, on="key"),
        lambda a, b: a.drop_duplicates("key").assign(w=lambda x: 1 + x.key % 2),
        lambda a, b: a.merge(b, on="key").set_index("x9", drop=False),
    ],
    ids=["merge", "drop_duplicates", "set_index"],
)
def test_rows_keep_their_labels_and_weights_through_a_shuffle(client, stored, shuffle):
    table, model = shuffle(*stored), boosted(stump(), 3)
    found, whole = ab.dask.fit(model, table[FEATURES], table.y, table.w), table.compute()
    assert_same_model(found, clone(model).fit(whole[FEATURES], whole.y, whole.w))


def test_collections_that_were_shuffled_apart_are_refused(client, stored):
    table, model = stored[0].drop_duplicates("key"), boosted(stump(), 1)
    for X in table[FEATURES], table[FEATURES].values:
        with pytest.raises(ValueError, match="X and y come from separate shuffles"):
            ab.dask.fit(model, X, table.y.values)
    frame = pd.DataFrame({"x": range(9)})
    X, y = (dd.from_pandas(x, npartitions=1, sort=False) for x in (frame, frame.x[::-1] > 4))
    with pytest.raises(ValueError, match="same index in different orders"):
        ab.dask.fit(model, X, y)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_answers_for_a_frame_keep_its_index(method):
    X, y = smooth()
    frame = pd.DataFrame(X, index=[f"row {number:03}" for number in range(120)]).add_prefix("x")
    model = boosted().fit(frame, np.array(["no", "yes"])[y])
    lazy = ab.dask.predict(model, dd.from_pandas(frame, npartitions=3), method)
    found = lazy.compute(scheduler="sync")
    assert_array_equal(found, getattr(model, method)(frame))
    assert (list(found.index), lazy.known_divisions) == (list(frame.index), True)
    assert method != "predict_proba" or list(found.columns) == ["no", "yes"]


def test_dask_sees_how_large_the_parts_are():
    class Weighing(InProcess):
        def submit(self, function, *arguments, pure):
            done = super().submit(function, *arguments, pure=pure)
            sizes[type(done.value).__name__] = dask.sizeof.sizeof(done.value)
            return done

    (X, y), sizes = smooth(20_000), {}
    frame = pd.DataFrame(X).add_prefix("x").assign(text=np.array(["a" * 100, "b"])[y])
    spread = dd.from_pandas(frame, npartitions=1)
    ab.dask.fit(boosted(stump(), 1), spread, parted(y, 20_000), client=Weighing())
    assert min(sizes["_Read"], sizes["Partition"]) > frame.memory_usage(deep=True).sum()
    assert sizes["Binned"] > 6 * 20_000 * 20
