"""What the models say of some rows, in full or round by round."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from .._core.engine import Array, Engine, split_evenly
from .._core.feature_matrix import take_rows
from .._core.portable_math import sqrt
from .._core.prediction.aggregation import staged_medians, weighted_median
from .._runtime.backends import Backend
from .._runtime.public_calls import usual_errors
from .combiners import Answers, Combiner, Median
from .fixed_point import point_values, vote_points
from .leaf_readers import Reader, reader_for
from .models import Models
from .own_rows import OwnRows, for_each_row, some_rows

_TILES_AT_ONCE = 16
_FEWEST_STAGES = 8  # of a weighted median, that share one sort


class CombinerArrays(NamedTuple):
    """All that prediction reads of some models, beside their learners."""

    n_bags: Array  # [model, 1, 1] float64: each one's rounds
    point_value: Array  # [model, 1, 1]
    base: Array | None  # [model, 1, output]
    votes: Array | None  # [model, round] for a weighted median

    @classmethod
    def of(cls, models: Models) -> "CombinerArrays":
        return cls(
            models.n_rounds.astype(np.float64)[:, None, None],
            point_values(models)[:, None, None],
            None if models.origin is None else models.origin.base[:, None],
            vote_points(models) if isinstance(models.combiner, Median) else None,
        )


class Predictor:
    """The models' copy on one back end. X is [1 or model, row, feature] there, or `OwnRows`."""

    def __init__(
        self,
        reader: Reader,
        arrays: CombinerArrays,
        combiner: Combiner,
        n_classes: int,
        n_rounds: int,
    ) -> None:
        """Hold the arrays of some models, the longest of which has `n_rounds`."""
        self.reader, self.n_rounds = reader, n_rounds
        self._combiner, self._n_classes = combiner, n_classes
        self._arrays, self._n_bags = arrays._replace(votes=None), arrays.n_bags
        self._votes: Array = arrays.votes

    @classmethod
    @usual_errors
    def new(cls, models: Models, backend: Backend) -> "Predictor":
        reader, arrays = reader_for(models, backend), backend.send_all(CombinerArrays.of(models))
        return cls(reader, arrays, models.combiner, models.n_classes, int(models.n_rounds.max()))

    @classmethod
    def of(cls, models: Models, backend: Backend) -> "Predictor":
        """The models' predictor on a back end, which is made once and kept with them."""
        predictor: Predictor | None = models.cache.get(backend)
        if predictor is None:
            predictor = cls.new(models, backend)
            if not backend.is_tracing():
                models.cache[backend] = predictor
        return predictor

    def answers(self, engine: Engine, X: Array, n_rounds: int | None = None) -> Answers:
        """The answers of the first `n_rounds` rounds, or of all."""
        n_rounds = max(self.n_rounds if n_rounds is None else n_rounds, 1)
        after = self._after(engine, X)
        if X.shape[1] == 0:
            return after(self._no_tally(engine, X), n_rounds)
        if self._votes is None:
            return after(self.reader.total(engine, X, n_rounds), n_rounds)

        def median(rows: slice) -> Array:
            found = weighted_median(engine, *self._to_vote_on(engine, X, rows, n_rounds))
            return engine.xp.reshape(found, (self._answers_a_row(X), -1, 1))

        tiles = engine.tiles(X.shape[1], self._answers_a_row(X) * n_rounds // 16)
        return after(engine.join(engine.map(median, tiles), axis=1), n_rounds)

    def respond(self, engine: Engine, X: Array, respond: Callable[[Answers], Array]) -> Array:
        """What `respond` makes of the answers, as [model, row, ...], a bounded number at a time."""

        def of(rows: Array) -> Array:
            found = respond(self.answers(engine, rows))
            return engine.xp.moveaxis(found, 0, 1) if isinstance(X, OwnRows) else found

        cells_each = self._answers_a_row(X) * max(self._n_classes, 2)
        tiles = split_evenly(X.shape[1], _TILES_AT_ONCE * engine.tuning.tile_cells // cells_each)
        if len(tiles) <= 1:
            return of(X)
        whole = None
        for rows in tiles:
            some = of(some_rows(engine, X, rows))
            if whole is None:
                shape = (some.shape[0], X.shape[1], *some.shape[2:])
                whole = engine.xp.empty(shape, dtype=some.dtype, device=engine.device)
            whole[:, rows, ...] = some
        return whole

    def stages(self, engine: Engine, X: Array, skip: int = 0) -> Iterator[Answers]:
        """The answers after each round but the first `skip`. A finished model repeats its last."""
        after = self._after(engine, X)
        if X.shape[1] == 0:
            yield from repeat(after(self._no_tally(engine, X), 1), self.n_rounds - skip)
            return
        if self._votes is not None:
            for stop, medians in enumerate(self._medians(engine, X, skip), skip + 1):
                yield after(medians, stop)
            return
        tally = self.reader.total(engine, X, skip) if skip else 0
        cells = X.shape[1] * self._answers_a_row(X) * max(self._n_classes // 2, 1)
        for tile in engine.tiles(self.n_rounds - skip, cells):
            points = self.reader.points(engine, X, slice(skip + tile.start, skip + tile.stop))
            for index in range(points.shape[1]):
                tally = tally + points[:, index, ...]
                yield after(tally, skip + tile.start + index + 1)

    def spread(self, engine: Engine, X: Array, mean: Array) -> Array:
        """The [1, row] standard deviation of one model's bags, around their [1, row] mean."""
        xp, one = engine.xp, engine.xp.ones_like(self._n_bags)
        if X.shape[1] == 0:
            return xp.zeros_like(mean)

        def of_rows(rows: slice) -> Array:
            points = self.reader.points(engine, take_rows(engine, X, rows), slice(0, self.n_rounds))
            gap = self.from_tally(engine, points[0, ...], one).values() * 0.5 - mean[:, rows] * 0.5
            widest = xp.max(xp.abs(gap), axis=0, keepdims=True)
            share = gap / xp.where(widest > 0.0, widest, 1.0)
            squares = xp.sum(engine.ints(share * share * 2.0**42 + 0.5), axis=0, keepdims=True)
            return sqrt(engine, engine.floats(squares) / self._n_bags[0, ...]) * 2.0**-20 * widest

        return engine.join(map(of_rows, engine.tiles(X.shape[1], self.n_rounds // 8)), axis=1)

    def from_tally(self, engine: Engine, tally: Array, n_bags: Array) -> Answers:
        _, point_value, base, _ = self._arrays
        return Answers(engine, self._combiner, self._n_classes, tally, point_value, n_bags, base)

    def _answers_a_row(self, X: Array) -> int:
        return 1 if isinstance(X, OwnRows) else int(self._n_bags.shape[0])

    def _no_tally(self, engine: Engine, X: Array) -> Array:
        """The tally of no rows. No learner is asked, as an outside one may refuse."""
        has_class_axis = self._combiner.gives_shares or self._n_classes > 2
        shape = self._answers_a_row(X), 0, self._n_classes if has_class_axis else 1
        return engine.full(shape, 0.0, engine.xp.float64)

    def _after(self, engine: Engine, X: Array) -> Callable[[Array, int], Answers]:
        """A function that makes the answers for X from their tally after so many rounds."""
        xp, model = engine.xp, X.model if isinstance(X, OwnRows) else None
        n_bags, point_value, base, _ = for_each_row(engine, self._arrays, model)

        def answers(tally: Array, n_rounds: int) -> Answers:
            tally = tally if model is None else xp.permute_dims(tally, (1, 0, 2))
            is_whole = n_rounds >= self.n_rounds
            heard = n_bags if is_whole else xp.where(n_bags < n_rounds, n_bags, float(n_rounds))
            return Answers(
                engine, self._combiner, self._n_classes, tally, point_value, heard, base, model
            )

        return answers

    def _medians(self, engine: Engine, X: Array, skip: int) -> Iterator[Array]:
        """Each stage's [model, row, 1] weighted medians. A bounded number are held at one time."""
        n_each = self._answers_a_row(X)

        def of_rows(stages: slice, rows: slice) -> Array:
            found = staged_medians(
                engine, *self._to_vote_on(engine, X, rows, stages.stop), stages.start
            )
            return engine.xp.reshape(found, (found.shape[0], n_each, -1, 1))

        most = _TILES_AT_ONCE * engine.tuning.tile_cells // (X.shape[1] * n_each)
        for stages in split_evenly(self.n_rounds - skip, max(most, _FEWEST_STAGES), skip):
            tiles = engine.tiles(X.shape[1], n_each * stages.stop // 4)
            yield from engine.xp.unstack(
                engine.join(engine.map(partial(of_rows, stages), tiles), axis=2)
            )

    def _to_vote_on(
        self, engine: Engine, X: Array, rows: slice, n_rounds: int
    ) -> tuple[Array, Array]:
        """Some rows' [model, row, round] values in the first rounds, and those rounds' votes."""
        xp, X, votes = engine.xp, some_rows(engine, X, rows), self._votes[:, :n_rounds]
        values = xp.matrix_transpose(self.reader.points(engine, X, slice(0, n_rounds))[..., 0])
        if isinstance(X, OwnRows):
            return xp.permute_dims(values, (1, 0, 2)), xp.take(votes, X.model, axis=0)
        return values, votes
