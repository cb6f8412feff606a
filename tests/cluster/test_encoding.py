import dask.dataframe as dd
import pandas as pd
import pytest

import arrayboost as ab
from tests.cluster.helpers import InProcess, parted, stump
from tests.helpers import IGNORES_OPEN_SOCKETS, boosted, smooth

pytestmark = IGNORES_OPEN_SOCKETS


def test_bad_data_is_refused():
    (X, y), model = smooth(), boosted(stump())
    levels = dd.from_pandas(pd.DataFrame({"town": [f"t{i}" for i in range(120)]}), npartitions=3)
    for arguments, message in [
        ((X, y), "must be a Dask array"),
        ((parted(X, 50), parted(y[1:], 50)), "120 rows, but y has 119"),
        ((parted(X, 50), parted(y, 50), parted(y * 0, 50)), "no row of positive weight"),
        ((levels, parted(y, 50)), "'town' has over 64 levels"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            ab.dask.fit(model, *arguments, client=InProcess())
