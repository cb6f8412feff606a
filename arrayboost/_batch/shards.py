"""Trains a batch's variants here, or in shards that joblib runs elsewhere."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from .._core.engine import split_evenly
from .._data.inputs import Inputs
from .._runtime.backends import backend_of
from .._training.fit_warnings import warn_about
from .._training.job import SortedOnce
from .._training.memory_estimate import require_room
from .._training.progress import Progress, progress_bar
from .._training.train import train
from .._types import Ints
from .model_groups import ModelGroup
from .stacking import inputs_of
from .variants import Variants


def fit_variants(
    variants: Variants,
    inputs: Inputs,
    n_shards: int | None,
    verbose: int,
    validation: Inputs | None = None,
) -> list[ModelGroup]:
    n_models, n_learners = len(variants.template), variants.per_model.n_estimators
    fits = [(x, n_learners[variants.template == i]) for i, x in enumerate(variants.specs)]
    require_room(fits, inputs, f"The result of fitting {n_models:,} models")
    inputs.warn_of_suspects()
    names = np.arange(n_models) if inputs.names is None else inputs.names
    shard = _Shard(variants, replace(inputs, names=names), validation)
    with progress_bar(verbose, f"{n_models} models", int(n_learners.sum())) as progress:
        groups = shard.fit(progress) if n_shards is None else []
        if n_shards is not None:
            # joblib would scatter arguments to Dask's workers, and what is scattered dies with a
            # worker. The scheduler keeps a task, and can give it to another.
            ranges = split_evenly(n_models, -(-n_models // n_shards))
            tasks = (
                delayed(partial(shard.select(np.arange(x.start, x.stop)).fit))() for x in ranges
            )
            for found in Parallel(batch_size=1, return_as="generator")(tasks):
                groups += found
                done = np.concatenate([group.indices for group in found])
                progress.advance(int(n_learners[np.searchsorted(names, done)].sum()))
    for group in groups:
        warn_about(group.fitted.models, group.indices)
    return groups


class _Shard(NamedTuple):
    """Some models with their data. Its methods may run on another thread or machine."""

    variants: Variants
    inputs: Inputs
    validation: Inputs | None

    def select(self, models: Ints) -> "_Shard":
        if len(models) == len(self.variants.template):
            return self
        with backend_of(self.inputs.table).selected():
            validation = self.validation and inputs_of(self.validation, models)
            return _Shard(self.variants.select(models), inputs_of(self.inputs, models), validation)

    def fit(self, progress: Progress | None = None) -> list[ModelGroup]:
        groups, progress = [], progress or Progress()
        sorted_once = SortedOnce()
        for index in np.unique(self.variants.template):
            variants, inputs, validation = self.select(
                np.flatnonzero(self.variants.template == index)
            )
            assert inputs.names is not None
            with backend_of(inputs.table).selected():
                spec, per_model = variants.specs[index], variants.per_model
                found = train(
                    spec,
                    inputs,
                    per_model,
                    progress,
                    validation=validation,
                    sorted_once=sorted_once,
                )
            groups += [ModelGroup(variants.templates[index], x, inputs.names[i]) for i, x in found]
        return groups
