"""Scoring a batch: all at once where there is a metric, and otherwise model by model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.prediction.metrics import ACCURACY, R_SQUARED
from .._data.reading import Placed
from .._data.rows import Rows
from .._runtime.engines import engine_on, new_engine, running_on
from .._scoring.registry import metric_of
from .._scoring.scorers import rows_at, score_one
from .._scoring.truth import Truth
from .._types import Floats
from .model_sets import ModelSet
from .new_rows import asked_of


def scores_by_metrics(
    sets: list[ModelSet], X: Placed, rows: Rows, scorings: dict[str, Any]
) -> dict[str, Floats]:
    """Each model's scores on rows from `among_labels`, by those scorers that have a metric.

    A model that has no rows scores NaN.
    """
    scores, backend = {name: _unscored(sets) for name in scorings}, X.table.backend
    with engine_on(backend, getattr(sets[0].template, "n_jobs", None)) as engine:
        for asked in asked_of(sets, X):
            truth = Truth(backend, rows.select(asked.indices), asked.classes)
            for name in list(scores):
                if (metric := metric_of(scorings[name], truth.labelling)) is None:
                    del scores[name]
                else:
                    scores[name][asked.indices] = truth.scores_of(
                        metric, asked.predictor, engine, asked.X
                    )
    return scores


def score_by_scorer(model: Any, X: Placed, rows: Rows, index: int, scoring: Any) -> Any:
    """What a scorer makes of one model, on its own rows of positive weight as they were given."""
    own = rows.select(np.array([index]))
    if len(live := np.flatnonzero(own.weights[0])) == 0:
        return np.nan
    given = (
        X.given[index]
        if X.form == "list"
        else X.given[index, ...]
        if X.form == "array of tables"
        else X.given
    )
    places = own.ranges.order[live] if own.ranges and X.form == "groups" else live
    return score_one(scoring, model, rows_at(given, places), own.y_at(live), own.weights[0, live])


def staged_scores(sets: list[ModelSet], X: Placed, rows: Rows) -> Iterator[Any]:
    """Yield each model's accuracy or R squared after each round."""
    backend, metric = X.table.backend, R_SQUARED if rows.labels is None else ACCURACY
    with backend.selected(), running_on(backend):
        engine, every = new_engine(backend), list(asked_of(sets, X))
        truths = [Truth(backend, rows.select(x.indices), x.classes) for x in every]
        stages = [x.predictor.stages(engine, x.X) for x in every]
        answers = [x.predictor.answers(engine, x.X, 1) for x in every]
    for _ in range(max(x.predictor.n_rounds for x in every)):
        scores = _unscored(sets)
        with backend.selected(), running_on(backend):
            answers = [next(stage, last) for stage, last in zip(stages, answers, strict=True)]
            for asked, truth, found in zip(every, truths, answers, strict=True):
                scores[asked.indices] = truth.scores(metric, found)
        yield backend.send(scores)


def _unscored(sets: list[ModelSet]) -> Floats:
    return np.full(sum(len(some.indices) for some in sets), np.nan)
