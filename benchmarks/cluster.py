"""One model over two worker processes of one thread each, on the loopback address."""

from contextlib import contextmanager

import numpy as np

import arrayboost as ab

from . import contenders as c
from .timing import Comparison, Contender

N_ROWS, N_FEATURES, N_ROUNDS = 4_000_000, 20, 100
ON_DASK, IN_MEMORY, XGB_DASK = "arrayboost.dask", "`fit` with two threads", "XGBoost on Dask"
LOOPBACK = "127.0.0.1"


def cluster(folder):
    with local_client() as client:
        X, y = table_on(client, N_ROWS, 2)
        X_test, y_test = _block(99, 20_000), _labels(_block(99, 20_000))
        rows, labels, model = X.compute(), y.compute(), c.stumps(256, n_jobs=2)

        def error(fitted):
            return c.error_of(fitted, X_test, y_test)

        contenders = [
            Contender(ON_DASK, N_ROUNDS, lambda n: ab.dask.fit(c.sized(model, n), X, y), error),
            Contender(IN_MEMORY, N_ROUNDS, lambda n: c.sized(model, n).fit(rows, labels), error),
            Contender(
                XGB_DASK,
                N_ROUNDS,
                lambda n: _xgboost(client, X, y, n),
                lambda booster: np.mean((booster.inplace_predict(X_test) > 0.5) != y_test),
            ),
        ]
        title = f"{N_ROWS:,} x {N_FEATURES} on two workers, {N_ROUNDS} stumps of 256 bins"
        yield Comparison(title, "rounds", contenders)


@contextmanager
def local_client():
    from distributed import Client, LocalCluster

    here = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0", "silence_logs": 40}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **here) as workers,
        Client(workers) as client,
    ):
        yield client


def table_on(client, n_rows, n_parts):
    """Made on the workers, which take the parts in turn."""
    import dask.array as da
    from distributed import wait

    size, names = n_rows // n_parts, sorted(client.nthreads())
    blocks = [client.submit(_block, i, size, workers=names[i % 2]) for i in range(n_parts)]
    labels = client.map(_labels, blocks)
    wait(labels)
    X = da.concatenate([da.from_delayed(x, (size, N_FEATURES), np.float32) for x in blocks])
    return X, da.concatenate([da.from_delayed(x, (size,), np.int64) for x in labels])


def _block(seed, n_rows):
    return np.random.default_rng(seed).standard_normal((n_rows, N_FEATURES), np.float32)


def _labels(X):
    """As `data.synthetic` has them, with the last feature's digits for a seed of the noise."""
    noise = np.random.default_rng(int(abs(X[0, -1]) * 1e6)).standard_normal(len(X))
    return (X[:, :10] @ np.linspace(1, 0.2, 10) + X[:, 1] ** 2 - 1 + noise > 0).astype(np.int64)


def _xgboost(client, X, y, n_rounds):
    from xgboost import collective, dask

    settings = {"max_depth": 1, "tree_method": "hist", "objective": "binary:logistic"}
    here = collective.Config(tracker_host_ip=LOOPBACK)
    rows = dask.DaskQuantileDMatrix(client, X, y)
    return dask.train(client, settings, rows, n_rounds, coll_cfg=here)["booster"]
