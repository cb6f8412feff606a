import pandas as pd
import pytest

from arrayboost import DecisionStump
from tests.helpers import bagged, boosted, plain

X, y = plain()


class OwnStump(DecisionStump):
    pass


@pytest.mark.parametrize("learner", [boosted(None, 2), bagged(None, 2)], ids=["booster", "bags"])
def test_a_nested_ensemble_is_an_outside_learner(tmp_path, learner):
    with pytest.raises(ValueError, match=r"outside one.*Use pickle"):
        bagged(learner, 2).fit(X, y).save(tmp_path / "model")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "learner", [boosted(DecisionStump(monotonic_cst={"a": 1})), OwnStump(monotonic_cst={"a": 1})]
)
def test_constraints_by_name_in_an_outside_learner_are_refused_with_the_cause(learner):
    with pytest.raises(ValueError, match="outside learner, and is given the encoded features"):
        bagged(learner, 2).fit(pd.DataFrame(X, columns=list("abcd")), y)
