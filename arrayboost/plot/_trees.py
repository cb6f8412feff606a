"""The plot of one tree or stump."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from .._batch.one_model import check_one_model
from .._data.parameters import check_integer
from .._docstrings import shares_docs
from .._estimators.text_export import tree_text
from .._explain.split_text import TreeText
from ._canvas import PLAIN, axes_or_new
from ._rows import decision_regions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FONT_SIZE = 9.0
_BOX = {"boxstyle": "round,pad=0.3", "edgecolor": "0.6"}


@shares_docs(decision_regions)
def tree(model: Any, *, max_depth: int | None = 4, ax: Axes | None = None) -> Axes:
    """Draw a fitted tree or stump, from left to right.

    Each box says which of its parent's rows come there. The last ones say what is predicted.
    Long thresholds are rounded. `export_text` has them in full.

    Parameters
    ----------
    model : fitted tree or stump
        One of arrayboost's. For an ensemble, pass one of its `estimators_`.
    max_depth : int or None, default=4
        The most levels to draw. None is all.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from arrayboost import AdaBoostClassifier, plot
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = AdaBoostClassifier(n_estimators=10).fit(X, y)
    >>> len(plot.tree(model.estimators_[0]).texts)
    3
    """
    check_one_model(model, "tree")
    check_integer("max_depth", max_depth, 1, optional=True)
    words = tree_text(model, in_full=False)
    depth, ends = _shown(words, max_depth)
    texts = {node: _text(words, node, node in ends) for node in depth}
    widths = np.zeros(max(depth.values()) + 1)  # of each level, in characters
    for node, text in texts.items():
        widths[depth[node]] = max(widths[depth[node]], max(map(len, text.splitlines())) + 4)
    across = np.cumsum(widths) - widths / 2
    n_lines = max(texts[node].count("\n") for node in ends) + 2
    needed = np.array([0.6 * widths.sum(), 1.2 * n_lines * len(ends)])  # in font sizes

    is_new, ax = ax is None, axes_or_new(ax)
    if is_new:
        ax.figure.set(size_inches=np.clip(needed * _FONT_SIZE / 72 * 1.3, 2, 40))
    size = min(_FONT_SIZE, *(np.array(ax.bbox.size) * 72 / ax.figure.dpi / needed))
    height = {node: float(place) for place, node in enumerate(ends)}
    for node in sorted(depth.keys() - height.keys(), reverse=True):
        children = [words.left[node], words.left[node] + 1]
        height[node] = sum(height[child] for child in children) / 2
        for child in children:
            corners = across[[depth[node], depth[node], depth[child]]]
            ax.plot(corners, [height[node], *[height[child]] * 2], color="0.6", linewidth=0.8)
    for node, text in texts.items():
        box = _BOX | {"facecolor": "#e8f0fa" if node in ends else "white"}
        place = across[depth[node]], height[node]
        ax.text(*place, text, ha="center", va="center", size=size, bbox=box, **PLAIN)
    ax.set(xlim=(0, widths.sum()), ylim=(len(ends) - 0.5, -0.5))
    ax.set_axis_off()
    return ax


def _shown(words: TreeText, max_depth: int | None) -> tuple[dict[int, int], list[int]]:
    """Each node's depth, and the last ones from the top down."""
    depth, ends, waiting = {0: 0}, [], [0]
    while waiting:
        node = waiting.pop()
        if (left := words.left[node]) < 0 or depth[node] == max_depth:
            ends.append(node)
        else:
            depth[left] = depth[left + 1] = depth[node] + 1
            waiting += [left + 1, left]
    return depth, ends


def _text(words: TreeText, node: int, is_last: bool) -> str:
    branch = textwrap.fill(
        words.branch[node] or "all rows",
        30 if is_last else 20,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return f"{branch}\n{words.says[node]}{' ...' * (words.left[node] >= 0)}" if is_last else branch
