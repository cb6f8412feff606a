"""What one boosting round asks of a GPU, counted on PyTorch tensors that are treated as a GPU's."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from unittest import mock

import numpy as np
import torch
from sklearn.base import is_classifier
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from arrayboost import AdaBoostClassifier, DecisionStump, RandomForestClassifier, fit_many
from arrayboost._core.engine import Tuning
from arrayboost._runtime import engines
from arrayboost._runtime.backends import map_arrays
from arrayboost._training.boosting import local_booster

from .contenders import boosted_trees, least_squares, logit, stumps
from .data import embeddings, many_targets, read, synthetic, with_numbers
from .own_tables import logit as own_logit
from .own_tables import stopping_early, tables


class _CaughtError(Exception):
    pass


def as_on_a_gpu(tile_cells=engines.GPU_TILE_CELLS):
    tuning = Tuning(tile_cells, fixed_shapes=True)
    return mock.patch.object(engines, "tuning_for", return_value=tuning)


def first_round(model, X, y, weights=None, tile_cells=engines.GPU_TILE_CELLS):
    """The round and the first state that a GPU would be given."""
    caught = []

    def catch(xp, step, state, *_):
        caught.extend((step, state))
        raise _CaughtError

    model = type(model)(**model.get_params(deep=False) | {"n_jobs": 1})
    with (
        as_on_a_gpu(tile_cells),
        mock.patch.object(local_booster, "repeat", catch),
        suppress(_CaughtError),
    ):
        fit_many(model, torch.asarray(X), y, sample_weight=weights)
    # Every part of the round shares this engine, so a change in place reaches them all.
    vars(caught[0].rule.engine).update(threads=engines.Threads(1))
    return caught


def round_on_meta(*arguments):
    """As `first_round`, with shapes but no values."""
    caught, moved = first_round(*arguments), {}
    on_meta = partial(map_arrays, lambda x: moved.setdefault(id(x), x.to("meta")))
    rule = vars(caught[0].rule)
    vars(rule["engine"]).update(device="meta")
    rule.update({name: on_meta(x) for name, x in rule.items()})
    return on_meta(caught)


@dataclass
class Traffic:
    operations: int = 0  # that launch a kernel, which views do not
    bytes: int = 0  # read and written, if every operand comes from memory once
    waits: int = 0  # for a value or a count that the host must read
    from_host: int = 0  # operations that build a tensor from a host value


class _Counter(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.traffic = Traffic()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        inputs, outputs = (
            [x for x in tree_leaves(side) if torch.is_tensor(x)]
            for side in ((args, kwargs), result)
        )
        name = func.overloadpacket.__name__
        self.traffic.from_host += name == "lift_fresh" or any(
            x.device.type == "cpu" for x in inputs + outputs
        )
        self.traffic.waits += name in ("_local_scalar_dense", "nonzero", "repeat_interleave")
        if not func.is_view and name != "_unsafe_view":
            self.traffic.operations += 1
            read = sum(map(_bytes, inputs))
            if name == "index_select":  # it reads only what it picks
                read = _bytes(inputs[1]) + _bytes(result)
            self.traffic.bytes += read + sum(map(_bytes, outputs))
        return result


def _bytes(x):
    return min(x.nbytes, x.untyped_storage().nbytes())  # a broadcast view is read once


def traffic_of(step, state):
    with _Counter() as counter:
        step(state)
    return counter.traffic


def traffic_in(call):
    """All that a call on PyTorch's tensors would ask of a GPU."""
    with as_on_a_gpu(), _Counter() as counter:
        call()
    return counter.traffic


def _jobs():
    """Each one's name, model, rows, features and number of models."""
    table, gini = (40_000, 50, 1), AdaBoostClassifier(DecisionStump(criterion="gini"))
    yield "Discrete stumps", stumps(), *table
    yield "Gini stumps", gini, *table
    yield "Least-squares stumps", least_squares(1), *table
    yield "Logit stumps", logit(1), *table
    yield "Discrete stumps, 256 bins", stumps(256), *table
    yield "Discrete, depth 3, 64 bins", boosted_trees(3, 64), *table
    yield "Logit, depth 3, 64 bins", logit(3, 64), *table
    yield "Least squares, depth 3, 64 bins", least_squares(3, 64), *table
    yield "Logit, depth 6, 64 bins", logit(6, 64), *table
    yield "Logit, depth 3", logit(3), *table
    yield "Least squares, depth 3", least_squares(3), *table
    yield "Logit stumps", logit(1), 1_000_000, 50, 1
    yield "Logit, depth 3", logit(3), 1_000_000, 50, 1
    yield "16 models of logit stumps", logit(1), 2_000, 100, 16
    yield "16 models of logit, depth 3, 64 bins", logit(3, 64), 10_000, 20, 16


def _row(name, shape, n_learners, traffic):
    return {
        "Work": name,
        "Data": "{:,} x {}".format(*shape),
        "Operations": f"{traffic.operations:,}",
        "Waits": f"{traffic.waits:,}",
        "Bytes a cell": f"{traffic.bytes / (n_learners * shape[0] * shape[1]):,.0f}",
    }


def _of_a_forest(name, X, y):
    forest = RandomForestClassifier(random_state=0, n_jobs=1)
    traffic = traffic_in(lambda: forest.fit(torch.asarray(X), y))
    return _row(f"A whole forest of 100, {name}", X.shape, 100, traffic)


def measure(folder):
    """The first round also builds constants, so the second is the one that is counted."""
    rows = []
    for name, model, n_rows, n_features, n_models in _jobs():
        data = synthetic(n_rows, n_features)
        data = data if is_classifier(model) else with_numbers(data)
        y = data.y[None] if n_models == 1 else many_targets(n_models, n_rows, n_features).y
        step, state = first_round(model, data.X, y)
        traffic = traffic_of(step, step(state)[0])
        rows.append(_row(name, data.X.shape, n_models, traffic))
    for n_classes in 2, 10:
        data = embeddings(40_000, 50, n_classes)
        step, state = first_round(stumps(64), data.X, data.y[None])
        name = f"Discrete stumps, 64 bins, {n_classes} classes"
        rows.append(_row(name, data.X.shape, 1, traffic_of(step, step(state)[0])))
    for name, model, lengths, n_features in (
        ("100 tables, least squares, depth 3", stopping_early(), [400] * 100, 6),
        ("32 tables, logit, depth 3, 32 bins", own_logit(32), [2_000] * 32, 20),
        ("32 tables, logit, depth 3", own_logit(None), [2_000] * 32, 20),
    ):
        X, y = map(np.stack, tables(lengths, n_features, is_classifier(model))[:2])
        step, state = first_round(model, X, y)
        rows.append(_row(name, X.shape[1:], len(X), traffic_of(step, step(state)[0])))
    if folder:
        X, y = read(folder, "spambase")
        rows.append(_of_a_forest("spambase", X.to_numpy(copy=True), y))
    return rows
