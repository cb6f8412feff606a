import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import model_selection as theirs
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression

from arrayboost import model_selection as ours
from arrayboost._selection import study
from tests.helpers import bagged, boosted, smooth, tree
from tests.selection.helpers import assert_same_search


def fails_on_long_models(model, X, y):
    return 1 / (model.n_estimators < 3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "grid", "options", "reason"),
    [
        (LogisticRegression(), {}, {}, "LogisticRegression is not one of"),
        (ours.GridSearchCV(boosted(), {}, cv=2), {}, {}, "GridSearchCV is itself a search"),
        (boosted(LogisticRegression()), {}, {}, "is an outside learner"),
        (boosted(), {"learning_rate": [-1, 1]}, {}, "not valid: learning_rate must be"),
        (bagged(tree()), {"max_features": [2, 9]}, {}, "failed: max_features=9"),
        (boosted(), {"n_estimators": [2, 3]}, {"scoring": fails_on_long_models}, "ZeroDivision"),
    ],
)
def test_a_fallback_names_its_reason(capsys, model, grid, options, reason):
    search, expected = (
        module.GridSearchCV(model, grid, verbose=1, **{"cv": 2} | options).fit(*smooth())
        for module in (ours, theirs)
    )
    assert_same_search(search, expected)
    assert reason in capsys.readouterr().err
    search.set_params(verbose=0).fit(*smooth())
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("error", [TypeError("a bug"), ValueError("a bug"), MemoryError("a bug")])
def test_any_other_error_reaches_the_caller(monkeypatch, single_fits, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(study, "fit_batch", fail)
    with pytest.raises(type(error), match="a bug"):
        ours.cross_val_score(boosted(), *smooth())
    assert not single_fits


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_bad_candidate_gets_the_error_score():
    with pytest.warns(FitFailedWarning, match="learning_rate must be"):
        search = ours.GridSearchCV(boosted(), {"learning_rate": [-1, 1]}, cv=2).fit(*smooth())
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, False]
    assert search.best_params_ == {"learning_rate": 1}


@pytest.mark.parametrize(
    "model",
    [boosted(class_weight={2: 5}), bagged(tree(class_weight={2: 5}))],
    ids=["own", "tree's"],
)
def test_class_weight_may_name_a_class_that_a_fold_lacks(model):
    X, y = smooth()
    y[-30:-10], options = 2, {"cv": theirs.TimeSeriesSplit(3), "error_score": "raise"}
    with pytest.warns(UserWarning, match="class_weight names 2, which is not a label"):
        expected = theirs.cross_val_score(model, X, y, **options)
    assert_array_equal(ours.cross_val_score(model, X, y, **options), expected)
