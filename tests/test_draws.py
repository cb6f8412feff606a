"""`max_features`, and trees that stop short under `max_leaf_nodes`."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import arrayboost as ab
from arrayboost._core.deep import grower
from arrayboost._core.deep.sort_keys import KeyFormat
from arrayboost._core.learners.feature_draws import Draws
from arrayboost._core.random_bits import derive
from arrayboost._core.sampling import few_of_many
from arrayboost._runtime.engines import HOST_ENGINE

from .helpers import assert_identical, bagged, messy, smooth, tree

KEYS = derive(np.array([7]), np.arange(40_000))


@pytest.mark.parametrize(("size", "n_items"), [(1, 3), (2, 4), (3, 7), (4, 16), (9, 10)])
def test_every_item_and_every_pair_is_drawn_about_as_often(size, n_items):
    items = few_of_many(HOST_ENGINE, KEYS, size, n_items)
    is_drawn = (items[..., None] == np.arange(n_items)).sum(axis=1)
    assert_array_equal(is_drawn.astype(bool).sum(axis=1), size)
    assert_allclose(is_drawn.mean(axis=0), size / n_items, rtol=0.04)
    pairs = [(a * b).mean() for a, b in itertools.combinations(is_drawn.T, 2)]
    assert_allclose(pairs, size * (size - 1) / n_items / (n_items - 1), rtol=0.15)


def test_a_draw_from_very_many_items_is_distinct():
    items = np.sort(few_of_many(HOST_ENGINE, KEYS[:50], 500, 2**30), axis=1)
    assert (np.diff(items) > 0).all()
    assert 0 <= items.min() < 2**24 < 2**30 - 2**24 < items.max() < 2**30


@pytest.mark.parametrize("n_varying", [0, 1, 3, 8, 20])
def test_a_node_draws_again_if_most_of_its_features_are_constant(n_varying):
    draws, varies = Draws.of(HOST_ENGINE, KEYS[:500], 4, 20, None), np.arange(20) < n_varying
    features = draws.settled(HOST_ENGINE, np.broadcast_to(varies, (500, 20)))
    is_kept = (varies[draws.features].sum(axis=1) >= 2) | (n_varying == 0)
    assert_array_equal(features[is_kept], draws.features[is_kept])
    assert varies[features[~is_kept]].all()
    assert all(len(set(own)) == min(n_varying, 4) for own in features[~is_kept])


def test_a_forest_among_constant_columns_still_fits_its_rows(backend):
    X, y = smooth(100, 3)
    X = np.column_stack([np.ones((100, 30)), X])
    model = ab.RandomForestClassifier(2, bootstrap=False, random_state=0).fit(backend(X), y)
    assert model.score(X, y) == 1


@pytest.mark.parametrize("learner", [tree(None, max_features=2), tree(n_directions=2)], ids=str)
def test_keys_too_wide_to_hold_a_position_give_the_same_trees(backend, monkeypatch, learner):
    X, y = messy(90, 6)
    expected, of = bagged(learner, 2).fit(X, y), KeyFormat.of
    monkeypatch.setattr(KeyFormat, "of", lambda *sizes: of(*sizes)._replace(value_bits=48))
    assert_identical(bagged(learner, 2).fit(backend(X), y), expected)


@pytest.mark.parametrize("n_leaves", [8, 13, 31])
@pytest.mark.parametrize("n_classes", [0, 2, 6])
def test_a_tree_stops_growing_what_it_would_prune(monkeypatch, n_leaves, n_classes):
    kind = ab.RandomForestClassifier if n_classes else ab.RandomForestRegressor
    model, (X, y) = kind(4, max_leaf_nodes=n_leaves, random_state=0), messy(900, n_classes)
    n_nodes, trees = [], grower.Growth.trees

    def counted(growth, levels, gains):
        n_nodes.append(sum(len(gain) for gain in gains))
        return trees(growth, levels, gains)

    monkeypatch.setattr(grower.Growth, "trees", counted)
    found = clone(model).set_params(n_jobs=1).fit(X, y)
    monkeypatch.setattr(grower, "LeafBudget", lambda *_: None)
    assert_identical(found, model.set_params(n_jobs=1).fit(X, y))
    assert n_nodes[0] < 0.85 * n_nodes[1]
