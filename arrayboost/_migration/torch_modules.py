"""Brings older checkpoints and pickles of PyTorch modules up to date."""

from typing import Any


def predates_checksums(described: dict[str, Any]) -> bool:
    """Whether a checkpoint with this description has to be taken on trust."""
    return described["format"] <= 3 and "checksum" not in described


def without_buffers(state: dict[str, Any]) -> dict[str, Any]:
    """A pickled module's attributes, with the model's tensors among them.

    Format 3 registered those as buffers. Any that the user registered stay so.
    """
    ours = {"powers", "description", *state["_names"]}
    moved = {name: x for name, x in state["_buffers"].items() if name in ours}
    kept = {name: x for name, x in state["_buffers"].items() if name not in ours}
    not_saved = state["_non_persistent_buffers_set"] - ours
    return state | moved | {"_buffers": kept, "_non_persistent_buffers_set": not_saved}
