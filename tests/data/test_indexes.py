import pandas as pd
import pytest

import arrayboost as ab
from arrayboost import model_selection
from arrayboost.multioutput import MultiOutputRegressor
from tests.helpers import assert_identical, plain, summed

ROWS, TARGET = plain(classifies=False)
X, y = pd.DataFrame(ROWS).sort_values(0), pd.Series(TARGET)
WEIGHTS, GROUPS = y.abs(), (y > 0).astype(int)
MODEL = summed(n_iter_no_change=2).fit(ROWS, TARGET)
BATCH = ab.fit_many(summed(), ROWS, TARGET, groups=GROUPS)
CALLS = {
    "fit": lambda: summed().fit(X, y, WEIGHTS),
    "weights": lambda: summed().fit(X, y[X.index], WEIGHTS),
    "validation": lambda: summed(n_iter_no_change=2).fit(ROWS, TARGET, X_val=X, y_val=y),
    "score": lambda: MODEL.score(X, y),
    "row weights": lambda: MODEL.row_weights(X, y),
    "groups": lambda: ab.fit_many(summed(), X, y, groups=GROUPS),
    "lists": lambda: ab.fit_many(summed(), [X, X], [y, y]),
    "prediction by group": lambda: BATCH.predict(X, GROUPS),
    "scores by group": lambda: BATCH.score(X, y, groups=GROUPS),
    "a batch's score": lambda: BATCH.score(X, y),
    "outputs": lambda: MultiOutputRegressor(summed()).fit(X, y.to_frame()),
    "folds": lambda: model_selection.cross_val_score(summed(), X, y),
    "search": lambda: model_selection.GridSearchCV(summed(), {}).fit(X, y),
    "search with no refit": lambda: model_selection.GridSearchCV(summed(), {}, refit=False).fit(
        X, y
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_an_index_in_another_order_gets_one_warning(name):
    with pytest.warns(UserWarning, match="index .* in another order") as caught:
        CALLS[name]()
    assert len(caught) == 1


def test_the_rows_are_still_paired_by_position():
    with pytest.warns(UserWarning, match="index of y has"):
        assert_identical(summed().fit(X, y), summed().fit(X.to_numpy(), TARGET))


@pytest.mark.filterwarnings("error")
def test_an_index_that_counts_from_0_or_has_other_labels_says_nothing():
    expected = summed().fit(X.to_numpy(), y[X.index].to_numpy())
    for table in X, X.reset_index(drop=True), X.set_axis(X.index + 1):
        assert_identical(summed().fit(table, y[X.index]), expected)
