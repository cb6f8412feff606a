import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import arrayboost as ab
from tests.helpers import IGNORES_OPEN_SOCKETS, boosted, smooth

pytestmark = IGNORES_OPEN_SOCKETS


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_answers_for_a_frame_keep_its_index(method):
    X, y = smooth()
    frame = pd.DataFrame(X, index=[f"row {number:03}" for number in range(120)]).add_prefix("x")
    model = boosted().fit(frame, np.array(["no", "yes"])[y])
    lazy = ab.dask.predict(model, dd.from_pandas(frame, npartitions=3), method)
    found = lazy.compute(scheduler="sync")
    assert_array_equal(found, getattr(model, method)(frame))
    assert (list(found.index), lazy.known_divisions) == (list(frame.index), True)
    assert method != "predict_proba" or list(found.columns) == ["no", "yes"]
