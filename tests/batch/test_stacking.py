import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import arrayboost as ab
from arrayboost import fit_many
from tests.batch.helpers import table
from tests.helpers import assert_identical, bagged, boosted, smooth, tree, uneven_weights


def test_validation_rows_in_every_form(backend):
    (X, y), (X_val, y_val), model = (
        smooth(80),
        smooth(50, seed=1),
        boosted(None, 20, n_iter_no_change=3, scoring="loss"),
    )
    Y, Y_val, weights = (
        np.stack([y, X[:, 1] > 0]),
        np.stack([y_val, X_val[:, 1] > 0.3]),
        uneven_weights(50),
    )
    batch = fit_many(
        model,
        backend(X),
        Y,
        X_val=backend(X_val),
        y_val=Y_val,
        sample_weight_val=weights,
        n_shards=2,
    )
    masks = np.array([[1, 0, 0, 1], [1, 1, 0, 0]], bool)
    listed = fit_many(
        model, backend(X), y, features=masks, X_val=[X_val, X_val[:20]], y_val=[y_val, y_val[:20]]
    )
    for index, stop in enumerate([50, 20]):
        alone = clone(model).fit(
            X, Y[index], X_val=X_val, y_val=Y_val[index], sample_weight_val=weights
        )
        assert_identical(batch[index], alone)
        own = {"X_val": X_val[:stop, masks[index]], "y_val": y_val[:stop]}
        assert_array_equal(
            listed[index].validation_score_,
            clone(model).fit(X[:, masks[index]], y, **own).validation_score_,
        )


@pytest.mark.parametrize(
    "model", [boosted(algorithm="logit"), bagged(tree())], ids=["logit", "bags"]
)
def test_a_list_of_frames_with_categories(model, tmp_path):
    frames, ys = map(list, zip(*(table(40 + 9 * seed, seed) for seed in range(4)), strict=True))
    frames[3] = pl.DataFrame(frames[3].to_dict("list"))
    fit_many(model, frames, ys).save(tmp_path / "batch")
    batch, new = ab.load(tmp_path / "batch"), [frames[0][:7], frames[1][:0], *frames[2:]]
    for found, chances, frame, y, rows in zip(
        batch, batch.predict_proba(new), frames, ys, new, strict=True
    ):
        alone = clone(model).fit(frame, y)
        assert_identical(found, alone)
        assert_array_equal(found._fitted.models.level_shares, alone._fitted.models.level_shares)
        assert_array_equal(chances, alone.predict_proba(rows) if len(rows) else np.empty((0, 2)))
    assert np.isnan(
        batch.score(new, [y[: len(x)] for x, y in zip(new, ys, strict=True)])
    ).tolist() == [0, 1, 0, 0]
    with pytest.raises(ValueError, match="same order"):
        batch.predict([frame[["noise", "plan", "x"]] for frame in frames])


def test_what_is_amiss_is_named():
    X, y = smooth()
    for options, message in [
        ({"y": np.stack([y] * 3).T}, r"\(120, 3\).*transpose, y.T"),
        ({"features": [[0, 1]]}, r"booleans shaped \(models, 4\)"),
        ({"features": np.eye(5, 4, dtype=bool)}, "model 4 with no column"),
        ({"X_val": X}, "passed together"),
        ({"X_val": X, "y_val": y}, "n_iter_no_change"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit_many(boosted(), X, **{"y": y} | options)


def test_a_frame_of_features_must_have_the_columns_of_x():
    rows, labels = smooth()
    rows = pd.DataFrame(rows, columns=list("abcd"))
    mask = pd.DataFrame([[True, False, False, False]], columns=list("abcd"))
    assert ab.fit_many(boosted(), rows, labels, features=mask).used_features_.tolist() == [0]
    with pytest.raises(ValueError, match=r"features has the columns .* in the same order"):
        ab.fit_many(boosted(), rows, labels, features=mask[list("dcba")])
