"""The integer that an entry is sorted by. Only this module shifts and masks its fields.

From the highest bits to the lowest:

    node | column | kind | class | value
    '------- tail ------'
    '--------- subtail ---------'

The kind is rising, falling or NaN, and a subtail is the entries of one class within a tail. So one
comparison tells whether two entries are of the same tail, and one sort orders them all. The value
field is not the cell's value, but an integer that rises along the tail.

Keys that go from level to level are stored without a node. A key has a class only if the criterion
telescopes, which `terms.py` explains.
"""

from typing import NamedTuple

from ..engine import Array

MISSING_ROWS, RISING, FALLING = 0, 1, 2  # the kinds of tail. A column's NaN rows count as one
_KIND_BITS = 2


class KeyFormat(NamedTuple):
    """Packs and unpacks sort keys, given how many bits each of their fields takes."""

    column_bits: int
    value_bits: int
    class_bits: int = 0

    @classmethod
    def of(cls, n_columns: int, n_values: int, n_classes: int = 1) -> "KeyFormat":
        counts = (n_columns - 1, n_values, n_classes - 1)
        return cls(*(int(count).bit_length() for count in counts))

    @property
    def width(self) -> int:
        """How many bits a key takes without its node."""
        return self.column_bits + _KIND_BITS + self.class_bits + self.value_bits

    @property
    def classless(self) -> "KeyFormat":
        """The format that the same keys have once their class is taken out."""
        return self._replace(class_bits=0)

    # Making keys

    def key(self, subtail: Array, value: Array) -> Array:
        """Pack a subtail and a value into a key. With no classes, a subtail is just a tail."""
        return (subtail << self.value_bits) + value

    def subtail_from(self, tail: Array, label: Array) -> Array:
        return (tail << self.class_bits) + label

    def of_node(self, node: Array) -> Array:
        """Shift a node's index into its field, so that it can be added to keys."""
        return node << self.width

    def of_column(self, column: Array) -> Array:
        return column << (_KIND_BITS + self.class_bits + self.value_bits)

    def of_class(self, label: Array) -> Array:
        return label << self.value_bits

    def n_keys(self, n_nodes: int) -> int:
        """A bound that all the keys of so many nodes lie under."""
        return n_nodes << self.width

    # Reading keys

    def node(self, key: Array) -> Array:
        return key >> self.width

    def tail(self, key: Array) -> Array:
        return key >> (self.class_bits + self.value_bits)

    def subtail(self, key: Array) -> Array:
        return key >> self.value_bits

    def value(self, key: Array) -> Array:
        return key & ((1 << self.value_bits) - 1)

    def kind(self, key: Array) -> Array:
        return self.tail(key) & ((1 << _KIND_BITS) - 1)

    def is_falling(self, key: Array) -> Array:
        return (key & (FALLING << (self.class_bits + self.value_bits))) > 0

    # Reading subtails and tails

    def tail_and_label(self, subtail: Array) -> tuple[Array, Array]:
        return subtail >> self.class_bits, subtail & ((1 << self.class_bits) - 1)

    def node_of(self, tail: Array) -> Array:
        return tail >> (self.column_bits + _KIND_BITS)

    def column_of(self, tail: Array) -> Array:
        return (tail >> _KIND_BITS) & ((1 << self.column_bits) - 1)


def tail_of(column: Array | int, kind: Array | int) -> Array:
    """Pack a column and a kind into the integer that names a tail."""
    return (column << _KIND_BITS) + kind


def is_missing_tail(tail: Array) -> Array:
    return tail & ((1 << _KIND_BITS) - 1) == MISSING_ROWS


def missing_tail_beside(tail: Array, n_columns_on: Array) -> Array:
    """Name the NaN tail of the column that is `n_columns_on` from a tail's, in the same node."""
    return tail_of((tail >> _KIND_BITS) + n_columns_on, MISSING_ROWS)
