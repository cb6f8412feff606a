"""Choosing the features of a tree's top nodes with the stump search.

To that search a node is a member whose other rows are dead. It reads all the rows for every node,
but sorts nothing, so it wins while a level has few nodes.
"""

from typing import NamedTuple

from ..engine import Array, Engine
from ..sampling import marked
from ..segments import Segments
from .chooser import Chooser
from .columns import Columns
from .criteria import Criterion
from .dense import Summands
from .layout import Layout
from .stump_search import StumpSearch
from .windows import live_window

_SPEED_UP = 8  # over the level search, for one node with all the rows


class Winners(NamedTuple):
    candidate: Array  # [node] int64: the lowest candidate that ties for the best score
    best: Array  # [node] that score


def pays(nodes: Segments, n_rows: int) -> bool:
    return bool(nodes.start.shape[0] * n_rows <= _SPEED_UP * nodes.node.shape[0])


def best_features(
    engine: Engine,
    columns: Columns,
    layout: Layout,
    criterion: Criterion,
    nodes: Segments,
    entry: Array,
    basis: Array,
    weights: Array,
) -> Winners:
    """entry: [position] member * n_rows + row. basis: [channel, member, row]. No node is empty."""
    xp, n_rows = engine.xp, weights.shape[1]
    # Each row's node, by one sort for the whole level.
    rows, node = engine.sorted_by(entry, nodes.node)
    in_level = marked(engine, rows[None, :], weights.shape[0] * n_rows)[0, :]
    node_of = engine.put_back(xp.full_like(engine.flat(weights), -1), in_level, node)
    cuts = []
    for number, start in enumerate(map(int, nodes.start)):
        member = slice(index := int(entry[start]) // n_rows, index + 1)
        live = xp.reshape(node_of, weights.shape)[member, :] == number
        channels = basis[:, member, :] * engine.flags(live) * weights[member, :]
        total = xp.sum(channels, axis=2)
        search = StumpSearch.prepare(engine, columns, layout, live_window(engine, columns, live))
        summands = Summands(engine, channels, total, criterion.first_channel)
        cuts.append(search.best_cut(Chooser.of(engine, criterion, total), summands, None))
    return Winners(engine.join(cut.feature for cut in cuts), engine.join(cut.best for cut in cuts))
