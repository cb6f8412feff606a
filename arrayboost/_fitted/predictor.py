"""What the models say of some rows, in full or round by round."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._core.answers import normalised_sigmoids, softmax, weighted_median
from .._core.engine import Array, Engine
from .._runtime.backends import Backend
from .ensembles import Ensembles, Rule
from .points import LIMB, point_values, vote_points
from .readers import reader_for


@dataclass(frozen=True)
class Answers:
    engine: Engine
    rule: Rule
    n_classes: int
    tally: Array  # [model, row, output] the learners' points added up, or their weighted median
    point_value: Array  # [model, 1, 1] float64
    n_bags: Array  # [model, row or 1, 1] float64: how many learners were heard

    def part(self, model: int, rows: Array) -> "Answers":
        """One model's answers on some of the rows."""
        one = slice(model, model + 1)
        tally = self.engine.xp.take(self.tally[one, ...], rows, axis=1)
        return replace(
            self, tally=tally, point_value=self.point_value[one, ...], n_bags=self.n_bags[one, ...]
        )

    def labels(self) -> Array:
        """[model, row] int64: places among each model's own classes. The first wins a tie."""
        engine, last = self.engine, self.tally[..., -1]
        if self.rule == "label":
            return engine.ints(last)
        if self.rule == "score" or self.tally.shape[2] == 1:
            return engine.ints(last > 0)
        return engine.xp.argmax(self.tally, axis=2)

    def decision(self) -> Array:
        """[model, row, class] for more than two classes; else [model, row, 1], the log-odds."""
        return self.engine.floats(self.tally) * self.point_value

    def probabilities(self) -> Array:
        """[model, row, class]."""
        engine, xp = self.engine, self.engine.xp
        if self.rule in ("label", "score"):
            return self.tally[..., : self.n_classes]
        if self.rule in ("hard", "soft"):
            return (self.decision() / self.n_bags)[..., : self.n_classes]
        scores = self.decision()
        if self.n_classes <= 2:
            both = xp.concat([xp.zeros_like(scores), scores], axis=2)
            return softmax(engine, both[..., : self.n_classes])
        return (softmax if self.rule == "discrete" else normalised_sigmoids)(engine, scores)

    def values(self) -> Array:
        """[model, row] for regression."""
        if self.rule != "mean":
            return self.tally[..., 0]
        total = self.engine.floats(self.tally[..., :1])
        if self.tally.shape[2] == 2:
            total = total + self.engine.floats(self.tally[..., 1:]) * (1 / LIMB)
        return (total / self.n_bags * self.point_value)[..., 0]


class Predictor:
    """The models' copy on one back end. X is [1 or model, row, feature] there."""

    def __init__(self, ensembles: Ensembles, backend: Backend) -> None:
        self.reader = reader_for(ensembles, backend)
        self._rule, self._n_classes = ensembles.rule, ensembles.n_classes
        n_rounds = ensembles.models.n_rounds
        self.n_rounds = int(n_rounds.max())
        self._n_bags = backend.send(n_rounds.astype(np.float64)[:, None, None])
        self._point_value = backend.send(point_values(ensembles)[:, None, None])
        self._votes: Array = (
            backend.send(vote_points(ensembles)) if self._rule == "median" else None
        )

    @classmethod
    def of(cls, ensembles: Ensembles, backend: Backend) -> "Predictor":
        if backend not in ensembles.cache:
            ensembles.cache[backend] = cls(ensembles, backend)
        predictor: Predictor = ensembles.cache[backend]
        return predictor

    def answers(self, engine: Engine, X: Array, n_rounds: int | None = None) -> Answers:
        """From the first `n_rounds` rounds, or all."""
        n_rounds = max(self.n_rounds if n_rounds is None else n_rounds, 1)
        if self._votes is None:
            return self._after(engine, self.reader.total(engine, X, n_rounds), n_rounds)

        def median(rows: slice) -> Array:
            return self._median(
                engine, self.reader.points(engine, X[:, rows, :], slice(0, n_rounds))
            )

        parts = engine.tiles(X.shape[1], self._votes.shape[0] * n_rounds // 16)
        return self._after(engine, engine.join(engine.map(median, parts), axis=1), n_rounds)

    def stages(self, engine: Engine, X: Array, skip: int = 0) -> Iterator[Answers]:
        """The answers after each round but the first `skip`. A finished model repeats its last."""
        if self._votes is not None:
            values = self.reader.points(engine, X, slice(0, self.n_rounds))
            for stop in range(skip + 1, self.n_rounds + 1):
                yield self._after(engine, self._median(engine, values[:, :stop, ...]), stop)
            return
        tally = self.reader.total(engine, X, skip) if skip else 0
        cells = X.shape[1] * self._n_bags.shape[0] * max(self._n_classes // 2, 1)
        for part in engine.tiles(self.n_rounds - skip, cells):
            points = self.reader.points(engine, X, slice(skip + part.start, skip + part.stop))
            for index in range(points.shape[1]):
                tally = tally + points[:, index, ...]
                yield self._after(engine, tally, skip + part.start + index + 1)

    def from_tally(self, engine: Engine, tally: Array, n_bags: Array) -> Answers:
        return Answers(engine, self._rule, self._n_classes, tally, self._point_value, n_bags)

    def _after(self, engine: Engine, tally: Array, n_rounds: int) -> Answers:
        n_bags = self._n_bags
        if n_rounds < self.n_rounds:
            n_bags = engine.xp.where(n_bags < n_rounds, n_bags, float(n_rounds))
        return self.from_tally(engine, tally, n_bags)

    def _median(self, engine: Engine, values: Array) -> Array:
        """[model, row, 1] from [model, round, row, 1]."""
        votes = self._votes[:, : values.shape[1]]
        return weighted_median(engine, engine.xp.matrix_transpose(values[..., 0]), votes)[..., None]
