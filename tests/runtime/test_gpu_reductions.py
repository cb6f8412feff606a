import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from arrayboost import DecisionStump
from arrayboost._runtime.gpu_reductions import MOST_FOR_A_BLOCK, as_one_running_sum
from tests.helpers import bagged, boosted, smooth, tree

LONG = MOST_FOR_A_BLOCK + 2048


@pytest.mark.parametrize(
    ("shape", "axis"), [((1, LONG), 1), ((2, LONG + 5), -1), ((1, 9000, 8), 1), ((3, 30_000), None)]
)
def test_long_rows_give_what_numpy_does(gpu, shape, axis):
    x, xp = np.random.default_rng(0).integers(-4000, 4000, shape) << 38, gpu.backend.xp
    x[..., -1] += 1 << 55  # an extreme among the elements that are left over
    for name in ("sum", "max", "min", "argmax", "count_nonzero"):
        found = getattr(xp, name)(gpu(x), axis=axis, keepdims=True)
        assert_array_equal(gpu.read(found), getattr(np, name)(x, axis, keepdims=True), name)
    flags = (x < -3990 << 38).astype(np.int8)
    assert_array_equal(gpu.read(xp.argmax(gpu(flags), axis=axis)), flags.argmax(axis))
    if axis is not None:
        assert_array_equal(gpu.read(xp.cumulative_sum(gpu(x), axis=axis)), x.cumsum(axis))
        assert_array_equal(gpu.read(xp.sort(gpu(x), axis=axis)), np.sort(x, axis))
        order = xp.argsort(gpu(x), axis=axis, stable=True)
        assert_array_equal(gpu.read(order), x.argsort(axis, stable=True))


@pytest.mark.parametrize(
    "model",
    [boosted(None, 2), boosted(DecisionStump(max_bins=9), 2), bagged(tree(2, max_features=1), 1)],
    ids=["stumps", "bins", "bagged-trees"],
)
def test_no_block_of_threads_gets_a_long_row(gpu, model):
    recorder = pytest.importorskip("gpu_on_cpu", reason="only a stand-in GPU lists its launches")
    if gpu.name != "cupy":
        pytest.skip("PyTorch's launches have no shapes")
    X, y = smooth(LONG, 2)
    with recorder.launches() as launches:
        clone(model).fit(gpu(X), y).predict_proba(gpu(X))
    assert max(x.elements for x in launches if x.grid) >= LONG
    assert not [x for x in launches if x.grid and x.elements > MOST_FOR_A_BLOCK * math.prod(x.grid)]


@pytest.mark.parametrize(
    ("shape", "axis", "is_flat"),
    [((500, 4), 0, True), ((1, 40_000, 5), 2, True), ((30, 500), 1, False), ((0, 3), 0, True)],
)
def test_a_running_sum_that_pytorch_does_badly_is_one_flat_scan(shape, axis, is_flat):
    x, scans = np.random.default_rng(0).integers(-9, 9, shape), []
    running = as_one_running_sum(np, lambda x: scans.append(x) or np.cumsum(x), False)
    assert_array_equal(running(x, axis=axis), x.cumsum(axis))
    assert len(scans) == is_flat
