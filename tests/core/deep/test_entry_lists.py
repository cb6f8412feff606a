import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from arrayboost._core.deep.entry_lists import list_entries
from arrayboost._runtime.engines import HOST_ENGINE
from tests.helpers import assert_identical, bagged, tree


@pytest.mark.parametrize("max_bins", [None, 4])
def test_a_wide_frames_numbers_are_listed_many_columns_at_a_time(max_bins):
    generator = np.random.default_rng(0)
    numbers, level = generator.normal(size=(30, 1100)), generator.integers(3, size=30)
    frame = pd.DataFrame(numbers).add_prefix("x").assign(level=pd.Categorical(level))
    dense, y = np.column_stack([numbers, np.eye(3)[level]]), generator.integers(3, size=30)
    model = bagged(tree(3, max_bins=max_bins), 2)
    ours = clone(model).fit(frame, y)
    assert_identical(ours, clone(model).fit(dense, y))
    assert len(list(ours._rows(frame).stored(2**17))) <= 2 + 3


def test_tiles_are_joined_only_while_their_keys_have_room():
    X = np.random.default_rng(0).random((1, 100, 3))
    X[0, 0] = np.nan
    assert len(list_entries(HOST_ENGINE, X, None, None, 10**6, n_subtails=2**40)) == 1
    tiles = list_entries(HOST_ENGINE, X, None, None, 10**6, n_subtails=2**48)
    assert len(tiles) > 1
    assert max(x.format.width for x in tiles) + 48 <= 63
