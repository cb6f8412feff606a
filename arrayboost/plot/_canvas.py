"""What the plots share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Iterable

    from matplotlib.axes import Axes
    from numpy.typing import NDArray

# The user's labels and column names are text, whatever dollar signs they hold.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "arrayboost.plot needs Matplotlib, which the `plot` extra installs."
        ) from error
    return pyplot.subplots(layout="constrained")[1]


def check_rows_to_draw(n_rows: int) -> None:
    if n_rows == 0:
        raise ValueError("X has no rows to draw.")


def palette(count: int) -> NDArray[Any]:
    from matplotlib import colormaps

    if count <= 10:
        return colormaps["tab10"](np.arange(count))[:, :3]
    return colormaps["turbo"](np.linspace(0, 1, count))[:, :3]


def padded_range(values: NDArray[Any]) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    margin = 0.06 * (high - low) or 0.06 * abs(high) or 1.0
    return low - margin, high + margin


def draw_bars(ax: Axes, names: list[str], values: NDArray[Any], quantity: str) -> Axes:
    """One bar a name from the top down, or a cluster if `values` has columns."""
    columns = values.reshape(len(names), -1).T
    height = 0.8 / len(columns)
    for index, column in enumerate(columns):
        ax.barh(np.arange(len(names)) - 0.4 + (index + 0.5) * height, column, height)
    ax.set_yticks(range(len(names)), names, **PLAIN)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel(quantity)
    return ax


def add_legend(ax: Axes, handles: list[Any], labels: Iterable[Any]) -> Any:
    # Matplotlib may drop a label that starts with an underscore, so the texts are set afterwards.
    legend = ax.legend(handles, ["label"] * len(handles))
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), **PLAIN)
    return legend


def name_the_curves(ax: Axes) -> None:
    """Give the axes a legend of all its curves that have a label, from earlier calls too."""
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    add_legend(ax, lines, [line.get_label() for line in lines])
