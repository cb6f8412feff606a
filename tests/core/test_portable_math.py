import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from arrayboost._core import portable_math
from arrayboost._runtime.engines import HOST_ENGINE


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("exp", np.r_[np.linspace(-708, 709, 4001), 0, 1e-300, -1e-17]),
        ("log", np.r_[np.geomspace(1e-300, 1e300, 4001), np.linspace(0.5, 2, 1000), 1]),
    ],
)
def test_exp_and_log_are_accurate_and_the_same_everywhere(backend, name, x):
    function = getattr(portable_math, name)
    with backend.engine() as engine:
        found = backend.read(function(engine, backend(x)))
    assert_allclose(found, getattr(np, name)(x), rtol=1e-15)
    assert_array_equal(found, function(HOST_ENGINE, x))


def test_exp_underflows_to_zero():
    assert_array_equal(portable_math.exp(HOST_ENGINE, np.array([-709.0, -1e300, -np.inf])), 0)
