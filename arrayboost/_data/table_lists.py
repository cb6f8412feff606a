"""An X that is a list, with a table for each model."""

from dataclasses import dataclass

from .._core.engine import Array
from .._core.feature_matrix import dense
from .._runtime.backends import backend_of
from .._runtime.memory import require_memory
from .._types import Ints
from .frames import Frame


@dataclass(frozen=True)
class Frames:
    """A frame for each model.

    They stay apart until they are encoded, as each has its own levels.
    """

    frames: list[Frame]
    shape: tuple[int, int, int]  # once padded

    def select(self, models: Ints) -> "Frames":
        return Frames([self.frames[index] for index in models], (len(models), *self.shape[1:]))


def padded(sources: list[Array], n_rows: int) -> Array:
    """One float64 [model, row, feature] array, from a [1, row, feature] source for each model."""
    backend, shape = backend_of(sources[0]), (len(sources), n_rows, sources[0].shape[2])
    require_memory(backend, 8 * shape[0] * shape[1] * shape[2], f"Padding X to the shape {shape}")
    xp = backend.xp
    whole = xp.zeros(shape, dtype=xp.float64, device=backend.device)
    for index, source in enumerate(sources):
        whole[index, : source.shape[1], :] = xp.astype(
            dense(source)[0, ...], xp.float64, copy=False
        )
    return whole
