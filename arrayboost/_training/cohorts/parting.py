"""Encoding the models' tables, and parting the models into cohorts that can train together.

The models of a cohort have the same count of features, and tables of about the same length. A
cohort's X is sent to the device only when its turn comes, so a batch may be larger than the device.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._core.engine import Array, split_evenly
from ..._core.feature_matrix import Compact, read_anywhere
from ..._data.encoding import Schema, Table, decimal_columns
from ..._data.frames.frame import Frame
from ..._data.inputs import Inputs
from ..._data.mean_targets import TrainingTargets
from ..._data.tables.moving import moved
from ..._data.tables.numeric_arrays import finer_than_float32
from ..._data.tables.table_lists import Tables, alike_in_length, stacked, stays_compact
from ..._runtime.backends import Backend, backend_of
from ..._runtime.engines import new_engine, tuning_for
from ..._types import Bools, Ints
from ..job import SharedForms, rows_of, tables_of

# The most tiles' worth of cells in a cohort's X, if each model's columns are picked from a table.
_TILES_PICKED = 16
# The same, if each model has a table of its own and those are stacked.
_TILES_STACKED, _TILES_STACKED_ON_A_GPU = 64, 4


class Cohort(NamedTuple):
    """Some models that can train together, with their encoded tables."""

    models: Ints  # their indices among all the models
    X: Array  # [1 or model, row, feature]
    X_val: Array | None
    schemas: list[Schema]  # [1 or model]
    signs: Any  # [feature] the monotonic constraints, or None
    features: Ints | None = None  # [model, feature] indices among its schema's; None for all
    whole: Array | None = None  # the shared array that those features were picked from, if any
    all_levels: Schema | None = None  # the schema of X, if it has levels that some models lack


class Encoder(NamedTuple):
    """Encodes some models' tables, parts the models into cohorts, and sends each one's X."""

    inputs: Inputs
    X_val: Table | None
    live: Bools  # [1 or model, row]
    training: Callable[[int], TrainingTargets]  # gives a model's targets and weights
    signs: Callable[[Schema], Any]  # gives the monotonic constraints on a schema's features
    ignores_constants: bool  # a feature that never varies changes nothing in a model
    backend: Backend  # the one that trains. The tables are either there or on the host
    shared_forms: SharedForms

    def cohorts(self, models: Ints, prior: Schema | None) -> Iterator[Cohort]:
        """Part some models into cohorts, and yield each cohort with its encoded X.

        If the models share a table, pass only those that give its categories the same target
        encoding.

        prior: the schema of the fitted model that a warm start goes on from.
        """
        table = self.inputs.table
        for alike, decimals in _by_precision(table, models):
            if isinstance(table, Tables):
                yield from self._of_list(table, alike, decimals)
            elif prior is not None:
                yield from self._of_table(alike, prior.with_decimals(decimals))
            else:
                yield from self._by_levels(alike, decimals)

    def _by_levels(self, models: Ints, decimals: Collection[int]) -> Iterator[Cohort]:
        """Yield the cohorts of one shared table, where a model knows only its live rows' levels."""
        table = self.inputs.table
        live = rows_of(self.live, models)
        training = self.training(models[0])
        # The first schema has every level that any of the models has.
        if len(live) > 1 and isinstance(table, Frame) and (live != live[:1]).any():
            training = training._replace(weights=live.any(axis=0).astype(np.float64))
        schema = Schema.fit(table, training).with_decimals(decimals)
        if len(live) == 1 or not schema.categories:
            yield from self._of_table(models, schema)
            return

        has_level = schema.by_level(table, live) > 0
        places = equal_places(own.tobytes() for own in has_level)
        schemas = [schema.with_levels(has_level[alike[0]]) for alike in places]
        if len(places) == 1 or not self.ignores_constants or self.inputs.columns is not None:
            for alike, own in zip(places, schemas, strict=True):
                yield from self._of_table(models[alike], own)
            return
        # The indicator of a level that a model lacks is a constant to it, and is dropped later.
        (cohort,) = self._of_table(models, schema)
        schema_of = np.empty(len(models), np.int64)
        for index, alike in enumerate(places):
            schema_of[alike] = index
        yield cohort._replace(schemas=[schemas[index] for index in schema_of], all_levels=schema)

    def _of_table(self, models: Ints, schema: Schema) -> Iterator[Cohort]:
        """Yield the cohorts of models that share a schema, and one table or one 3-D array."""
        table: Array = self.inputs.table
        most_models = len(models)
        if len(table.shape) == 3 and table.shape[0] > 1 and backend_of(table) is not self.backend:
            most_models = _most_cells_stacked(self.backend) // (table.shape[1] * table.shape[2])
        for some in split_evenly(len(models), most_models):
            X, X_val = self._training(schema, models[some]), self._validation(schema, models[some])
            cohort = Cohort(models[some], X, X_val, [schema], self.signs(schema))
            yield from self._subsets(self._sent(cohort))

    def _training(self, schema: Schema, models: Ints) -> Array:
        """Encode the training X of some models.

        A shared table with no categories is encoded and sent to the device once, and then reused.
        """
        table = self.inputs.table
        if len(table.shape) == 3 or schema.categories:
            X = schema.encode(table, self.training(models[0]))
            return tables_of(backend_of(X), X, models)
        if self.shared_forms.X is None:
            self.shared_forms.X = moved(schema.encode(table), self.backend)
        return self.shared_forms.X

    def _sent(self, cohort: Cohort) -> Cohort:
        """Move a cohort's tables to the device that trains."""
        X_val = None if cohort.X_val is None else moved(cohort.X_val, self.backend)
        return cohort._replace(X=moved(cohort.X, self.backend), X_val=X_val)

    def _of_list(self, tables: Tables, models: Ints, decimals: Collection[int]) -> Iterator[Cohort]:
        """Encode each model's own table, and stack those that are alike in shape."""
        alone: list[Cohort] = []
        shared_validation: dict[str, Array] = {}  # by the identity of the schema
        has_own_validation = self.X_val is not None and len(self.X_val.shape) == 3
        for model in models:
            table = tables.tables[model]
            one = np.array([model])
            training = self.training(model).at(slice(table.shape[0]))
            schema = Schema.fit(table, training).with_decimals(decimals)
            X = schema.encode(table, training)
            if has_own_validation or schema.identity not in shared_validation:
                shared_validation[schema.identity] = self._validation(schema, one)
            X_val = shared_validation[schema.identity]
            alone += self._subsets(Cohort(one, X, X_val, [schema], self.signs(schema)))

        keys = ((x.X.shape[2], None if x.signs is None else x.signs.tobytes()) for x in alone)
        for places in equal_places(keys):
            for some in stackable([alone[place].X for place in places], self.backend):
                yield self._sent(_joined([alone[place] for place in places[some]]))

    def _validation(self, schema: Schema, models: Ints) -> Array | None:
        """Encode some models' validation rows, if any were given. Empty tables get one row."""
        if self.X_val is None:
            return None
        if isinstance(self.X_val, Tables):
            tables = self.X_val.select(models).tables
            return stacked([schema.encode(x, name="X_val") for x in tables], least_rows=1)
        X_val = schema.encode(self.X_val, name="X_val")
        return tables_of(backend_of(X_val), X_val, models)

    def _subsets(self, all_of: Cohort) -> Iterator[Cohort]:
        """Cut a cohort down to each model's own columns, if the user chose some by `features`.

        Models stay together if they are left with the same count of features, under the same
        constraints.
        """
        if self.inputs.columns is None:
            yield all_of
            return
        mask = self.inputs.columns[all_of.models][:, all_of.schemas[0].column_of_feature]
        signs = np.zeros(mask.shape[1], np.int8) if all_of.signs is None else all_of.signs
        most = _TILES_PICKED * tuning_for(backend_of(all_of.X)).tile_cells
        is_shared = len(self.inputs.table.shape) == 2 and not isinstance(all_of.X, Compact)
        for alike in equal_places(signs[own].tobytes() for own in mask):
            features = np.nonzero(mask[alike])[1].reshape(len(alike), -1)
            own = signs[features[0]] if signs[features[0]].any() else None
            for block in split_evenly(len(alike), most // (all_of.X.shape[1] * features.shape[1])):
                places, picked = alike[block], features[block]
                yield Cohort(
                    all_of.models[places],
                    _picked(all_of.X, places, picked),
                    None if all_of.X_val is None else _picked(all_of.X_val, places, picked),
                    all_of.schemas,
                    own,
                    picked,
                    all_of.X if is_shared else None,
                )


def stackable(tables: list[Array], backend: Backend) -> list[Ints]:
    """Part some [1, row, feature] tables of one width into the sets that are worth stacking."""
    width = tables[0].shape[2]
    lengths = np.array([table.shape[1] for table in tables])
    is_alone = np.array([isinstance(x, Compact) for x in tables]) & stays_compact(lengths, width)
    slack = tuning_for(backend).tile_cells // 2
    return alike_in_length(lengths, width, is_alone, slack, _most_cells_stacked(backend))


def _most_cells_stacked(backend: Backend) -> int:
    """The most cells that one stack of the models' own tables may have on a back end."""
    tuning = tuning_for(backend)
    return tuning.tile_cells * (_TILES_STACKED_ON_A_GPU if tuning.fixed_shapes else _TILES_STACKED)


def equal_places(keys: Iterable[Hashable]) -> list[Ints]:
    """Group the indices of equal keys. The groups are in order of their keys' first appearance."""
    places: dict[Hashable, list[int]] = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    return list(map(np.array, places.values()))


def _joined(alone: list[Cohort]) -> Cohort:
    """Stack the tables of several one-model cohorts, so that they train together."""
    first = alone[0]
    return Cohort(
        np.concatenate([x.models for x in alone]),
        stacked([x.X for x in alone]),
        None if first.X_val is None else stacked([x.X_val for x in alone]),
        [x.schemas[0] for x in alone],
        first.signs,
        None if first.features is None else np.concatenate([x.features for x in alone]),
    )


def _by_precision(table: Table, models: Ints) -> Iterator[tuple[Ints, Collection[int]]]:
    """Part the models of float32 data from the others, since ONNX exports them differently.

    Each part comes with its decimal columns, which hold a number that no float32 equals in at least
    one of its tables. All the part's models take those as theirs. Otherwise a column that happens
    to hold whole numbers in one table would give that model a schema, and so a set, of its own.
    """
    if isinstance(table, Tables):
        tables = table.select(models).tables
        columns = list(map(decimal_columns, tables))
        narrow = (x.float32_columns if isinstance(x, Frame) else () for x in tables)
        for alike in equal_places(zip(map(bool, columns), narrow, strict=True)):
            yield models[alike], {column for place in alike for column in columns[place]}
    elif len(table.shape) == 3 and table.shape[0] > 1:
        is_finer = finer_than_float32(tables_of(backend_of(table), table, models))
        for alike in equal_places(map(any, is_finer.tolist())):
            yield models[alike], np.flatnonzero(is_finer[alike].any(axis=0)).tolist()
    else:
        yield models, decimal_columns(table)


def _picked(X: Array, tables: Ints, features: Ints) -> Array:
    """Copy out each model's own features, as a [model, row, feature] array."""
    if isinstance(X, Compact) and len(features) == 1:
        return X.features(features[0])
    backend = backend_of(X)
    engine = new_engine(backend)
    table = backend.send(tables * (X.shape[0] > 1))
    row = engine.arange(X.shape[1])[None, :, None]
    return read_anywhere(engine, X, table[:, None, None], row, backend.send(features)[:, None, :])
