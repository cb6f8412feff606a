"""Fitted models as PyTorch modules. Unlike the rest of the package, this imports PyTorch."""

import json
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ._core.engine import Engine, Tuning
from ._core.portable_math import POWERS_OF_TWO
from ._files.torch_state import TorchState, respond
from ._runtime import engines
from ._runtime.namespaces import torch_namespace

__all__ = ["Model"]

_NAMESPACES = {on_gpu: torch_namespace(on_gpu) for on_gpu in (False, True)}


class Model(torch.nn.Module):
    """A fitted model or batch, as `to_torch` gives it. It has no parameters and no gradient.

    `forward` takes numbers shaped (..., n_features), and never waits for their device. Float
    results are float64 for float64 input, and otherwise float32.

    Floats are held as the bits of int64 buffers, so a cast of the module changes nothing. Its
    `state_dict` loads into the module of any other fit of the same kind.

    Attributes
    ----------
    method : str
        The model's method that `forward` stands for.
    n_features : int
        The length of the input's last axis.

    Examples
    --------
    >>> import torch
    >>> from arrayboost import DecisionStump
    >>> module = DecisionStump().fit([[1], [3]], [0, 1]).to_torch()
    >>> module(torch.tensor([[0.0], [5.0]], device="cpu"))
    tensor([0, 1])
    """

    def __init__(self, state: TorchState, method: str) -> None:
        super().__init__()
        self.method = method
        self.register_buffer("powers", _as_buffer(np.array(POWERS_OF_TWO)), persistent=False)
        buffers = {name: _as_buffer(array) for name, array in state.arrays.items()}
        self._hold(state.description, buffers)

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """Return what the model's `method` gives for each row."""
        if X.shape[-1:] != (self.n_features,):
            raise ValueError(f"X must be shaped (..., {self.n_features}), not {tuple(X.shape)}.")
        buffers = [getattr(self, name) for name in self._names]
        is_traced = torch.compiler.is_compiling()
        return _forward(X.detach(), self.powers, buffers, self._description, self.method, is_traced)

    def extra_repr(self) -> str:
        return f"{self._kind}, n_features={self.n_features}, method={self.method!r}"

    def _hold(self, description: str, buffers: dict[str, torch.Tensor]) -> None:
        described = json.loads(description)
        self._description, self._names = description, list(described["arrays"])
        self._kind, self.n_features = described["kind"], described["n_features"]
        text = torch.tensor(
            list(description.encode()), dtype=torch.uint8, device=self.powers.device
        )
        for name in set(self._buffers) - {"powers"}:
            delattr(self, name)
        for name, buffer in (buffers | {"description": text}).items():
            self.register_buffer(name, buffer)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        """The buffers take on the shapes of those that are loaded."""
        if (text := state.get(prefix + "description")) is not None:
            description = bytes(text.tolist()).decode()
            names = TorchState.checked(description, self._kind)
            if missing := [prefix + name for name in names if prefix + name not in state]:
                raise ValueError(f"The state lacks {missing[0]!r}, which is part of its model.")
            device = self.powers.device
            buffers = {x: torch.empty_like(state[prefix + x], device=device) for x in names}
            self._hold(description, buffers)
        super()._load_from_state_dict(state, prefix, *rest)


class _Untiled(Engine):
    """An engine that makes no tiles, for tracing, when the number of rows is a symbol."""

    def tiles(self, length: int, cells_each: int, most: int = 0) -> list[slice]:
        return [slice(0, length)]


def _respond(
    X: torch.Tensor,
    powers: torch.Tensor,
    buffers: list[torch.Tensor],
    description: str,
    method: str,
    is_traced: bool,
) -> torch.Tensor:
    described, on_gpu = json.loads(description), X.device.type == "cuda"
    arrays = {
        name: buffer.view(torch.float64) if is_float else buffer
        for (name, is_float), buffer in zip(described["arrays"].items(), buffers, strict=True)
    }
    tuning = Tuning(engines.GPU_TILE_CELLS if on_gpu else engines.CPU_TILE_CELLS, on_gpu, False)
    engine = (_Untiled if is_traced else Engine)(
        _NAMESPACES[on_gpu], X.device, powers.view(torch.float64), tuning, engines.Threads(1)
    )
    rows = X.reshape(1, -1, X.shape[-1])
    if is_empty := rows.shape[1] == 0:
        rows = X.new_zeros((1, 1, X.shape[-1]))
    found = respond(engine, described, arrays, method, rows)
    found = found[:, :0] if is_empty else found
    found = found.reshape(found.shape[0], *X.shape[:-1], *found.shape[2:])
    axis = described["model_axis"]
    found = found[0] if axis is None else found.movedim(0, 0 if axis == "first" else X.ndim - 1)
    return found.float() if found.is_floating_point() and X.dtype != torch.float64 else found


# The compiler then records the tensor operations, and need not understand the Python around them.
_forward = torch.compiler.allow_in_graph(_respond)


def _as_buffer(array: NDArray[Any]) -> torch.Tensor:
    array = np.array(array, order="C")
    return torch.tensor(array.view(np.int64) if array.dtype == np.float64 else array, device="cpu")
