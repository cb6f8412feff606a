import dask.dataframe as dd
import numpy as np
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


def in_partitions(*columns):
    frames = [pd.DataFrame({"at": x}) for x in columns]
    return dd.from_map(lambda place: frames[place], range(len(frames)), enforce_metadata=False)


def test_the_partitions_agree_on_a_zone():
    clock = pd.date_range("2024", periods=20, freq="h")
    tokyo, y = clock.tz_localize("Asia/Tokyo"), parted(np.arange(40) % 20 > 9, 20)
    zoned = in_partitions(tokyo, tokyo.tz_convert("UTC"))
    model = ab.dask.fit(boosted(stump()), zoned, y, client=InProcess())
    with pytest.raises(ValueError, match="'at' of X has values with no time zone"):
        ab.dask.predict(model, in_partitions(clock)).compute(scheduler="sync")
    with pytest.raises(ValueError, match="'at' has a time zone in some rows"):
        ab.dask.fit(model, in_partitions(tokyo, clock), y, client=InProcess())
    held = {"X_val": in_partitions(tokyo, clock), "y_val": y}
    with pytest.raises(ValueError, match="'at' of X_val has values with no time zone"):
        ab.dask.fit(boosted(stump(), n_iter_no_change=2), zoned, y, **held, client=InProcess())


def test_decimals_in_any_partition_count():
    values, y = np.r_[np.arange(20.0), np.arange(20) / 10], parted(np.arange(40) % 20 > 9, 20)
    for X in parted(values[:, None], 20), in_partitions(values[:20], values[20:]):
        model = ab.dask.fit(boosted(stump()), X, y, client=InProcess())
        assert model._fitted.schema.decimals == (0,)
