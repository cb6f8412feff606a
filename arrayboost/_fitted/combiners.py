"""How the learners' leaves combine into an answer.

Where they are added up, it is as integer points. Those give the same total in any order, so staged,
batched and table predictions agree to the last bit, on ties too.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from .._core.engine import Array, Engine
from .._core.splits.regression import LARGEST_STEP
from .._types import Floats, Ints
from .links import Link

LIMB = 2.0**40  # the points in one bag's vote, and the ratio of a mean's limbs


@dataclass(frozen=True)
class Answers:
    """What some models say of some rows.

    For `OwnRows`, each row counts here as a model with one row, and `model` says whose it is.
    """

    engine: Engine
    combiner: "Combiner"
    n_classes: int
    tally: Array  # [model, row, output] the learners' points added up, or their weighted median
    point_value: Array  # [model, 1, 1] float64
    n_bags: Array  # [model, row or 1, 1] float64: how many learners were heard
    base: Array | None  # [model, 1, output] what the learners are added to, if anything
    model: Array | None = None  # [row]

    def select(self, model: int, rows: Array) -> "Answers":
        """One model's answers for some of the rows, as if it were alone."""
        xp, one = self.engine.xp, slice(model, model + 1)
        if self.model is None:
            tally = xp.take(self.tally[one, ...], rows, axis=1)
        else:
            tally = xp.permute_dims(xp.take(self.tally, rows, axis=0), (1, 0, 2))
            one = slice(int(rows[0]), int(rows[0]) + 1)
        point_value, n_bags = self.point_value[one, ...], self.n_bags[one, ...]
        base = None if self.base is None else self.base[one, ...]
        return replace(
            self, tally=tally, point_value=point_value, n_bags=n_bags, base=base, model=None
        )

    def decision(self) -> Array:
        """The [model, row, class] scores or, with two classes, the log-odds as [model, row, 1]."""
        scores = self.engine.floats(self.tally) * self.point_value
        return scores if self.base is None else scores + self.base

    def labels(self) -> Array:
        """The [model, row] labels, as places among each model's classes. The first wins a tie."""
        return self.combiner.labels(self)

    def probabilities(self) -> Array:
        """The [model, row, class] probabilities."""
        return self.combiner.link.answer(self.engine, self.combiner.scores(self), self.n_classes)

    def values(self) -> Array:
        """A regressor's [model, row] predictions."""
        return self.combiner.link.answer(self.engine, self.combiner.scores(self), 0)[..., 0]


@dataclass(frozen=True)
class Combiner:
    """Turns leaves into scores, which its link turns into answers.

    This base passes on a lone regressor's value.
    """

    link: Link = Link.IDENTITY

    gives_shares: ClassVar[bool] = False  # its sum is the probabilities
    reads_shares: ClassVar[bool] = False  # of a leaf, and not only its output
    in_target_units: ClassVar[bool] = False  # its points are on the scale of `Origin.unit`

    # What a fitted model may hold, and so a file.
    holds_scores: ClassVar[bool] = False  # in its leaves, in place of labels or means
    largest_base: ClassVar[float | None] = None  # None if the leaves are added to nothing
    largest_leaf: ClassVar[float] = math.inf  # in units of any `Origin`

    def worth(self, n_classes: int, output: Floats, shares: Floats, vote: Floats) -> Floats:
        """What leaves add to the decision function, or to a sum over bags, as [leaf, output]."""
        return shares if self.reads_shares else output[:, None]

    def points(self, worth: Floats, point_value: Floats, output: Floats) -> Any:
        """What is tallied for each leaf, as [leaf, output]. `point_value` is [leaf, 1]."""
        return worth

    def labels(self, answers: Answers) -> Array:
        scores = answers.tally if answers.base is None else answers.decision()
        if scores.shape[2] == 1:
            return answers.engine.ints(scores[..., 0] > 0)
        return answers.engine.xp.argmax(scores, axis=2)

    def scores(self, answers: Answers) -> Array:
        """What the link is applied to, as [model, row, output]."""
        if self.gives_shares:
            return (answers.decision() / answers.n_bags)[..., : answers.n_classes]
        return answers.tally


class Median(Combiner):
    """The weighted median of the leaves, which the predictor takes in place of their sum."""


class _Sum(Combiner):
    """A combiner that adds up its leaves as integer points."""

    def points(self, worth: Floats, point_value: Floats, output: Floats) -> Any:
        return to_points(worth / point_value)


class HardVotes(_Sum):
    """Each bag gives one vote to its leaf's label."""

    gives_shares = True

    def worth(self, n_classes: int, output: Floats, shares: Floats, vote: Floats) -> Floats:
        return _for_its_class(n_classes, output, vote)


class SoftVotes(_Sum):
    """Each bag adds its leaf's class shares."""

    gives_shares = reads_shares = True


class Mean(_Sum):
    """The mean of the bags' leaves."""

    def points(self, worth: Floats, point_value: Floats, output: Floats) -> Any:
        """The points, in as many limbs as it takes to keep small leaves exact beside large ones."""
        limbs: list[Floats] = []
        while len(limbs) < 2 or (worth * (point_value > 0)).any():
            unit = np.where(point_value > 0, point_value, 1.0)
            limbs.append(np.rint(worth / unit))
            worth = np.where(limbs[-1] == 0, worth, (worth / unit - limbs[-1]) * unit)
            point_value = point_value / LIMB
        return to_points(np.hstack(limbs))

    def scores(self, answers: Answers) -> Array:
        total, *lower = answers.engine.xp.unstack(answers.engine.floats(answers.tally), axis=2)
        n_bags, unit = answers.n_bags[..., 0], answers.point_value[..., 0]
        mean = (total + lower[0] * (1 / LIMB) if lower else total) / n_bags * unit
        unit = unit * (1 / LIMB)
        for limb in lower[1:]:
            unit = unit * (1 / LIMB)
            mean = mean + limb / n_bags * unit
        return mean[..., None]


class Total(Mean):
    """The base, plus each leaf times its vote, in the units of a target of any size."""

    in_target_units = True
    largest_base = 1e291
    largest_leaf = 32.0

    def worth(self, n_classes: int, output: Floats, shares: Floats, vote: Floats) -> Floats:
        return (vote * output)[:, None]

    def scores(self, answers: Answers) -> Array:
        ones = answers.engine.xp.ones_like(answers.point_value)
        return super().scores(replace(answers, n_bags=ones)) + answers.base


class _LogScale(_Sum):
    """A sum of log-odds or other logarithms, which are never large."""

    def scores(self, answers: Answers) -> Array:
        return answers.decision()


class Votes(_LogScale):
    """Each round adds its vote to its leaf's label."""

    def worth(self, n_classes: int, output: Floats, shares: Floats, vote: Floats) -> Floats:
        if n_classes <= 2:
            return (vote * (2 * output - 1))[:, None]
        return _for_its_class(n_classes, output, vote)


class HalfLogOdds(_LogScale):
    """A leaf holds half a log-odds, of two classes or of one against the rest."""

    holds_scores = True
    largest_leaf = LARGEST_STEP

    def worth(self, n_classes: int, output: Floats, shares: Floats, vote: Floats) -> Floats:
        return (2 * vote * output)[:, None]


class NewtonSteps(_LogScale):
    """The base, plus each leaf's step times the learning rate."""

    holds_scores = True
    largest_base = 1e3
    largest_leaf = LARGEST_STEP

    def worth(self, n_classes: int, output: Floats, shares: Floats, vote: Floats) -> Floats:
        return (vote * output)[:, None]


class LoneLabel(Combiner):
    """A lone classifier, whose tally is the leaf's class shares and then its output."""

    gives_shares = reads_shares = True

    def points(self, worth: Floats, point_value: Floats, output: Floats) -> Any:
        return np.column_stack([worth, output])

    def labels(self, answers: Answers) -> Array:
        return answers.engine.ints(answers.tally[..., -1])


class LoneScore(LoneLabel):
    """A learner from a booster whose leaves hold scores. Its label is their sign."""

    holds_scores = True
    largest_leaf = LARGEST_STEP

    def labels(self, answers: Answers) -> Array:
        return answers.engine.ints(answers.tally[..., -1] > 0)


def to_points(exact: Floats) -> Ints:
    return np.rint(exact).astype(np.int64)


def _for_its_class(n_classes: int, label: Floats, vote: Floats) -> Floats:
    return np.where(label[:, None] == np.arange(max(n_classes, 2)), vote[:, None], 0.0)
