"""All that a plan depends on, as plain numbers: the size of a job, and the limits of its device."""

from typing import NamedTuple

from ..._core.engine import Array, Engine
from ..._core.feature_matrix import Compact, read_anywhere
from ..._core.learners.learner import Settings
from ..._runtime.graphs import capture_on
from ..._types import Ints
from ..job import Job, TrainingData

_FEWEST_SAMPLED_ROWS, _MOST_SAMPLED_ROWS = 2**11, 2**16
_MOST_SAMPLED_CELLS = 2**20
_MOST_SAMPLED_TABLES = 4


class Workload(NamedTuple):
    """The size and shape of a job, as far as they bear on its plan.

    A unit is what a slice is made of: a whole model if it is boosted or a lone learner, and
    otherwise one bag.
    """

    n_rows: int
    n_features: int
    units: tuple[int, ...] = (1,)  # each model's count of units
    members_each: int = 1  # the learners that a unit fits at one time
    shares_table: bool = True  # one sort of X serves all the models
    shares_target: bool = True
    has_classes: bool = False  # each member learns its model's own classes, which never change
    boosts: bool = True  # or else its learners are fitted once, and it has no rounds
    repeats_task: bool = True  # every round has the same live rows, as a captured round must
    stops_early: bool = False
    is_compact: bool = False  # X is sparse or has categories, and most of its cells are not stored
    density: float = 1.0  # the share of the cells that are not 0
    distinct: float = 1.0  # a typical column's count of values or bins, as a share of its rows

    @property
    def n_stored(self) -> int:
        """The count of cells in one table that are not 0."""
        return int(self.n_rows * self.n_features * self.density)


class Limits(NamedTuple):
    """What a device can do."""

    tile_cells: int  # how many cells one array operation should cover
    on_gpu: bool = False
    can_capture: bool = False  # whether it can record a round, as a CUDA graph or on a tape
    n_threads: int = 1
    free_bytes: int = 2**62


def limits_of(data: TrainingData) -> Limits:
    """Ask the device that holds the data what it can do."""
    engine = data.engine
    return Limits(
        engine.tuning.tile_cells,
        engine.tuning.fixed_shapes,
        capture_on(data.backend) is not None,
        engine.threads.count,
        data.backend.free_bytes(),
    )


def workload_of(job: Job, data: TrainingData, settings: Settings, units: Ints) -> Workload:
    """Measure a job, of which model i has `units[i]` units."""
    rule = job.spec.method.rule
    X = data.X
    n_tables, n_rows, n_features = X.shape
    density, distinct = _sampled(data.engine, X, settings.max_bins)
    if isinstance(X, Compact):
        density = X.n_stored / (n_rows * n_features)
    keeps_task = rule is None or rule.keeps_task
    # Bins, and the scales of oblique splits, depend on the weights as well as on X.
    weights_matter = settings.max_bins is not None or settings.n_directions > 0
    return Workload(
        n_rows,
        n_features,
        tuple(units.tolist()),
        job.n_members,
        shares_table=n_tables == 1 and (len(data.weights) == 1 or not weights_matter),
        shares_target=len(data.target) == 1,
        has_classes=keeps_task and job.n_members == 1 and job.n_classes > 1,
        boosts=rule is not None,
        repeats_task=keeps_task and not job.spec.resamples,
        stops_early=job.spec.stopping is not None,
        is_compact=isinstance(X, Compact),
        density=density,
        distinct=distinct,
    )


def _sampled(engine: Engine, X: Array, max_bins: int | None) -> tuple[float, float]:
    """Estimate a workload's `density` and `distinct`, from evenly spaced cells of X."""
    xp = engine.xp
    n_tables, n_rows, n_features = X.shape

    def spaced(length: int, most: int) -> Array:
        count = min(length, max(most, 1))
        return engine.arange(count) * length // count

    rows = spaced(n_rows, min(max(n_rows // 8, _FEWEST_SAMPLED_ROWS), _MOST_SAMPLED_ROWS))
    tables = spaced(n_tables, _MOST_SAMPLED_TABLES)
    features = spaced(n_features, min(_MOST_SAMPLED_CELLS // rows.shape[0], 256) // tables.shape[0])
    n_nonzero, n_values = 0, 0.0
    for tile in engine.tiles(features.shape[0], tables.shape[0] * rows.shape[0]):
        cells = read_anywhere(engine, X, tables[:, None, None], rows, features[None, tile, None])
        n_nonzero += int(xp.count_nonzero(cells))
        n_values += float(xp.sum(_n_values(engine, cells, n_rows, max_bins)))
    n_columns = tables.shape[0] * features.shape[0]
    return n_nonzero / (n_columns * rows.shape[0]), n_values / (n_columns * n_rows)


def _n_values(engine: Engine, sample: Array, n_rows: int, max_bins: int | None) -> Array:
    """Estimate how many values, or bins, each column has, from a [..., row] sample of it.

    Values that the sample holds only once are taken to turn up at the same rate in the rest of the
    column. That errs on the high side, which is the safe one.
    """
    xp = engine.xp
    in_order = xp.sort(xp.where(xp.isnan(sample), -xp.inf, sample), axis=-1, stable=False)
    changes = in_order != xp.roll(in_order, 1, axis=-1)
    n_seen = engine.floats(xp.count_nonzero(changes, axis=-1))
    is_alone = changes & xp.roll(changes, 1, axis=-1)
    n_seen_once = engine.floats(xp.count_nonzero(is_alone, axis=-1))
    n_values = n_seen + n_seen_once * (n_rows / sample.shape[-1] - 1)
    return xp.where(n_values < (max_bins or n_rows), n_values, float(max_bins or n_rows))
