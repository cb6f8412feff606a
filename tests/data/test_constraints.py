import numpy as np
import pytest

import arrayboost as ab
from arrayboost import DecisionStump
from tests.explain.helpers import customer_frame
from tests.helpers import boosted


def test_constraints_by_name(tmp_path):
    X, y = customer_frame()
    model = boosted(DecisionStump(monotonic_cst={"grade": 1, "t0": -1}), 60, algorithm="logit")
    model.fit(X, y).save(tmp_path / "model")
    rows = [x for x in ab.load(tmp_path / "model").scorecard().rows if not x.is_missing]
    grades, days = ([x.points for x in rows if x.column == name] for name in ("grade", "t0"))
    assert np.diff(grades).min() > 0 >= np.diff(days).max(initial=0)
    assert "good to best" in [x.value for x in rows]
    for signs, message in (
        ({"label": 1}, "'label', whose levels have no order"),
        ({"age": 1}, "'age'"),
    ):
        with pytest.raises(ValueError, match=message):
            DecisionStump(monotonic_cst=signs).fit(X, y)
