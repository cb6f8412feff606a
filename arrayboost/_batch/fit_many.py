"""Training many models in one call."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import is_classifier

from .._core.engine import split_evenly
from .._data.inputs import Inputs
from .._data.parameters import check_integer, check_verbose
from .._data.suspects import warn_of_misread_text
from .._estimators.ensemble import Ensemble
from .._runtime.backends import backend_of, where_x_lives
from .._training.advice import warn_about
from .._training.progress import Progress, progress_bar
from .._training.sizes import require_room
from .._training.train import train
from .._types import Ints
from .batch import ModelBatch
from .groups import Group
from .stacking import agreed_count, inputs_of, read_rows, read_stack
from .variants import Variants, read_params, variants_of


@where_x_lives
def fit_many(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    params: dict[str, Any] | None = None,
    n_shards: int | None = None,
    verbose: int = 0,
) -> ModelBatch:
    """Train a batch of models together. Each equals its separate fit, bit for bit.

    The model axis comes from any mix of `X`, `y`, `sample_weight` and `params`.

    Parameters
    ----------
    estimator : an AdaBoost, bagging or forest estimator, over one of arrayboost's learners
        It is left as it is.
    X : shaped (rows, features) or (models, rows, features), or a list of tables
        The tables of a list may differ in length. `y` and `sample_weight` are then lists too.
    y, sample_weight : shaped (rows,) or (models, rows)
        Rows of weight 0 are absent, which makes folds and subsets.
    params : dict of equally long lists, default=None
        Model i takes the i-th value of each list, as `set_params` would.
    n_shards : int, default=None
        Split the batch into this many joblib tasks, to run wherever `joblib.parallel_config` says.
    verbose : int, default=0
        1 shows a progress bar.
    """
    if not isinstance(estimator, Ensemble):
        raise TypeError(
            "estimator must be one of arrayboost's AdaBoost or bagging estimators, "
            f"not {estimator!r}."
        )
    check_integer("n_shards", n_shards, 1, optional=True)
    check_verbose(verbose)
    columns, stack = read_params(params), read_stack(X)
    target, weights, counts = read_rows(stack, y, sample_weight, is_classifier(estimator))
    n_models = agreed_count(
        counts | {f"params[{name!r}]": len(values) for name, values in columns.items()}
    )
    variants = variants_of(estimator, columns, n_models)
    inputs = Inputs.of(stack.table, target, weights, is_classifier(estimator), stack.lengths)
    groups = fit_variants(variants, inputs, n_shards, verbose or estimator.verbose)
    return ModelBatch(groups, inputs.labels, variants.params)


def fit_variants(
    variants: Variants, inputs: Inputs, n_shards: int | None, verbose: int
) -> list[Group]:
    n_models, n_learners = len(variants.template), variants.per_model.n_estimators
    fits = [(x, n_learners[variants.template == i]) for i, x in enumerate(variants.specs)]
    require_room(fits, inputs, f"The result of fitting {n_models:,} models")
    warn_of_misread_text(inputs.table)
    inputs = replace(inputs, names=np.arange(n_models))
    with progress_bar(verbose, f"{n_models} models", int(n_learners.sum())) as progress:
        groups = _fit_shard(variants, inputs, progress) if n_shards is None else []
        if n_shards is not None:
            shards = split_evenly(n_models, -(-n_models // n_shards))
            tasks = (delayed(_task(variants, inputs, np.arange(x.start, x.stop)))() for x in shards)
            for found in Parallel(batch_size=1, return_as="generator")(tasks):
                groups += found
                progress.advance(sum(int(n_learners[group.indices].sum()) for group in found))
    for group in groups:
        warn_about(group.fitted.models, group.indices)
    return groups


def _task(variants: Variants, inputs: Inputs, models: Ints) -> Any:
    """A shard with its data inside.

    joblib would scatter arguments to Dask's workers, and what is scattered dies with a worker. The
    scheduler keeps a task, and can give it to another.
    """
    with backend_of(inputs.table).selected():  # joblib asks for tasks from its own threads
        return partial(_fit_shard, variants.select(models), inputs_of(inputs, models))


def _fit_shard(variants: Variants, inputs: Inputs, progress: Progress | None = None) -> list[Group]:
    assert inputs.names is not None
    groups, progress = [], progress or Progress()
    sorted_once: dict[str, Any] = {}
    for index in np.unique(variants.template):
        models = np.flatnonzero(variants.template == index)
        with backend_of(inputs.table).selected():  # a shard may be on another thread or machine
            own = inputs if len(models) == len(variants.template) else inputs_of(inputs, models)
            spec, per_model = variants.specs[index], variants.select(models).per_model
            found = train(spec, own, per_model, progress, sorted_once=sorted_once)
        groups += [Group(variants.templates[index], x, inputs.names[models[i]]) for i, x in found]
    return groups
