import pytest

from arrayboost._estimators.base import Estimator


@pytest.fixture
def single_fits(monkeypatch):
    """Grows with every fit that is not part of a batch."""
    calls, fit = [], Estimator._fit
    monkeypatch.setattr(Estimator, "_fit", lambda *args: calls.append(1) or fit(*args))
    return calls
