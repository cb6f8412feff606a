import numpy as np
import pytest
from numpy.testing import assert_array_equal

from arrayboost._runtime.numpy_sorts import argsort, sort

random = np.random.default_rng(0)
ANY = random.random(3000)
ROWS = np.stack(
    [
        ANY,
        ANY < 0.1,
        np.where(ANY < 0.05, -np.inf, ANY > 0.9),
        (ANY - 0.5) * (random.random(3000) < 0.2),
        np.sort(ANY.reshape(3, -1)).ravel(),
        np.zeros(3000),
    ]
)


@pytest.mark.parametrize("rows", [[0], [1, 2, 3], [4, 5], range(6), []], ids=str)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_rows_of_any_mix_of_kinds_are_sorted(rows, axis):
    x = ROWS[list(rows)]
    order = argsort(x, axis=axis, stable=False)
    assert_array_equal(np.take_along_axis(x, order, axis), np.sort(x, axis))
    assert_array_equal(sort(x, axis=axis, stable=False), np.sort(x, axis))
    assert_array_equal(argsort(x, axis=axis), np.argsort(x, axis, stable=True))
