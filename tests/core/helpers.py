"""Small problems on which any search can be checked."""

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from arrayboost import DecisionStump
from arrayboost._core.random_bits import derive
from tests.helpers import tree

KEYS = derive(np.array([7]), np.arange(40_000))

SEARCHES = pytest.mark.parametrize(
    "model",
    [DecisionStump(), DecisionStump(criterion="gini"), tree()],
    ids=["error", "gini", "tree"],
)


def root_threshold(model):
    return model._tree().threshold[0]


VALUES = st.sampled_from([-np.inf, -2.0, -0.0, 0.0, 0.0, 0.0, 1.0, 1.5, 7.0, np.inf, np.nan])


@st.composite
def small_problems(draw):
    n_rows = draw(st.integers(1, 24))
    X = draw(
        arrays(np.float64, (n_rows, draw(st.integers(1, 4))), elements=VALUES, fill=st.nothing())
    )
    y = draw(
        arrays(
            np.int64, n_rows, elements=st.integers(0, draw(st.integers(1, 2))), fill=st.nothing()
        )
    )
    weights = draw(arrays(np.float64, n_rows, elements=st.sampled_from([0.0, 1, 1, 2, 0.3])))
    weights[0] += not weights.any()
    return X, y, weights
