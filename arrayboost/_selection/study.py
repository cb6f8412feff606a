"""Fitting and scoring every candidate on every split as one batch."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline

from .._batch.batch import ModelBatch, contents_of
from .._batch.multioutput import MultiOutput, estimator_of, holding
from .._batch.new_rows import alike_in_rounds
from .._batch.scores import scores_by_metrics
from .._batch.shards import fit_batch
from .._core.engine import split_evenly
from .._data.frames.frame import Frame
from .._data.model_names import Names
from .._data.parameters import UnsuitableError
from .._data.reading import Placed, read_table
from .._data.rows import Ranges, Rows
from .._data.tables.table import Table
from .._data.targets import by_output, column_names, number_labels, one_target, one_weights
from .._data.weights import Strata
from .._runtime.backends import to_host
from .._scoring.scorers import for_scorer, rows_at
from .._scoring.truth import among_labels
from .._training.spec import Spec
from .._training.train import Request
from .._types import Floats, Ints
from .fallback import announce, name_of_weights, reason_in_arguments
from .fits import Fits
from .pipelines import EarlierSteps, with_last_step
from .splits import CandidateError, Trial, trials_of

_SHORT = 1 / 4  # of the rows: folds that train on fewer are quicker on a copy of their own
_MOST_CELLS = 2**24  # models times rows in one batch, which bounds its targets and weights


class StudyScores(NamedTuple):
    """The scores of every candidate in every trial."""

    test: dict[str, Floats]  # by metric, [trial, candidate]
    train: dict[str, Floats]
    fit_time: float  # for all of them together
    score_time: float
    trials: list[Trial]


@dataclass(frozen=True)
class Study:
    """Some candidates, their data and its splits, to be fitted and scored together."""

    candidates: list[Any]
    X: Any
    y: Any
    groups: Any
    cv: Any
    metrics: dict[str, Any]  # by name, each as `scoring` takes it
    fit_params: dict[str, Any]
    n_jobs: int | None
    verbose: int
    weighs_scores: bool = False
    scores_training: bool = False
    shuffles: Callable[[int], list[Ints]] | None = None  # further orders of y, from its length
    visit: Callable[[Trial, Any], None] | None = None  # is shown each trial's first fitted model
    gives_models_out: bool = False
    fitted_to: Any = None  # in place of y, which is then only split by

    def run(self) -> StudyScores | None:
        """The scores, or None if the work must be left to scikit-learn, which `verbose` reports.

        Either way it may have drawn from `cv`, so scikit-learn should be given an earlier copy.
        """
        if not (reason := reason_in_arguments(self.candidates, self.fit_params)):
            rows, trials = self._read()
            if not trials:
                reason = "there are no splits"
            elif not all(rows.weights[0, trial.train].any() for trial in trials):
                reason = "a split has no training row of positive weight"
        if not reason:
            try:
                return (
                    self._run_pipelines(rows, trials)
                    if self._has_steps
                    else self._run(rows, trials)
                )
            except (UnsuitableError, CandidateError) as error:
                reason = f"a candidate failed: {error}"
        announce(reason, self.verbose)
        return None

    def _read(self) -> tuple[Rows, list[Trial]]:
        """The rows, with a target for each output, and their splits."""
        first = self.candidates[0]
        table = read_table(_stand_in(self.X) if self._has_steps else self.X)
        n_rows, classifies = table.shape[0], is_classifier(first)
        weights = one_weights(self.fit_params.get(name_of_weights(first)), n_rows)
        orders = [np.arange(n_rows), *(self.shuffles(n_rows) if self.shuffles else [])]
        outputs = [
            one_target(own, n_rows, classifies, weights=None if orders[1:] else weights)
            for own in (by_output(self._target) if self._has_outputs else [self._target])
        ]
        labels, target = (
            number_labels(np.stack(outputs)) if classifies else (None, np.stack(outputs))
        )
        trials = trials_of(self.cv, self.X, self.y, orders, self.groups)
        return Rows(table, None, target, weights[None], labels), trials

    def _run_pipelines(self, rows: Rows, trials: list[Trial]) -> StudyScores:
        """Run a study of the last steps on each batch of folds that the earlier steps make."""
        shape, start = (len(trials), len(self.candidates)), time.perf_counter()
        test, train = ({name: np.empty(shape) for name in self.metrics} for _ in range(2))
        X, score_time = to_host(self.X), 0.0
        sides = self._sides if self._named else ()  # any other scorer transforms the rows itself
        steps = EarlierSteps(self.candidates, X, self._target, rows, sides)
        for last_steps, own, folds, places in steps.batches(trials, self.visit is not None):
            found = replace(self, candidates=last_steps, X=X)._run(own, folds)  # noqa: SLF001
            for whole, part in (test, found.test), (train, found.train):
                for name, scores in part.items():
                    whole[name][places] = scores
            score_time += found.score_time
            del own, found  # before more tables are made
        fit_time = time.perf_counter() - start - score_time
        return StudyScores(
            test, train if self.scores_training else {}, fit_time, score_time, trials
        )

    @property
    def _target(self) -> Any:
        return self.y if self.fitted_to is None else self.fitted_to

    @property
    def _sides(self) -> tuple[str, ...]:
        """Those of a split that are scored."""
        return ("test", "train") if self.scores_training else ("test",)

    @property
    def _named(self) -> dict[str, Any]:
        """The scorers that may have a metric."""
        return {name: x for name, x in self.metrics.items() if isinstance(x, str | None)}

    @property
    def _has_steps(self) -> bool:
        return isinstance(self.candidates[0], Pipeline)

    @property
    def _has_outputs(self) -> bool:
        return isinstance(self.candidates[0], MultiOutput)

    def _model(
        self, models: ModelBatch, n_outputs: int, index: int, trial: Trial, candidate: int
    ) -> Any:
        """One candidate, as it was fitted in the batch's trial that has this index."""
        own = (index * n_outputs + np.arange(n_outputs)) * len(self.candidates) + candidate
        if self._has_outputs:
            return holding(clone(self.candidates[candidate]), models[own], column_names(self.y))
        return with_last_step(trial.pipeline, models[own[0]]) if trial.given else models[own[0]]

    def _run(self, rows: Rows, trials: list[Trial]) -> StudyScores:
        # A scorer of the user's own may read more of a model than its predictions.
        shares = len(self._named) == len(self.metrics)
        estimators = [estimator_of(x) if self._has_outputs else x for x in self.candidates]
        fits = Fits.of(estimators, self.n_jobs, shares)
        found: dict[str, dict[str, list[Floats]]] = {"test": {}, "train": {}}
        fit_time, start = 0.0, time.perf_counter()
        as_ranges = self._needs_ranges(fits.specs, rows.table, trials)
        n_rows = max(len(trial.train) for trial in trials) if as_ranges else rows.table.shape[0]
        for tile in split_evenly(
            len(trials), _MOST_CELLS // (len(rows.target) * n_rows * len(fits.specs))
        ):
            before = time.perf_counter()
            models = self._fit(fits, rows, trials[tile], as_ranges)
            fit_time += time.perf_counter() - before
            if self.visit is not None:
                for index, trial in enumerate(trials[tile]):
                    self.visit(
                        trial.given or trial, self._model(models, len(rows.target), index, trial, 0)
                    )
            for side in self._sides:
                for name, x in self._score(models, rows, trials[tile], side).items():
                    found[side].setdefault(name, []).append(x)
        test, train = (
            {name: np.concatenate(x) for name, x in side.items()} for side in found.values()
        )
        return StudyScores(test, train, fit_time, time.perf_counter() - start - fit_time, trials)

    def _needs_ranges(self, specs: list[Spec], table: Table, trials: list[Trial]) -> bool:
        """Whether each split's rows are listed, and not given as weights over all the rows.

        Weights keep the rows in their order, take each once, and number a bag's among them all.
        """
        if (
            trials[0].given
            or np.mean([len(trial.train) for trial in trials]) < _SHORT * table.shape[0]
        ):
            return True
        if self.gives_models_out and any(spec.bagging for spec in specs):
            return True
        has_categories = isinstance(table, Frame) and table.categories
        draws_rows = has_categories or any(spec.bagging or spec.stopping for spec in specs)
        return any(
            (np.diff(x.train if draws_rows else np.sort(x.train)) <= 0).any() for x in trials
        )

    def _fit(self, fits: Fits, rows: Rows, trials: list[Trial], as_ranges: bool) -> ModelBatch:
        """The models by trial, then by output, and then by candidate."""
        n_runs, each = len(trials) * len(rows.target), len(fits.specs)
        if as_ranges:
            training = _in_ranges(rows, trials, [trial.train for trial in trials], each)
        else:
            weights = np.zeros((len(trials), rows.table.shape[0]))
            for own, trial in zip(weights, trials, strict=True):
                own[trial.train] = rows.weights[0, trial.train]
            target = rows.target
            if len(target) > 1 or any(trial.target for trial in trials):
                target = np.concatenate([target[:, x.order] for x in trials]).repeat(each, axis=0)
            training = replace(
                rows, target=target, weights=weights.repeat(len(rows.target) * each, axis=0)
            )
        variants, per_model = fits.variants(n_runs)
        request = Request(per_model, training, names=Names(np.arange(n_runs * each)))
        return fits.expand(fit_batch(variants, request, None, self.verbose), n_runs, rows.labels)

    def _score(
        self, models: ModelBatch, rows: Rows, trials: list[Trial], side: str
    ) -> dict[str, Floats]:
        """The [trial, candidate] scores of one side of the splits, by metric."""
        shape, first = (len(trials), len(self.candidates)), self.candidates[0]
        found = {} if self._has_outputs else self._by_metrics(models, rows, trials, side)
        scorers = {
            name: check_scoring(first, x) for name, x in self.metrics.items() if name not in found
        }
        found |= {name: np.empty(shape) for name in scorers}
        for index, trial in enumerate(trials if scorers else []):
            own, order = (trial.given or trial).scored(side), (trial.given or trial).order
            X, y = rows_at(self.X, own), rows_at(self.y, order[own])
            options = {"sample_weight": rows.weights[0, own]} if self.weighs_scores else {}
            for candidate in range(shape[1]):
                model = for_scorer(
                    self._model(models, len(rows.target), index, trial, candidate), X
                )
                for name, scorer in scorers.items():
                    # As in scikit-learn, a multi-output classifier's own score takes no weights.
                    takes_none = self.metrics[name] is None and is_classifier(first)
                    found[name][index, candidate] = _scored(
                        scorer, model, X, y, {} if takes_none else options
                    )
        return {name: found[name].reshape(shape) for name in self.metrics}

    def _by_metrics(
        self, models: ModelBatch, rows: Rows, trials: list[Trial], side: str
    ) -> dict[str, Floats]:
        """Each model's scores on its own rows, by those of the scorers that have a metric."""
        if not self._named:
            return {}
        rows = rows if self.weighs_scores else replace(rows, weights=np.ones_like(rows.weights))
        rows = _in_ranges(
            rows, trials, [trial.scored(side) for trial in trials], len(self.candidates)
        )
        if not rows.count(rows.weights > 0).all():
            raise CandidateError("a split has no row of positive weight to score")
        labels, metrics = getattr(models, "classes_", None), self._named
        if labels is not None and not _have_every_class(models, rows):
            # scikit-learn has its own errors and warnings for a split that lacks a class.
            metrics = {name: x for name, x in metrics.items() if x in (None, "accuracy")}
        placed = Placed(rows.table, rows.ranges, "groups", self.X)
        sets = alike_in_rounds(contents_of(models).sets)
        return scores_by_metrics(sets, placed, among_labels(rows, labels), metrics)


def _stand_in(X: Any) -> Any:
    """A table with as many rows as a pipeline's X, which may be anything that its steps take."""
    return np.zeros((X.shape[0] if hasattr(X, "shape") else len(X), 1), np.float32)


def _in_ranges(rows: Rows, trials: list[Trial], sides: list[Ints], each: int) -> Rows:
    """Some rows of each trial, for each output, and `each` times over."""
    n_copies = len(rows.target) * each
    ranges = Ranges(
        np.repeat(list(map(len, sides)), n_copies),
        np.concatenate([np.tile(x, n_copies) for x in sides]),
    )
    targets = (
        np.tile(rows.target[:, x.order[own]], each).ravel()
        for x, own in zip(trials, sides, strict=True)
    )
    return Rows(
        rows.table,
        ranges,
        np.concatenate(list(targets))[None],
        rows.weights[:, ranges.order],
        rows.labels,
    )


def _have_every_class(models: ModelBatch, rows: Rows) -> bool:
    """Whether each model's classes, and the labels of the rows that score it, are all of y's."""
    assert rows.labels is not None
    n_labels = len(rows.labels)
    is_scored = Strata.of(rows, n_labels).sum(rows.weights > 0) > 0
    are_known = all(x.fitted.models.n_classes == n_labels for x in contents_of(models).sets)
    return are_known and is_scored.sum() == n_labels * len(models)


def _scored(scorer: Any, model: Any, X: Any, y: Any, options: dict[str, Any]) -> Any:
    try:
        score = scorer(model, X, y, **options)
    except Exception as error:  # the user's code, which scikit-learn guards in the same way
        raise CandidateError(f"its scorer raised {error!r}") from error
    if not isinstance(score, Real):
        raise CandidateError(f"its scorer gave a {type(score).__name__}")
    return score
