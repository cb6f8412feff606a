import pytest
from sklearn.base import clone

from arrayboost import fit_many
from tests.helpers import bagged, boosted, smooth


@pytest.mark.parametrize(
    ("model", "count"), [(boosted(), "6/6"), (bagged(), "4/4")], ids=["boosting", "bagging"]
)
def test_progress_bars(capsys, model, count):
    X, y = smooth()
    model.fit(X, y)
    assert capsys.readouterr() == ("", "")
    clone(model).set_params(verbose=1).fit(X, y)
    assert count in capsys.readouterr().err
    fit_many(model, X, [y] * 10, verbose=1)
    assert count.replace("/", "0/") + "0" in capsys.readouterr().err
