"""Fitting and scoring every candidate on every split as one batch."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring

from .._batch.batch import ModelBatch
from .._batch.batch_scoring import for_scorer, rows_at
from .._batch.model_groups import ModelGroup, places_of, select
from .._batch.multioutput import MultiOutput, estimator_of, holding
from .._batch.shards import fit_variants
from .._batch.variants import PER_MODEL, Variants, in_full
from .._core.engine import split_evenly
from .._data.encoding import Table, read_table
from .._data.inputs import Inputs
from .._data.parameters import UnsuitableError
from .._data.tables.large_integers import check_integers
from .._data.targets import by_output, column_names, one_target, one_weights
from .._estimators.base import Estimator, spec_of
from .._estimators.ensemble import Ensemble
from .._fitted.models import Fitted
from .._runtime.backends import to_host
from .._training.boosting.stopping import best_rounds
from .._training.spec import PerModel, Spec
from .._types import Floats, Ints
from .fallback import CandidateError, announce, reason_in_arguments, reason_in_splits
from .splits import Trial, trials_of

_CELLS_SCORED = 2**15  # models times rows: with fewer, picking out their rows saves nothing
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
    fitted_to: Any = None  # in place of y, which is then only split by

    def run(self) -> StudyScores | None:
        """The scores, or None if the work must be left to scikit-learn, which `verbose` reports.

        Either way it may have drawn from `cv`, so scikit-learn should be given an earlier copy.
        """
        if not (reason := reason_in_arguments(self.candidates, self.fit_params)):
            # A scorer of the user's own may read more of a model than its predictions.
            shares = all(x is None or isinstance(x, str) for x in self.metrics.values())
            estimators = [estimator_of(x) if self._has_outputs else x for x in self.candidates]
            table, fits = read_table(self.X), _Fits.of(estimators, self.n_jobs, shares)
            check_integers(self.X, table)
            n_rows, classifies = table.shape[0], is_classifier(self.candidates[0])
            weights = one_weights(self.fit_params.get("sample_weight"), n_rows)
            orders = [np.arange(n_rows), *(self.shuffles(n_rows) if self.shuffles else [])]
            y = self.y if self.fitted_to is None else self.fitted_to
            outputs = [
                one_target(own, n_rows, classifies, weights=None if orders[1:] else weights)
                for own in (by_output(y) if self._has_outputs else [y])
            ]
            targets = np.stack(outputs)[:, np.array(orders)]  # [output, version, row]
            trials = trials_of(self.cv, self.X, self.y, orders, self.groups)
            reason = reason_in_splits(fits.specs, table, weights, trials)
        if not reason:
            try:
                return self._run(fits, table, targets, weights, trials)
            except (UnsuitableError, CandidateError) as error:
                reason = f"a candidate failed: {error}"
        announce(reason, self.verbose)
        return None

    @property
    def _has_outputs(self) -> bool:
        return isinstance(self.candidates[0], MultiOutput)

    def _model(self, models: ModelBatch, n_outputs: int, trial: int, candidate: int) -> Any:
        """One candidate, as it was fitted in one of the batch's trials."""
        own = (trial * n_outputs + np.arange(n_outputs)) * len(self.candidates) + candidate
        if self._has_outputs:
            return holding(clone(self.candidates[candidate]), models[own], column_names(self.y))
        return models[own[0]]

    def _run(
        self,
        fits: "_Fits",
        table: Table,
        targets: NDArray[Any],
        weights: Floats,
        trials: list[Trial],
    ) -> StudyScores:
        found: dict[str, dict[str, list[Floats]]] = {"test": {}, "train": {}}
        fit_time, start = 0.0, time.perf_counter()
        cells_each = len(targets) * len(weights) * len(fits.specs)
        for tile in split_evenly(len(trials), _MOST_CELLS // cells_each):
            before = time.perf_counter()
            models = self._fit(fits, table, targets, weights, trials[tile])
            fit_time += time.perf_counter() - before
            if self.visit is not None:
                for index, trial in enumerate(trials[tile]):
                    self.visit(trial, self._model(models, len(targets), index, 0))
            for side in ("test", "train") if self.scores_training else ("test",):
                for name, x in self._score(models, targets, weights, trials[tile], side).items():
                    found[side].setdefault(name, []).append(x)
        test, train = (
            {name: np.concatenate(x) for name, x in side.items()} for side in found.values()
        )
        return StudyScores(test, train, fit_time, time.perf_counter() - start - fit_time, trials)

    def _fit(
        self,
        fits: "_Fits",
        table: Table,
        targets: NDArray[Any],
        weights: Floats,
        trials: list[Trial],
    ) -> ModelBatch:
        """The models by trial, then by output, and then by candidate."""
        in_training = np.zeros((len(trials), len(weights)))
        for mask, trial in zip(in_training, trials, strict=True):
            mask[trial.train] = weights[trial.train]
        n_runs = len(trials) * len(targets)
        trial_of, output = divmod(np.repeat(np.arange(n_runs), len(fits.specs)), len(targets))
        version = np.array([trial.target for trial in trials])[trial_of]
        y = targets[0] if targets.shape[:2] == (1, 1) else targets[output, version]
        inputs = Inputs.of(table, y, in_training[trial_of], is_classifier(self.candidates[0]))
        groups = fit_variants(fits.variants(n_runs), inputs, self.verbose)
        return fits.expand(groups, n_runs, inputs.labels)

    def _score(
        self,
        models: ModelBatch,
        targets: NDArray[Any],
        weights: Floats,
        trials: list[Trial],
        side: str,
    ) -> dict[str, Floats]:
        """The [trial, candidate] scores of one side of the splits, by metric."""
        shape, first = (len(trials), len(self.candidates)), self.candidates[0]
        default = "accuracy" if is_classifier(first) else "r2"
        scorers = {
            name: check_scoring(first, scoring)
            for name, scoring in self.metrics.items()
            if self._has_outputs or scoring not in (None, default)
        }
        found = {name: np.empty(shape) for name in self.metrics}
        if own := found.keys() - scorers:
            scores = [
                self._default_scores(models, targets[0], weights, trials, tile, side)
                for tile in split_evenly(len(trials), _CELLS_SCORED // (shape[1] * len(weights)))
            ]
            found |= dict.fromkeys(own, np.concatenate(scores).reshape(shape))
        for index, trial in enumerate(trials if scorers else []):
            rows = getattr(trial, side)
            X, y = rows_at(self.X, rows), rows_at(self.y, trial.order[rows])
            options = {"sample_weight": weights[rows]} if self.weighs_scores else {}
            for candidate in range(shape[1]):
                model = for_scorer(self._model(models, len(targets), index, candidate), X)
                for name, scorer in scorers.items():
                    # As in scikit-learn, a multi-output classifier's own score takes no weights.
                    own_options = (
                        {} if self.metrics[name] is None and is_classifier(first) else options
                    )
                    found[name][index, candidate] = _scored(scorer, model, X, y, own_options)
        return found

    def _default_scores(
        self,
        models: ModelBatch,
        targets: NDArray[Any],
        weights: Floats,
        trials: list[Trial],
        tile: slice,
        side: str,
    ) -> Floats:
        """Some trials' models predict all the rows that are scored. Weights pick their own."""
        each = len(self.candidates)
        counts = np.array(
            [np.bincount(getattr(x, side), minlength=len(weights)) for x in trials[tile]]
        )
        picked = counts * (weights if self.weighs_scores else 1.0)
        if not picked.any(axis=1).all():
            raise CandidateError("a split has no row of positive weight to score")
        rows = np.flatnonzero(picked.any(axis=0))
        y = targets[[trial.target for trial in trials[tile]]]
        y, picked = (np.repeat(x[:, rows], each, axis=0) for x in (y, picked))
        found: Floats = to_host(
            models[tile.start * each : tile.stop * each].score(rows_at(self.X, rows), y, picked)
        )
        return found


def _scored(scorer: Any, model: Any, X: Any, y: Any, options: dict[str, Any]) -> Any:
    try:
        score = scorer(model, X, y, **options)
    except Exception as error:  # the user's code, which scikit-learn guards in the same way
        raise CandidateError(f"its scorer raised {error!r}") from error
    if not isinstance(score, Real):
        raise CandidateError(f"its scorer gave a {type(score).__name__}")
    return score


class _Fits(NamedTuple):
    """The fits that some candidates need. Those that differ only in `n_estimators` share one."""

    longest: list[Estimator]  # [fit]
    specs: list[Spec]  # [fit]
    template: Ints  # [fit] the first fit with the same shapes
    fit: Ints  # [candidate]
    n_estimators: Ints  # [candidate]

    @classmethod
    def of(cls, candidates: list[Any], n_jobs: int | None, shares: bool) -> "_Fits":
        longest: dict[str, Any] = {}
        keys = [_key(model, ["n_estimators"] * shares) for model in candidates]
        lengths = [getattr(model, "n_estimators", 1) for model in candidates]
        for index in np.argsort(lengths, kind="stable"):
            longest[keys[index]] = model = copy.copy(candidates[index])
            if n_jobs and isinstance(model, Ensemble):
                model.n_jobs = n_jobs
        shapes = [_key(model, list(PER_MODEL)) for model in longest.values()]
        return cls(
            list(longest.values()),
            list(map(spec_of, longest.values())),
            np.array(list(map(shapes.index, shapes))),
            np.array(list(map(list(longest).index, keys))),
            np.array(lengths),
        )

    def variants(self, n_trials: int) -> Variants:
        def by_trial(spec: Spec) -> PerModel:
            if spec.random_state is None:
                return spec.per_model(n_trials)
            as_cloned = replace(spec, random_state=copy.deepcopy(spec.random_state))
            return PerModel._make(np.repeat(x, n_trials) for x in as_cloned.per_model(1))

        fields = zip(*map(by_trial, self.specs), strict=True)
        per_model = PerModel._make(np.column_stack(x).ravel() for x in fields)
        return Variants(self.longest, self.specs, np.tile(self.template, n_trials), per_model, {})

    def expand(
        self, groups: list[ModelGroup], n_trials: int, labels: NDArray[Any] | None
    ) -> ModelBatch:
        """A model for each trial and candidate, cut back to the candidate's `n_estimators`."""
        chosen = (np.arange(n_trials)[:, None] * len(self.specs) + self.fit).ravel()
        limits = np.tile(self.n_estimators, n_trials)
        groups = [
            _shortened(x, limits[x.indices]) for x in select(groups, places_of(groups)[chosen])
        ]
        params = {"n_estimators": limits.tolist()} if isinstance(self.longest[0], Ensemble) else {}
        return ModelBatch(groups, labels, params)


def _key(model: Estimator, leaving_out: list[str]) -> str:
    params = model.get_params()
    params["estimator"] = type(getattr(model, "estimator", None))
    return repr({name: in_full(x) for name, x in params.items() if name not in leaving_out})


def _shortened(group: ModelGroup, limit: Ints) -> ModelGroup:
    models, schema = group.fitted
    n_rounds = np.minimum(models.n_rounds, limit)
    if models.stops is not None and (scores := models.stops.validation) is not None:
        scores = np.where(np.arange(scores.shape[1]) < limit[:, None], scores, np.nan)
        n_rounds = np.minimum(n_rounds, best_rounds(scores, group.template.n_iter_no_change)[0])
    if (n_rounds == models.n_rounds).all():
        return group
    return group._replace(fitted=Fitted(models.select(np.arange(len(limit)), n_rounds), schema))
