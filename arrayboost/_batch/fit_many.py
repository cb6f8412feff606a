"""Training many models in one call."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import is_classifier

from .._core.engine import split_evenly
from .._data.encoding import check_same_columns
from .._data.inputs import Inputs
from .._data.integers import check_integers
from .._data.parameters import check_integer, check_verbose
from .._estimators.ensemble import Ensemble
from .._runtime.backends import backend_of, where_x_lives
from .._training.advice import warn_about
from .._training.job import SortedOnce
from .._training.progress import Progress, progress_bar
from .._training.sizes import require_room
from .._training.train import train
from .._types import Ints
from .batch import ModelBatch
from .groups import Group
from .stacking import agreed_count, inputs_of, read_columns, read_rows, read_stack
from .variants import Variants, read_params, variants_of


@where_x_lives
def fit_many(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    params: dict[str, Any] | None = None,
    features: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
    n_shards: int | None = None,
    verbose: int = 0,
) -> ModelBatch:
    """Train a batch of models together. Each equals its separate fit, bit for bit.

    The model axis comes from any mix of `X`, `y`, `sample_weight`, `params` and `features`.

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
    features : booleans shaped (models, columns), default=None
        The columns that each model is fitted to. It still predicts from all of X's.
    X_val, y_val, sample_weight_val : default=None
        Rows for early stopping, in any of the forms of `X`, `y` and `sample_weight`.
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
    settings, stack, classifies = read_params(params), read_stack(X), is_classifier(estimator)
    check_integers(X, stack.table)
    target, weights, counts = read_rows(stack, y, sample_weight, classifies)
    inputs, validation = Inputs.of(stack.table, target, weights, classifies, stack.lengths), None
    counts |= {f"params[{name!r}]": len(values) for name, values in settings.items()}
    if features is not None:
        columns = read_columns(features, stack.table.shape[-1])
        inputs, counts["features"] = replace(inputs, columns=columns), len(columns)
    if not (X_val is None and y_val is None and sample_weight_val is None):
        if X_val is None or y_val is None:
            raise ValueError("X_val and y_val must be passed together.")
        held = read_stack(X_val, "X_val")
        check_same_columns(stack.table, held.table)
        target, weights, more = read_rows(held, y_val, sample_weight_val, classifies, "_val")
        validation, counts = (
            Inputs.of(held.table, target, weights, classifies, held.lengths),
            counts | more,
        )
    variants = variants_of(estimator, settings, agreed_count(counts))
    if validation is not None and not all(spec.stopping for spec in variants.specs):
        raise ValueError("X_val is for early stopping, so n_iter_no_change must be set.")
    groups = fit_variants(variants, inputs, n_shards, verbose or estimator.verbose, validation)
    return ModelBatch(groups, inputs.labels, variants.params)


def fit_variants(
    variants: Variants,
    inputs: Inputs,
    n_shards: int | None,
    verbose: int,
    validation: Inputs | None = None,
) -> list[Group]:
    n_models, n_learners = len(variants.template), variants.per_model.n_estimators
    fits = [(x, n_learners[variants.template == i]) for i, x in enumerate(variants.specs)]
    require_room(fits, inputs, f"The result of fitting {n_models:,} models")
    inputs.warn_of_suspects()
    shard = _Shard(variants, replace(inputs, names=np.arange(n_models)), validation)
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
                progress.advance(sum(int(n_learners[group.indices].sum()) for group in found))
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

    def fit(self, progress: Progress | None = None) -> list[Group]:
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
            groups += [Group(variants.templates[index], x, inputs.names[i]) for i, x in found]
        return groups
