"""Trains a batch's variants here, or in shards that joblib runs elsewhere."""

from functools import partial

import numpy as np
from joblib import Parallel, delayed

from .._core.engine import split_evenly
from .._data.data_warnings import warn_of_suspects
from .._data.numbering import equal_places
from .._data.tables.large_integers import check_integers
from .._runtime.backends import Backend
from .._runtime.devices import backend_for
from .._training.fit_warnings import warn_about
from .._training.job import SharedTable
from .._training.planning.memory_estimate import require_room_for_result
from .._training.progress import Progress, progress_bar
from .._training.train import Request, train
from .model_sets import ModelSet
from .variants import Variants


def fit_batch(
    variants: Variants, request: Request, n_shards: int | None, verbose: int
) -> list[ModelSet]:
    """Fit a batch's models here or, cut into `n_shards`, in joblib's tasks."""
    n_models, n_learners = len(variants.template), request.per_model.n_estimators
    fits = [(spec, n_learners[variants.template == i]) for i, spec in enumerate(variants.specs)]
    require_room_for_result(fits, request.rows, f"The result of fitting {n_models:,} models")
    check_integers(request.rows.table, request.rows.ranges)
    warn_of_suspects(request.rows)
    with progress_bar(verbose, f"{n_models} models", int(n_learners.sum())) as progress:
        if n_shards is None:
            sets = _fit_here(variants, request, progress)
        else:
            sets, ranges = [], split_evenly(n_models, -(-n_models // n_shards))
            # joblib would scatter arguments to Dask's workers, and what is scattered dies with a
            # worker. The scheduler keeps a task, and can give it to another.
            tasks = (delayed(partial(_fit_here, *_shard(variants, request, x)))() for x in ranges)
            for found in Parallel(batch_size=1, return_as="generator")(tasks):
                sets += found
                progress.advance(sum(int(n_learners[x.indices].sum()) for x in found))
    order = np.concatenate([x.indices for x in sets])
    warn_about([x.fitted.models for x in sets], request.names and request.names.select(order))
    return sets


def _shard(variants: Variants, request: Request, models: slice) -> tuple[Variants, Request]:
    """Some of the models, with no rows but their own."""
    some = request.select(np.arange(models.start, models.stop))
    with some.rows.table.backend.selected():
        some = some._replace(
            rows=some.rows.alone(), validation=some.validation and some.validation.alone()
        )
    return variants._replace(template=variants.template[models], params={}), some


def _fit_here(
    variants: Variants, request: Request, progress: Progress | None = None
) -> list[ModelSet]:
    """Fit each template's models in turn. This may run on another thread or machine."""
    sets, sent, home = [], dict[Backend, SharedTable](), request.rows.table.backend
    for index in np.unique(variants.template):  # every device is looked for before any training
        backend_for(variants.specs[index].device, home)
    for models in equal_places(variants.template):
        index, some = variants.template[models[0]], request.select(models)
        assert some.names is not None
        found = train(variants.specs[index], some, progress or Progress(), sent=sent)
        sets += [ModelSet(variants.templates[index], x, some.names.index[own]) for own, x in found]
    return sets
