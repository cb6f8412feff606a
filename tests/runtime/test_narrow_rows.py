"""Gathers of narrow rows, which must keep off CUDA's kernel for wide ones."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from arrayboost._runtime.narrow_rows import take_on_gpu
from tests.helpers import boosted, smooth, tree

TABLES = [
    ((9, 2), 0, np.int64),
    ((9, 4), 0, np.float32),
    ((9, 16), 0, np.bool_),
    ((9, 2, 3), 0, np.float64),
    ((1, 9, 4), 1, np.int64),
    ((1, 9, 4), -2, np.int64),
    ((3, 9, 2), 1, np.int64),
    ((9, 3), 0, np.int64),
    ((9, 0), 0, np.int64),
    ((9,), 0, np.int64),
]


@pytest.fixture
def blocks_of_narrow_rows(torch):
    """The shapes of the tables that CUDA would gather with a block of threads for a narrow row."""
    from torch.utils._python_dispatch import TorchDispatchMode

    found = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            axes = []
            if operation is torch.ops.aten.index_select.default:
                axes = [args[1]]
            elif operation is torch.ops.aten.index.Tensor:
                axes = [axis for axis, index in enumerate(args[1]) if index is not None]
            if len(axes) == 1 and args[0].shape[: axes[0]].numel() == 1:
                x = args[0]
                row_bytes = x.shape[axes[0] % x.ndim + 1 :].numel() * x.itemsize
                step_bytes = x.stride(axes[0]) * x.itemsize
                if 0 < row_bytes < 256 and row_bytes % 16 == step_bytes % 16 == 0:
                    found.append(x.shape)
            return operation(*args, **(kwargs or {}))

    with Watch():
        yield found


@pytest.mark.parametrize("n_taken", [0, 4, 30])
@pytest.mark.parametrize("index_dtype", [np.int32, np.int64])
def test_the_rows_are_numpys(torch, blocks_of_narrow_rows, n_taken, index_dtype):
    generator = np.random.default_rng(0)
    indices = generator.integers(9, size=n_taken).astype(index_dtype)
    for shape, axis, dtype in TABLES:
        x = generator.integers(3, size=shape).astype(dtype)
        found = take_on_gpu(torch.asarray(x), torch.asarray(indices), axis=axis)
        assert found.is_contiguous()
        assert_array_equal(found.numpy(), x.take(indices, axis), strict=True)
    assert blocks_of_narrow_rows == []
    torch.zeros(9, 4, dtype=torch.int64).index_select(0, torch.asarray(indices))
    assert blocks_of_narrow_rows == [(9, 4)]


def test_a_binned_tree_gives_no_narrow_row_a_block(gpu, blocks_of_narrow_rows):
    if gpu.name != "cuda":
        pytest.skip("is about PyTorch")
    X, y = smooth(3000, n_classes=4)
    model = boosted(tree(3, max_bins=16), 1, algorithm="logit")
    model.fit(gpu(X), y % 2).predict_proba(gpu(X))
    boosted(tree(2), 1).fit(X, y).predict_proba(gpu(X))
    assert blocks_of_narrow_rows == []


@pytest.mark.parametrize("strict", [False, True])
def test_a_trace_keeps_its_rows_dynamic(torch, strict):
    class Take(torch.nn.Module):
        def forward(self, x, indices):
            fixed = torch.arange(18).reshape(9, 2)
            return take_on_gpu(x, indices, axis=0) + take_on_gpu(fixed, indices, axis=0)

    x, indices = torch.arange(24).reshape(12, 2), torch.arange(30) % 9
    shapes = {0: torch.export.Dim("rows")}, {0: torch.export.Dim("taken")}
    program = torch.export.export(
        Take(), (x, indices), dynamic_shapes=shapes, strict=strict
    ).module()
    assert torch.equal(program(x[:9], indices[:3]), 2 * x[:3])
