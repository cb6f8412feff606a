"""The one place that decides which models train together. Each such set is a cohort.

They are parted first by what must agree, and then by size, so that no model is padded to a much
longer one.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.feature_matrix import Compact
from ..._data.encoding import Schema
from ..._data.numbering import equal_places, number_rows
from ..._data.rows import Rows, alike_in_size
from ..._runtime.backends import Backend
from ..._runtime.engines import tuning_for
from ..._types import Bools, Ints
from .encodings import Encoding

# The most tiles' worth of cells in a cohort's X, if each model's columns are picked from a table.
_TILES_PICKED = 16
# The same, if each model has rows of its own.
_TILES_OF_OWN_ROWS, _TILES_OF_OWN_ROWS_ON_A_GPU = 64, 4
_MOST_WRITTEN_OUT = 2**18  # cells of a sparse matrix or a frame's indicators, to join others


class Cohort(NamedTuple):
    """Some models that can train together."""

    models: Ints  # by encoding
    parts: list[tuple[slice, Encoding]]  # each encoding's range of those, and its share of it
    signs: Any  # [feature] the monotonic constraints, or None
    features: Ints | None  # [model, feature] indices among its schema's, unless each has them all


def cohorts_of(
    encodings: list[Encoding],
    rows: Rows,
    must_agree: NDArray[Any],
    columns: Bools | None,
    signs_of: Callable[[Encoding], Any],
    backend: Backend,
) -> Iterator[Cohort]:
    """Part the models into cohorts.

    must_agree: [model, any] integers that are to be equal within one, such as the count of classes.
    columns: [model, column] those that each may use, unless all.
    signs_of: gives the monotonic constraints on an encoding's features.
    """
    encoding_of, place, width, signs_key, has_indicators = np.zeros((5, len(must_agree)), np.int64)
    signs, numbers = list(map(signs_of, encodings)), dict[bytes, int]()
    for index, (models, schema, *_) in enumerate(encodings):
        encoding_of[models], place[models] = index, np.arange(len(models))
        has_indicators[models] = any(x.means is None for x in schema.categories.values())
        masks = None if columns is None else _features_of(schema, columns[models])
        width[models] = schema.n_features if masks is None else masks.sum(axis=1)
        if signs[index] is not None:
            own = (signs[index][x].tobytes() for x in ([...] if masks is None else masks))
            signs_key[models] = [numbers.setdefault(x, len(numbers) + 1) for x in own]
    # Models that share all of a table's rows must share its encoding too.
    keys = np.column_stack([must_agree, width, signs_key, encoding_of * (rows.ranges is None)])
    cells = rows.lengths(len(keys)) * width
    parts = rows.table.parts
    is_compact = np.array([isinstance(getattr(x, "X", None), Compact) for x in parts])
    if rows.ranges is not None:  # a model's rows lie in one part
        stops = np.cumsum([x.shape[0] for x in parts])
        is_compact = is_compact[
            np.searchsorted(stops, rows.ranges.order[rows.ranges.starts], "right")
        ]
    is_compact = is_compact | (has_indicators > 0)
    has_own = rows.ranges is not None, columns is not None

    for alike in equal_places(number_rows(keys)):
        for some in _by_size(cells[alike], is_compact[alike], *has_own, backend):
            models = alike[some][np.argsort(encoding_of[alike[some]], kind="stable")]
            shares = [
                (
                    slice(x[0], x[-1] + 1),
                    encodings[encoding_of[models[x[0]]]].select(place[models[x]]),
                )
                for x in equal_places(encoding_of[models])
            ]
            own_signs, features = signs[encoding_of[models[0]]], None
            if columns is not None:
                usable = (_features_of(x.schema, columns[x.models]) for _, x in shares)
                features = np.concatenate([np.nonzero(x)[1].reshape(len(x), -1) for x in usable])
                is_constrained = own_signs is not None and own_signs[features[0]].any()
                own_signs = own_signs[features[0]] if is_constrained else None
            yield Cohort(models, shares, own_signs, features)


def _features_of(schema: Schema, columns: Bools) -> Bools:
    """Turn a [model, column] mask into a [model, feature] one."""
    return columns[:, schema.column_of_feature]


def _by_size(
    cells: Ints, is_compact: Bools, own_rows: bool, own_columns: bool, backend: Backend
) -> list[Ints]:
    """Part models that could train together, by the cells in each one's table."""
    if not (own_rows or own_columns):  # they need no copy of their table
        return [np.arange(len(cells))]
    tile_cells = tuning_for(backend).tile_cells
    most = most_cells_of_own_rows(backend) if own_rows else _TILES_PICKED * tile_cells
    is_alone = is_compact & stays_compact(cells) & own_rows
    rest = np.flatnonzero(~is_alone)
    together = [rest[x] for x in alike_in_size(cells[rest], tile_cells // 2, most)]
    return [*np.flatnonzero(is_alone)[:, None], *together]


def stays_compact(n_cells: Any) -> Any:
    """Whether a compact matrix is too large to be written out, just to train beside others."""
    return n_cells > _MOST_WRITTEN_OUT


def most_cells_of_own_rows(backend: Backend) -> int:
    """The most cells that are copied at one time, from models that have rows of their own."""
    tuning = tuning_for(backend)
    return tuning.tile_cells * (
        _TILES_OF_OWN_ROWS_ON_A_GPU if tuning.fixed_shapes else _TILES_OF_OWN_ROWS
    )
