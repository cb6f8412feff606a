"""Plots of what each column does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._batch.one_model import check_one_model
from .._docstrings import shares_docs
from .._explain.split_text import MISSING
from .._explain.step_functions import StepFunction, StepFunctions
from .._runtime.backends import to_host
from ._canvas import PLAIN, add_legend, axes_or_new, check_rows_to_draw, draw_bars, padded_range
from ._rows import decision_regions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 30
_STRIP = 0.16  # of the axes' height, for the training weight


@shares_docs(decision_regions)
def importances(model: Any, X: Any = None, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """Draw the most important columns as bars.

    Parameters
    ----------
    X : array or data frame, default=None
        With rows, the bars are the columns' mean absolute contributions to them. Otherwise they are
        `feature_importances_`.
    top : int, default=20
        How many columns to draw.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from arrayboost import AdaBoostClassifier, plot
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = AdaBoostClassifier(n_estimators=10).fit(X, y)
    >>> len(plot.importances(model, top=5).patches)
    5
    """
    check_one_model(model, "importances")
    names, quantity = model._state().schema.column_names, "importance"
    if X is None:
        values = model.feature_importances_
    else:
        sizes, quantity = (
            np.abs(to_host(model.contributions(X).values)),
            "mean absolute contribution",
        )
        check_rows_to_draw(len(sizes))
        values = sizes.mean(axis=(0, *range(2, sizes.ndim)))
    order = np.argsort(-values, kind="stable")[:top]
    return draw_bars(axes_or_new(ax), [names[index] for index in order], values[order], quantity)


@shares_docs(decision_regions)
def step_function(model: Any, feature: int | str, *, ax: Axes | None = None) -> Axes:
    """Draw what one column adds to the output of a model of axis stumps.

    It shows the effect of a missing value too, and where the training weight lies.

    Parameters
    ----------
    feature : int or str
        The column's place or name.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from arrayboost import AdaBoostClassifier, plot
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = AdaBoostClassifier(n_estimators=10).fit(X, y)
    >>> plot.step_function(model, 20).get_xlabel()
    'x20'
    """
    check_one_model(model, "step_function")
    functions = StepFunctions(model._state(), "step_function")
    steps, ax = functions.of(functions.place_of(feature)), axes_or_new(ax)
    handles, keys = (_curve if steps.levels is None else _levels)(ax, steps)
    if len(handles) > 1:
        keys = [*zip(handles, model._labels, strict=True), *keys]
    if keys:
        add_legend(ax, [handle for handle, _ in keys], [label for _, label in keys])
    return ax


def _curve(ax: Axes, steps: StepFunction) -> tuple[list[Any], list[tuple[Any, str]]]:
    """The artists of the outputs, and any others for the legend."""
    low, high = padded_range(steps.thresholds)
    edges = np.r_[low, np.minimum(steps.thresholds, high), high]
    if steps.kind == "date":
        edges = (edges * 1e6).astype("datetime64[us]")
    lines = list(ax.step(edges, np.r_[steps.values, steps.values[-1:]], where="post"))
    dashes = [
        ax.plot(edges[[0, -1]], [effect] * 2, "--", color=line.get_color(), linewidth=1)[0]
        for line, effect in zip(lines, steps.missing, strict=True)
    ]
    keys: list[tuple[Any, str]] = [(dashes[0], "missing" + _percent(steps.missing_share, " ({})"))]
    if steps.shares.max() > 0:
        bottom, top = ax.get_ylim()
        heights = np.r_[steps.shares, steps.shares[-1]] / steps.shares.max() * _STRIP
        style: dict[str, Any] = {
            "facecolor": "0.85",
            "edgecolor": "0.6",
            "linewidth": 0.5,
            "zorder": 0,
        }
        strip = ax.fill_between(
            edges, heights, step="post", transform=ax.get_xaxis_transform(), **style
        )
        ax.set_ylim(bottom - (top - bottom) * _STRIP / (1 - _STRIP), top)
        keys.append((strip, f"training weight (up to {steps.shares.max():.0%} a step)"))
    ax.set_xlabel(steps.name + " (seconds)" * (steps.kind == "duration"), **PLAIN)
    ax.set_ylabel("contribution")
    if not np.isfinite(steps.thresholds).any():
        ax.set_xticks([edges[0] + (edges[-1] - edges[0]) / 2], ["any value"])
    elif steps.is_boolean:
        ax.set_xticks(edges[[0, -1]] * 0.5 + edges[1] * 0.5, ["False", "True"])
    elif steps.kind == "date":
        ax.tick_params("x", labelrotation=30)
    return lines, keys


def _levels(ax: Axes, steps: StepFunction) -> tuple[list[Any], list[tuple[Any, str]]]:
    assert steps.levels is not None
    # If the model holds no shares, its largest effects stand in for them.
    weight = np.abs(steps.values).max(axis=1) if np.isnan(steps.missing_share) else steps.shares
    kept = np.argsort(-weight, kind="stable")[:_MOST_BARS]
    kept = np.sort(kept) if steps.is_ordered else kept
    names = [*np.array(steps.names, object)[kept], MISSING]
    draw_bars(ax, names, np.vstack([steps.values[kept], steps.missing]), "contribution")
    ax.axvline(0, color="0.6", linewidth=0.8)
    ax.set_ylabel(steps.name, **PLAIN)
    shares = [_percent(share, "{}") for share in (*steps.shares[kept], steps.missing_share)]
    if any(shares):
        right = ax.secondary_yaxis("right", ylabel="training weight")
        right.set_yticks(range(len(names)), shares)
    if n_left_out := len(steps.levels) - len(kept):
        ax.set_title(
            f"{n_left_out:,} more level{'s' * (n_left_out > 1)} left out", fontsize="medium"
        )
    if len(names) > 16:
        for axes in ax, *ax.child_axes:
            axes.tick_params("y", labelsize="x-small")
    return list(ax.containers[-steps.values.shape[1] :]), []


def _percent(share: float, form: str) -> str:
    return "" if np.isnan(share) else form.format(f"{share:.1%}")
