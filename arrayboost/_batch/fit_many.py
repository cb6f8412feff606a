"""Training many models in one call."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._data.encoding import check_same_columns
from .._data.inputs import Inputs
from .._data.large_integers import check_integers
from .._data.parameters import check_integer, check_verbose
from .._data.targets import distinct_labels, label_numbers, one_target, one_weights
from .._estimators.base import Estimator
from .._runtime.backends import to_host, where_x_lives
from .batch import ModelBatch
from .row_groups import buckets_of, models_of, read_grouped
from .shards import fit_variants
from .stacking import agreed_count, read_columns, read_rows, read_stack
from .variants import read_params, variants_of


@where_x_lives
def fit_many(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    params: dict[str, Any] | None = None,
    features: Any = None,
    groups: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
    n_shards: int | None = None,
    verbose: int = 0,
) -> ModelBatch:
    """Train many models together, as a `ModelBatch`. Each equals its separate fit, bit for bit.

    The model axis comes from any mix of `X`, `y`, `sample_weight`, `params` and `features`, or else
    from `groups` alone.

    Parameters
    ----------
    estimator : estimator
        One of arrayboost's stumps or trees, or an ensemble of them. It is left as it is.
    X : table, array of shape (models, rows, features), or list of tables
        The rows. The tables of a list may differ in length, and `y` and `sample_weight` are then
        lists too.
    y : array-like of shape (rows,) or (models, rows)
        The labels or numbers to predict.
    sample_weight : array-like of shape (rows,) or (models, rows), default=None
        The rows' weights. A row of weight 0 is absent, which makes folds and subsets.
    params : dict of equally long lists, default=None
        Model i takes the i-th value of each list, as `set_params` would.
    features : booleans of shape (models, columns), default=None
        The columns that each model is fitted to. It still predicts from all of X's.
    groups : labels of shape (rows,), default=None
        Each distinct label gets a model of its own rows, in the sorted order of `groups_`.
    X_val : default=None
        Rows for early stopping, in any of the forms of `X`.
    y_val : default=None
        The labels or numbers of `X_val`, in any of the forms of `y`.
    sample_weight_val : default=None
        The weights of `X_val`, in any of the forms of `sample_weight`.
    n_shards : int, default=None
        Split the batch into this many joblib tasks, to run wherever `joblib.parallel_config` says.
    verbose : int, default=0
        1 shows a progress bar.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import AdaBoostClassifier, fit_many
    >>> X, y = load_iris(return_X_y=True)
    >>> one_for_each_class = fit_many(AdaBoostClassifier(), X, [y == 0, y == 1, y == 2])
    >>> one_for_each_class.predict_proba(X).shape
    (3, 150, 2)
    """
    if not isinstance(estimator, Estimator):
        raise TypeError(
            f"estimator must be one of arrayboost's stumps, trees or ensembles, not {estimator!r}."
        )
    check_integer("n_shards", n_shards, 1, optional=True)
    check_verbose(verbose)
    verbose = verbose or getattr(estimator, "verbose", 0)
    if groups is not None:
        others = {"params": params, "features": features, "X_val": X_val, "y_val": y_val}
        _check_only_groups(y, sample_weight, others | {"sample_weight_val": sample_weight_val})
        return _fit_groups(estimator, X, y, sample_weight, groups, n_shards, verbose)
    settings, stack, classifies = read_params(params), read_stack(X), is_classifier(estimator)
    check_integers(X, stack.table)
    target, weights, counts = read_rows(stack, y, sample_weight, classifies)
    inputs, validation = Inputs.of(stack.table, target, weights, classifies, stack.lengths), None
    counts |= {f"params[{name!r}]": len(values) for name, values in settings.items()}
    if features is not None:
        columns = read_columns(features, stack.table)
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
    fitted = fit_variants(variants, inputs, n_shards, verbose, validation)
    return ModelBatch(fitted, inputs.labels, variants.params)


def _check_only_groups(y: Any, sample_weight: Any, others: dict[str, Any]) -> None:
    given = [name for name, value in others.items() if value is not None]
    for name, value in ("y", y), ("sample_weight", sample_weight):
        given += [f"a {name} with a model axis"] * (np.ndim(to_host(value)) > 1)
    if given:
        raise ValueError(f"groups cannot be combined with {given[0]}: they are the model axis.")


def _fit_groups(
    estimator: Estimator,
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    n_shards: int | None,
    verbose: int,
) -> ModelBatch:
    table, rows, groups = read_grouped(X, groups)
    classifies = is_classifier(estimator)
    weights = one_weights(sample_weight, len(groups))
    y = one_target(y, len(groups), classifies, weights=weights)
    names, labels = distinct_labels(groups), distinct_labels(y) if classifies else None
    model, variants = models_of(names, groups), variants_of(estimator, {}, len(names))
    if not (has_rows := np.bincount(model, weights > 0) > 0).all():
        empty = names.tolist()[has_rows.argmin()]
        raise ValueError(f"sample_weight is zero for every row of the group {empty!r}.")

    buckets = list(buckets_of(model, np.arange(len(model))))
    check_integers(X, table, [own for bucket in buckets for own in bucket.rows])

    fitted, target = [], y if labels is None else label_numbers(labels, y)
    for bucket in buckets:
        stack = read_stack(bucket.tables(rows))
        own, own_weights, _ = read_rows(
            stack, bucket.values(target), bucket.values(weights), classifies
        )
        assert stack.lengths is not None
        inputs = Inputs(stack.table, own, labels, own_weights, stack.lengths, bucket.models)
        fitted += fit_variants(variants.select(bucket.models), inputs, n_shards, verbose)
    return ModelBatch(fitted, labels, {}, names)
