"""Fitted models as PyTorch modules. Unlike the rest of the package, this imports PyTorch."""

import json
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch

from ._core.engine import Engine, Tuning
from ._core.portable_math import POWERS_OF_TWO
from ._files.torch_state import TorchState, check_loadable, outline_of, respond
from ._migration.torch_modules import without_buffers
from ._runtime import engines
from ._runtime.backends import to_host
from ._runtime.namespaces import torch_namespace

__all__ = ["Model"]

_NAMESPACES = {on_gpu: torch_namespace(on_gpu, for_vmap=True) for on_gpu in (False, True)}
_ALTERED = (
    "The state's entries under {!r} were changed after they were saved, as by a cast or an "
    "average. They are a model's indices and bits: copy a state's integer entries as they are."
)


class Model(torch.nn.Module):
    """A fitted model or batch, as `to_torch` gives it. It has no parameters and no gradient.

    `forward` takes numbers shaped (..., n_features), and never waits for their device. Float
    results are float64 for float64 input, and otherwise float32.

    The model is not held in buffers, so a cast or an average of a network leaves it as it is. It
    follows `.to(device)`, and its `state_dict` loads into the module of any fit of the same kind.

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
        self._names: list[str] = []
        self.powers: torch.Tensor  # the engine's table, which no state holds
        self.description: torch.Tensor  # the bytes of JSON
        self.placeholder: torch.Tensor  # `AveragedModel` raises if it finds nothing to average
        tensors = {name: torch.tensor(x, device="cpu") for name, x in state.arrays.items()}
        self._add_placeholder(torch.device("cpu"))
        self._hold(state.described, tensors, _powers_of_two())

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """Return what the model's `method` gives for each row."""
        if torch.jit.is_tracing():
            raise RuntimeError(
                "torch.jit.trace cannot record an arrayboost module. Use torch.export.export."
            )
        if X.layout != torch.strided:
            raise TypeError(
                "A module takes dense tensors. Pass X.to_dense(), or use the model's own predict."
            )
        if X.shape[-1:] != (self.n_features,):
            raise ValueError(f"X must be shaped (..., {self.n_features}), not {tuple(X.shape)}.")
        powers = self.powers
        tensors = [getattr(self, name) for name in self._names]
        if powers.device != X.device:  # as under DataParallel, which moves only buffers
            powers = powers.to(X.device)
            tensors = [x.to(X.device) for x in tensors]
        is_traced = torch.compiler.is_compiling()
        return _forward(X.detach(), powers, tensors, self._description, self.method, is_traced)

    def extra_repr(self) -> str:
        return f"{self._kind}, n_features={self.n_features}, method={self.method!r}"

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(without_buffers(state))
        if not hasattr(self, "placeholder"):
            self._add_placeholder(self.powers.device)

    def _add_placeholder(self, device: torch.device) -> None:
        self.register_buffer("placeholder", torch.zeros(1, device=device), persistent=False)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        """Follow a move of the network, but not a cast."""
        for name in (*self._names, "description", "powers"):
            tensor = getattr(self, name)
            changed = fn(tensor)
            is_cast = changed.dtype != tensor.dtype
            setattr(self, name, tensor.to(changed.device) if is_cast else changed)
        super()._apply(fn, recurse)
        return self

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        """Give copies, so that a loop which averages a state in place cannot reach the model."""
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name in (*self._names, "description"):
            tensor = getattr(self, name)
            destination[prefix + name] = tensor if keep_vars else tensor.clone()

    def _load_from_state_dict(
        self,
        state: dict[str, Any],
        prefix: str,
        metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        errors: list[str],
    ) -> None:
        """Take on the state's model, whatever its shapes, or else keep the present one whole."""
        unclaimed: list[str] = []
        super()._load_from_state_dict(
            state, prefix, metadata, strict, missing_keys, unclaimed, errors
        )
        described = self._described_in(state, prefix)
        keys = [prefix + name for name in (*described["arrays"], "description")]
        missing = [key for key in keys if key not in state]
        missing_keys += missing
        unexpected_keys += [key for key in unclaimed if key not in keys]

        # What is missing stays as it is, if that makes up the model that was saved.
        own = self._tensors()
        tensors: dict[str, Any] = {
            name: state.get(prefix + name, own.get(name)) for name in described["arrays"]
        }
        if missing:
            if not _make_up(described, tensors):
                return
        elif _have_values(tensors):
            saved = _on_host(described, tensors).upgraded()
            if not saved.is_intact():
                raise ValueError(_ALTERED.format(prefix))
            described = saved.described

        if metadata.get("assign_to_params_buffers"):
            device = state[prefix + "description"].device
            tensors = {name: x.to(device) for name, x in tensors.items()}
            self._hold(described, tensors, _powers_of_two().to(device))
        else:
            self._copy_in(described, tensors)

    def _described_in(self, state: dict[str, Any], prefix: str) -> dict[str, Any]:
        """The description of the model to load: the state's or, failing that, the module's."""
        text = state.get(prefix + "description")
        has_text = text is not None and not text.is_meta
        try:
            described: dict[str, Any] = json.loads(
                to_host(text).tobytes() if has_text else self._description
            )
            check_loadable(described, self._kind)
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise ValueError(_ALTERED.format(prefix)) from error
        return described

    def _copy_in(self, described: dict[str, Any], tensors: dict[str, torch.Tensor]) -> None:
        """Hold copies of a model's tensors on the module's device."""
        device = self.powers.device
        if device.type == "meta" and _have_values(tensors):
            warnings.warn(
                "A load into a module on the meta device copies nothing. Pass assign=True, or "
                "call to_empty first.",
                stacklevel=2,
            )
        own = self._tensors()
        if _layout_of(own) != _layout_of(tensors):
            copies = {name: x.to(device, copy=True) for name, x in tensors.items()}
            self._hold(described, copies, _powers_of_two().to(device))
            return
        # A captured CUDA graph goes on reading the same memory.
        with torch.inference_mode():  # the only mode that may write to every tensor
            self.powers.copy_(_powers_of_two())  # `to_empty` may have left it unfilled
            for name, tensor in tensors.items():
                own[name].copy_(tensor)
        self._hold(described, own, self.powers)

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {name: getattr(self, name) for name in self._names}

    def _hold(
        self, described: dict[str, Any], tensors: dict[str, torch.Tensor], powers: torch.Tensor
    ) -> None:
        """Make these very tensors the model, as attributes, which no tool takes for numbers."""
        for name in self._names:
            delattr(self, name)
        for name, tensor in tensors.items():
            setattr(self, name, tensor)
        self._names = list(described["arrays"])
        self._description = outline_of(described)
        self._kind = described["kind"]
        self.n_features = described["n_features"]
        text = list(json.dumps(described).encode())
        self.description = torch.tensor(text, dtype=torch.uint8, device=powers.device)
        self.powers = powers
        if self.placeholder.device != powers.device:
            self.placeholder = torch.zeros_like(self.placeholder, device=powers.device)


class _Untiled(Engine):
    """An engine that makes no tiles, for tracing, when the number of rows is a symbol."""

    def tiles(self, length: int, cells_each: int, most: int = 0) -> list[slice]:
        return [slice(0, length)]


def _respond(
    X: torch.Tensor,
    powers: torch.Tensor,
    tensors: list[torch.Tensor],
    description: str,
    method: str,
    is_traced: bool,
) -> torch.Tensor:
    described, on_gpu = json.loads(description), X.device.type == "cuda"
    if described.get("needs_float64") and X.dtype != torch.float64:
        raise ValueError("The predictions lie outside the range of float32. Pass X as float64.")
    arrays = {
        name: tensor.view(torch.float64) if is_float else tensor
        for (name, is_float), tensor in zip(described["arrays"].items(), tensors, strict=True)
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


def _powers_of_two() -> torch.Tensor:
    return torch.tensor(np.array(POWERS_OF_TWO).view(np.int64), device="cpu")


def _layout_of(tensors: dict[str, torch.Tensor]) -> dict[str, tuple[torch.Size, torch.dtype]]:
    return {name: (x.shape, x.dtype) for name, x in tensors.items()}


def _have_values(tensors: dict[str, Any]) -> bool:
    return all(x is not None and not x.is_meta for x in tensors.values())


def _on_host(described: dict[str, Any], tensors: dict[str, torch.Tensor]) -> TorchState:
    return TorchState(described, {name: to_host(x) for name, x in tensors.items()})


def _make_up(described: dict[str, Any], tensors: dict[str, Any]) -> bool:
    """Whether tensors from two places, some of which may be None, are the model described."""
    return _have_values(tensors) and _on_host(described, tensors).is_intact()
