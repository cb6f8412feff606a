"""Encoding a group's tables, and parting its models into cohorts whose features are alike."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._core.engine import Array, split_evenly
from .._core.feature_matrix import Compact, dense, read_anywhere
from .._core.projections import Scales
from .._data.encoding import Schema, Table, decimal_columns
from .._data.inputs import Inputs
from .._data.mean_targets import TrainingTargets
from .._data.numeric_arrays import finer_than_float32
from .._data.table_lists import Frames, padded
from .._fitted.models import Models
from .._fitted.trees import Forest
from .._runtime.backends import backend_of, to_host
from .._runtime.engines import new_engine
from .._types import Ints
from .job import tables_of

_TILES_PICKED = 16  # of cells: how much of the models' own columns is written out at a time


class Cohort(NamedTuple):
    """Models that train as one job."""

    models: Ints
    X: Array  # [1 or model, row, feature]
    X_val: Array | None
    schemas: list[Schema]  # [1 or model]
    signs: Any  # [feature] or None
    features: Ints | None = None  # [model, feature] among its schema's, unless it has them all
    whole: Array | None = None  # the one source that those are picked from, if it is an array


class Encoder(NamedTuple):
    """Encodes some models' tables, and parts the models into cohorts."""

    inputs: Inputs
    X_val: Table | None
    training: Callable[[int], TrainingTargets]  # of a model
    signs: Callable[[Schema], Any]

    def cohorts(self, models: Ints, prior: Schema | None) -> Iterator[Cohort]:
        """Encode some models' tables. Unless each has its own, they must agree on their levels."""
        table = self.inputs.table
        for alike, decimals in _by_precision(table, models):
            if isinstance(table, Frames):
                yield from self._of_frames(table, alike, decimals)
            else:
                yield from self._of_table(alike, prior, decimals)

    def _of_table(
        self, models: Ints, prior: Schema | None, decimals: Collection[int]
    ) -> Iterator[Cohort]:
        table = self.inputs.table
        training = self.training(models[0])
        schema = (prior or Schema.fit(table, training)).with_decimals(decimals)
        X, X_val = schema.encode(table, training), None
        backend = backend_of(X)
        X = tables_of(backend, X, models)
        if self.X_val is not None:
            X_val = encoded(schema, self.X_val, models, "X_val")
            X_val = X_val if backend_of(X_val) is backend else backend.send(to_host(dense(X_val)))

        cohort = Cohort(models, X, X_val, [schema], self.signs(schema))
        yield from [cohort] if self.inputs.columns is None else self._subsets(cohort)

    def _subsets(self, all_of: Cohort) -> Iterator[Cohort]:
        assert self.inputs.columns is not None
        mask = self.inputs.columns[all_of.models][:, all_of.schemas[0].column_of_feature]
        signs = np.zeros(mask.shape[1], np.int8) if all_of.signs is None else all_of.signs
        most = _TILES_PICKED * new_engine(backend_of(all_of.X)).tuning.tile_cells
        whole = all_of.X if all_of.X.shape[0] == 1 and not isinstance(all_of.X, Compact) else None
        for alike in equal_places(signs[own].tobytes() for own in mask):
            features = np.nonzero(mask[alike])[1].reshape(len(alike), -1)
            own = signs[features[0]] if signs[features[0]].any() else None
            for block in split_evenly(len(alike), most // (all_of.X.shape[1] * features.shape[1])):
                X, X_val = (
                    x if x is None else _picked(x, alike[block], features[block])
                    for x in all_of[1:3]
                )
                yield Cohort(
                    all_of.models[alike[block]],
                    X,
                    X_val,
                    all_of.schemas,
                    own,
                    features[block],
                    whole,
                )

    def _of_frames(
        self, table: Frames, models: Ints, decimals: Collection[int]
    ) -> Iterator[Cohort]:
        found: list[Cohort] = []
        for model in models:
            frame = table.frames[model]
            training = self.training(model).at(slice(frame.n_rows))
            schema = Schema.fit(frame, training).with_decimals(decimals)
            one, X_val = np.array([model]), None
            if self.X_val is not None:
                X_val = to_host(dense(encoded(schema, self.X_val, one, "X_val")))
            cohort = Cohort(
                one, schema.encode(frame, training), X_val, [schema], self.signs(schema)
            )
            found += [cohort] if self.inputs.columns is None else self._subsets(cohort)
        keys = ((x.X.shape[2], None if x.signs is None else x.signs.tobytes()) for x in found)
        for alike in equal_places(keys):
            own, X, X_val, schemas, signs, features, _ = zip(
                *(found[i] for i in alike), strict=True
            )
            yield Cohort(
                np.concatenate(own),
                padded(list(X), table.shape[1]),
                None if self.X_val is None else np.concatenate(X_val),
                [schema for (schema,) in schemas],
                signs[0],
                None if self.inputs.columns is None else np.concatenate(features),
            )


def _by_precision(table: Table, models: Ints) -> Iterator[tuple[Ints, Collection[int]]]:
    """Part the models of float32 data from the others, since ONNX exports them differently.

    Each part comes with the `decimal_columns` of any of its tables. Its models share those, so that
    a column which happens to be whole in one table does not cost a batch another model group.
    """
    if isinstance(table, Frames):
        frames = table.select(models).frames
        columns = [decimal_columns(frame) for frame in frames]
        keys = ((bool(x), frame.float32_columns) for x, frame in zip(columns, frames, strict=True))
        for alike in equal_places(keys):
            yield models[alike], {column for place in alike for column in columns[place]}
    elif len(table.shape) == 3 and table.shape[0] > 1:
        is_finer = finer_than_float32(tables_of(backend_of(table), table, models))
        for alike in equal_places(map(any, is_finer.tolist())):
            yield models[alike], np.flatnonzero(is_finer[alike].any(axis=0)).tolist()
    else:
        yield models, decimal_columns(table)


def encoded(schema: Schema, table: Table, models: Ints, name: str = "X") -> Array:
    """New rows as [1 or model, row, feature], for some models that share the schema."""
    if isinstance(table, Frames):
        return padded([schema.encode(table.frames[i], name=name) for i in models], table.shape[1])
    X = schema.encode(table, name=name)
    return tables_of(backend_of(X), X, models)


def equal_places(keys: Iterable[Hashable]) -> list[Ints]:
    places: dict[Hashable, list[int]] = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    return list(map(np.array, places.values()))


def over_all_features(models: Models, features: Ints, n_features: int) -> Models:
    """Models that were fitted to their own [model, feature] features, to read whole rows."""
    forest, scales, of_round = models.learners, models.scales, features[models.model_of_round]
    assert isinstance(forest, Forest)

    def spread(x: Any, own: Ints, blank: float) -> Any:
        wide = np.full((len(x), n_features), blank, x.dtype)
        np.put_along_axis(wide, own, x, axis=1)
        return wide

    round_of_node = forest.tree // models.n_members
    feature = np.where(forest.feature < 0, -1, of_round[round_of_node, forest.feature])
    forest, drawn = replace(forest, feature=feature), None
    if scales is not None:
        forest = replace(forest, direction=spread(forest.direction, of_round[round_of_node], 0))
        scales = Scales(
            spread(scales.centre, features, 0), spread(scales.half_spread, features, np.inf)
        )
    if models.bags is not None:
        own = models.bag_features
        drawn = of_round if own is None else np.take_along_axis(of_round, own, axis=1)
    return replace(models, learners=forest, scales=scales, bag_features=drawn)


def _picked(X: Array, sources: Ints, features: Ints) -> Array:
    """Each model's own features, as [model, row, feature]."""
    if isinstance(X, Compact) and len(features) == 1:
        return X.features(features[0])
    backend = backend_of(X)
    engine, source = new_engine(backend), backend.send(sources * (X.shape[0] > 1))
    row = engine.arange(X.shape[1])[None, :, None]
    return read_anywhere(engine, X, source[:, None, None], row, backend.send(features)[:, None, :])
