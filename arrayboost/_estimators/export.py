"""A fitted tree or stump in words."""

from typing import Any

from .._data.parameters import check_integer
from .._explain.wording import Wording, as_text, wording_of
from .learners import Learner


def export_text(tree: Any, *, max_depth: int | None = None) -> str:
    """A fitted tree or stump as indented rules, in terms of the columns, levels and dates.

    For an ensemble, pass one of its `estimators_`.
    """
    check_integer("max_depth", max_depth, 1, optional=True)
    return as_text(wording(tree), max_depth)


def wording(tree: Any) -> Wording:
    if not isinstance(tree, Learner):
        hint = " Pass one of its estimators_." * hasattr(tree, "estimators_")
        raise TypeError(
            f"This needs one of arrayboost's trees or stumps, not {type(tree).__name__}.{hint}"
        )
    arrays = tree._tree()
    return wording_of(
        tree._state(), getattr(tree, "classes_", None), arrays.direction, arrays.threshold
    )
