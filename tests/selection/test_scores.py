import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection as theirs
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from arrayboost import AdaBoostRegressor, DecisionStump, ObliqueStump
from arrayboost import model_selection as ours
from arrayboost._selection import study
from tests.helpers import bagged, boosted, messy, smooth, tree, uneven_weights
from tests.selection.helpers import SHUFFLED


@pytest.mark.parametrize(
    ("model", "options", "is_batched"),
    [
        (boosted(), {}, True),
        (
            boosted(DecisionStump(max_bins=6), class_weight="balanced"),
            {"cv": SHUFFLED, "scoring": "roc_auc"},
            True,
        ),
        (boosted(ObliqueStump(), 3), {"cv": GroupKFold(3), "groups": np.arange(120) % 7}, True),
        (
            boosted(n_iter_no_change=2),
            {"cv": 3, "params": {"sample_weight": uneven_weights(120)}},
            True,
        ),
        (bagged(tree()), {"cv": KFold(3, shuffle=True, random_state=0), "scoring": "f1"}, True),
        (AdaBoostRegressor(n_estimators=2), {"cv": 2}, True),
        (bagged(tree()), {"cv": SHUFFLED}, True),
        (boosted(LogisticRegression(), 2), {"cv": 2}, False),
    ],
)
def test_cross_val_score(backend, single_fits, model, options, is_batched):
    X, y = smooth(n_classes=2 * hasattr(model, "class_weight"))
    scores = ours.cross_val_score(model, backend(X), backend(y), **options)
    assert bool(single_fits) != is_batched
    rounding = 1e-15 * (options.get("scoring") == "roc_auc")  # its sum runs in another order
    assert_allclose(scores, theirs.cross_val_score(model, X, y, **options), rtol=rounding)


def test_an_iterator_of_splits_a_pipeline_and_small_batches(monkeypatch):
    monkeypatch.setattr(study, "_MOST_CELLS", 250)
    X, y = smooth()
    for model in boosted(), bagged(), make_pipeline(StandardScaler(), boosted()):
        expected = theirs.cross_val_score(model, X, y, cv=SHUFFLED)
        assert_array_equal(ours.cross_val_score(model, X, y, cv=SHUFFLED.split(X)), expected)


@pytest.mark.filterwarnings("ignore:In column 'many'.*never saw")
def test_each_fold_of_a_frame_has_its_own_levels():
    X, y = smooth(300)
    frame = pd.DataFrame(
        {
            "x": X[:, 0],
            "few": (X[:, 3] ** 2).round().astype(str),
            "many": [f"x{value:.2f}" for value in X[:, 3]],
        }
    )
    for scoring, rounding in (None, 0), ("neg_log_loss", 1e-15):
        scores = [
            module.cross_val_score(boosted(), frame, y, scoring=scoring)
            for module in (ours, theirs)
        ]
        assert_allclose(*scores, rtol=rounding)


@pytest.mark.parametrize(
    "options",
    [{}, {"groups": np.arange(60) % 4, "cv": GroupKFold(2), "scoring": "f1", "random_state": 7}],
)
def test_permutation_test_score(backend, single_fits, options):
    X, y = messy(60)
    found = ours.permutation_test_score(
        boosted(), backend(X), backend(y), n_permutations=6, **options
    )
    assert not single_fits
    for value, expected in zip(
        found,
        theirs.permutation_test_score(boosted(), X, y, n_permutations=6, **options),
        strict=True,
    ):
        assert_array_equal(value, expected)
