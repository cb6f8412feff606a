"""Groups with early stopping, and what lists and groups cost."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning

import arrayboost as ab
from arrayboost import fit_many
from tests.helpers import assert_identical, boosted, peak_bytes, reopened, smooth, summed, tree

SHOPS = np.array(["east", "north", "west"])


def with_colours(X):
    return (
        pd.DataFrame(X)
        .assign(colour=np.array(list("abcd"))[np.digitize(X[:, 0], [-1, 0, 2])])
        .rename(columns=str)
    )


@pytest.mark.parametrize("form", [np.asarray, with_colours, scipy.sparse.csr_array])
@pytest.mark.parametrize("scoring", [None, "neg_brier_score"])
def test_each_group_stops_on_its_own_validation_rows(form, scoring):
    (X, y), (X_val, y_val) = smooth(240), smooth(90, seed=1)
    shop, shop_val = SHOPS[np.arange(240) % 4 % 3], SHOPS[np.arange(90) % 3]
    model = boosted(None, 60, algorithm="logit", n_iter_no_change=3, scoring=scoring)
    held = {"X_val": form(X_val), "y_val": y_val, "sample_weight_val": np.arange(90.0) % 7}
    batch = fit_many(model, form(X), y, groups=shop, groups_val=shop_val, **held)
    for label in SHOPS:
        own = {
            name: x[np.flatnonzero(shop_val == label)]
            if name != "X_val"
            else form(X_val[shop_val == label])
            for name, x in held.items()
        }
        alone = clone(model).fit(form(X[shop == label]), y[shop == label], **own)
        assert_identical(batch.for_group(label), alone)
        assert_array_equal(batch.for_group(label).validation_score_, alone.validation_score_)


@pytest.mark.parametrize(
    "model",
    [
        summed(None, 40),
        summed(None, 40, algorithm="poisson"),
        boosted(None, 40, algorithm="logit", class_weight="balanced"),
    ],
    ids=["least squares", "poisson", "logit"],
)
@pytest.mark.parametrize("is_given", [False, True])
def test_groups_with_no_validation_rows_run_every_round(backend, model, is_given):
    X, y = smooth(205, n_classes=2)
    y[:5], shop = [1, 0, 1, 1, 0], SHOPS[np.r_[0, 0, 0, 2, 2, [1] * 200]]
    held = {"X_val": backend(X[5:50] + 0.5), "y_val": y[5:50], "groups_val": shop[5:50]}
    stopping = clone(model).set_params(n_iter_no_change=2)
    with pytest.warns(UserWarning, match="group 'east', 'west' .* every round") as warned:
        batch = reopened(fit_many(stopping, backend(X), y, groups=shop, **held if is_given else {}))
    assert len(warned) == 1
    assert [x.stop_reason_ for x in batch] == ["n_estimators", "validation", "n_estimators"]
    assert_identical(batch.for_group("east"), clone(model).fit(X[:3], y[:3]))
    assert batch.for_group("east").row_weights(X[:3], y[:3]).min() > 0


def test_errors_name_a_group_by_its_label():
    (X, y), shop = smooth(), SHOPS[np.arange(120) % 3]
    stopping = boosted(n_iter_no_change=2)
    for model, target, options, message in [
        (summed(algorithm="poisson"), y - 1.0 * (shop == "north"), {}, "y of group 'north' runs"),
        (ab.BaggingClassifier(max_samples=41, bootstrap=False), y, {}, "of group 'east'"),
        (boosted(), y, {"sample_weight": shop != "west"}, "every row of group 'west'"),
        (stopping, y, {"X_val": X, "y_val": y}, "groups_val must be passed"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit_many(model, X, target, groups=shop, **options)


def test_a_short_table_is_not_padded_to_a_long_one(plans):
    tables = [smooth(n_rows, 10, seed=seed) for seed, n_rows in enumerate([30] * 200 + [20_000])]
    X, y = map(list, zip(*tables, strict=True))
    padded = 8 * len(X) * X[-1].size
    assert peak_bytes(lambda: fit_many(boosted(None, 2), X, y).score(X, y)) < padded / 10
    assert sorted(plan.slices.ranges[-1][-1].stop for plan in plans) == [1, 200]


def test_groups_of_a_sparse_matrix_stay_sparse():
    random = np.random.default_rng(0)
    cells = tuple(random.integers(length, size=80_000) for length in (4000, 50_000))
    X = scipy.sparse.csr_array((random.random(80_000), cells), (4000, 50_000))
    y, shop = X.sum(axis=1) > 10, np.arange(4000) % 8
    model = boosted(None, 2)

    def together():
        batch = fit_many(model, X, y, groups=shop)
        assert_identical(batch[7], clone(model).fit(X[7::8], y[7::8]))
        assert_array_equal(batch.predict(X, groups=shop)[7::8], batch[7].predict(X[7::8]))

    assert peak_bytes(together) < 8 * 500 * 50_000 / 10  # of one group, written out


@pytest.mark.parametrize(
    "model",
    [boosted(None, 12), boosted(tree(2, max_bins=4), algorithm="logit"), tree(None)],
    ids=["stumps", "bins", "tree"],
)
def test_folds_that_lack_some_levels_train_together(plans, model):
    X, y = smooth(90)
    level = np.array(list("abcdef"), object)[np.r_[0, 0, 5, 2 + np.arange(87) % 3]]
    level[(y == 1) & (X[:, 1] > 0)] = None  # which the first indicator of the column parts off
    frame = pd.DataFrame({"x": X[:, 0], "level": level, "z": X[:, 3]})
    frame.loc[:2, "level"] = ["a", "a", "f"]
    live = np.arange(90) // 18 != np.arange(5)[:, None]
    batch = fit_many(model, frame, y, sample_weight=live)
    assert len(plans) == 1
    for found, own in zip(batch, live, strict=True):
        alone = clone(model).fit(frame, y, own)
        assert_identical(found, alone)
        assert_array_equal(found.split_feature_names_, alone.split_feature_names_)
        assert_array_equal(reopened(found).predict_proba(frame), alone.predict_proba(frame))


@pytest.mark.parametrize("n_given", [0, 1])
def test_a_group_with_too_few_validation_rows_draws_its_own(backend, n_given):
    (X, y), (X_val, y_val) = smooth(300, n_classes=0), smooth(60, n_classes=0, seed=1)
    shop, shop_val = SHOPS[np.arange(300) % 3], SHOPS[1 + np.arange(60) % 2]
    shop_val[:n_given] = "east"  # R squared needs two
    model = summed(None, 2000, n_iter_no_change=3)
    batch = fit_many(
        model, backend(X), y, groups=shop, X_val=X_val, y_val=y_val, groups_val=shop_val
    )
    assert_identical(batch.for_group("east"), clone(model).fit(X[::3], y[::3]))
    own = {"X_val": X_val[1::2], "y_val": y_val[1::2]}
    assert_identical(batch.for_group("west"), clone(model).fit(X[2::3], y[2::3], **own))


@pytest.mark.parametrize("n_known", [0, 60])
def test_validation_rows_of_a_group_with_no_model_are_left_out(n_known):
    (X, y), (X_val, y_val) = smooth(), smooth(80, seed=1)
    shop, model = SHOPS[np.arange(120) % 3], boosted(None, 20, n_iter_no_change=2)
    shop_val = np.r_[shop[:n_known], np.resize(["new", "newer"], 80 - n_known)]
    with pytest.warns(UserWarning, match="group 'new', 'newer' are left out") as caught:
        batch = fit_many(model, X, y, groups=shop, X_val=X_val, y_val=y_val, groups_val=shop_val)
    assert len(caught) == 1
    own = {"X_val": X_val[:60:3], "y_val": y_val[:60:3]} if n_known else {}
    assert_identical(batch[0], clone(model).fit(X[::3], y[::3], **own))


def test_a_level_that_several_groups_never_saw_gets_one_warning():
    (X, _), shop = smooth(), SHOPS[np.arange(120) % 3]
    frame = with_colours(X)
    batch = fit_many(boosted(), frame, frame.colour == "b", groups=shop)
    with pytest.warns(UserWarning, match="group 'east', 'west' of the batch: .*'colour'") as caught:
        batch.predict(frame.assign(colour=frame.colour.where(shop == "north", "z")), shop)
    assert len(caught) == 1


def test_a_batch_takes_the_forms_that_fit_takes():
    (X, y), shop = smooth(), SHOPS[np.arange(120) % 3]
    column, alone = pd.DataFrame({"y": y}), boosted().fit(X[::3], y[::3], sample_weight=2.0)
    by_shop = fit_many(boosted(), X, y, sample_weight=2.0, groups=pd.DataFrame({"shop": shop}))
    assert_array_equal(by_shop.predict(X, shop[:, None]), by_shop.predict(X, shop))
    batches = [
        by_shop,
        fit_many(boosted(), X[::3], [y[::3]], sample_weight=2.0),
        fit_many(boosted(), [X[::3], X], [y[::3], y], sample_weight=2.0),
    ]
    for rows, target, options in [
        (X, column, {"groups": shop}),
        (X[::3], column[::3], {}),
        ([X[::3], X], [column[::3], column], {}),
    ]:
        with pytest.warns(DataConversionWarning):
            batches.append(fit_many(boosted(), rows, target, **options))
    for batch in batches:
        assert_identical(batch[0], alone)
