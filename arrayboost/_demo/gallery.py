"""Pictures of what the learners and ensembles do."""

import csv
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.datasets import make_moons
from sklearn.metrics import precision_recall_fscore_support
from tqdm import tqdm

from .. import AdaBoostClassifier, BaggingClassifier, DecisionStump, plot
from .._types import Floats, Ints
from .patterns import PATTERNS, contenders, sample

_N_ROUNDS = 9
_COLUMNS = [
    "pattern",
    "learners",
    "train accuracy",
    "test accuracy",
    "precision",
    "recall",
    "F1",
    "fit ms",
    "predict ms",
]

Tick = Callable[[], object]


def draw_gallery(folder: Path) -> None:
    with tqdm(total=3 + _N_ROUNDS + len(PATTERNS) * len(contenders()), unit="panel") as bar:
        figures = {"ensembles": _ensembles(bar.update), "rounds": _rounds(bar.update)}
        figures["patterns"], table = _patterns(bar.update)
        figures["table"] = _table(table)
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png", dpi=100)
    with (folder / "table.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([_COLUMNS, *table])
    print(f"Wrote {', '.join(f'{name}.png' for name in figures)} and table.csv in {folder}")


def _panel(
    ax: Axes, title: str, model: Any, X: Floats, y: Ints | None, weights: Floats | None = None
) -> None:
    plot.decision_regions(model, X, y, sample_weight=weights, ax=ax)
    ax.set(xticks=[], yticks=[], xlabel="", ylabel="")
    ax.set_title(title, fontsize=10)
    if (legend := ax.get_legend()) is not None:
        legend.remove()


def _ensembles(tick: Tick) -> Figure:
    X, y = make_moons(50, noise=0.25, random_state=3)
    models = {
        "One stump": DecisionStump(),
        "100 bagged stumps": BaggingClassifier(DecisionStump(), 100, random_state=0),
        "100 boosted stumps": AdaBoostClassifier(n_estimators=100),
    }
    figure = Figure((11, 3.6), layout="constrained")
    for ax, (title, model) in zip(figure.subplots(1, 3), models.items(), strict=True):
        _panel(ax, f"{title}: {model.fit(X, y).score(X, y):.0%} of the points right", model, X, y)
        tick()
    return figure


def _rounds(tick: Tick) -> Figure:
    X, y = make_moons(100, noise=0.2, random_state=0)
    figure = Figure((10, 8.4), layout="constrained")
    figure.suptitle(
        "Each round's stump (dashed), the weights it was fitted to, and the ensemble so far"
    )
    model, weights = AdaBoostClassifier(warm_start=True), None
    for index, ax in enumerate(figure.subplots(3, 3).flat):
        model.set_params(n_estimators=index + 1).fit(X, y)
        vote, accuracy = model.estimator_weights_[-1], model.score(X, y)
        title = f"Round {index + 1}: vote {vote:.2f}, accuracy {accuracy:.0%}"
        _panel(ax, title, model, X, y, weights)
        stump = model.estimators_[-1]
        if stump.feature_ >= 0:
            (ax.axvline, ax.axhline)[stump.feature_](stump.threshold_, color="0.15", linestyle="--")
        weights = model.row_weights(X, y)
        tick()
    return figure


def _patterns(tick: Tick) -> tuple[Figure, list[list[str]]]:
    figure, table = Figure((19, 7), layout="constrained"), []
    grid = figure.subplots(len(PATTERNS), 1 + len(contenders()))
    for pattern, (truth, *axes) in zip(PATTERNS, grid, strict=True):
        generator = np.random.default_rng(0)
        (X, y), (X_test, y_test) = (sample(pattern, n_rows, generator) for n_rows in (1000, 5000))
        truth.scatter(*X.T, c=np.array(["tab:blue", "tab:orange"])[y], s=5)
        truth.set(xticks=[], yticks=[])
        truth.set_title(f"{pattern.__name__.capitalize()}\n1,000 training points", fontsize=10)
        for ax, (name, model) in zip(axes, contenders().items(), strict=True):
            start = time.perf_counter()
            model.set_params(random_state=0).fit(X, y)
            fitted = time.perf_counter()
            predicted = model.predict(X_test)
            seconds = fitted - start, time.perf_counter() - fitted
            accuracy = np.mean(predicted == y_test)
            shares = (
                model.score(X, y),
                accuracy,
                *precision_recall_fscore_support(y_test, predicted, average="binary")[:3],
            )
            table.append(
                [
                    pattern.__name__,
                    name,
                    *(f"{x:.3f}" for x in shares),
                    *(f"{x * 1000:.1f}" for x in seconds),
                ]
            )
            _panel(ax, f"{name}\n{accuracy:.1%} on test points", model, X, None)
            tick()
    return figure, table


def _table(rows: list[list[str]]) -> Figure:
    figure = Figure((10, 5.6), layout="constrained")
    ax = figure.subplots()
    ax.axis("off")
    table = ax.table(rows, colLabels=_COLUMNS, loc="center", edges="horizontal")
    table.auto_set_font_size(False)
    table.set_fontsize(9)
    table.auto_set_column_width(list(range(len(_COLUMNS))))
    return figure
