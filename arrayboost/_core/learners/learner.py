"""What every weak learner is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from ..engine import Array, Engine
from ..splits.criteria import Criterion
from ..traversal import Splits

# [leaf] scores from [leaf, class] shares or [leaf, 1] steps, and their shares of the weight.
LeafScore = Callable[[Engine, Array, Array], Array]


@dataclass(frozen=True)
class Settings:
    """A weak learner's arguments, as the searches read them."""

    criterion: Criterion
    leaf_score: LeafScore | None  # with none, a leaf gives its heaviest class or its mean
    max_depth: int | None = 1
    min_samples_split: int | float = 2  # a float is a share of the member's live rows
    min_samples_leaf: int | float = 1
    max_features: int | None = None  # None is all of them
    n_directions: int = 0
    max_bins: int | None = None
    max_leaf_nodes: int | None = None
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    is_constrained: bool = False  # the task has signs
    shuffles_ties: bool = False  # each node's key orders the features that tie

    @cached_property
    def is_random(self) -> bool:
        return self.max_features is not None or self.n_directions > 0

    @cached_property
    def is_deep(self) -> bool:
        """Whether the trees are too deep for fixed shapes, where a level has all 2^depth nodes."""
        return self.max_depth is None or self.max_depth > 6

    @cached_property
    def widest_level(self) -> int:
        """The most nodes that one tree has on a level that is searched."""
        assert self.max_depth is not None
        return 1 << (self.max_depth - 1)

    @cached_property
    def gives_labels(self) -> bool:
        return self.leaf_score is None and self.criterion.n_classes > 0

    @cached_property
    def is_plain_stump(self) -> bool:
        """Whether it is simply the best cut of all the live rows, on one feature or direction.

        Which cuts it may take is then known before the rounds.
        """
        criterion, is_short = self.criterion, self.max_depth == 1 and self.min_samples_split == 2
        limits_weight = self.min_weight_fraction_leaf or self.min_impurity_decrease
        # The order of two labels can be told from one sum, but that of two shares needs the weight.
        lacks_weight = criterion.first_channel and not criterion.peaks_at_extremes
        as_tree = limits_weight or (self.is_constrained and lacks_weight)
        return is_short and not as_tree

    @cached_property
    def limits_rows(self) -> bool:
        return self.min_samples_leaf != 1 or isinstance(self.min_samples_leaf, float)

    @cached_property
    def counts_rows(self) -> bool:
        return self.limits_rows or self.min_samples_split != 2


class Damping(NamedTuple):
    """What keeps a leaf's Newton step short where its rows tell little. Each is [member]."""

    smoothing: Array  # is added to the leaf's Hessian
    factor: Array  # multiplies the step
    largest_step: Array  # that the leaf may then hold, either way


class Channels(NamedTuple):
    """What a learner sums: the weight, and that times what its criterion makes of the target."""

    weight: Array  # [member, row] fixed point, and 0 unless the row is live
    target: Array  # [member, row] integer labels from 0, float64 values, or `Newton`'s gradients
    damping: Damping | None = None  # for `Newton`


class Task(NamedTuple):
    """What a learner is prepared for. A round may bring another target or other live rows."""

    target: Array  # [member, row]
    live: Array  # [member, row] bool: the rows that it trains on
    input_weights: Array  # [member, row] fixed point; under bagging, rows outside the bag too
    features: Array | None = None  # [member, draw] int64, never falling: those it may use, or all
    signs: Array | None = None  # [feature] int8: 1 if its effect may only rise, -1 if only fall


class Nodes(NamedTuple):
    """Finished learners. Parents come before their children."""

    splits: Splits
    tree: Array  # [node] int64: round * n_members + member, or -1 for a node that is not in use
    output: Array  # [node] float64: a label, a score or a mean
    value: Array  # [node, class] float64: each class's share of the node, or [node, 1] its mean
    weight: Array  # [node] float64: the node's share of the weights it was fitted to
    input_weight: Array  # [node] int64: in a leaf, the input weight of its rows
    n_samples: Array  # [node] int64: its live rows
    impurity: Array  # [node] float64
    input_missing: Array  # [node] int64: in an axis stump's root, the input weight of its NaN rows


class Predictions(NamedTuple):
    """What one learner a member says of each row: `output[leaf]`."""

    leaf: Array  # [member, row] integers
    output: Array  # [leaf]
    member: Array  # [leaf] int64: whose leaf it is
    record: Any = None  # the learners themselves, in small arrays, for `Learner.collect`


class Learner(Protocol):
    """A weak learner, which fits one stump or tree for each member in each round."""

    @property
    def is_random(self) -> bool:
        """Whether another try at the same weights may give a better learner."""

    def with_keys(self, keys: Array) -> "Learner":
        """The learner for some coming rounds, from their [round, member] random keys.

        What it draws depends on nothing else, so it may draw for them all at once.
        """

    def fit(self, channels: Channels, live: Array, index: Array) -> Predictions:
        """Fit each member to its [member, row] live rows.

        index: [1] this round's place among the keys that `with_keys` was given.
        """

    def collect(self, records: list[Any]) -> Any:
        """The learners of consecutive rounds, by round and then by member."""


def of_round(engine: Engine, by_round: Array, index: Array) -> Array:
    """One round's part of a [round, ...] array."""
    return engine.xp.take(by_round, index, axis=0)[0, ...]


def rows_meant(engine: Engine, least: int | float, n_live: Array) -> Array:
    """The number of rows that a count, or a share of its live rows, means for each member."""
    if isinstance(least, int):
        return engine.xp.full_like(n_live, least)
    return engine.ints(engine.xp.ceil(engine.floats(n_live) * least))


def join_nodes(engine: Engine, levels: list[Nodes]) -> Nodes:
    splits, *fields = zip(*levels, strict=True)
    joined = Splits(*(engine.join(field) for field in zip(*splits, strict=True)))
    return Nodes(joined, *(engine.join(field) for field in fields))


def join_rounds(engine: Engine, rounds: list[Nodes], n_members: int) -> Nodes:
    """Each round numbers its own nodes and trees from 0."""
    renumbered, n_nodes = [], 0
    for index, nodes in enumerate(rounds):
        splits = nodes.splits._replace(left=nodes.splits.left + n_nodes)
        tree = engine.xp.where(nodes.tree < 0, -1, nodes.tree + index * n_members)
        renumbered.append(nodes._replace(splits=splits, tree=tree))
        n_nodes += tree.shape[0]
    return join_nodes(engine, renumbered)


def as_fitted(engine: Engine, criterion: Criterion, nodes: Nodes) -> Nodes:
    """The nodes, with the values and impurities that a fitted model holds."""
    value, impurity = criterion.as_fitted(engine, nodes.value, nodes.output, nodes.impurity)
    return nodes._replace(value=value, impurity=impurity)
