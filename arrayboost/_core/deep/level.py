"""One level of the growing trees, as a splitter sees it: its open nodes and their rows."""

from typing import NamedTuple

from ..engine import Array
from ..segments import Segments
from ..splits.chooser import Chooser
from .sort_keys import KeyFormat


class Level(NamedTuple):
    """The nodes of one depth that are to be searched, and what each row adds to a cut's sums.

    If the target is a class, each node's rows are in order of class.
    """

    chooser: Chooser
    segments: Segments  # which positions are each node's
    target: Array  # [position]
    channels: list[Array]  # [position] int64 each; only the weight, if the criterion telescopes

    @property
    def n_nodes(self) -> int:
        return int(self.chooser.total.shape[1])

    @property
    def sizes(self) -> tuple[int, int]:
        """How many nodes, and how many rows, the level has."""
        return self.n_nodes, int(self.target.shape[0])

    @property
    def n_classes_in_keys(self) -> int:
        """How many classes a sort key must tell apart: 1, unless the criterion telescopes."""
        return self.chooser.criterion.n_classes if self.chooser.criterion.telescopes else 1

    def keys_of_rows(self, format: KeyFormat) -> Array:
        """The part of an entry's sort key that comes from its row: the node, and any class."""
        key = format.of_node(self.segments.node)
        if not format.class_bits:
            return key
        return key + format.of_class(self.chooser.engine.ints(self.target))
