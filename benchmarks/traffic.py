"""What one boosting round asks of a GPU, counted on PyTorch's `meta` device."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import product
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from arrayboost import fit_many
from arrayboost._core.engine import Tuning
from arrayboost._runtime import engines
from arrayboost._runtime.backends import map_arrays
from arrayboost._training import boosting

from .contenders import stumps
from .data import synthetic


class _CaughtError(Exception):
    pass


def round_on_meta(model, X, y, weights=None, tile_cells=engines.GPU_TILE_CELLS):
    """The round and the first state that a GPU would be given, with shapes but no values."""
    caught, moved = [], {}

    def catch(xp, step, state, *_):
        caught.extend((step, state))
        raise _CaughtError

    model = type(model)(**model.get_params(deep=False) | {"n_jobs": 1})
    with (
        mock.patch.object(
            engines, "tuning_for", return_value=Tuning(tile_cells, fixed_shapes=True)
        ),
        mock.patch.object(boosting, "repeat", catch),
        suppress(_CaughtError),
    ):
        fit_many(model, torch.asarray(X), y, sample_weight=weights)

    # Every part of the round shares this engine, so moving it in place moves them all.
    vars(caught[0].rule.engine).update(device="meta", threads=engines.Threads(1))
    return map_arrays(lambda x: moved.setdefault(id(x), x.to("meta")), caught)


@dataclass
class Traffic:
    operations: int = 0  # that launch a kernel, which views do not
    bytes: int = 0  # read and written, if every operand comes from memory once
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


def measure():
    """The first round also builds constants, so the second is the one that is counted."""
    rows = []
    for shape, max_bins in product([(1_000_000, 100), (20_000, 20)], [None, 256]):
        data = synthetic(*shape)
        step, state = round_on_meta(stumps(max_bins), data.X, data.y[None])
        step(state)
        traffic = traffic_of(step, state)
        rows.append({"shape": shape, "max_bins": max_bins, **asdict(traffic)})
    return rows
