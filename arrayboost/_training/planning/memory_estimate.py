"""Refusing, before it starts, a fit that would run out of memory.

The estimates err on the low side, so that a fit which has room is not refused.
"""

from typing import NamedTuple

import numpy as np

from ..._data.rows import Rows
from ..._runtime.backends import HOST, Backend
from ..._runtime.memory import require_memory
from ..._types import Ints
from ..spec import BuiltIn, Spec

_SPREAD_IT = " arrayboost.dask.fit boosts one model over the memory of many workers."
_BYTES_PER_NODE = 150  # with the copies that are made while a model is put together
_BYTES_PER_CELL, _BYTES_PER_ROW = 7, 60  # to train one member
_BYTES_PER_CELL_SENT = 4  # more, if X must be copied to a GPU
# The further bytes a row takes: for each member after the first, and for each class if the
# criterion keeps a sum for every class.
_STUMP_BYTES, _TREE_BYTES = (100, 28), (140, 55)


def require_room_to_train(spec: Spec, rows: Rows, backend: Backend) -> None:
    """Refuse a fit if even one of its models cannot be trained on the back end."""
    if not isinstance(learner := spec.learner, BuiltIn):
        return
    size, table = _Size.of(rows), rows.table
    n_members = spec.method.members_per_model(size.n_classes)
    further, per_class = _STUMP_BYTES if learner.max_depth == 1 else _TREE_BYTES
    each_row = _BYTES_PER_ROW + further * (n_members - 1)
    if learner.criterion in ("error", "edge") and n_members == 1 and size.n_classes > 2:
        each_row += per_class * size.n_classes

    each_cell = _BYTES_PER_CELL
    if backend.on_gpu and table.backend is not backend:
        each_cell += _BYTES_PER_CELL_SENT
    n_cells = table.n_stored * size.n_rows // table.shape[0]
    n_bytes = n_cells * each_cell + size.n_rows * each_row
    require_memory(backend, n_bytes, f"Training on {size}", size.advice or _SPREAD_IT)


def require_room_for_result(fits: list[tuple[Spec, Ints]], rows: Rows, what: str) -> None:
    """Refuse fits whose finished models the host could not hold.

    fits: each spec, with the `n_estimators` of its models. what: the words that begin the message.
    """
    size = _Size.of(rows)
    n_bytes = 0
    for spec, n_rounds in fits:
        if not isinstance(learner := spec.learner, BuiltIn):
            continue
        n_members = spec.method.members_per_model(size.n_classes)
        n_nodes = _n_nodes(learner, size.n_rows, size.n_classes) * n_members
        direction = 4 * size.n_columns * (learner.n_directions > 0)
        each_round = n_nodes * (_BYTES_PER_NODE + 16 * size.n_classes // n_members + direction)
        # A model that stops early may keep as little as one round.
        n_bytes += each_round * (2 + (len(n_rounds) if spec.stopping else int(n_rounds.sum())))
        if spec.bagging and spec.bagging.oob_score:
            n_bytes += len(n_rounds) * size.n_rows * max(size.n_classes, 1) * 8
    require_memory(HOST, n_bytes, f"{what} on {size}", size.advice)


class _Size(NamedTuple):
    """The size of a typical model's data."""

    n_rows: int
    n_columns: int
    n_classes: int

    @classmethod
    def of(cls, rows: Rows) -> "_Size":
        n_classes = 0 if rows.labels is None else len(rows.labels)
        if n_classes and rows.n_owners > 1:  # one model may have few of all the labels
            n_classes = len(np.unique(rows.select(np.arange(1)).target))
        return cls(int(rows.lengths(1).mean()), rows.table.shape[1], n_classes)

    def __str__(self) -> str:
        classes = f" and {self.n_classes:,} classes" if self.n_classes > 2 else ""
        return f"{self.n_rows:,} rows of {self.n_columns:,} columns{classes}"

    @property
    def advice(self) -> str:
        are_distinct = self.n_classes > max(self.n_rows // 2, 2)
        return " Most labels in y are distinct: use a regressor." if are_distinct else ""


def _n_nodes(learner: BuiltIn, n_rows: int, n_classes: int) -> int:
    """Guess the count of nodes in one tree, on the low side."""
    least = learner.min_samples_leaf
    # A classification tree stops at pure leaves.
    n_leaves = max(n_rows // (16 if n_classes else 2), n_classes // 2)
    n_leaves = n_leaves // least if isinstance(least, int) else 2
    most = min(2 ** min(learner.max_depth or 62, 62), learner.max_leaf_nodes or n_rows)
    return max(2 * min(n_leaves, most) - 1, 3)
