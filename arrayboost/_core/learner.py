"""What every weak learner is given, and what it gives back."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from .criteria import Criterion
from .elementary import log
from .engine import Array, Engine
from .weights import TIE_BITS

Output = Literal["label", "real", "gentle", "mean"]

_SMOOTHING = 1e-6  # of the total weight, added to both classes in a leaf under Real AdaBoost


@dataclass(frozen=True)
class Settings:
    criterion: Criterion
    output: Output  # what a leaf says
    max_depth: int | None = 1
    min_samples_split: int | float = 2  # a float is a share of the member's live rows
    min_samples_leaf: int | float = 1
    max_features: int | None = None  # None is all of them
    n_directions: int = 0
    max_bins: int | None = None

    @property
    def is_random(self) -> bool:
        return self.max_features is not None or self.n_directions > 0

    @property
    def is_axis_stump(self) -> bool:
        """Whether the one sorted order of each feature is all that the search needs."""
        unconstrained = self.min_samples_split == 2 and self.min_samples_leaf == 1
        classifies = self.criterion.n_classes > 0
        return self.max_depth == 1 and self.n_directions == 0 and unconstrained and classifies

    @property
    def has_plain_nodes(self) -> bool:
        """Whether each node's best cut is the best two-class stump of its rows."""
        return self.criterion.n_classes == 2 and self.min_samples_leaf == 1 and not self.is_random


class Splits(NamedTuple):
    """Trees as flat arrays. A leaf is its own left child, and its NaN threshold sends all left."""

    left: Array  # [node] int64; the right child is the next node
    feature: Array  # [node] int64
    threshold: Array  # [node] float64
    missing_right: Array  # [node] bool
    direction: Array  # [node, feature] float64; no features unless the trees are oblique


class Nodes(NamedTuple):
    """Finished learners. Parents come before their children."""

    splits: Splits
    tree: Array  # [node] int64: round * n_members + member, or -1 for a node that is not in use
    output: Array  # [node] float64: a label, a score or a mean
    value: Array  # [node, class] float64: each class's share of the node, or [node, 1] its mean
    weight: Array  # [node] float64: the node's share of the weights it was fitted to
    input_weight: Array  # [node] int64: in a leaf, the input weight of its rows


class Verdicts(NamedTuple):
    """What one learner a member says of each training row: `output[leaf]`."""

    leaf: Array  # [member, row] integers
    output: Array  # [leaf]
    member: Array  # [leaf] int64: whose leaf it is


class Task(NamedTuple):
    """What stays the same for each member from round to round."""

    target: Array  # [member, row] integer labels from 0, or float64 values
    live: Array  # [member, row] bool: the rows that it trains on
    input_weights: Array  # [member, row] fixed point; under bagging, rows outside the bag too
    features: Array | None = None  # [member, slot] int64, never falling: those it may use, or all


class Learner(Protocol):
    def fit(self, weights: Array, key: Array) -> tuple[Any, Verdicts]:
        """Fit each member to its [member, row] fixed-point weights, drawing from its key.

        The first result is a record of the learners: a tuple of small arrays, for `nodes`.
        """

    def nodes(self, records: list[Any]) -> Nodes:
        """Turn the records of consecutive rounds into trees."""


def leaf_scores(engine: Engine, output: Output, shares: Array, weight: Array) -> Array:
    """Real or Gentle AdaBoost's score for leaves with these [leaf, 2] class shares and weights."""
    negative, positive = shares[:, 0], shares[:, 1]
    if output == "gentle":
        return positive - negative
    return log(engine, (positive * weight + _SMOOTHING) / (negative * weight + _SMOOTHING)) * 0.5


def right_is_heavier(left: Array, right: Array) -> Array:
    """Where NaN goes if training saw none. Ties go left."""
    return right - left > (left + right) >> TIE_BITS
