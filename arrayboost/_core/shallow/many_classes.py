"""Summing many classes at the cost of one.

A criterion has a channel for each class, which is 0 in most rows. Where each of the layout's blocks
of rows holds one class, those channels are never written out: a row adds only its weight, and its
block tells the class.
"""

from dataclasses import dataclass

from ..engine import Array, Engine
from ..segments import Segments
from ..splits.classification import ClassCriterion
from .cut_sums import Summands


@dataclass(frozen=True)
class RowClasses:
    """The class of every row, arranged for adding up weights by class."""

    criterion: ClassCriterion
    label: Array  # [table * row]
    in_order: Array  # [table * row] the rows by table, and then by class
    runs: Segments  # the stretches of `in_order`, one for each table and class

    @classmethod
    def of(cls, engine: Engine, criterion: ClassCriterion, label: Array) -> "RowClasses":
        """Sort the rows by class, once for all rounds. label: [table, row]."""
        n_runs = label.shape[0] * criterion.n_classes
        table = engine.arange(label.shape[0])
        run = engine.flat(table[:, None] * criterion.n_classes + engine.ints(label))
        in_order = engine.order_of(run, n_runs)
        runs = Segments.of(engine, engine.lookup(run, in_order), n_runs)
        return cls(criterion, engine.flat(label), in_order, runs)

    def total(self, engine: Engine, weight: Array) -> Array:
        """Add up each node's weight by class, from [node, row] to [channel, node] totals."""
        xp = engine.xp
        in_order = xp.take(xp.reshape(weight, (-1, self.label.shape[0])), self.in_order, axis=1)
        by_class = xp.reshape(self.runs.sum(in_order), (weight.shape[0], -1))
        return self.criterion.by_channel(engine, xp.matrix_transpose(by_class))


@dataclass(kw_only=True)
class ClassSummands(Summands):
    """Summands that hold only the rows' weights, and make the classes' channels when asked."""

    classes: RowClasses

    def of_rows(self, row: Array) -> Array:
        engine = self.engine
        criterion = self.classes.criterion
        label = self.classes.label
        indicators = criterion.coded(engine, engine.lookup(label, row % label.shape[0]))
        return indicators * engine.lookup(self.channels, row)

    def total_where(self, flags: Array) -> Array:
        return self.classes.total(self.engine, self.channels[0, ...] * flags)
