"""Plots of how a model does on some rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier

from .._batch.one_model import check_one_model
from .._data.targets import label_numbers, one_target, one_weights
from .._docstrings import shares_docs
from .._explain.split_text import one_line
from .._fitted.combiners import Votes
from .._runtime.backends import HOST, to_host
from .._runtime.engines import engine_on
from ._canvas import (
    PLAIN,
    add_legend,
    axes_or_new,
    check_rows_to_draw,
    draw_bars,
    name_the_curves,
    padded_range,
    palette,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DOTS: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.4}


def decision_regions(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    resolution: int = 300,
    ax: Axes | None = None,
) -> Axes:
    """Draw what a model of two numeric columns predicts around some rows.

    Parameters
    ----------
    model : fitted estimator
        One of arrayboost's.
    X : array or data frame of shape (n_samples, 2)
        The rows, which set the range of the axes.
    y : array-like of shape (n_samples,), default=None
        Their labels or numbers. With these, the rows are drawn too.
    sample_weight : array-like of shape (n_samples,), default=None
        Their weights, which set the sizes of the dots.
    resolution : int, default=300
        The number of points along each axis at which the model is asked.
    ax : matplotlib Axes, default=None
        The axes to draw on and return. None makes new ones.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from arrayboost import AdaBoostClassifier, plot
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = AdaBoostClassifier().fit(X[:, :2], y)
    >>> plot.decision_regions(model, X[:, :2], y).get_xlabel()
    'x0'
    """
    check_one_model(model, "decision_regions")
    schema = model._state().schema
    if schema.n_columns != 2 or schema.categories:
        raise ValueError(
            "decision_regions needs a model of two numeric columns, "
            f"and this has {schema.n_columns}{', with categories' * bool(schema.categories)}."
        )
    across, up = to_host(model.encode(X)).T
    check_rows_to_draw(len(up))
    xs, ys = (np.linspace(*padded_range(column), resolution) for column in (across, up))
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    with engine_on(HOST, None) as engine:
        answers = model._predictor(grid).answers(engine, grid[None])
    predicted = (answers.labels() if answers.n_classes else answers.values()).reshape(
        resolution, -1
    )
    target = None if y is None else one_target(y, len(up), is_classifier(model))
    weights = one_weights(sample_weight, len(up))
    size = 18 * weights / weights.mean()

    ax = axes_or_new(ax)
    if is_classifier(model):
        colours = palette(len(model._labels))
        extent = (xs[0], xs[-1], ys[0], ys[-1])
        ax.imshow(0.72 + 0.28 * colours[predicted], extent=extent, origin="lower", aspect="auto")
        if target is not None:
            number = label_numbers(model._labels, target)
            dots = [
                ax.scatter(across[own], up[own], size[own], color=colour, **_DOTS)
                for own, colour in zip(
                    number == np.arange(len(colours))[:, None], colours, strict=True
                )
            ]
            for handle in add_legend(ax, dots, model._labels).legend_handles:
                handle.set_sizes([24])
    else:
        low, high = predicted.min(), predicted.max()
        mesh = ax.pcolormesh(xs, ys, predicted, alpha=0.6, vmin=low, vmax=high)
        ax.figure.colorbar(mesh, ax=ax, label="prediction")
        if target is not None:
            ax.scatter(across, up, size, target, vmin=low, vmax=high, **_DOTS)
    ax.set_xlabel(schema.column_names[0], **PLAIN)
    ax.set_ylabel(schema.column_names[1], **PLAIN)
    return ax


@shares_docs(decision_regions)
def error_by_round(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw an ensemble's error after each round or bag. Call it twice for training and test rows.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The rows to score.
    y : array-like of shape (n_samples,)
        Their labels or numbers.
    sample_weight : array-like of shape (n_samples,), default=None
        Their weights.
    label : str, default=None
        The curve's name in the legend.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from arrayboost import AdaBoostClassifier, plot
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = AdaBoostClassifier(n_estimators=10).fit(X, y)
    >>> ax = plot.error_by_round(model, X, y, label="training")
    >>> len(ax.lines[0].get_ydata())
    10
    """
    check_one_model(model, "error_by_round")
    errors = 1 - np.array(list(model._staged_score(X, y, sample_weight)))
    ax = axes_or_new(ax)
    ax.plot(np.arange(1, len(errors) + 1), errors, label=label)
    ax.set(xlabel="learners", ylabel="error" if is_classifier(model) else "1 - R²")
    if label is not None:
        name_the_curves(ax)
    return ax


@shares_docs(error_by_round)
def margins(
    model: Any, X: Any, y: Any, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the distribution of the true class's lead over the best other, as a share of the votes.

    Under a rule whose leaves hold scores, which are no votes, it is the lead in probability.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from arrayboost import AdaBoostClassifier, plot
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = AdaBoostClassifier(n_estimators=10).fit(X, y)
    >>> plot.margins(model, X, y).get_xlabel()
    'margin'
    """
    check_one_model(model, "margins")
    if not is_classifier(model):
        raise TypeError("margins needs a classifier.")
    if isinstance(model._state().models.combiner, Votes):
        support = to_host(model.decision_function(X)) / (model.estimator_weights_.sum() or 1.0)
        support = (
            np.column_stack([np.zeros_like(support), support]) if support.ndim == 1 else support
        )
    else:
        support = to_host(model.predict_proba(X))
    check_rows_to_draw(len(support))
    number = label_numbers(model._labels, one_target(y, len(support), classifies=True))
    is_true = number[:, None] == np.arange(support.shape[1])
    lead = (support * is_true).sum(axis=1) - np.where(is_true, -np.inf, support).max(axis=1)
    ax = axes_or_new(ax)
    ax.ecdf(np.minimum(lead, 1.0), label=label)
    ax.axvline(0, color="0.6", linewidth=0.8)
    ax.set(xlabel="margin", ylabel="share of rows at or below it")
    if label is not None:
        name_the_curves(ax)
    return ax


@shares_docs(error_by_round)
def heaviest_rows(
    model: Any, X: Any, y: Any, *, sample_weight: Any = None, top: int = 20, ax: Axes | None = None
) -> Axes:
    """Draw the rows that boosting left with the highest weights: the first to check for mistakes.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        The training rows. A pandas frame's are named by its index, and others by their numbers.
    top : int, default=20
        How many rows to draw.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from arrayboost import AdaBoostClassifier, plot
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = AdaBoostClassifier(n_estimators=10).fit(X, y)
    >>> len(plot.heaviest_rows(model, X, y, top=5).patches)
    5
    """
    check_one_model(model, "heaviest_rows")
    if not hasattr(model, "row_weights"):
        raise TypeError(
            f"heaviest_rows needs a booster, and {type(model).__name__} does not reweight rows."
        )
    weights = to_host(model.row_weights(X, y, sample_weight))
    weights = weights.mean(axis=1) if weights.ndim == 2 else weights
    target = one_target(y, len(weights), is_classifier(model))
    order = np.argsort(-weights, kind="stable")[:top]
    index = X.index[order].tolist() if hasattr(X, "iloc") else order
    names = [f"row {one_line(name)}: {y}" for name, y in zip(index, target[order], strict=True)]
    return draw_bars(axes_or_new(ax), names, weights[order], "weight")
