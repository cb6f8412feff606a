"""The fitted form of every estimator: some models, each a sequence of rounds."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse

from .._core.projections import Scales
from .._core.rules.rule import Origin
from .._data.encoding import Schema
from .._data.levels import Categories
from .._data.numbering import places_within
from .._runtime.backends import map_arrays
from .._types import Bools, Floats, Ints
from .combiners import Combiner
from .outside import OutsideModels
from .registry import METHODS, Method
from .trees import Forest

Learners: TypeAlias = Forest | OutsideModels


class Rounds(NamedTuple):
    """Every booster's rounds, end to end."""

    vote: Floats  # [round]
    rate: Floats  # [round] the learning rate
    error: Floats  # [round, member]
    shrinkage: Floats | None  # [round, member] the factor by which the loss fell, if the rule says


class Stops(NamedTuple):
    """How boosting ended."""

    stop: Ints  # [model] a place in STOP_REASONS
    held_out: Floats  # [model] the share of the training rows that was drawn for validation
    validation: Floats | None = None  # [model, round] the score after each that was run, then NaN


class Bags(NamedTuple):
    """How the bags were drawn, and any out-of-bag results."""

    bag_size: Ints  # [model]
    bootstrap: Bools  # [model]
    bag_weights: Floats | None  # [model, row] what they are drawn by, unless it is equal
    oob: Floats | None = None  # [model, row, output]
    oob_score: Floats | None = None  # [model]


@dataclass(frozen=True, eq=False)
class Models:
    """Some models of one method and number of classes. Learners go by model, round and member."""

    name: str  # in METHODS
    learners: Learners
    n_rounds: Ints  # [model]
    classes: Ints  # [model, class] as places in the estimator's or the batch's `classes_`
    seed: Ints  # [model]
    n_rows: Ints  # [model] in the training data
    scales: Scales | None = None  # [model, feature] for oblique splits
    rounds: Rounds | None = None  # if boosted
    stops: Stops | None = None  # if boosted
    bags: Bags | None = None  # if bagged
    bag_features: Ints | None = None  # [round, draw], unless each bag has them all
    origin: Origin | None = None  # [model, member] if the rule starts from a constant
    level_shares: Floats | None = None  # [model, level] of the input weight, for axis stumps
    # [model, level] the levels that those are of, if each model has only a few. The others have 0.
    shared_levels: Ints | None = None
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)  # by back end

    def __len__(self) -> int:
        return len(self.n_rounds)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}}

    def select(self, models: Ints, n_rounds: Ints | None = None) -> "Models":
        """Some of the models, each perhaps cut down to its first `n_rounds`."""
        n_rounds = self.n_rounds[models] if n_rounds is None else n_rounds
        rounds = np.repeat(self.first_round[models], n_rounds) + places_within(n_rounds)
        trees = (rounds[:, None] * self.n_members + np.arange(self.n_members)).ravel()

        def taken(names: tuple[str, ...], index: Ints) -> dict[str, Any]:
            return {name: map_arrays(lambda x: x[index], getattr(self, name)) for name in names}

        chosen = taken(_BY_MODEL, models) | taken(_BY_ROUND, rounds)
        chosen["n_rounds"] = n_rounds
        return replace(self, learners=self.learners.select(trees), **chosen)

    @property
    def method(self) -> Method:
        return METHODS[self.name]

    @property
    def combiner(self) -> Combiner:
        return self.method.combiner

    @property
    def n_classes(self) -> int:
        """The number of classes that each model has, or 0 for regression."""
        return int(self.classes.shape[1])

    @property
    def n_members(self) -> int:
        """The number of learners in one round of one model."""
        return self.method.members_per_model(self.n_classes)

    @property
    def votes(self) -> Floats:
        """Each round's vote, which is 1 for a bag."""
        return np.ones(self.n_rounds.sum()) if self.rounds is None else self.rounds.vote

    @cached_property
    def used_features(self) -> Ints | slice:
        """An index of the features that some split reads."""
        learners = self.learners
        if not isinstance(learners, Forest):
            return slice(None)
        if learners.is_oblique and self.scales is not None:
            varies = np.isfinite(self.scales.half_spread).any(axis=0)
            return np.flatnonzero(learners.direction.any(axis=0) & varies)
        return np.unique(learners.feature[learners.feature >= 0])

    @cached_property
    def first_round(self) -> Ints:
        """Where each model's rounds start."""
        return np.cumsum(self.n_rounds) - self.n_rounds

    @property
    def model_of_round(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.n_rounds)

    @property
    def model_of_node(self) -> Ints:
        """Whose each node of the trees is."""
        assert isinstance(self.learners, Forest)
        return self.model_of_round[self.learners.tree // self.n_members]

    def with_level_shares(self, shares: Any) -> "Models":
        """The models with these [model, level] shares, which are sparse, in the smaller form."""
        count = np.diff(shares.indptr)
        if 2 * count.max() >= shares.shape[1]:
            whole = shares.toarray() if shares.shape[1] else None
            return replace(self, level_shares=whole, shared_levels=None)
        own, levels = (np.zeros((len(count), max(count.max(), 1)), x) for x in (float, np.int64))
        cells = np.repeat(np.arange(len(count)), count), places_within(count)
        own[cells], levels[cells] = shares.data, shares.indices
        return replace(self, level_shares=own, shared_levels=levels)

    def all_level_shares(self, n_levels: int) -> Any:
        """The sparse [model, level] shares, or None if they were not recorded."""
        if self.level_shares is None or self.shared_levels is None:
            return None if self.level_shares is None else scipy.sparse.csr_array(self.level_shares)
        cells = np.nonzero(self.level_shares)
        places = cells[0], self.shared_levels[cells]
        return scipy.sparse.csr_array((self.level_shares[cells], places), (len(self), n_levels))

    def by_model(self, per_round: Any, padding: float) -> Any:
        """Lay a [round, ...] array out as [model, round, ...], with at least one round."""
        shape = (len(self), max(int(self.n_rounds.max()), 1), *per_round.shape[1:])
        padded = np.full(shape, padding, per_round.dtype)
        padded[self.model_of_round, places_within(self.n_rounds)] = per_round
        return padded


_BY_MODEL = (
    "n_rounds",
    "classes",
    "seed",
    "n_rows",
    "scales",
    "stops",
    "bags",
    "origin",
    "level_shares",
    "shared_levels",
)
_BY_ROUND = ("rounds", "bag_features")


class Fitted(NamedTuple):
    """Some models, and the schema by which they read new rows."""

    models: Models
    schema: Schema

    @property
    def used_columns(self) -> Ints:
        """The columns that some split reads, rising. An outside learner may read any."""
        return np.unique(self.schema.column_of_feature[self.models.used_features])

    def used_categories(self) -> dict[int, Categories]:
        """The categories of the used columns, by column."""
        categories = self.schema.categories
        used = self.used_columns.tolist() if categories else []
        return {column: categories[column] for column in used if column in categories}


def concat_models(several: list[Models]) -> Models:
    names = ("learners", *_BY_MODEL, *_BY_ROUND)
    return replace(several[0], **{x: concat([getattr(m, x) for m in several]) for x in names})


def concat(several: list[Any]) -> Any:
    """Arrays, learners or records of arrays, end to end."""
    first = several[0]
    if first is None or len(several) == 1:
        return first
    if isinstance(first, Forest | OutsideModels):
        return type(first).concat(several)
    if isinstance(first, tuple):
        return type(first)(*(concat(list(fields)) for fields in zip(*several, strict=True)))
    return np.concatenate(several)
