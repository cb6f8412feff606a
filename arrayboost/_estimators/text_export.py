"""A fitted tree or stump in words."""

from typing import Any

from .._data.parameters import check_integer
from .._explain.split_text import TreeText, as_text, tree_text_of
from .learner_base import LearnerEstimator


def export_text(tree: Any, *, max_depth: int | None = None) -> str:
    """A fitted tree or stump as indented rules, in terms of the columns, levels and dates.

    For an ensemble, pass one of its `estimators_`.
    """
    check_integer("max_depth", max_depth, 1, optional=True)
    return as_text(tree_text(tree), max_depth)


def tree_text(tree: Any) -> TreeText:
    if not isinstance(tree, LearnerEstimator):
        hint = " Pass one of its estimators_." * hasattr(tree, "estimators_")
        raise TypeError(
            f"This needs one of arrayboost's trees or stumps, not {type(tree).__name__}.{hint}"
        )
    arrays = tree._tree()
    return tree_text_of(
        tree._state(), getattr(tree, "classes_", None), arrays.direction, arrays.threshold
    )
