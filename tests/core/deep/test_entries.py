import pytest

from arrayboost._core.deep.sort_keys import KeyFormat
from tests.helpers import assert_identical, bagged, messy, tree


@pytest.mark.parametrize("learner", [tree(None, max_features=2), tree(n_directions=2)], ids=str)
def test_keys_too_wide_to_hold_a_position_give_the_same_trees(backend, monkeypatch, learner):
    X, y = messy(90, 6)
    expected, of = bagged(learner, 2).fit(X, y), KeyFormat.of
    monkeypatch.setattr(KeyFormat, "of", lambda *sizes: of(*sizes)._replace(value_bits=48))
    assert_identical(bagged(learner, 2).fit(backend(X), y), expected)
