import pandas as pd
import pytest

import arrayboost as ab
from tests.helpers import boosted, smooth, tree


def test_export_text():
    X = pd.DataFrame(
        {"plan": ["<b>", "<b>", "a\nb", "a\nb"], "day": pd.date_range("2024", periods=4, freq="2D")}
    )
    model = tree().fit(
        X[["plan"]].assign(day=X.day[[0, 1, 0, 1]].to_numpy()), ["no", "no", "no", "yes"]
    )
    assert ab.export_text(model).splitlines() == [
        "plan is not '<b>' or missing",
        "    day < 2024-01-02 or missing: no (100%), weight 25.0%",
        "    day >= 2024-01-02: yes (100%), weight 25.0%",
        "plan is '<b>': no (100%), weight 50.0%",
    ]
    assert ab.export_text(model, max_depth=1).splitlines()[0].endswith("no (50%), weight 50.0% ...")
    assert (
        ab.export_text(ab.DecisionTreeRegressor().fit([[0]], [2.5])) == "value 2.5, weight 100.0%\n"
    )
    assert "score" in ab.export_text(
        boosted(ab.ObliqueStump(), algorithm="logit").fit(*smooth())[0]
    )
    with pytest.raises(TypeError, match="one of its estimators_"):
        ab.export_text(boosted().fit(*smooth()))
