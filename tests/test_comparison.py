"""`compare_backends`."""

import numpy as np
import pytest

from arrayboost import RandomForestClassifier, _comparison, compare_backends
from arrayboost._runtime.backends import HOST
from arrayboost.multioutput import MultiOutputClassifier
from tests.demo.helpers import Faulty
from tests.helpers import boosted, smooth
from tests.integration.recorded import frame


@pytest.fixture
def beside_numpy(monkeypatch):
    return lambda **others: monkeypatch.setattr(
        _comparison, "every_device", lambda: {"numpy": HOST} | others
    )


@pytest.mark.parametrize("case", ["no seed", "frame", "outputs"])
def test_a_back_end_is_timed_and_agrees(backend, beside_numpy, case):
    beside_numpy(tried=backend.backend)
    model, (X, y) = RandomForestClassifier(3), frame() if case == "frame" else smooth()
    if case == "outputs":
        model, y = MultiOutputClassifier(model), np.column_stack([y, 1 - y])
    report = compare_backends(model, X if case == "frame" else backend(X), y)
    first, tried = report.rows
    assert (report.identical, first.fit_speed, tried.error) == (True, 1, None)
    assert tried.predict_speed == first.predict_seconds / tried.predict_seconds > 0
    assert report.to_frame().backend.tolist() == ["numpy", "tried"]
    assert [line.split()[-1] for line in str(report).splitlines()] == ["NumPy", "yes", "yes"]
    assert not model.__sklearn_is_fitted__()


def test_a_back_end_that_differs_or_raises_is_shown(beside_numpy):
    faults = {"coarse": np.round, "broken": lambda x: 1 / 0}
    beside_numpy(**{name: Faulty(x) for name, x in faults.items()})
    report = compare_backends(boosted(), *smooth())
    assert [row.identical for row in report.rows] == [True, False, False]
    assert ("NO" in str(report), "ZeroDivisionError" in str(report)) == (True, True)
