"""Pictures of fitted models, on Matplotlib. Each draws on `ax`, or a new one, and returns it."""

from ._columns import importances, step_function
from ._rows import decision_regions, error_by_round, heaviest_rows, margins
from ._trees import tree

__all__ = [
    "decision_regions",
    "error_by_round",
    "heaviest_rows",
    "importances",
    "margins",
    "step_function",
    "tree",
]
