"""For two classes and few repeated values: the cuts that may tie for the best, at little cost.

Along entries of one class the score is convex, so it is highest where they begin or end. Only those
boundaries are scored, and then the entries beside the best of them.
"""

from ..engine import Array
from ..segments import Equals, Segments, is_last_of_equal, previous
from .chooser import Chooser
from .entries import Steps


def beside_best_boundaries(
    chooser: Chooser, total: Array, steps: Steps, key: Array, is_end: Array, signed: Array
) -> tuple[Array, list[Array], Array]:
    """[cut] keys, both channels' sums over the prefix, and whether it is a cut.

    total: [node] weights. key, is_end, signed: [entry], with whether its step ends there.
    """
    engine, xp, half = chooser.engine, chooser.engine.xp, key >> steps.step_bits
    last = engine.true_positions(
        is_last_of_equal(engine, half) | is_last_of_equal(engine, signed > 0)
    )
    half = engine.lookup(half, last)
    halves, nodes = (
        Equals.of(engine, half),
        Segments.of(engine, half >> steps.half_bits, total.shape[0]),
    )
    running = [engine.running_sum(x) for x in (xp.abs(signed), signed)]
    at_last = [engine.lookup(x, last) for x in running]
    before = [halves.before(x) for x in at_last]
    sums = [x - start for x, start in zip(at_last, before, strict=True)]

    whole = nodes.spread(total)
    leaves_some = sums[0] < whole
    score = xp.where(leaves_some, chooser.score_of_nodes(sums, nodes.spread), 1.0)  # 1 is no gain
    is_cut = engine.floats(leaves_some & engine.lookup(is_end, last))
    best = nodes.max((score * is_cut)[None, :])[0, :]
    reaches = score >= nodes.spread(chooser.least_tie(chooser.least_tie(best)))
    chosen = engine.true_positions(reaches | previous(engine, reaches))

    size = engine.lookup(last + 1 - previous(engine, last + 1), chosen)
    stop = engine.lookup(last, chosen) + 1
    entry, boundary = engine.ranges(stop - size, size), xp.repeat(chosen, size)
    sums = [
        engine.lookup(x, entry) - engine.lookup(y, boundary)
        for x, y in zip(running, before, strict=True)
    ]
    is_cut = engine.lookup(is_end, entry) & (sums[0] < engine.lookup(whole, boundary))
    return engine.lookup(key, entry), sums, is_cut
