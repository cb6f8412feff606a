"""Trains a batch's variants here, or in shards that joblib runs elsewhere."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from .._core.engine import split_evenly
from .._data.inputs import Inputs
from .._data.model_names import Names
from .._data.tables.table_lists import first_table
from .._runtime.backends import Backend, backend_of
from .._runtime.devices import backend_for
from .._training.fit_warnings import warn_about
from .._training.job import SharedForms
from .._training.planning.memory_estimate import require_room_for_result
from .._training.progress import Progress, progress_bar
from .._training.train import train
from .._types import Ints
from .model_groups import ModelGroup
from .stacking import inputs_of
from .variants import Variants


class Shard(NamedTuple):
    """Some models with their data. Its methods may run on another thread or machine."""

    variants: Variants
    inputs: Inputs
    validation: Inputs | None

    def select(self, models: Ints) -> "Shard":
        if len(models) == len(self.variants.template):
            return self
        with backend_of(first_table(self.inputs.table)).selected():
            validation = self.validation and inputs_of(self.validation, models)
            return Shard(self.variants.select(models), inputs_of(self.inputs, models), validation)

    def fit(self, progress: Progress | None = None) -> list[ModelGroup]:
        groups, progress = [], progress or Progress()
        home = backend_of(first_table(self.inputs.table))
        present = np.unique(self.variants.template)
        # Every device is looked for before any model is trained.
        backends = [backend_for(self.variants.specs[index].device, home) for index in present]
        shared_forms: dict[Backend, SharedForms] = defaultdict(SharedForms)
        for index, backend in zip(present, backends, strict=True):
            variants, inputs, validation = self.select(
                np.flatnonzero(self.variants.template == index)
            )
            assert inputs.names is not None
            found = train(
                variants.specs[index],
                inputs,
                variants.per_model,
                progress,
                validation=validation,
                shared_forms=shared_forms[backend],
            )
            template, indices = variants.templates[index], inputs.names.index
            groups += [ModelGroup(template, fitted, indices[own]) for own, fitted in found]
        return groups


def fit_variants(variants: Variants, inputs: Inputs, verbose: int) -> list[ModelGroup]:
    """Fit a batch whose inputs are all at hand, here."""
    names = Names(np.arange(len(variants.template)))
    shard = Shard(variants, replace(inputs, names=names), None)
    return fit_shards([shard], variants, names, None, verbose)


def fit_shards(
    shards: Iterable[Shard], variants: Variants, names: Names, n_tasks: int | None, verbose: int
) -> list[ModelGroup]:
    """Fit the shards that make up a batch, here or, cut up further, in `n_tasks` joblib tasks."""
    n_models, n_learners = len(variants.template), variants.per_model.n_estimators
    groups, shards = [], _checked(shards)
    with progress_bar(verbose, f"{n_models} models", int(n_learners.sum())) as progress:
        if n_tasks is None:
            for found in map(partial(Shard.fit, progress=progress), shards):
                groups += found
        else:
            # joblib would scatter arguments to Dask's workers, and what is scattered dies with a
            # worker. The scheduler keeps a task, and can give it to another.
            tasks = (delayed(partial(x.fit))() for x in _cut_up(shards, -(-n_models // n_tasks)))
            for found in Parallel(batch_size=1, return_as="generator")(tasks):
                groups += found
                progress.advance(sum(int(n_learners[group.indices].sum()) for group in found))
    order = np.concatenate([group.indices for group in groups])
    warn_about([group.fitted.models for group in groups], names.select(order))
    return groups


def _checked(shards: Iterable[Shard]) -> Iterator[Shard]:
    """Refuse each shard whose result is too large, and warn of what looks misread in the first."""
    for number, shard in enumerate(shards):
        specs, template, n_learners = (
            shard.variants.specs,
            shard.variants.template,
            shard.variants.per_model.n_estimators,
        )
        fits = [(spec, n_learners[template == index]) for index, spec in enumerate(specs)]
        require_room_for_result(
            fits, shard.inputs, f"The result of fitting {len(template):,} models"
        )
        if number == 0:
            shard.inputs.warn_of_suspects()
        yield shard


def _cut_up(shards: Iterable[Shard], most_models: int) -> Iterator[Shard]:
    for shard in shards:
        for some in split_evenly(len(shard.variants.template), most_models):
            yield shard.select(np.arange(some.start, some.stop))
