"""The fits that some candidates need, and cutting those back to each candidate's own length."""

import copy
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._batch.batch import ModelBatch
from .._batch.contents import Contents
from .._batch.model_sets import ModelSet, places_of, select
from .._batch.variants import PER_MODEL, Variants, in_full
from .._estimators.base import Estimator, spec_of
from .._estimators.ensemble import Ensemble
from .._fitted.models import Fitted
from .._training.boosting.stopping import best_rounds
from .._training.spec import PerModel, Spec
from .._types import Ints


class Fits(NamedTuple):
    """A study's fits. Candidates that differ only in `n_estimators` share one."""

    longest: list[Estimator]  # [fit]
    specs: list[Spec]  # [fit]
    template: Ints  # [fit] the first fit with the same shapes
    fit: Ints  # [candidate]
    n_estimators: Ints  # [candidate]

    @classmethod
    def of(cls, candidates: list[Any], n_jobs: int | None, shares: bool) -> "Fits":
        longest: dict[str, Any] = {}
        keys = [settings_of(model, ["n_estimators"] * shares) for model in candidates]
        lengths = [getattr(model, "n_estimators", 1) for model in candidates]
        for index in np.argsort(lengths, kind="stable"):
            longest[keys[index]] = model = copy.copy(candidates[index])
            if n_jobs and isinstance(model, Ensemble):
                model.n_jobs = n_jobs
        shapes = [settings_of(model, list(PER_MODEL)) for model in longest.values()]
        return cls(
            list(longest.values()),
            list(map(spec_of, longest.values())),
            np.array(list(map(shapes.index, shapes))),
            np.array(list(map(list(longest).index, keys))),
            np.array(lengths),
        )

    def variants(self, n_trials: int) -> tuple[Variants, PerModel]:
        def by_trial(spec: Spec) -> PerModel:
            if spec.random_state is None:
                return spec.per_model(n_trials)
            as_cloned = replace(spec, random_state=copy.deepcopy(spec.random_state))
            return PerModel._make(np.repeat(x, n_trials) for x in as_cloned.per_model(1))

        fields = zip(*map(by_trial, self.specs), strict=True)
        per_model = PerModel._make(np.column_stack(x).ravel() for x in fields)
        return Variants(self.longest, self.specs, np.tile(self.template, n_trials), {}), per_model

    def expand(
        self, sets: list[ModelSet], n_trials: int, labels: NDArray[Any] | None
    ) -> ModelBatch:
        """A model for each trial and candidate, cut back to the candidate's `n_estimators`."""
        chosen = (np.arange(n_trials)[:, None] * len(self.specs) + self.fit).ravel()
        limits = np.tile(self.n_estimators, n_trials)
        sets = [_shortened(x, limits[x.indices]) for x in select(sets, places_of(sets)[chosen])]
        params = {"n_estimators": limits.tolist()} if isinstance(self.longest[0], Ensemble) else {}
        return ModelBatch(Contents(sets, labels, params))


def settings_of(model: Estimator, leaving_out: Collection[str] = ()) -> str:
    """A text that is equal for estimators whose arguments are, but for some."""
    params = model.get_params()
    params["estimator"] = type(getattr(model, "estimator", None))
    return repr({name: in_full(x) for name, x in params.items() if name not in leaving_out})


def _shortened(some: ModelSet, limit: Ints) -> ModelSet:
    models, schema = some.fitted
    n_rounds = np.minimum(models.n_rounds, limit)
    if models.stops is not None and (scores := models.stops.validation) is not None:
        scores = np.where(np.arange(scores.shape[1]) < limit[:, None], scores, np.nan)
        n_rounds = np.minimum(n_rounds, best_rounds(scores, some.template.n_iter_no_change)[0])
    if (n_rounds == models.n_rounds).all():
        return some
    return some._replace(fitted=Fitted(models.select(np.arange(len(limit)), n_rounds), schema))
