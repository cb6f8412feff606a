"""What `device` means, and what a model keeps of it."""

import pickle
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

import arrayboost as ab
from arrayboost._runtime import devices
from arrayboost._runtime.backends import HOST, backend_of
from arrayboost._runtime.devices import backend_for, gpu_count
from arrayboost.model_selection import GridSearchCV, cross_val_score
from arrayboost.multioutput import MultiOutputClassifier
from tests.helpers import assert_identical, bagged, boosted, reopened, smooth

ESTIMATORS = [
    ab.DecisionStump,
    ab.ObliqueStump,
    ab.DecisionTreeClassifier,
    ab.DecisionTreeRegressor,
    ab.AdaBoostClassifier,
    ab.AdaBoostRegressor,
    ab.BaggingClassifier,
    ab.BaggingRegressor,
    ab.RandomForestClassifier,
    ab.RandomForestRegressor,
]


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(devices, "gpu_count", lambda library: 0)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_an_absent_device_is_refused_before_x_is_read(no_gpu, kind):
    with pytest.raises(ValueError, match=r"'cuda' is not present.*PyTorch.*CuPy.*install"):
        kind(device="cuda").fit("not a table", None)


def test_nothing_falls_back_to_the_cpu(no_gpu):
    X, y = smooth()
    model = boosted(device="cuda:1")
    for fit in (
        lambda: boosted(ab.DecisionStump(device="cuda:1")).fit(X, y),
        lambda: bagged(boosted(), device="cuda:1").fit(X, y),
        lambda: ab.fit_many(model, X, [y, y]),
        lambda: ab.fit_many(model, X, [y, y], n_shards=2),
        lambda: ab.fit_many(model, X, y, params={"device": ["cpu", "cuda:1"]}),
        lambda: cross_val_score(model, X, y),
        lambda: GridSearchCV(model, {"learning_rate": [0.5, 1]}).fit(X, y),
        lambda: MultiOutputClassifier(model).fit(X, np.column_stack([y, y])),
    ):
        with pytest.raises(ValueError, match="'cuda:1' is not present"):
            fit()
    with pytest.raises(ValueError, match="cannot make LogisticRegression train on a GPU"):
        boosted(LogisticRegression(), device="cuda").fit(X, y)


@pytest.mark.parametrize("device", ["gpu", "CUDA", "cuda:", "cuda:-1", "mps", "", 0, ["cpu"]])
def test_another_name_is_refused(device):
    with pytest.raises(ValueError, match='device must be None, "cpu", "cuda"'):
        boosted(device=device).fit(*smooth())


def test_an_ensembles_device_overrides_its_learners(no_gpu):
    X, y = smooth()
    model = boosted(ab.DecisionStump(device="cuda"), device="cpu").fit(X, y)
    assert_identical(model, boosted().fit(X, y))
    nested = bagged(boosted(device="cuda"), device="cpu").fit(X, y)
    assert_array_equal(nested.predict(X), bagged(boosted()).fit(X, y).predict(X))


def test_the_cpu_is_numpy_and_reads_a_tensor_where_it_lies(torch, trained_on):
    X, y = smooth()
    model = boosted(device=torch.device("cpu")).fit(torch.from_numpy(X), y)
    assert np.shares_memory(trained_on[0], X)
    assert isinstance(model.predict(torch.from_numpy(X)), torch.Tensor)


def test_a_model_of_an_absent_device_opens_and_predicts(torch, no_gpu):
    X, y = smooth()
    model = boosted(ab.DecisionStump(device=torch.device("cpu")), device="cpu").fit(X, y)
    model.set_params(device=torch.device("cuda:1"))
    assert b"torch" not in pickle.dumps(model)
    for opened in pickle.loads(pickle.dumps(model)), reopened(model):
        assert opened.device == "cuda:1"
        assert_array_equal(opened.predict_proba(X), model.predict_proba(X))


def test_cuda_goes_through_the_library_of_x(gpu):
    assert backend_for("cuda", gpu.backend) is backend_for("cuda:0", gpu.backend) is gpu.backend
    assert backend_for("cuda").library == ("torch" if gpu_count("torch") else "cupy")
    assert backend_for("cpu", gpu.backend) is HOST
    with pytest.raises(ValueError, match=r"'cuda:99' is not present.*finds cuda:0.*Name one"):
        backend_for("cuda:99", gpu.backend)


def test_x_goes_from_one_gpu_to_another(gpu, trained_on):
    if gpu_count(gpu.backend.library) < 2:
        pytest.skip("needs two GPUs")
    X, y = smooth()
    options = {"X_val": gpu(X), "y_val": y}
    model = boosted(device="cuda:1", n_iter_no_change=2).fit(gpu(X), y, **options)
    batch = ab.fit_many(boosted(device="cuda:1"), gpu([X, -X]), y)
    assert {backend_of(x) for x in trained_on} == {backend_for("cuda:1", gpu.backend)}
    assert_identical(model, boosted(n_iter_no_change=2).fit(X, y, **options))
    assert_identical(batch[1], boosted().fit(-X, y))
    assert_array_equal(gpu.read(model.predict(gpu(X))), model.predict(X))


def test_the_error_of_a_cupy_that_cannot_start_is_quoted(monkeypatch):
    cupy = Mock()
    cupy.cuda.runtime.getDeviceCount.side_effect = RuntimeError("cudaErrorInsufficientDriver")
    monkeypatch.setattr(devices, "find_spec", lambda name: name == "cupy")
    monkeypatch.setattr(devices, "import_module", lambda name: cupy)
    with pytest.raises(ValueError, match="cudaErrorInsufficientDriver") as caught:
        devices.backend_for("cuda")
    assert "install a" not in str(caught.value)
