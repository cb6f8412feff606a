"""Training many models in one call."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._data.frames.frame import Frame
from .._data.group_labels import KnownGroups, read_groups
from .._data.level_matching import level_of
from .._data.model_names import Names, whose
from .._data.parameters import check_flag, check_integer, check_verbose
from .._data.reading import (
    Reading,
    agreed_count,
    by_groups,
    check_same_columns,
    read_one_models_rows,
    read_rows,
    read_tables,
)
from .._data.rows import Rows
from .._data.tables.table import Table
from .._data.targets import check_column_names
from .._estimators.base import Estimator
from .._runtime.backends import to_host
from .._runtime.public_calls import where_x_lives
from .._training.train import Request
from .._types import Bools, Ints
from .._warnings import warn
from .batch import ModelBatch
from .contents import Contents
from .shards import fit_batch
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
    fallback: bool = False,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
    groups_val: Any = None,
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
        Each distinct label gets a model of its own rows, in the sorted order of `groups_`. They may
        be text, numbers, dates, durations, periods or intervals. A key of several columns is given
        as a frame, a `MultiIndex` or tuples.
    fallback : bool, default=False
        With `groups`, also fit the estimator to all the rows, as `fallback_`. It answers for any
        label that has no model.
    X_val : default=None
        Rows for early stopping, in any of the forms of `X`.
    y_val : default=None
        The labels or numbers of `X_val`, in any of the forms of `y`.
    sample_weight_val : default=None
        The weights of `X_val`, in any of the forms of `sample_weight`.
    groups_val : labels of shape (validation rows,), default=None
        With `groups`, the group of each row of `X_val`. A group with too few of those for a score
        holds out some of its own rows. The rows of a label that X lacks serve only a fallback.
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
    if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
        raise ValueError("X_val and y_val must be passed together.")
    if (groups_val is not None) != (groups is not None and X_val is not None):
        raise ValueError("groups_val must be passed if both groups and X_val are, and only then.")
    check_flag("fallback", fallback)
    if fallback and groups is None:
        raise ValueError(
            "fallback=True needs groups: it answers for the groups that have no model."
        )
    classifies, labels, key, columns, validation = is_classifier(estimator), None, None, None, None
    counts: dict[str, int] = {}
    placed = read_tables(X)
    if groups is not None:
        _check_only_groups(y, sample_weight, {"params": params, "features": features})
        labels, model_of_row, key = read_groups(groups)
        placed = by_groups(placed, model_of_row, len(labels))
    counts |= {} if placed.n_models is None else {"X": placed.n_models}
    rows = read_rows(placed, y, sample_weight, classifies, "", counts, groups)
    params = read_params(params)
    counts |= {f"params[{name!r}]": len(values) for name, values in params.items()}
    if features is not None:
        columns = _read_features(features, rows.table)
        counts["features"] = len(columns)
    if X_val is not None:
        held = read_tables(
            X_val, "X_val", Reading(keeps_text=isinstance(rows.table.parts[0], Frame))
        )
        check_same_columns(rows.table, held.table)
        if labels is not None:
            owner = _models_of_validation_rows(KnownGroups(labels, key), groups_val, fallback)
            held = by_groups(held, owner, len(labels), "_val")
        counts |= {} if held.n_models is None else {"X_val": held.n_models}
        validation = read_rows(
            held, y_val, sample_weight_val, classifies, "_val", counts, groups_val
        )

    n_models = agreed_count(counts)
    names = Names(np.arange(n_models), labels)
    for name, some in (
        ("sample_weight", rows),
        ("sample_weight_val", None if groups is not None else validation),
    ):
        if some is not None and not (n_live := some.count(some.weights > 0)).all():
            raise ValueError(f"{name} is zero for every row{whose(names, n_live.argmin())}.")
    variants, per_model = variants_of(estimator, params, n_models)
    if validation is not None and not all(spec.stopping for spec in variants.specs):
        raise ValueError("X_val is for early stopping, so n_iter_no_change must be set.")
    of_groups = variants
    if labels is not None and (stopping := (spec := variants.specs[0]).stopping):
        # So that a tiny group does not sink the others.
        of_groups = variants._replace(
            specs=[replace(spec, stopping=stopping._replace(is_optional=True))]
        )
    request, of_all = Request(per_model, rows, validation, columns, names), None
    sets = fit_batch(of_groups, request, n_shards, verbose)
    if fallback:
        whole = Request(
            variants.specs[0].per_model(1),
            _ungrouped(rows, y, sample_weight),
            validation and _ungrouped(validation, y_val, sample_weight_val),
            names=Names(np.arange(1), is_fallback=True),
        )
        one = variants._replace(template=variants.template[:1])
        (of_all,) = fit_batch(one, whole, n_shards and 1, verbose)
    return ModelBatch(Contents(sets, rows.labels, variants.params, labels, key, of_all))


def _ungrouped(rows: Rows, y: Any, sample_weight: Any) -> Rows:
    """All of a table's rows, as one model's."""
    return read_one_models_rows(rows.table, rows.table, y, sample_weight, rows.labels is not None)


def _check_only_groups(y: Any, sample_weight: Any, others: dict[str, Any]) -> None:
    given = [name for name, value in others.items() if value is not None]
    for name, value in ("y", y), ("sample_weight", sample_weight):
        if np.shape(to_host(value))[1:] not in ((), (1,)):
            given.append(f"a {name} with a model axis")
    if given:
        raise ValueError(f"groups cannot be combined with {given[0]}: they are the model axis.")


def _models_of_validation_rows(known: KnownGroups, groups_val: Any, has_fallback: bool) -> Ints:
    """Each validation row's model, or -1 if its group has none."""
    groups = read_groups(groups_val, "groups_val")
    known.check_columns(groups.columns, "groups_val")
    model = known.find(groups.labels)
    if (model < 0).any():
        known.check_kind(groups.labels, "groups_val")
    if (model < 0).any() and not has_fallback:
        unknown = Names(np.arange(len(model)), groups.labels).listed(model < 0)
        warn(f"The validation rows of {unknown} are left out, since X has no such group.")
    return model[groups.of_row]


def _read_features(features: Any, table: Table) -> Bools:
    """The checked [model, column] mask of the columns that each model may use."""
    mask, n_columns = np.asarray(to_host(features)), table.shape[1]
    if table.labels is not None:
        check_column_names(features, "features", list(map(level_of, table.labels)), "X")
    if mask.dtype != bool or mask.shape[1:] != (n_columns,):
        raise ValueError(
            f"features must be booleans shaped (models, {n_columns}), with one for each column "
            f"of X, not {mask.dtype} shaped {mask.shape}."
        )
    if not (some := mask.any(axis=1)).all():
        raise ValueError(f"features leaves model {some.argmin()} with no column.")
    return mask
