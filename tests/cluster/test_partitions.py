import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import arrayboost as ab
from tests.cluster.helpers import assert_same_model, stump
from tests.helpers import IGNORES_OPEN_SOCKETS, boosted, smooth

pytestmark = IGNORES_OPEN_SOCKETS


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A table in eight Parquet files, and a second one to merge it with."""
    folder, (X, y) = tmp_path_factory.mktemp("tables"), smooth(8000, 10)
    key = np.random.default_rng(0).permutation(8000)
    tables = (
        pd.DataFrame(X).add_prefix("x").assign(y=y, key=key),
        pd.DataFrame({"key": key, "w": 1 + key % 2}),
    )
    for name, table in zip("ab", tables, strict=True):
        dd.from_pandas(table, npartitions=8).to_parquet(folder / name)
    return dd.read_parquet(folder / "a"), dd.read_parquet(folder / "b")


FEATURES = [f"x{number}" for number in range(10)]


@pytest.mark.parametrize(
    "shuffle",
    [
        lambda a, b: a.merge(b, on="key"),
        lambda a, b: a.drop_duplicates("key").assign(w=lambda x: 1 + x.key % 2),
        lambda a, b: a.merge(b, on="key").set_index("x9", drop=False),
    ],
    ids=["merge", "drop_duplicates", "set_index"],
)
def test_rows_keep_their_labels_and_weights_through_a_shuffle(client, stored, shuffle):
    table, model = shuffle(*stored), boosted(stump(), 3)
    found, whole = ab.dask.fit(model, table[FEATURES], table.y, table.w), table.compute()
    assert_same_model(found, clone(model).fit(whole[FEATURES], whole.y, whole.w))


def test_collections_that_were_shuffled_apart_are_refused(client, stored):
    table, model = stored[0].drop_duplicates("key"), boosted(stump(), 1)
    for X in table[FEATURES], table[FEATURES].values:
        with pytest.raises(ValueError, match="X and y come from separate shuffles"):
            ab.dask.fit(model, X, table.y.values)
    frame = pd.DataFrame({"x": range(9)})
    X, y = (dd.from_pandas(x, npartitions=1, sort=False) for x in (frame, frame.x[::-1] > 4))
    with pytest.raises(ValueError, match="same index in different orders"):
        ab.dask.fit(model, X, y)
