"""The docstrings' examples run, and they describe all that a fitted model has."""

import doctest
import sys

import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.base import BaseEstimator

import arrayboost as ab
from tests.helpers import boosted, smooth, summed

pytest.importorskip("torch")  # `nn` is one of the public modules

from docs.site import public_api

PUBLIC = public_api.public_objects()
ARGUMENTS = {
    "MultiOutputClassifier": [boosted()],
    "MultiOutputRegressor": [summed()],
    "GridSearchCV": [boosted(), {"n_estimators": [1, 2]}],
    "RandomizedSearchCV": [boosted(), {"n_estimators": range(1, 11)}],
}


@pytest.mark.parametrize("name", PUBLIC, ids=public_api.short_name)
def test_the_example_runs_and_prints_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    found = doctest.DocTestRunner(verbose=False).run(example, out=sys.stderr.write)
    pyplot.close("all")
    assert found.attempted > 1
    assert found.failed == 0


@pytest.mark.parametrize(
    "kind", [x for x in PUBLIC.values() if isinstance(x, type) and issubclass(x, BaseEstimator)]
)
def test_every_fitted_attribute_is_described(kind):
    X, y = smooth()
    y = pd.DataFrame({"a": y, "b": y}) if "MultiOutput" in kind.__name__ else y
    model = kind(*ARGUMENTS.get(kind.__name__, [])).fit(pd.DataFrame(X).add_prefix("x"), y)
    fitted = {name for name in dir(model) if name[0] != "_" == name[-1]}
    assert {"n_features_in_", "feature_names_in_"} <= fitted <= public_api.described_in(kind)


def test_a_shared_argument_is_described_unless_the_class_has_its_own_words():
    assert 'default="sqrt"' in ab.RandomForestClassifier.__doc__
    assert "The most leaves." in ab.RandomForestClassifier.__doc__
    assert "voting" not in public_api.described_in(ab.RandomForestClassifier)


def test_what_a_docstring_lacks_is_found():
    class Lacking:
        """A class.

        Parameters
        ----------
        depth : int
            How deep.
        rate : float
        """

        __module__ = "arrayboost"
        loss_ = property()

        def __init__(self, depth, rate): ...

        def bare(self): ...

        def predict(self, X, top):
            """Predict."""

    assert set(public_api.faults_of("Lacking", Lacking)) == {
        "Lacking has no example",
        "Lacking does not describe rate",
        "Lacking does not describe loss_",
        "Lacking.bare has no docstring",
        "Lacking.predict does not describe top",
    }
