"""Dask collections as lists of delayed blocks, whose rows stay paired."""

from importlib import import_module
from typing import Any

import numpy as np

_SHUFFLES = ("shuffle", "hash-join", "hashjoin")  # in the names of tasks that reorder rows


def check_collection(collection: Any, name: str) -> None:
    if not hasattr(collection, "to_delayed"):
        raise TypeError(
            f"{name} must be a Dask array or frame, not {type(collection).__name__}. "
            "For data in memory, use the estimator's own methods."
        )


def is_array(collection: Any) -> bool:
    return hasattr(collection, "numblocks") and hasattr(collection, "rechunk")


def blocks_of(array: Any) -> list[Any]:
    """An array's blocks of whole rows."""
    if max(array.numblocks[1:], default=1) > 1:
        array = array.rechunk(dict.fromkeys(range(1, array.ndim), -1))
    return list(np.ravel(array.to_delayed()))


def paired_blocks(collections: dict[str, Any]) -> dict[str, list[Any]]:
    """The blocks of X and of what goes with its rows, by name.

    Frames are optimised as one graph. Apart, Dask would give each a shuffle of its own, and those
    would order the rows differently.
    """
    for name, collection in collections.items():
        check_collection(collection, name)
    blocks = {name: blocks_of(x) for name, x in collections.items() if is_array(x)}
    if frames := {name: x for name, x in collections.items() if name not in blocks}:
        # A sequence of expressions, even of one.
        joint = import_module("dask.base").collections_to_expr([*frames.values()] * 2).optimize()
        graph, delayed = joint.__dask_graph__(), import_module("dask.delayed").Delayed
        for name, keys in zip(frames, joint.__dask_keys__(), strict=False):
            blocks[name] = [delayed(key, graph) for key in keys]
    _check_same_shuffles(
        blocks, [name for name in collections if name not in frames], next(iter(collections))
    )
    return {name: blocks[name] for name in collections}


def _check_same_shuffles(blocks: dict[str, list[Any]], arrays: list[str], table: str) -> None:
    """An array that was made from a frame has been optimised alone, which cannot be undone."""
    key_split = import_module("dask.utils").key_split

    def shuffles(name: str) -> set[Any]:
        graph = blocks[name][0].__dask_graph__()
        return {key for key in graph if any(word in key_split(key) for word in _SHUFFLES)}

    own = shuffles(table) if arrays else set()
    for name in blocks.keys() - {table} if own else ():
        if {name, table} & set(arrays) and (other := shuffles(name)) and not other & own:
            raise ValueError(
                f"{table} and {name} come from separate shuffles, as a merge or set_index makes, "
                "so their rows need not be in the same order. Pass the frame's own columns in "
                "place of arrays, or persist the frame before taking arrays from it."
            )
