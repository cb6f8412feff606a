"""pandas' indexes, which are never used to pair rows, but can show that they are paired wrongly."""

from typing import Any

import numpy as np

from .._warnings import warn


def in_other_order(X: Any, column: Any) -> bool:
    """Whether both have an index, with the same labels in different orders."""
    if not (hasattr(X, "iloc") and hasattr(column, "iloc")):
        return False
    ours, theirs = X.index, column.index
    if (len(ours), ours.nlevels) != (len(theirs), theirs.nlevels) or ours.equals(theirs):
        return False
    return bool(ours.isin(theirs).all() and theirs.isin(ours).all())


def warn_of_other_order(X: Any, /, **beside: Any) -> None:
    """Warn once if any of the named arguments seems to have X's rows in another order."""
    if names := [name for name, column in beside.items() if _is_suspect(X, column)]:
        warn(
            f"The index of {' and of '.join(names)} has the labels of the table's, in another "
            "order. Rows are paired by position, and not by index. To pair them by index, pass "
            f"{names[0]}.loc[X.index]."
        )


def _is_suspect(X: Any, column: Any) -> bool:
    if isinstance(X, list | tuple):  # a table for each model
        are_paired = isinstance(column, list | tuple) and bool(X) and hasattr(X[0], "iloc")
        return are_paired and any(map(_is_suspect, X, column))
    # An index that counts from 0 may be a new one, as after a transformer, and then says nothing.
    return in_other_order(X, column) and not np.array_equal(X.index, np.arange(len(X)))
