"""NumPy's matrix product on one thread, so that `n_jobs` alone says how many a call takes."""

import threading
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

_COUNTING = threading.Lock()
_limits: list[Any] = []  # one for each product that is under way. The first is the real one


def matmul_on_one_thread(x1: NDArray[Any], x2: NDArray[Any], /) -> NDArray[Any]:
    """BLAS has one setting for the whole process, which the last product to end puts back."""
    with _COUNTING:
        _limits.append(None if _limits else _blas().limit(limits=1))
    try:
        return np.asarray(x1 @ x2)
    finally:
        with _COUNTING:
            if (limit := _limits.pop()) is not None:
                limit.restore_original_limits()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
