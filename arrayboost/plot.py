"""Pictures of fitted models, on Matplotlib. Each draws on `ax`, or a new one, and returns it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier

from ._data.targets import label_numbers, one_target, one_weights
from ._explain.steps import column_steps
from ._fitted.combiners import Votes
from ._fitted.outside import on_host
from ._runtime.backends import HOST, to_host
from ._runtime.engines import engine_on

if TYPE_CHECKING:
    from collections.abc import Iterable

    from matplotlib.axes import Axes
    from numpy.typing import NDArray

__all__ = [
    "decision_regions",
    "error_by_round",
    "heaviest_rows",
    "importances",
    "margins",
    "step_function",
]

# The user's labels and column names are text, whatever dollar signs they hold.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_DOTS: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.4}
_MOST_BARS = 30


def decision_regions(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    resolution: int = 300,
    ax: Axes | None = None,
) -> Axes:
    """What a model of two numeric columns predicts around X. With y, the rows too, by weight."""
    schema = model._state().schema
    if schema.n_columns != 2 or schema.categories:
        raise ValueError(
            "decision_regions needs a model of two numeric columns, "
            f"and this has {schema.n_columns}{', with categories' * bool(schema.categories)}."
        )
    across, up = on_host(model._rows(X)).T
    xs, ys = (np.linspace(*_padded_range(column), resolution) for column in (across, up))
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    with engine_on(HOST, None) as engine:
        answers = model._predictor(grid).answers(engine, grid[None])
    predicted = (answers.labels() if answers.n_classes else answers.values()).reshape(
        resolution, -1
    )
    target = None if y is None else one_target(y, len(up), is_classifier(model))
    weights = one_weights(sample_weight, len(up))
    size = 18 * weights / weights.mean()

    ax = _axes(ax)
    if is_classifier(model):
        colours = _colours(len(model.classes_))
        extent = (xs[0], xs[-1], ys[0], ys[-1])
        ax.imshow(0.72 + 0.28 * colours[predicted], extent=extent, origin="lower", aspect="auto")
        if target is not None:
            number = label_numbers(model.classes_, target)
            dots = [
                ax.scatter(across[own], up[own], size[own], color=colour, **_DOTS)
                for own, colour in zip(
                    number == np.arange(len(colours))[:, None], colours, strict=True
                )
            ]
            for handle in _legend(ax, dots, model.classes_).legend_handles:
                handle.set_sizes([24])
    else:
        low, high = predicted.min(), predicted.max()
        mesh = ax.pcolormesh(xs, ys, predicted, alpha=0.6, vmin=low, vmax=high)
        ax.figure.colorbar(mesh, ax=ax, label="prediction")
        if target is not None:
            ax.scatter(across, up, size, target, vmin=low, vmax=high, **_DOTS)
    ax.set_xlabel(schema.column_names[0], **_PLAIN)
    ax.set_ylabel(schema.column_names[1], **_PLAIN)
    return ax


def error_by_round(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """An ensemble's error after each round or bag. Call it twice for training and test rows."""
    errors = 1 - np.array(list(model._staged_score(X, y, sample_weight)))
    ax = _axes(ax)
    ax.plot(np.arange(1, len(errors) + 1), errors, label=label)
    ax.set(xlabel="learners", ylabel="error" if is_classifier(model) else "1 - R²")
    if label is not None:
        lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
        _legend(ax, lines, [line.get_label() for line in lines])
    return ax


def importances(model: Any, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The `top` most important columns."""
    values, names = model.feature_importances_, model._state().schema.column_names
    order = np.argsort(-values, kind="stable")[:top]
    return _bars(_axes(ax), [names[index] for index in order], values[order], "importance")


def step_function(model: Any, feature: int | str, *, ax: Axes | None = None) -> Axes:
    """What one column, by name or by place, adds to the output of a model of axis stumps."""
    steps = column_steps(model._state(), feature)
    ax, has_classes = _axes(ax), steps.values.shape[1] > 1
    if steps.levels is not None:
        order = np.argsort(-np.abs(steps.values).max(axis=1), kind="stable")[:_MOST_BARS]
        _bars(ax, [steps.levels[index] for index in order], steps.values[order], "contribution")
        ax.set_ylabel(steps.name, **_PLAIN)
        handles: list[Any] = list(ax.containers[-steps.values.shape[1] :])
    else:
        low, high = _padded_range(steps.thresholds)
        edges = np.r_[low, steps.thresholds, high]
        if steps.kind == "date":
            edges = (edges * 1e6).astype("datetime64[us]")
        handles = list(ax.step(edges, np.r_[steps.values, steps.values[-1:]], where="post"))
        ax.set_xlabel(steps.name + " (seconds)" * (steps.kind == "duration"), **_PLAIN)
        ax.set_ylabel("contribution")
    if has_classes:
        _legend(ax, handles, model.classes_)
    return ax


def margins(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The distribution of the true class's lead over the best other, as a share of all votes.

    Under Real and Gentle AdaBoost, whose scores are no votes, it is the lead in probability.
    """
    if not is_classifier(model):
        raise TypeError("margins needs a classifier.")
    if isinstance(model._state().models.combiner, Votes):
        support = to_host(model.decision_function(X)) / (model.estimator_weights_.sum() or 1.0)
        support = (
            np.column_stack([np.zeros_like(support), support]) if support.ndim == 1 else support
        )
    else:
        support = to_host(model.predict_proba(X))
    number = label_numbers(model.classes_, one_target(y, len(support), classifies=True))
    is_true = number[:, None] == np.arange(support.shape[1])
    lead = (support * is_true).sum(axis=1) - np.where(is_true, -np.inf, support).max(axis=1)
    ax = _axes(ax)
    ax.ecdf(np.minimum(lead, 1.0))
    ax.axvline(0, color="0.6", linewidth=0.8)
    ax.set(xlabel="margin", ylabel="share of rows at or below it")
    return ax


def heaviest_rows(
    model: Any, X: Any, y: Any, *, sample_weight: Any = None, top: int = 20, ax: Axes | None = None
) -> Axes:
    """The rows that boosting left with the highest weights: the first to check for mistakes."""
    if not hasattr(model, "row_weights"):
        raise TypeError(
            f"heaviest_rows needs a booster, and {type(model).__name__} does not reweight rows."
        )
    weights = to_host(model.row_weights(X, y, sample_weight))
    weights = weights.mean(axis=1) if weights.ndim == 2 else weights
    target = one_target(y, len(weights), is_classifier(model))
    order = np.argsort(-weights, kind="stable")[:top]
    return _bars(
        _axes(ax), [f"row {row}: {target[row]}" for row in order], weights[order], "weight"
    )


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "arrayboost.plot needs Matplotlib, which the `plot` extra installs."
        ) from error
    return pyplot.subplots(layout="constrained")[1]


def _colours(count: int) -> NDArray[Any]:
    from matplotlib import colormaps

    if count <= 10:
        return colormaps["tab10"](np.arange(count))[:, :3]
    return colormaps["turbo"](np.linspace(0, 1, count))[:, :3]


def _padded_range(values: NDArray[Any]) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    margin = 0.06 * (high - low) or 0.06 * abs(high) or 1.0
    return low - margin, high + margin


def _bars(ax: Axes, names: list[str], values: NDArray[Any], quantity: str) -> Axes:
    """One bar a name from the top down, or a cluster if `values` has columns."""
    columns = values.reshape(len(names), -1).T
    height = 0.8 / len(columns)
    for index, column in enumerate(columns):
        ax.barh(np.arange(len(names)) - 0.4 + (index + 0.5) * height, column, height)
    ax.set_yticks(range(len(names)), names, **_PLAIN)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel(quantity)
    return ax


def _legend(ax: Axes, handles: list[Any], labels: Iterable[Any]) -> Any:
    # Matplotlib may drop a label that starts with an underscore, so the texts are set afterwards.
    legend = ax.legend(handles, ["label"] * len(handles))
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), **_PLAIN)
    return legend
