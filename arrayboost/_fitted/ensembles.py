"""The fitted form of every estimator: some models, each a sequence of rounds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from .._core.learner import Output
from .._core.projections import Scales
from .._types import Bools, Floats, Ints
from .forest import Forest, places_within
from .outsiders import Outsiders

# How the learners' outputs are combined. A learner on its own is a model of one round.
Rule: TypeAlias = Literal[
    "discrete", "real", "gentle", "median",  # boosting
    "hard", "soft", "mean",  # bagging
    "label", "score", "value",  # a lone learner
]  # fmt: skip
Learners: TypeAlias = Forest | Outsiders

STOP_REASONS = ("n_estimators", "perfect", "chance", "validation")
FINISHED, PERFECT, CHANCE, VALIDATION = range(len(STOP_REASONS))

_LEAF_OUTPUTS: dict[Rule, Output] = {
    "real": "real", "gentle": "gentle", "median": "mean", "mean": "mean", "value": "mean",
}  # fmt: skip


class Rounds(NamedTuple):
    """Every model's rounds, end to end. One-against-rest has a lane a class; the rest have one."""

    vote: Floats  # [round]
    rate: Floats  # [round] the learning rate
    error: Floats  # [round, lane]; no lanes unless boosted
    shrinkage: Floats  # [round, lane] the factor by which the loss fell; Real and Gentle only
    features: Ints  # [round, slot] a bag's features; no slots if it has them all

    @classmethod
    def unweighted(cls, count: int, features: Ints | None = None) -> "Rounds":
        ones, nothing = np.ones(count), np.empty((count, 0))
        return cls(
            ones, ones, nothing, nothing, nothing.astype(np.int64) if features is None else features
        )


class Models(NamedTuple):
    """An array that does not apply to the rule is empty along its second axis."""

    n_rounds: Ints  # [model]
    classes: Ints  # [model, class] as places in the estimator's or the batch's `classes_`
    seed: Ints  # [model]
    stop: Ints  # [model] a place in STOP_REASONS
    centre: Floats  # [model, feature] for oblique splits
    half_spread: Floats  # [model, feature] for oblique splits
    validation: Floats  # [model, round] the score after each round that was run, then NaN
    held_out: Floats  # [model] the share of the training rows that was drawn for validation
    n_rows: Ints  # [model] in the training data
    bag_size: Ints  # [model]
    bootstrap: Bools  # [model]
    bag_weights: Floats  # [model, row] what bags are drawn by; no rows if the weights are equal
    oob: Floats  # [model, row, output]
    oob_score: Floats  # [model]


@dataclass(frozen=True, eq=False)
class Ensembles:
    """Models with the same rule and number of classes. The learners go by model, round and lane."""

    rule: Rule
    learners: Learners
    rounds: Rounds
    models: Models
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)  # by back end

    def __len__(self) -> int:
        return len(self.models.n_rounds)

    def __reduce__(self) -> tuple[Any, ...]:
        return Ensembles, (self.rule, self.learners, self.rounds, self.models)

    @classmethod
    def concat(cls, parts: list["Ensembles"]) -> "Ensembles":
        width = max(part.models.validation.shape[1] for part in parts)

        def widened(models: Models) -> Models:
            padding = (0, 0), (0, width - models.validation.shape[1])
            return models._replace(
                validation=np.pad(models.validation, padding, constant_values=np.nan)
            )

        return cls(
            parts[0].rule,
            concat_learners([part.learners for part in parts]),
            concat_records([part.rounds for part in parts]),
            concat_records([widened(part.models) for part in parts]),
        )

    def select(self, models: Ints, n_rounds: Ints | None = None) -> "Ensembles":
        """Some of the models, each perhaps cut down to its first `n_rounds`."""
        chosen = take_records(self.models, models)
        if n_rounds is not None:
            chosen = chosen._replace(n_rounds=n_rounds)
        rounds = np.repeat(self.first_round[models], chosen.n_rounds) + places_within(
            chosen.n_rounds
        )
        trees = (rounds[:, None] * self.n_lanes + np.arange(self.n_lanes)).ravel()
        return Ensembles(
            self.rule, self.learners.select(trees), take_records(self.rounds, rounds), chosen
        )

    @property
    def n_classes(self) -> int:
        """0 for regression."""
        return int(self.models.classes.shape[1])

    @property
    def n_lanes(self) -> int:
        return lanes_for(self.rule, self.n_classes)

    @property
    def scales(self) -> Scales | None:
        return (
            Scales(self.models.centre, self.models.half_spread)
            if self.models.centre.shape[1]
            else None
        )

    @cached_property
    def first_round(self) -> Ints:
        """[model] where its rounds start."""
        return np.cumsum(self.models.n_rounds) - self.models.n_rounds

    @property
    def model_of_round(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.models.n_rounds)

    def by_model(self, per_round: Any, padding: float) -> Any:
        """[model, round, ...] from [round, ...], with at least one round."""
        n_rounds = self.models.n_rounds
        shape = (len(self), max(int(n_rounds.max()), 1), *per_round.shape[1:])
        padded = np.full(shape, padding, per_round.dtype)
        padded[self.model_of_round, places_within(n_rounds)] = per_round
        return padded


_Record = TypeVar("_Record", Rounds, Models)


def take_records(record: _Record, index: Ints) -> _Record:
    arrays: list[Any] = [x[index] for x in record]
    return type(record)(*arrays)


def concat_records(parts: list[_Record]) -> _Record:
    arrays: list[Any] = [np.concatenate(x) for x in zip(*parts, strict=True)]
    return type(parts[0])(*arrays)


def concat_learners(parts: list[Any]) -> Learners:
    joined: Learners = parts[0] if len(parts) == 1 else type(parts[0]).concat(parts)
    return joined


def lanes_for(rule: Rule, n_classes: int) -> int:
    return n_classes if rule in ("real", "gentle") and n_classes > 2 else 1


def leaf_output(rule: Rule) -> Output:
    return _LEAF_OUTPUTS.get(rule, "label")
