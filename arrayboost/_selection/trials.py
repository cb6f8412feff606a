"""Fitting and scoring every candidate on every split as one batch."""

import copy
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from .._batch.fit_many import fit_variants
from .._batch.model_batch import Group, ModelBatch
from .._batch.variants import PER_MODEL, Variants, can_batch
from .._core.engine import spans
from .._data.frames import Frame
from .._data.inputs import Inputs
from .._data.parameters import draw_seeds
from .._data.schema import Table, read_table
from .._data.targets import one_weights
from .._estimators.ensemble import Ensemble
from .._estimators.fitting import Fitted, PerModel
from .._estimators.responses import ForScorer
from .._runtime.backends import HOST, backend_of, to_host
from .._training.stopping import best_rounds
from .._types import Floats, Ints

Split = tuple[Ints, Ints]

_MOST_CELLS = 2**24  # models times rows in one batch, which bounds its targets and weights


class NotBatchableError(Exception):
    """Only scikit-learn's own function can give scikit-learn's result."""


@contextmanager
def errors_left_to_sklearn() -> Iterator[None]:
    """One bad candidate fails a whole batch, where scikit-learn gives it `error_score`."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise NotBatchableError from error


class Scores(NamedTuple):
    test: dict[str, Floats]  # by metric, [trial, candidate]
    train: dict[str, Floats]
    fit_time: float  # for all of them together
    score_time: float


class Trial(NamedTuple):
    """One split of one version of the target."""

    target: int  # a row of `Study.targets`
    train: Ints
    test: Ints


@dataclass(frozen=True)
class Study:
    candidates: list[Any]
    X: Any
    targets: NDArray[Any]  # [version, row]
    trials: list[Trial]
    scorers: dict[str, Any]  # None is the estimator's own `score`
    fit_params: dict[str, Any]
    weighs_scores: bool = False
    scores_training: bool = False
    n_jobs: int | None = None
    verbose: int = 0

    def run(self) -> Scores:
        table = read_table(self.X)
        self._check(table)
        weights = one_weights(self.fit_params.get("sample_weight"), table.shape[0])
        fits = _Fits.of(self.candidates, self.n_jobs)
        found: dict[str, dict[str, list[Floats]]] = {"test": {}, "train": {}}
        fit_time, start = 0.0, time.perf_counter()
        for part in spans(len(self.trials), _MOST_CELLS // (table.shape[0] * len(fits.longest))):
            before = time.perf_counter()
            batch = self._fit(fits, table, weights, self.trials[part])
            fit_time += time.perf_counter() - before
            models = fits.expand(batch)
            for side in ("test", "train") if self.scores_training else ("test",):
                for name, scores in self._score(models, self.trials[part], side, weights).items():
                    found[side].setdefault(name, []).append(scores)
        test, train = (
            {name: np.concatenate(parts) for name, parts in side.items()} for side in found.values()
        )
        return Scores(test, train, fit_time, time.perf_counter() - start - fit_time)

    def _check(self, table: Table) -> None:
        routes = get_config()["enable_metadata_routing"] or set(self.fit_params) - {"sample_weight"}
        if (
            routes
            or not self.trials
            or not self.candidates
            or not all(map(can_batch, self.candidates))
        ):
            raise NotBatchableError
        # A split is a set of weights, which keep the rows in their order and take each once.
        draws_rows = (isinstance(table, Frame) and table.has_categories) or any(
            hasattr(model, "bootstrap") or model.n_iter_no_change is not None
            for model in self.candidates
        )
        for _, train, _ in self.trials:
            if len(train) == 0 or (np.diff(train if draws_rows else np.sort(train)) <= 0).any():
                raise NotBatchableError

    def _fit(self, fits: "_Fits", table: Table, weights: Floats, trials: list[Trial]) -> ModelBatch:
        """The models by trial, and then by fit."""
        in_training = np.zeros((len(trials), len(weights)))
        for mask, trial in zip(in_training, trials, strict=True):
            mask[trial.train] = weights[trial.train]
        if not in_training.any(axis=1).all():
            raise NotBatchableError
        of_model = np.repeat(np.arange(len(trials)), len(fits.longest))
        version = np.array([trial.target for trial in trials])
        y = self.targets if len(self.targets) == 1 else self.targets[version[of_model]]
        inputs = Inputs.of(table, y, in_training[of_model], is_classifier(self.candidates[0]))
        return fit_variants(fits.variants(len(trials)), inputs, None, self.verbose)

    def _score(
        self, models: ModelBatch, trials: list[Trial], side: str, weights: Floats
    ) -> dict[str, Floats]:
        """[trial, candidate] by metric. `models` goes by trial, and then by candidate."""
        shape = len(trials), len(self.candidates)
        found = {name: np.empty(shape) for name in self.scorers}
        own = [name for name, scorer in self.scorers.items() if scorer is None]
        if own:  # every model predicts every row, and weights pick out its own
            counts = np.array(
                [np.bincount(getattr(trial, side), minlength=len(weights)) for trial in trials]
            )
            picked = np.repeat(counts * (weights if self.weighs_scores else 1.0), shape[1], axis=0)
            y = np.repeat(self.targets[[trial.target for trial in trials]], shape[1], axis=0)
            scores = to_host(models.score(self.X, y, picked)).reshape(shape)
            found.update(dict.fromkeys(own, scores))
        if len(own) == len(self.scorers):
            return found
        for index, trial in enumerate(trials):
            rows = getattr(trial, side)
            X, y = _rows_at(self.X, rows), self.targets[trial.target, rows]
            options = {"sample_weight": weights[rows]} if self.weighs_scores else {}
            for candidate in range(shape[1]):
                model = ForScorer(models[index * shape[1] + candidate])
                for name in self.scorers.keys() - own:
                    found[name][index, candidate] = self.scorers[name](model, X, y, **options)
        return found


class _Fits(NamedTuple):
    """Candidates that differ only in `n_estimators` share the fit of the longest."""

    longest: list[Ensemble]  # [fit]
    template: Ints  # [fit] the first fit with the same shapes
    fit: Ints  # [candidate]
    n_estimators: Ints  # [candidate]

    @classmethod
    def of(cls, candidates: list[Ensemble], n_jobs: int | None) -> "_Fits":
        longest: dict[str, Ensemble] = {}
        keys = [_key(model, ("n_estimators",)) for model in candidates]
        for key, model in zip(keys, candidates, strict=True):
            model._check_params()
            if key not in longest or model.n_estimators > longest[key].n_estimators:
                longest[key] = copy.copy(model).set_params(n_jobs=n_jobs or model.n_jobs)
        shapes = [_key(model, PER_MODEL) for model in longest.values()]
        return cls(
            list(longest.values()),
            np.array(list(map(shapes.index, shapes))),
            np.array(list(map(list(longest).index, keys))),
            np.array([model.n_estimators for model in candidates]),
        )

    def variants(self, n_trials: int) -> Variants:
        def seeds(state: Any) -> Ints:
            if state is None:
                return draw_seeds(None, n_trials)
            return np.repeat(draw_seeds(copy.deepcopy(state), 1), n_trials)  # as each clone would

        rates = [float(model._setting("learning_rate")) for model in self.longest]
        per_model = PerModel(
            np.column_stack([seeds(model.random_state) for model in self.longest]).ravel(),
            np.tile(rates, n_trials),
            np.tile([model.n_estimators for model in self.longest], n_trials),
        )
        return Variants(self.longest, np.tile(self.template, n_trials), per_model, {})

    def expand(self, batch: ModelBatch) -> ModelBatch:
        """A model for each trial and candidate, cut back to the candidate's `n_estimators`."""
        n_trials = len(batch) // len(self.longest)
        chosen = (np.arange(n_trials)[:, None] * len(self.longest) + self.fit).ravel()
        limits = np.tile(self.n_estimators, n_trials)
        groups = [_shortened(group, limits[group.models]) for group in batch._parts(chosen)]
        return ModelBatch(
            groups, getattr(batch, "classes_", None), {"n_estimators": limits.tolist()}
        )


def _key(model: Ensemble, leaving_out: tuple[str, ...]) -> str:
    params = model.get_params()
    params["estimator"] = type(params["estimator"])
    return repr({name: value for name, value in params.items() if name not in leaving_out})


def _shortened(group: Group, limit: Ints) -> Group:
    ensembles, schema = group.fitted
    n_rounds = np.minimum(ensembles.models.n_rounds, limit)
    if (patience := group.template._setting("n_iter_no_change")) is not None:
        scores = ensembles.models.validation
        scores = np.where(np.arange(scores.shape[1]) < limit[:, None], scores, np.nan)
        n_rounds = np.minimum(n_rounds, best_rounds(scores, patience)[0])
    return group._replace(fitted=Fitted(ensembles.select(np.arange(len(limit)), n_rounds), schema))


def _rows_at(X: Any, rows: Ints) -> Any:
    backend = backend_of(X)
    return (
        _safe_indexing(X, rows)
        if backend is HOST
        else backend.xp.take(X, backend.send(rows), axis=0)
    )


def splits_of(cv: Any, X: Any, y: Any, groups: Any) -> list[Split]:
    """A splitter needs only the length of an X that is on a device."""
    stand_in = X if backend_of(X) is HOST else np.empty((X.shape[0], 0))
    every = np.arange(len(y))
    return [
        (every[to_host(train)], every[to_host(test)])
        for train, test in cv.split(stand_in, y, groups)
    ]


def scorer_for(estimator: Any, scoring: Any) -> Any:
    """None where the estimator's own `score`, which a batch has, is the scorer."""
    is_own = scoring is None or (
        isinstance(scoring, str) and scoring == ("accuracy" if is_classifier(estimator) else "r2")
    )
    return None if is_own else check_scoring(estimator, scoring)


def host_params(params: dict[str, Any] | None) -> dict[str, Any]:
    return {name: to_host(value) for name, value in (params or {}).items()}


def n_rows_of(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)
