"""A fitted tree or stump in words."""

from typing import Any

from .._data.parameters import check_integer
from .._explain.split_text import TreeText, as_text, tree_text_of
from .learner_base import LearnerEstimator


def export_text(tree: Any, *, max_depth: int | None = None) -> str:
    """Write a fitted tree or stump as indented rules, in terms of the columns, levels and dates.

    Parameters
    ----------
    tree : fitted tree or stump
        One of arrayboost's. For an ensemble, pass one of its `estimators_`.
    max_depth : int or None, default=None
        The most levels to write. None is all.

    Examples
    --------
    >>> from arrayboost import DecisionStump, export_text
    >>> stump = DecisionStump().fit([[1], [2], [4]], ["low", "low", "high"])
    >>> print(export_text(stump), end="")
    x0 < 3 or missing: low (100%), weight 66.7%
    x0 >= 3: high (100%), weight 33.3%
    """
    check_integer("max_depth", max_depth, 1, optional=True)
    return as_text(tree_text(tree, in_full=True), max_depth)


def tree_text(tree: Any, in_full: bool) -> TreeText:
    if not isinstance(tree, LearnerEstimator):
        hint = " Pass one of its estimators_." * hasattr(tree, "estimators_")
        raise TypeError(
            f"This needs one of arrayboost's trees or stumps, not {type(tree).__name__}.{hint}"
        )
    arrays = tree._tree()
    return tree_text_of(tree._state(), tree._labels, arrays.direction, arrays.threshold, in_full)
