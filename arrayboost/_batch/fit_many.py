"""Training many models in one call."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from .._data.encoding import Table, check_same_columns
from .._data.group_labels import places_among
from .._data.indexes import warn_of_other_order
from .._data.inputs import Inputs
from .._data.model_names import Names, whose
from .._data.parameters import check_integer, check_verbose
from .._data.tables.large_integers import check_integers
from .._data.tables.sparse_matrices import is_sparse
from .._data.tables.table_lists import alike_in_length, stays_compact
from .._estimators.base import Estimator
from .._runtime.backends import to_host
from .._runtime.public_calls import where_x_lives
from .._training.job import rows_of
from .._types import Bools, Ints
from .._warnings import warn
from .batch import ModelBatch
from .batch_targets import Targets, read_targets
from .row_groups import Grouped, read_grouped, rows_of_each, targets_by_group
from .shards import Shard, fit_shards
from .stacking import agreed_count, read_columns, read_stack, share_of
from .variants import Variants, read_params, variants_of

_ROWS_OF_PADDING = 2**20  # that the targets and weights of one shard may have, at little cost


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
        be text, numbers, dates, durations, periods or intervals.
    X_val : default=None
        Rows for early stopping, in any of the forms of `X`.
    y_val : default=None
        The labels or numbers of `X_val`, in any of the forms of `y`.
    sample_weight_val : default=None
        The weights of `X_val`, in any of the forms of `sample_weight`.
    groups_val : labels of shape (validation rows,), default=None
        With `groups`, the group of each row of `X_val`. A group with too few of those for a score
        holds out some of its own rows. The rows of a label that X lacks are left out.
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
    warn_of_other_order(X, y=y, sample_weight=sample_weight, groups=groups)
    warn_of_other_order(
        X_val, y_val=y_val, sample_weight_val=sample_weight_val, groups_val=groups_val
    )
    training = _Given(X, y, sample_weight, groups)
    held = None if X_val is None else _Given(X_val, y_val, sample_weight_val, groups_val)
    if groups is None:
        batch = _of_model_axes(estimator, training, held, read_params(params), features)
    else:
        _check_only_groups(training, {"params": params, "features": features})
        batch = _of_groups(estimator, training, held)

    variants = batch.variants
    if held is not None and not all(spec.stopping for spec in variants.specs):
        raise ValueError("X_val is for early stopping, so n_iter_no_change must be set.")
    fitted = fit_shards(batch.shards(), variants, batch.names, n_shards, verbose)
    return ModelBatch(fitted, batch.training.labels, variants.params, batch.names.groups)


class _Given(NamedTuple):
    """The arguments for the training rows, or for the validation rows."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any


class _Rows(NamedTuple):
    """Those arguments, once they are read."""

    tables_of: Callable[[Ints], Table]  # some models, which for groups are only then picked out
    targets: Targets  # with any labels as numbers
    labels: NDArray[Any] | None

    def inputs(self, models: Ints, names: Names, columns: Bools | None) -> Inputs:
        target, weights = self.targets.of(models)
        n_rows = rows_of(self.targets.lengths, models)
        return Inputs(self.tables_of(models), target, self.labels, weights, n_rows, names, columns)


class _Batch(NamedTuple):
    """All that is to be fitted."""

    variants: Variants
    names: Names
    training: _Rows
    validation: _Rows | None
    is_alone: Bools  # [model] its table should not be in memory beside the others'
    columns: Bools | None = None  # [model, column] those that each may use, unless all

    def shards(self) -> Iterator[Shard]:
        """The models with their data, in sets whose targets need little padding."""
        lengths = np.broadcast_to(self.training.targets.lengths, len(self.is_alone))
        for is_given in True, False:
            some = np.flatnonzero(self._has_validation_rows() == is_given)
            validation = self.validation if is_given else None
            for alike in alike_in_length(lengths[some], 1, self.is_alone[some], _ROWS_OF_PADDING):
                models = some[alike]
                names = self.names.select(models)
                columns = None if self.columns is None else self.columns[models]
                yield Shard(
                    self.variants.select(models),
                    self.training.inputs(models, names, columns),
                    None if validation is None else validation.inputs(models, names, None),
                )

    def _has_validation_rows(self) -> Bools:
        """Whether each model was given enough rows for a score. If not, it draws its own."""
        n_models, stopping = len(self.is_alone), self.variants.specs[0].stopping
        if self.validation is None or stopping is None or stopping.fewest_rows is None:
            return np.full(n_models, self.validation is not None)
        targets = self.validation.targets
        model = np.repeat(np.arange(n_models), targets.lengths)
        return np.bincount(model[targets.weights > 0], minlength=n_models) >= stopping.fewest_rows


def _of_model_axes(
    estimator: Estimator,
    training: _Given,
    held: _Given | None,
    params: dict[str, list[Any]],
    features: Any,
) -> _Batch:
    classifies, stack = is_classifier(estimator), read_stack(training.X)
    check_integers(training.X, stack)
    targets, counts = read_targets(stack, training.y, training.sample_weight, classifies)
    rows = _Rows(partial(share_of, stack), *targets.numbered(classifies))
    counts |= {f"params[{name!r}]": len(values) for name, values in params.items()}
    columns = validation = None
    if features is not None:
        columns = read_columns(features, stack)
        counts["features"] = len(columns)
    if held is not None:
        held_stack = read_stack(held.X, "X_val")
        check_same_columns(stack, held_stack)
        targets, more = read_targets(held_stack, held.y, held.sample_weight, classifies, "_val")
        validation = _Rows(partial(share_of, held_stack), *targets.numbered(classifies))
        counts |= more
    n_models = agreed_count(counts)
    variants, names = variants_of(estimator, params, n_models), Names(np.arange(n_models))
    return _Batch(variants, names, rows, validation, np.zeros(n_models, bool), columns)


def _check_only_groups(training: _Given, others: dict[str, Any]) -> None:
    given = [name for name, value in others.items() if value is not None]
    for name, value in ("y", training.y), ("sample_weight", training.sample_weight):
        given += [f"a {name} with a model axis"] * (np.shape(to_host(value))[1:] not in ((), (1,)))
    if given:
        raise ValueError(f"groups cannot be combined with {given[0]}: they are the model axis.")


def _of_groups(estimator: Estimator, training: _Given, held: _Given | None) -> _Batch:
    classifies, grouped = is_classifier(estimator), read_grouped(training.X, training.groups)
    labels, table = grouped.groups.labels, grouped.table
    names, own_rows = (
        Names(np.arange(len(labels)), labels),
        rows_of_each(grouped.groups.of_row, len(labels)),
    )
    check_integers(training.X, table, own_rows)
    rows = _rows_by_group(grouped, own_rows, training, classifies, "")
    lengths = rows.targets.lengths
    heaviest = np.maximum.reduceat(rows.targets.weights, np.cumsum(lengths) - lengths)
    if not heaviest.all():
        raise ValueError(f"sample_weight is zero for every row{whose(names, heaviest.argmin())}.")

    validation = None
    if held is not None:
        grouped = read_grouped(held.X, held.groups, "_val")
        check_same_columns(table, grouped.table)
        model = places_among(labels, grouped.groups.labels)
        if (model < 0).any():
            unknown = Names(np.arange(len(model)), grouped.groups.labels).listed(model < 0)
            warn(f"The validation rows of {unknown} are left out, since X has no such group.")
        own_rows = rows_of_each(model[grouped.groups.of_row], len(labels))
        validation = _rows_by_group(grouped, own_rows, held, classifies, "_val")

    variants = variants_of(estimator, {}, len(labels))
    (spec,) = variants.specs
    if spec.stopping:  # so that a tiny group does not sink the others
        spec = replace(spec, stopping=spec.stopping._replace(is_optional=True))
    is_alone = is_sparse(table) & stays_compact(lengths, table.shape[1])
    return _Batch(variants._replace(specs=[spec]), names, rows, validation, is_alone)


def _rows_by_group(
    grouped: Grouped, rows: list[Ints], given: _Given, classifies: bool, suffix: str
) -> _Rows:
    targets = targets_by_group(
        rows, grouped.table.shape[0], given.y, given.sample_weight, classifies, suffix
    )
    return _Rows(
        lambda models: grouped.tables([rows[x] for x in models]), *targets.numbered(classifies)
    )
