"""How errors and warnings speak of a batch's models."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Bools, Ints

_MOST_LISTED = 5


@dataclass(frozen=True)
class Names:
    """Some models of a batch, which go by their index there or by their group's label."""

    index: Ints  # [model]
    groups: NDArray[Any] | None = None  # of all the batch's models, if it has any
    is_fallback: bool = False  # which is not among those

    def select(self, models: Ints) -> "Names":
        return Names(self.index[models], self.groups, self.is_fallback)

    def listed(self, is_meant: Bools) -> str:
        """Such as "model 0, 3", or "group 'a', 'b', 'c', 'd', 'e' and 2 more"."""
        if self.is_fallback:
            return "the fallback"
        index = self.index[is_meant]
        shown = index[:_MOST_LISTED] if self.groups is None else self.groups[index[:_MOST_LISTED]]
        more = f" and {len(index) - _MOST_LISTED} more" * (len(index) > _MOST_LISTED)
        kind = "model" if self.groups is None else "group"
        return f"{kind} {', '.join(map(spelt_label, shown))}{more}"


def whose(names: Names | None, model: int | np.integer[Any]) -> str:
    """Such as " of model 3", to follow a noun. It is empty for a model that is in no batch."""
    return "" if names is None else f" of {names.listed(np.arange(len(names.index)) == model)}"


def which(is_meant: Bools, names: Names | None) -> str:
    """The words that begin a warning by naming its models, if they are in a batch."""
    return "" if names is None else f"In {names.listed(is_meant)} of the batch: "


def spelt_label(label: Any) -> str:
    if isinstance(label, tuple):
        return f"({', '.join(map(spelt_label, label))})"
    return repr(str(label)) if isinstance(label, str) else str(label)
