from numpy.testing import assert_array_equal
from scipy.stats import uniform
from sklearn import model_selection as theirs

from arrayboost import model_selection as ours
from tests.helpers import boosted, smooth
from tests.selection.helpers import assert_same_search


def test_the_other_studies_run_as_batches_where_x_lives(backend, single_fits):
    (X, y), model = smooth(), boosted()
    chances = ours.cross_val_predict(model, backend(X), backend(y), method="predict_proba")
    scores = ours.cross_validate(
        model, backend(X), y, scoring=["accuracy", "f1"], return_estimator=True
    )
    options = {"n_iter": 3, "random_state": 0, "refit": False}
    searches = [
        x.RandomizedSearchCV(model, {"learning_rate": uniform(0.1)}, **options)
        for x in (ours, theirs)
    ]
    searches[0].fit(backend(X), y)
    assert not single_fits
    assert_array_equal(
        backend.read(chances), theirs.cross_val_predict(model, X, y, method="predict_proba")
    )
    assert_array_equal(scores["test_f1"], theirs.cross_val_score(model, X, y, scoring="f1"))
    assert_same_search(searches[0], searches[1].fit(X, y))
