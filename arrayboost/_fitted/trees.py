"""Many trees in one set of flat arrays. A stump is a tree of one node or three."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.learners.learner import Nodes
from .._core.traversal import Splits
from .._data.numbering import places_within
from .._types import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees that lie end to end. Each starts with its root, and parents come before children."""

    size: Ints  # [tree] how many nodes it has
    left: Ints  # [node] counted from its tree's root, or -1 in a leaf; the right child is the next
    feature: Ints  # [node] -1 in a leaf and in an oblique split
    threshold: Floats  # [node] NaN in a leaf
    missing_right: Bools  # [node]
    direction: NDArray[np.int16]  # [node, feature]; no features unless the trees are oblique
    output: Floats  # [node] a label's number, a score or a mean
    value: Floats  # [node, class] each class's share of the node, or [node, 1] its mean
    weight: Floats  # [node] its share of the weights that the tree was fitted to
    share: Floats  # [node] its share of the input weights
    n_samples: Ints  # [node] its live rows, or 0 if that is unknown
    impurity: Floats  # [node] or 0 if that is unknown
    missing: Floats  # [node] in an axis stump's root, the share of the input weights that is NaN

    @classmethod
    def from_nodes(cls, nodes: Nodes) -> "Forest":
        """Sort the core's nodes, which must be on the host, into trees that go level by level."""
        left = nodes.splits.left
        is_root, is_split = nodes.tree >= 0, left != np.arange(len(left))
        is_root[left[is_split]] = is_root[left[is_split] + 1] = False
        levels = [np.flatnonzero(is_root)]
        while len(parents := levels[-1][is_split[levels[-1]]]):
            levels.append((left[parents, None] + [0, 1]).ravel())
        used = np.concatenate(levels)
        used = used[np.argsort(nodes.tree[used], kind="stable")]
        size = np.bincount(nodes.tree[used])
        place = np.zeros_like(nodes.tree)
        place[used] = places_within(size)
        left, feature, threshold, missing_right, direction = (x[used] for x in nodes.splits)
        is_leaf = left == used
        held = nodes.input_weight[used]
        forest = cls(
            size=size,
            left=np.where(is_leaf, -1, place[left]),
            feature=np.where(is_leaf | (direction.shape[1] > 0), -1, feature),
            threshold=threshold,
            missing_right=missing_right,
            direction=direction.astype(np.int16),
            output=nodes.output[used],
            value=nodes.value[used],
            weight=nodes.weight[used],
            share=held,
            n_samples=nodes.n_samples[used],
            impurity=nodes.impurity[used],
            missing=np.where(is_leaf, 0, nodes.input_missing[used]),
        )
        for parents, children in reversed(list(forest.generations())):
            held[parents] = held[children] + held[children + 1]
        whole = held[forest.root][forest.tree]
        return replace(forest, share=held / whole, missing=forest.missing / whole)

    @classmethod
    def concat(cls, several: list["Forest"]) -> "Forest":
        return cls(
            *(
                np.concatenate(arrays)
                for arrays in zip(*(x.arrays().values() for x in several), strict=True)
            )
        )

    def __len__(self) -> int:
        return len(self.size)

    def arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def select(self, trees: Ints) -> "Forest":
        size = self.size[trees]
        nodes = np.repeat(self.root[trees], size) + places_within(size)
        _, *by_node = self.arrays().values()
        return Forest(size, *(x[nodes] for x in by_node))

    @property
    def is_oblique(self) -> bool:
        return bool(self.direction.shape[1])

    @cached_property
    def root(self) -> Ints:
        """The number of each tree's first node."""
        return np.cumsum(self.size) - self.size

    @property
    def tree(self) -> Ints:
        """The tree that each node is in."""
        return np.repeat(np.arange(len(self)), self.size)

    @property
    def depth(self) -> int:
        return sum(1 for _ in self.generations())

    def generations(self) -> Iterator[tuple[Ints, Ints]]:
        """The nodes that split on each level from the top, with their left children."""
        nodes = roots = self.root
        while (splits := self.left[nodes] >= 0).any():
            nodes, roots = nodes[splits], roots[splits]
            children = roots + self.left[nodes]
            yield nodes, children
            nodes, roots = np.concatenate([children, children + 1]), np.tile(roots, 2)

    def splits(self) -> Splits:
        """The trees as the core walks them, and then one more leaf that belongs to no tree."""
        left = np.append(np.where(self.left < 0, -1, self.left + self.root[self.tree]), -1)
        return Splits(
            left=np.where(left < 0, np.arange(len(left)), left),
            feature=np.append(np.maximum(self.feature, 0), 0),
            threshold=np.append(self.threshold, np.nan),
            missing_right=np.append(self.missing_right, False),
            direction=np.pad(self.direction.astype(np.float64), ((0, 1), (0, 0))),
        )
