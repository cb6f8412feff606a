import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import arrayboost as ab
from arrayboost import DecisionStump, fit_many, model_selection
from arrayboost._runtime.backends import backend_of
from arrayboost._runtime.devices import every_device
from tests.conftest import Place
from tests.helpers import assert_identical, bagged, boosted, plain, smooth, tree


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_tensors_from_a_network(backend, dtype):
    if backend.backend.library != "torch":
        pytest.skip("only PyTorch has autograd")
    import torch

    X, y = smooth()
    tensor = backend(X).to(getattr(torch, dtype)).requires_grad_()
    target, weights = (
        backend(x, np.float32).to(tensor.dtype).requires_grad_() for x in (y, np.ones(len(y)))
    )
    before = tensor.detach().clone()
    model = boosted().fit(tensor, target, weights)
    assert not model.predict_proba(tensor).requires_grad
    assert tensor.requires_grad
    assert torch.equal(tensor, before)
    assert_identical(model, boosted().fit(before.double().cpu().numpy(), y))


def test_mixed_places(backend):
    X, y = smooth()
    names = np.array(["no", "yes"])[y].tolist()
    model = boosted().fit(backend(X), names, [1] * len(y))
    predicted = model.predict(backend(X))
    assert isinstance(predicted, np.ndarray)
    assert_array_equal(
        predicted == "yes", boosted().fit(X, backend(y), backend(np.ones(len(y)))).predict(X)
    )
    assert model.score(backend(X), names) == np.mean(predicted == names)


@pytest.fixture
def second(gpu):
    """A device that is not the current one."""
    others = [x for name, x in every_device().items() if name.startswith(f"{gpu.name}:")]
    if len(others) < 2:
        pytest.skip("needs two GPUs")
    return Place(gpu.name, next(x for x in others if x is not gpu.backend))


def test_every_call_works_on_a_device_that_is_not_current(gpu, second):
    X, y = smooth(60, n_classes=3)
    gentle = boosted(None, 3, algorithm="gentle")

    def answers(on):
        rows, small, tables = on(X), on(X.astype(np.float32)), [on(X[:40]), on(X[40:])]
        model, batch = clone(gentle).fit(rows, on(y)), fit_many(gentle, rows, [y, y[::-1]])
        early = boosted(n_iter_no_change=1, scoring="neg_log_loss")
        yield from (model.predict(small), model.predict_proba(X=rows), model.row_weights(rows, y))
        yield from (model.estimators_[0].predict(rows), model.contributions(rows).values)
        yield from (*model.staged_predict(rows), *batch.staged_score(rows, y))
        yield from (batch.predict(rows), batch.predict_proba(rows), batch.score(rows, y))
        yield from batch.decision_function(tables)
        yield fit_many(gentle, tables, [y[:40], y[40:]], n_shards=2).predict(rows)
        yield early.fit(rows, y).predict(rows)
        yield early.fit(rows, y, X_val=gpu(X), y_val=y).predict(rows)
        yield bagged(DecisionStump()).fit(rows, y).predict(rows)
        search = model_selection.GridSearchCV(gentle, {"n_estimators": [2]}, scoring="f1_macro")
        yield search.fit(rows, y).predict(rows)
        yield on(model_selection.cross_val_score(gentle, rows, y, cv=2, scoring="f1_macro"))
        yield on([model.score(rows, y), *model.staged_score(rows, y)])

    current = gpu.backend.xp.empty(0).device if gpu.name == "cupy" else None
    for found, expected in zip(answers(second), answers(np.asarray), strict=True):
        assert second.read(found) == pytest.approx(expected, rel=1e-12, abs=1e-15)
        assert current is None or gpu.backend.xp.empty(0).device == current


@pytest.mark.parametrize(
    "model",
    [
        boosted(class_weight="balanced"),
        boosted(tree(class_weight="balanced"), algorithm="real", n_iter_no_change=5),
        ab.RandomForestClassifier(30, class_weight="balanced", max_depth=2, random_state=0),
    ],
)
def test_the_callers_error_state_changes_nothing(backend, model, tmp_path):
    (X, y), weights = plain(), np.logspace(-200, 200, 200)
    expected = clone(model).fit(X, y, weights)
    with np.errstate(all="raise"):
        model = clone(model).fit(backend(X), y, weights)
        model.save(tmp_path / "model")
        assert_identical(ab.load(tmp_path / "model"), expected)
        assert model.score(backend(X), y, weights) == expected.score(X, y, weights)
        assert_array_equal(model.feature_importances_, expected.feature_importances_)
        assert model.contributions(X).values.shape[:2] == X.shape
        assert np.geterr()["under"] == "raise"


@pytest.mark.parametrize("mode", ["inference_mode", "no_grad"])
def test_pytorchs_modes_change_nothing(backend, torch, mode):
    if backend.backend.library != "torch":
        pytest.skip("is about PyTorch")
    X, y = smooth(10_000, 20)
    expected = boosted(n_jobs=2).fit(X, y)
    with getattr(torch, mode)():
        rows = backend(X)
        model = boosted(n_jobs=2).fit(rows, y)
        inside = model.decision_function(rows)
        assert not torch.is_grad_enabled()
    assert_identical(model, expected)
    for found in inside, model.decision_function(rows):
        assert_array_equal(backend.read(found), expected.decision_function(X))


def test_another_librarys_array_is_copied_to_the_host():
    class Foreign:
        def __array__(self, dtype=None, copy=None):
            return X

    X, y = smooth()
    predicted = boosted().fit(Foreign(), y).predict(Foreign())
    assert_array_equal(predicted, boosted().fit(X, y).predict(X), strict=True)


@pytest.mark.parametrize("tracer", ["export", "fake"])
def test_a_failed_trace_leaves_the_model_unharmed(torch, tracer):
    X, y = smooth()
    model, rows = boosted().fit(X, y), torch.asarray(X)
    vars(backend_of(rows)).pop("_powers", None)  # as in a new process

    class Head(torch.nn.Module):
        def forward(self, x):
            return model.predict_proba(x)

    def trace():
        if tracer == "export":
            return torch.export.export(Head(), (rows,), strict=False)
        with torch._subclasses.FakeTensorMode() as mode:
            return Head()(mode.from_tensor(rows))

    with pytest.raises(Exception, match=r"data-dependent|local_scalar"):
        trace()
    assert np.array_equal(model.predict_proba(rows).numpy(), model.predict_proba(X))
