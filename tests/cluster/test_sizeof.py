import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

import arrayboost as ab
from arrayboost._cluster.sizeof import register_sizes
from tests.cluster.helpers import InProcess, parted, stump
from tests.helpers import IGNORES_OPEN_SOCKETS, boosted, smooth

pytestmark = IGNORES_OPEN_SOCKETS


def test_dask_sees_how_large_the_parts_are():
    class Weighing(InProcess):
        def submit(self, function, *arguments, pure):
            done = super().submit(function, *arguments, pure=pure)
            sizes[type(done.value).__name__] = dask.sizeof.sizeof(done.value)
            return done

    (X, y), sizes = smooth(20_000), {}
    frame = pd.DataFrame(X).add_prefix("x").assign(text=np.array(["a" * 100, "b"])[y])
    spread = dd.from_pandas(frame, npartitions=1)
    ab.dask.fit(boosted(stump(), 1), spread, parted(y, 20_000), client=Weighing())
    # The text is held as a code of 4 bytes, and each row has a weight.
    assert min(sizes["_Read"], sizes["Partition"]) > X.nbytes + 20_000 * (4 + 8)
    assert sizes["Binned"] > 6 * 20_000 * 20


def test_dask_sees_how_large_a_tensor_is(torch):
    register_sizes()
    assert dask.sizeof.sizeof([torch.zeros(1000, 100, device="cpu")]) >= 400_000
