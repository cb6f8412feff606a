import numpy as np
import pytest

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
