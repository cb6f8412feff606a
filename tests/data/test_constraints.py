import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

import arrayboost as ab
from arrayboost import DecisionStump
from arrayboost.multioutput import MultiOutputClassifier
from tests.explain.helpers import customer_frame
from tests.helpers import assert_identical, boosted, plain, reopened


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


FRAME = pd.DataFrame(plain()[0], columns=list("abcd"))
LABELS = plain()[1]
BY_NAME = pd.Series({"d": 0, "c": 0, "b": 1, "a": -1})


@pytest.mark.parametrize(
    "signs", [BY_NAME, BY_NAME[["a", "b"]], pd.Series([-1, 1, 0, 0]), pl.Series([-1, 1, 0, 0])]
)
@pytest.mark.parametrize(
    "make",
    [
        lambda signs: DecisionStump(monotonic_cst=signs),
        lambda signs: boosted(DecisionStump(monotonic_cst=signs), algorithm="gentle"),
        lambda signs: ab.RandomForestClassifier(
            2, max_depth=2, monotonic_cst=signs, random_state=0
        ),
    ],
)
def test_a_series_goes_by_name_unless_its_index_only_counts(make, signs):
    expected, model = make([-1, 1, 0, 0]).fit(FRAME, LABELS), make(signs).fit(FRAME, LABELS)
    batch = ab.fit_many(make(signs), FRAME, [LABELS])
    outputs = MultiOutputClassifier(make(signs)).fit(FRAME, LABELS[:, None])
    for other in model, reopened(model), reopened(batch)[0], reopened(outputs).estimator:
        assert_identical(clone(other).fit(FRAME, LABELS), expected)
    used = FRAME.iloc[:, model.used_features_]
    small, small_expected = (clone(x.compacted()).fit(used, LABELS) for x in (model, expected))
    assert_identical(small, small_expected)


def test_long_series_that_print_alike_are_different_candidates():
    X = pd.DataFrame(np.zeros((200, 81))).add_prefix("x").assign(x40=LABELS)
    rising = pd.Series(X.columns == "x40", X.columns).astype(int)
    grid = {"monotonic_cst": [rising, -rising]}
    search = ab.model_selection.GridSearchCV(DecisionStump(), grid, cv=2).fit(X, LABELS)
    batch = ab.fit_many(DecisionStump(), X, LABELS, params=grid)
    for scores in search.cv_results_["mean_test_score"], batch.score(X, LABELS):
        assert scores[0] == 1 > scores[1]


def test_a_series_that_cannot_go_by_name_is_refused():
    with pytest.raises(ValueError, match="X has no column names"):
        DecisionStump(monotonic_cst=BY_NAME).fit(FRAME.to_numpy(), LABELS)
    with pytest.raises(ValueError, match="names a column twice"):
        DecisionStump(monotonic_cst=pd.Series([1, -1], ["a", "a"])).fit(FRAME, LABELS)
