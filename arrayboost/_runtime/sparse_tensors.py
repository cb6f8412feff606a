"""Taking PyTorch's sparse tensors and CuPy's sparse matrices apart, where they live."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import array_api_compat as compat
import scipy.sparse

from .._core.engine import Array, Namespace


class Coordinates(NamedTuple):
    """A matrix's stored cells, in order of row and then of column, with no cell twice."""

    row: Array
    column: Array
    value: Array


def is_sparse_tensor(x: Any) -> bool:
    return bool(compat.is_torch_array(x) and x.layout != sys.modules["torch"].strided)


def is_cupy_sparse(x: Any) -> bool:
    return type(x).__module__.startswith("cupyx.scipy.sparse")


def coordinates_of(matrix: Any, xp: Namespace) -> Coordinates:
    """The cells of a sparse tensor or of a CuPy matrix. Duplicates are added up, as SciPy does."""
    if is_sparse_tensor(matrix):
        return _of_tensor(matrix)
    is_boolean = matrix.dtype.kind == "b"  # which CuPy cannot turn from columns into rows
    by_row = (matrix.astype("float32") if is_boolean else matrix).tocsr()
    if not by_row.has_canonical_format:
        by_row = by_row.copy()  # it may be the caller's own
        by_row.sum_duplicates()
    count = by_row.indptr[1:] - by_row.indptr[:-1]
    row = xp.repeat(xp.arange(by_row.shape[0], dtype=xp.int64), count)
    return Coordinates(row, by_row.indices, by_row.data != 0 if is_boolean else by_row.data)


def as_scipy(tensor: Any, to_host: Callable[[Array], Any]) -> Any:
    row, column, value = map(to_host, _of_tensor(tensor))
    return scipy.sparse.csr_array((value, (row, column)), tuple(tensor.shape))


def _of_tensor(tensor: Any) -> Coordinates:
    listed = tensor.detach().to_sparse_coo()
    if (listed.sparse_dim(), listed.dense_dim()) != (2, 0):
        raise ValueError(
            "A sparse tensor must be a table with two sparse dimensions, as to_sparse() makes, but "
            f"this has {listed.sparse_dim()} sparse and {listed.dense_dim()} dense ones."
        )
    # A compressed tensor's COO form claims to be coalesced even if its cells are out of order or
    # repeated, so a new one is made that claims nothing.
    cells, values = listed._indices(), listed._values()  # noqa: SLF001
    coo_tensor = sys.modules["torch"].sparse_coo_tensor
    listed = coo_tensor(cells, values, listed.shape, check_invariants=False).coalesce()
    row, column = listed.indices()
    return Coordinates(row, column, listed.values())
