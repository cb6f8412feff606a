"""Telling Dask how much memory the partitions hold, so that it places and spills them rightly."""

from functools import cache
from importlib import import_module
from typing import Any

from .._core.feature_matrix import Compact
from .._core.rules.rule import Rule
from .._core.segments import Segments
from .._core.shallow.layouts.packed import Packed
from .._core.shallow.node_rows import Paths
from .._data.frames.columns import FrameColumn
from .._data.tables.table import Table


@cache
def register_sizes() -> None:
    """Dask looks into tuples and lists by itself, but not into other objects."""
    sizeof = import_module("dask.sizeof").sizeof

    def of_attributes(record: Any) -> int:
        return sum(map(sizeof, vars(record).values()))

    for kind in Table, FrameColumn, Compact, Packed, Paths, Rule, Segments:
        sizeof.register(kind, of_attributes)

    @sizeof.register_lazy("torch")  # type: ignore[untyped-decorator]
    def register_tensors() -> None:
        sizeof.register(import_module("torch").Tensor, lambda x: x.numel() * x.element_size())
