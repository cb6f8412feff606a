import numpy as np
import pytest
from numpy.testing import assert_array_equal

from arrayboost._core.segments import Segments


@pytest.mark.parametrize("sizes", [[1], [0, 3, 0, 0, 700, 1, 0], [2] * 50, [65, 64, 1, 63]])
def test_segment_reductions(backend, sizes):
    node = np.repeat(np.arange(len(sizes)), sizes)
    x = np.random.default_rng(0).integers(-99, 99, (2, len(node)))
    filled = np.flatnonzero(sizes)
    with backend.engine() as engine:
        segments = Segments.of(engine, backend(node), len(sizes))
        total, largest = (backend.read(f(backend(x))) for f in (segments.sum, segments.max))
    assert_array_equal(total.T, [x[:, node == i].sum(axis=1) for i in range(len(sizes))])
    assert_array_equal(largest.T[filled], [x[:, node == i].max(axis=1) for i in filled])
