"""Arrays that hold text, and arrays that are given to a model of a frame."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import arrayboost as ab
from tests.data.helpers import columns, table_in_pandas
from tests.helpers import assert_identical, boosted, plain, reopened, tree

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def with_sizes(ordered=False, sizes=(10, 20, 30)):
    X, y = plain()
    size = pd.Categorical(np.array(sizes)[np.digitize(X[:, 0], [-0.5, 0.5])], ordered=ordered)
    return pd.DataFrame({"size": size, "x": X[:, 1]}), y


@pytest.mark.parametrize("ordered", [False, True])
def test_an_array_is_read_as_the_columns_of_the_fitted_frame(backend, ordered):
    frame, y = with_sizes(ordered)
    model, rows = boosted().fit(frame, y), backend(frame.to_numpy(float))
    assert_array_equal(backend.read(model.predict_proba(rows)), model.predict_proba(frame))
    assert_array_equal(backend.read(model.encode(rows)), model.encode(frame))
    batch = ab.fit_many(boosted(), frame, [y, 1 - y])
    assert_array_equal(backend.read(batch.predict(rows)), batch.predict(frame))
    model.set_params(warm_start=True, n_estimators=9).fit(rows, y)
    assert_identical(model, boosted(None, 9).fit(frame, y))


@pytest.mark.parametrize("sizes", [(10, 20, 30), (1, 2, 3), ("S", "M", "L")])
def test_what_encode_gives_is_still_refused(sizes):
    frame, y = with_sizes(True, sizes)
    model = boosted().fit(frame, y)
    with pytest.raises(ValueError, match="Column 0 of X does not hold the levels that 'size' had"):
        model.predict(model.encode(frame))


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist])
def test_an_array_with_text_is_read_as_a_frame_would_be(form):
    table, y = columns()
    frame = table_in_pandas(table)
    rows, expected = form(frame.to_numpy()), boosted(tree(), 9).fit(frame, y)
    model = reopened(boosted(tree(), 9).fit(rows, y))
    assert_identical(model, expected)
    assert not hasattr(model, "feature_names_in_")
    for fitted in model, expected, ab.fit_many(boosted(tree(), 9), rows, [y])[0]:
        assert_array_equal(fitted.predict_proba(rows), expected.predict_proba(frame))
    groups = np.arange(len(y)) % 2
    found, wanted = (
        ab.fit_many(boosted(), x, y, groups=groups).predict(x, groups) for x in (rows, frame)
    )
    assert_array_equal(found, wanted)


def test_text_that_spells_numbers_stays_text_where_it_was_text():
    rows = np.array([["01"], ["1"], ["one"]], dtype=object)
    model = tree(None).fit(rows, [0, 1, 2])
    assert [model.predict(rows[i : i + 1])[0] for i in range(3)] == [0, 1, 2]
    assert tree(1).fit([["01"], ["3"]], [0, 1]).tree_.threshold[0] == 2


def test_text_passes_through_stacking_and_a_column_transformer():
    frame, y = with_sizes(sizes=("S", "M", "L"))
    scaled = make_column_transformer((StandardScaler(), ["x"]), remainder="passthrough")
    stack = StackingClassifier([("first", boosted())], boosted(), cv=2, passthrough=True)
    for model in stack, make_pipeline(scaled, boosted()):
        assert model.fit(frame, y).score(frame, y) > 0.8
