import numpy as np
import pytest
import scipy.sparse

from arrayboost import fit_many
from arrayboost.model_selection import cross_val_score
from tests.data.helpers import in_pandas, in_polars
from tests.helpers import boosted, plain

X, y = plain()


def test_whole_numbers_that_float64_would_merge_are_refused(backend):
    large = 2**60 + np.arange(200)
    for rows in backend(large[:, None]), in_pandas(large), in_polars(-large):
        with pytest.raises(ValueError, match=r"200 values become 2\. Subtract"):
            boosted().fit(rows, y)
    apart = backend((2**60 + 1000 * np.arange(200))[:, None])
    assert boosted().fit(apart, large > large[99]).score(apart, large > large[99]) == 1


LARGE = (2**60 + np.arange(200))[:, None]
SMALL = np.arange(200)[:, None]
GROUPS = np.arange(200) % 2


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_each_model_of_a_batch_is_refused_as_its_own_fit_is(backend, dtype):
    large, small = backend(LARGE, dtype), backend(SMALL, dtype)
    apart = SMALL * 1000 + 2**60
    for rows in [small, large], backend([apart, apart, LARGE], dtype), large:
        with pytest.raises(ValueError, match="200 values become 2"):
            fit_many(boosted(), rows, y)
    with pytest.raises(ValueError, match="100 values become 2"):
        fit_many(boosted(), large, y, groups=GROUPS)
    with pytest.raises(ValueError, match="200 values become 2"):
        cross_val_score(boosted(), large, y)


@pytest.mark.parametrize(
    "rows",
    [
        LARGE.tolist(),
        [[2**70 + 1024 * row] for row in range(200)],
        [[2**60 + row, 0.5] for row in range(200)],
        LARGE.astype(object),
        np.ma.masked_array(LARGE, SMALL == 7),
        scipy.sparse.csr_array(LARGE),
        in_pandas(LARGE[:, 0]),
    ],
    ids=["list", "past int64", "beside floats", "objects", "masked", "sparse", "frame"],
)
def test_every_kind_of_table_is_refused(rows):
    for fit in (
        lambda: boosted().fit(rows, y),
        lambda: fit_many(boosted(), [np.ones(np.shape(rows)), rows], y),
        lambda: fit_many(boosted(), rows, y, groups=GROUPS),
    ):
        with pytest.raises(ValueError, match=r"whole numbers past 2\^53"):
            fit()


def test_values_that_only_other_groups_would_merge_with_are_kept(backend):
    rows, labels = backend(2**60 + SMALL // 2 * 1024 + SMALL % 2), SMALL[:, 0] >= 100
    batch = fit_many(boosted(), rows, labels, groups=GROUPS)
    assert backend.read(batch.score(rows, labels, groups=GROUPS)).tolist() == [1, 1]
