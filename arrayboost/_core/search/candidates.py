"""What each node of a level may be split on: features, or projections.

Every node has the same number of candidates. On a tie the first wins.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..engine import Array, Engine
from ..projections import draw_directions, project
from ..random_bits import derive
from ..sampling import choose
from ..segments import Segments
from .columns import Columns, rank_codes

_DRAW = 2  # a node's key derives its children's keys with 0 and 1, and its own draws with this


class Rows(NamedTuple):
    """The rows of a level, grouped by node."""

    segments: Segments
    source: Array  # [position] int64
    row: Array  # [position] int64


class Chosen(NamedTuple):
    """One candidate a node."""

    code: Array  # [position] integers that rise with the value
    value: Array  # [position] float64
    feature: Array  # [node] int64
    direction: Array  # [node, feature] float64; no features for an axis split


class Candidates(Protocol):
    @property
    def n_candidates(self) -> int: ...

    @property
    def n_codes(self) -> int:
        """Every code is below this."""

    @property
    def has_missing(self) -> bool: ...

    def codes(self, candidates: slice) -> Array:
        """[candidate, position]."""

    def choose(self, candidate: Array) -> Chosen:
        """candidate: [node]."""


@dataclass(frozen=True)
class Features:
    engine: Engine
    columns: Columns
    rows: Rows
    feature: Array  # [candidate, node] rising, or [candidate, 1] if all nodes agree
    first_code: Array  # [position] where the row's code for feature 0 is

    @classmethod
    def listed(cls, engine: Engine, columns: Columns, rows: Rows, feature: Array) -> "Features":
        _, n_rows, n_features = columns.X.shape
        return cls(engine, columns, rows, feature, rows.source * (n_features * n_rows) + rows.row)

    def draw(self, key: Array, count: int) -> "Features":
        """Keep `count` of the candidates whose feature varies in the node. key: [node]."""
        engine, xp, segments = self.engine, self.engine.xp, self.rows.segments
        first_of_node = segments.spread(segments.start)

        def varies(candidates: slice) -> Array:
            code = self.codes(candidates)
            return segments.sum(engine.ints(code != xp.take(code, first_of_node, axis=1))) > 0

        eligible = engine.join(
            engine.map(varies, engine.tiles(self.n_candidates, self.rows.row.shape[0]))
        )
        drawn = choose(engine, derive(key, _DRAW), xp.matrix_transpose(eligible), count)
        # If too few vary, features that do not make up the number, and offer no cut.
        candidate = xp.argsort(engine.flags(~drawn), axis=1, stable=True)[:, :count]
        feature = self._feature_in(xp.matrix_transpose(candidate))
        return Features(engine, self.columns, self.rows, feature, self.first_code)

    @property
    def n_candidates(self) -> int:
        return int(self.feature.shape[0])

    @property
    def n_codes(self) -> int:
        return int(self.columns.code.shape[1]) + 1

    @property
    def has_missing(self) -> bool:
        return self.columns.has_missing

    def codes(self, candidates: slice) -> Array:
        step = self.feature[candidates, :] * self.columns.code.shape[1]
        if step.shape[1] > 1:
            step = self.rows.segments.spread(step)
        return self.engine.lookup(self.columns.code, self.first_code + step)

    def choose(self, candidate: Array) -> Chosen:
        engine, rows = self.engine, self.rows
        _, n_rows, n_features = self.columns.X.shape
        feature = self._feature_in(candidate)
        of_row = rows.segments.spread(feature)
        cell = (rows.source * n_rows + rows.row) * n_features + of_row
        return Chosen(
            code=engine.lookup(self.columns.code, self.first_code + of_row * n_rows),
            value=engine.floats(engine.lookup(self.columns.X, cell)),
            feature=feature,
            direction=engine.full((candidate.shape[0], 0), 0.0, engine.xp.float64),
        )

    def _feature_in(self, candidate: Array) -> Array:
        """[..., node] from [..., node]."""
        width = self.feature.shape[1]
        return self.engine.lookup(self.feature, candidate * width + self.engine.arange(width))


@dataclass(frozen=True)
class Projections:
    engine: Engine
    scaled: Array  # [source, row, feature] from `scale_rows`
    rows: Rows
    key: Array  # [node]
    features: Array | None  # [node, feature] bool: those that a direction may use; None is all
    n_candidates: int
    has_missing: bool = False

    @property
    def n_codes(self) -> int:
        return int(self.rows.row.shape[0]) + 1

    def codes(self, candidates: slice) -> Array:
        values = [
            self._project(self._directions(candidate))
            for candidate in range(candidates.start, candidates.stop)
        ]
        return rank_codes(self.engine, self.engine.xp.stack(values))

    def choose(self, candidate: Array) -> Chosen:
        direction = self._directions(candidate)
        value = self._project(direction)
        code = rank_codes(self.engine, value[None, :])[0, :]
        return Chosen(code, value, self.engine.xp.zeros_like(candidate), direction)

    def _directions(self, candidate: Array | int) -> Array:
        key = derive(derive(self.key, _DRAW), candidate)
        directions = draw_directions(self.engine, key, self.scaled.shape[2])
        if self.features is None:
            return directions
        return self.engine.xp.where(self.features, directions, 0.0)

    def _project(self, directions: Array) -> Array:
        _, n_rows, n_features = self.scaled.shape
        table = self.engine.xp.reshape(self.scaled, (-1, n_features))
        row = self.rows.source * n_rows + self.rows.row
        return project(self.engine, table, row, directions, self.rows.segments.node)
