import numpy as np
from numpy.testing import assert_array_equal


def test_a_running_sum_wraps_around(backend):
    with backend.engine() as engine:
        running = engine.running_sum(backend(np.full(9, 2**62)))
        assert_array_equal(backend.read(running[1:] - running[:-1]), 2**62)
