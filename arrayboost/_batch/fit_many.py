"""Training many models in one call."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import is_classifier

from .._core.engine import spans
from .._data.inputs import Inputs
from .._data.parameters import check_integer, check_verbose
from .._estimators.ensemble import Ensemble
from .._estimators.fitting import PerModel, train
from .._runtime.backends import HOST, backend_of, where_x_lives
from .._runtime.memory import require_memory
from .._training.job import Progress
from .._training.progress import Bar, progress_bar
from .._types import Ints
from .model_batch import Group, ModelBatch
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
    estimator : one of the four ensembles, over one of arrayboost's learners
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
    return fit_variants(variants, inputs, n_shards, verbose or estimator.verbose)


def fit_variants(
    variants: Variants, inputs: Inputs, n_shards: int | None, verbose: int
) -> ModelBatch:
    n_models = len(variants.template)
    _check_room(variants, inputs)
    inputs = replace(inputs, names=np.arange(n_models))
    n_learners = variants.per_model.n_estimators
    with progress_bar(verbose, f"{n_models} models", int(n_learners.sum())) as progress:
        if n_shards is None:
            groups = _fit_shard(
                variants.templates, variants.template, variants.per_model, inputs, progress
            )
        else:
            shards = [
                np.arange(part.start, part.stop)
                for part in spans(n_models, -(-n_models // n_shards))
            ]
            groups = []
            tasks = (delayed(_shard_task(variants, inputs, models))() for models in shards)
            for found in Parallel(batch_size=1, return_as="generator")(tasks):
                groups += found
                progress.advance(sum(int(n_learners[group.models].sum()) for group in found))
    for template, fitted, models in groups:
        template._warn_about(fitted.ensembles, models)
    return ModelBatch(groups, inputs.labels, variants.params)


def _shard_task(variants: Variants, inputs: Inputs, models: Ints) -> Any:
    """A shard with its data inside.

    joblib would scatter arguments to Dask's workers, and what is scattered dies with a worker. The
    scheduler keeps a task, and can give it to another.
    """
    per_model = PerModel._make(x[models] for x in variants.per_model)
    with backend_of(inputs.table).selected():  # joblib asks for tasks from its own threads
        own = inputs_of(inputs, models)
    return partial(_fit_shard, variants.templates, variants.template[models], per_model, own)


def _fit_shard(
    templates: list[Ensemble],
    template: Ints,
    per_model: PerModel,
    inputs: Inputs,
    progress: Progress | None = None,
) -> list[Group]:
    assert inputs.names is not None
    groups: list[Group] = []
    prepared: dict[Any, Any] = {}
    progress = progress or Bar(None)
    for index in np.unique(template):
        models = np.flatnonzero(template == index)
        with backend_of(inputs.table).selected():  # a shard may be on another thread or machine
            found = train(
                templates[index],
                inputs if len(models) == len(template) else inputs_of(inputs, models),
                PerModel._make(x[models] for x in per_model),
                progress,
                prepared=prepared,
            )
        groups += [
            Group(templates[index], fitted, inputs.names[models[members]])
            for members, fitted in found
        ]
    return groups


def _check_room(variants: Variants, inputs: Inputs) -> None:
    n_rows, n_features = inputs.table.shape[-2:]
    # The union of many models' labels says little of how many each has.
    n_classes = 0 if inputs.labels is None else len(np.unique(inputs.target[0]))
    size = 0
    for index, template in enumerate(variants.templates):
        n_rounds = variants.per_model.n_estimators[variants.template == index]
        size += int(n_rounds.sum()) * template._bytes_per_round(
            int(inputs.n_rows.mean()), n_features, n_classes
        )
        if getattr(template, "oob_score", False):
            size += len(n_rounds) * n_rows * max(n_classes, 1) * 8
    require_memory(HOST, size, f"The result of fitting {len(variants.template):,} models")
