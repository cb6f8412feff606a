"""Scoring many models' answers on the device that holds them."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.engine import Array, Engine
from .._core.prediction.metrics import Metric
from .._data.data_warnings import warn_of_unknown_labels
from .._data.numbering import places_within
from .._data.rows import Rows, alike_in_size
from .._data.targets import label_numbers
from .._data.weights import Strata
from .._fitted.combiners import Answers
from .._fitted.own_rows import for_each_row
from .._fitted.predictor import Predictor
from .._runtime.backends import Backend, to_host
from .._types import Floats, Ints
from .registry import Labelling

_ROWS_OF_PADDING = 2**13  # that cost about as much as one more call of a metric


def among_labels(rows: Rows, labels: NDArray[Any] | None) -> Rows:
    """The rows with their targets as places in `labels`. Any others are added after those."""
    if labels is None or rows.labels is None:
        return rows
    place = label_numbers(labels, rows.labels)
    if (is_unknown := place < 0).any():
        warn_of_unknown_labels(labels, rows.labels[is_unknown], is_unknown.all(), rows.target.size)
        place[is_unknown] = len(labels) + np.arange(is_unknown.sum())
        labels = np.concatenate(
            [labels, rows.labels[is_unknown]],
            dtype=None if labels.dtype.kind == rows.labels.dtype.kind else object,
        )
    return replace(rows, target=place[rows.target], labels=labels)


def among_classes(rows: Rows, classes: Ints) -> Rows:
    """Rows from `among_labels`, with each model's targets as places among its own classes.

    Any other labels of a model's live rows come after those, so no array spans all the labels.
    classes: [model, class] as places in the rows' labels.
    """
    if rows.labels is None:
        return rows
    n_labels, n_classes = len(rows.labels), classes.shape[1]
    if n_classes == n_labels:
        return rows
    if rows.n_owners < len(classes) and (classes != classes[:1]).any():
        rows = replace(
            rows, target=np.broadcast_to(rows.target, (len(classes), rows.target.shape[1]))
        )
    strata = Strata.of(rows, n_labels)
    own = (classes[: rows.n_owners] + np.arange(rows.n_owners)[:, None] * n_labels).ravel()
    key = strata.owner * n_labels + strata.label
    place = np.minimum(np.searchsorted(own, key), len(own) - 1)
    number = np.where(own[place] == key, place % n_classes, 0)
    is_other = (own[place] != key) & (strata.sum(rows.weights > 0) > 0)
    number[is_other] = n_classes + places_within(np.bincount(strata.owner[is_other]))
    return replace(rows, target=number[strata.of_row])


class _Rectangle(NamedTuple):
    """The targets and weights of some models, whose rows are about as many."""

    models: Ints
    position: Array | None  # [model, row] of each row's answer, if they have rows of their own
    target: Array  # [model, row]
    weights: Array


class Truth:
    """The targets and weights that some models are scored on. They are sent to the device once."""

    def __init__(self, backend: Backend, rows: Rows, classes: Ints) -> None:
        """Hold rows from `among_labels`, for models with these [model, class] classes."""
        self._backend, self._n_models, self._shift = backend, len(classes), None
        self.labelling = None
        if rows.labels is not None:
            labels, positive = rows.labels, None
            if len(labels) > 2:
                rows = among_classes(rows, classes)
                n_labels = max(classes.shape[1], int(rows.target.max(initial=0)) + 1)
            else:  # all the models number the two alike, even one that has only the second
                n_labels, positive = len(labels), ([*labels.tolist(), 1].index(1))
                self._shift = backend.send(classes) if classes[:, 0].any() else None
            self.labelling = Labelling(n_labels, positive if positive != len(labels) else None)
        self._target = backend.send(rows.target)
        if rows.ranges is None:
            shape = self._n_models, rows.target.shape[1]
            target = backend.xp.broadcast_to(self._target, shape)
            weights = backend.xp.broadcast_to(backend.send(rows.weights), shape)
            self._rectangles = [_Rectangle(np.arange(self._n_models), None, target, weights)]
            return
        self._rectangles, with_rows = [], np.flatnonzero(rows.ranges.lengths)
        slack = max(_ROWS_OF_PADDING, backend.on_gpu * len(rows.ranges.order))
        for alike in alike_in_size(rows.ranges.lengths[with_rows], slack):
            models = with_rows[alike]
            arrays = rows.ranges.padded(models)[0], *rows.padded(models)[:2]
            self._rectangles.append(_Rectangle(models, *map(backend.send, arrays)))

    def scores(self, metric: Metric, answers: Answers) -> Floats:
        """Each model's score, or NaN if it has no row of positive weight."""
        return self._of(metric, answers.engine, self._said(metric, answers))

    def scores_of(self, metric: Metric, predictor: Predictor, engine: Engine, X: Array) -> Floats:
        """The same from all of a predictor's rounds, in bounded memory where the metric allows."""
        if metric.reads == "probability of the truth":
            return self.scores(metric, predictor.answers(engine, X))
        return self._of(metric, engine, predictor.respond(engine, X, partial(self._said, metric)))

    def _said(self, metric: Metric, answers: Answers) -> Array:
        engine, truth = answers.engine, self._target
        shift = for_each_row(engine, self._shift, answers.model)
        if metric.reads == "probability of the truth":
            truth = truth if answers.model is None else engine.xp.matrix_transpose(truth)
            truth = truth if shift is None else truth - shift
        said = scored_answers(metric, answers, truth)
        return said + shift if shift is not None and metric.reads == "label" else said

    def _of(self, metric: Metric, engine: Engine, said: Array) -> Floats:
        scores = np.full(self._n_models, np.nan)
        for models, position, target, weights in self._rectangles:
            own = said if position is None else engine.lookup(said, position)
            scores[models] = to_host(metric.score(engine, own, target, weights))
        return scores


def scored_answers(metric: Metric, answers: Answers, truth: Array) -> Array:
    """Reduce each answer to the one number that a metric reads, as [model, row].

    That is a predicted value, a label, a ranking for the second of two classes, or the probability
    of the row's true class.
    """
    engine, xp = answers.engine, answers.engine.xp
    if metric.reads == "value":
        return answers.values()
    if metric.reads == "label":
        return answers.labels()
    if metric.reads == "ranking":
        has_shares = answers.combiner.gives_shares
        return (answers.probabilities() if has_shares else answers.decision())[..., -1]
    is_true = engine.arange(answers.n_classes) == truth[..., None]
    return xp.max(xp.where(is_true, answers.probabilities(), 0.0), axis=2)
