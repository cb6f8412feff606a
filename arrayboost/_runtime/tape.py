"""Recording a step's NumPy calls once, and replaying them into fixed buffers.

Most of a small round's time is Python between its calls. A round has fixed shapes and reads no
value, so the calls are the same every time. On a tape, each result is kept as the buffer that its
call fills, a view is made only once, and whatever does not depend on the state is a constant.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

_Call = Callable[[], object]
# From a buffer and a function's own arguments, it makes the call that puts the result there.
_Into = Callable[..., _Call]

_READ_ONLY_A_SHAPE = (np.zeros_like, np.ones_like, np.full_like)
_NEED_OUT_BY_NAME = (np.maximum, np.minimum)


class _Entry(NamedTuple):
    call: _Call
    fills: "Taped"
    reads: list["Taped"]


@contextmanager
def capture_numpy(work: Callable[..., None]) -> Iterator[Callable[[], None]]:
    """Record some work, which is handed a function to pass its changing arrays through."""
    tape: list[_Entry] = []
    work(lambda x: Taped(x, tape, is_input=True))
    calls, needed = [], set[int]()
    for call, fills, reads in reversed(tape):  # leave out whatever no input is set from
        if fills.is_input or id(fills) in needed:
            calls.append(call)
            needed.update(id(x.owner) for x in reads)
    calls.reverse()
    tape.clear()

    def replay() -> None:
        for call in calls:
            call()

    yield replay


class Taped(NDArrayOperatorsMixin):
    """An array that changes from step to step. Whatever is done with it goes on the tape.

    It has the methods that NumPy's namespace calls. Any attempt to read its values raises.
    """

    def __init__(
        self,
        value: NDArray[Any],
        tape: list[_Entry],
        base: "Taped | None" = None,
        is_input: bool = False,
    ) -> None:
        self.value, self._tape, self._base, self.is_input = value, tape, base, is_input
        self.shape, self.ndim, self.dtype = value.shape, value.ndim, value.dtype

    @property
    def owner(self) -> "Taped":
        """The one whose buffer it is, or is a view of."""
        return self if self._base is None else self._base

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("it reads a value")

    __bool__ = __index__ = __float__ = __array__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        # An operator such as += gets a buffer of its own, so that a replay never adds twice.
        (changed,) = options.pop("out", [None])
        if method != "__call__":
            into = partial(_along_an_axis, getattr(ufunc, method))
            return self._note(getattr(ufunc, method), *inputs, into=into, **options)
        dtype = np.result_type(*_plain(inputs, []))  # to which the constants are cast once
        inputs = tuple(x if type(x) is Taped else np.asarray(x, dtype) for x in inputs)
        found = self._note(ufunc, *inputs, into=partial(_elementwise, ufunc))
        return found if changed is None else found.astype(changed.dtype, copy=False)

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        if function in _READ_ONLY_A_SHAPE:
            return function(self.value, *arguments[1:], **options)
        into = partial(_with_out, function) if function is np.concat else None
        return self._note(function, *arguments, into=into, **options)

    def __getitem__(self, key: Any) -> Any:
        return self._note(operator.getitem, self, key)

    def __setitem__(self, key: Any, values: Any) -> None:
        reads = [x for x in (self, values) if isinstance(x, Taped)]
        call = partial(self.value.__setitem__, key, _plain(values, []))
        self._tape.append(_Entry(call, self.owner, reads))

    def __iter__(self) -> Iterator[Any]:
        return (self[index, ...] for index in range(self.shape[0]))

    @property
    def mT(self) -> Any:
        return self._note(np.matrix_transpose, self)

    def reshape(self, shape: Any) -> Any:
        return self._note(np.ndarray.reshape, self, shape)

    def view(self, dtype: Any) -> Any:
        return self._note(np.ndarray.view, self, dtype)

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        return self._note(np.ndarray.astype, self, dtype, copy=copy, into=_cast)

    def argmax(self, axis: int | None, keepdims: bool) -> Any:
        into = partial(_with_out, np.ndarray.argmax)
        return self._note(np.ndarray.argmax, self, axis, keepdims=keepdims, into=into)

    def take(self, indices: Any, axis: int, *_: Any) -> Any:
        return self.gather(
            self, indices if type(indices) is Taped else indices.astype(np.intp), axis
        )

    def gather(self, x: Any, indices: Any, axis: int) -> Any:
        """`take`, where this is either array."""
        return self._note(np.ndarray.take, x, indices, axis, mode="clip", into=_take)

    def searchsorted(self, x: Any, side: str) -> Any:
        return self.search(self, x, side)

    def search(self, in_order: Any, x: Any, side: str) -> Any:
        """`searchsorted`, where this is either array."""
        return self._note(np.ndarray.searchsorted, in_order, x, side)

    def _note(
        self, function: Any, *arguments: Any, into: _Into | None = None, **options: Any
    ) -> Any:
        """Call a function, and unless it only makes views, put the call on the tape."""
        reads: list[Taped] = []
        plain = _plain(arguments, reads)
        result = function(*plain, **options)
        if isinstance(result, tuple):  # from `unstack`
            return tuple(Taped(x, self._tape, reads[0].owner) for x in result)
        result = np.asarray(result)
        if np.may_share_memory(result, reads[0].value):
            return Taped(result, self._tape, reads[0].owner)
        call = (into or partial(_copied, function))(result, *plain, **options)
        self._tape.append(_Entry(call, taped := Taped(result, self._tape), reads))
        return taped


def _plain(x: Any, found: list[Taped]) -> Any:
    """Some arguments, with each taped array's buffer in its place. Those arrays are listed."""
    if type(x) is Taped:
        found.append(x)
        return x.value
    return type(x)([_plain(item, found) for item in x]) if type(x) in (tuple, list) else x


def _elementwise(ufunc: np.ufunc, buffer: NDArray[Any], *inputs: Any) -> _Call:
    """NumPy is quicker with a number than with an array of one, which it must broadcast."""
    call = partial(ufunc, *(x.squeeze() if x.size == 1 else x for x in inputs))
    return partial(call, out=buffer) if ufunc in _NEED_OUT_BY_NAME else partial(call, buffer)


def _with_out(function: Any, buffer: NDArray[Any], *arguments: Any, **options: Any) -> _Call:
    return partial(function, *arguments, out=buffer, **options)


def _along_an_axis(
    function: Any, buffer: NDArray[Any], x: NDArray[Any], axis: Any, dtype: Any = None, **rest: Any
) -> _Call:
    return partial(function, x, axis, dtype, buffer, *rest.values())  # `keepdims`, in a reduction


def _take(buffer: NDArray[Any], x: NDArray[Any], indices: Any, axis: int, mode: Any) -> _Call:
    return partial(x.take, indices, axis, buffer, mode)


def _cast(buffer: NDArray[Any], x: NDArray[Any], *_: Any, **__: Any) -> _Call:
    return partial(buffer.__setitem__, ..., x)


def _copied(function: Any, buffer: NDArray[Any], *arguments: Any, **options: Any) -> _Call:
    """For a function that has no `out`."""
    call, fill = partial(function, *arguments, **options), buffer.__setitem__
    return lambda: fill(..., call())
