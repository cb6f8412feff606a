"""Refusing a fit that cannot fit in memory, before it starts. The guesses are low ones."""

import numpy as np

from .._data.inputs import Inputs
from .._data.table_lists import first_table
from .._runtime.backends import HOST, backend_of
from .._runtime.memory import require_memory
from .._types import Ints
from .spec import BuiltIn, Spec

_SPREAD_IT = " arrayboost.dask.fit boosts one model over the memory of many workers."
_BYTES_PER_NODE = 150  # with the copies that are made while a model is put together
_BYTES_PER_CELL, _BYTES_PER_ROW = 7, 60  # of a round's first learner
# For each row: of each further learner, and of each class if the criterion keeps a sum for each.
_STUMP_BYTES, _TREE_BYTES = (100, 28), (140, 55)


def require_room(fits: list[tuple[Spec, Ints]], inputs: Inputs, what: str) -> None:
    """Refuse fits that cannot fit in memory. `fits` has each spec with its models' n_estimators."""
    table, n_rows = inputs.table, int(inputs.n_rows.mean())
    # The union of many models' labels says little of how many each has.
    n_classes = 0 if inputs.labels is None else len(inputs.labels)
    n_classes = (
        len(np.unique(inputs.target[0])) if n_classes and len(inputs.target) > 1 else n_classes
    )
    n_cells = getattr(first_table(table), "nnz", n_rows * table.shape[-1])
    cause = (
        f" on {n_rows:,} rows of {table.shape[-1]:,} columns"
        + f" and {n_classes:,} classes" * (n_classes > 2)
    )
    advice = " Most labels in y are distinct: use a regressor." * (n_classes > max(n_rows // 2, 2))

    result = 0
    for spec, n_rounds in fits:
        if not isinstance(learner := spec.learner, BuiltIn):
            continue
        n_members = spec.method.members_per_model(n_classes)
        a_sum_a_class = n_classes * (
            learner.criterion in ("error", "edge") and n_members == 1 and n_classes > 2
        )
        further, per_class = _STUMP_BYTES if learner.max_depth == 1 else _TREE_BYTES
        each_row = _BYTES_PER_ROW + further * (n_members - 1) + per_class * a_sum_a_class
        working = n_cells * _BYTES_PER_CELL + n_rows * each_row
        require_memory(
            backend_of(first_table(table)), working, f"Training{cause}", advice or _SPREAD_IT
        )
        n_nodes = _n_nodes(learner, n_rows, n_classes) * n_members
        oblique = 4 * table.shape[-1] * (learner.n_directions > 0)
        each = n_nodes * (_BYTES_PER_NODE + 16 * n_classes // n_members + oblique)
        result += each * (2 + (len(n_rounds) if spec.stopping else int(n_rounds.sum())))
        if spec.bagging and spec.bagging.oob_score:
            result += len(n_rounds) * n_rows * max(n_classes, 1) * 8
    require_memory(HOST, result, what + cause, advice)


def _n_nodes(learner: BuiltIn, n_rows: int, n_classes: int) -> int:
    least = learner.min_samples_leaf
    # A classification tree stops at pure leaves.
    n_leaves = max(n_rows // (16 if n_classes else 2), n_classes // 2)
    n_leaves = n_leaves // least if isinstance(least, int) else 2
    most = min(2 ** min(learner.max_depth or 62, 62), learner.max_leaf_nodes or n_rows)
    return max(2 * min(n_leaves, most) - 1, 3)
