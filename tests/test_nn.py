"""`to_torch`: fitted models as PyTorch modules."""

import copy
import io
import pickle
import subprocess
import sys
from functools import partial
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import arrayboost as ab
from arrayboost._runtime.graphs import capture_on
from arrayboost.multioutput import MultiOutputClassifier, MultiOutputRegressor
from tests.helpers import ENSEMBLES, bagged, boosted, messy, smooth, summed, tree
from tests.integration.recorded import frame

torch = pytest.importorskip("torch")
swa_utils = torch.optim.swa_utils


METHODS = "predict", "predict_proba", "predict_log_proba", "decision_function"
MODELS = ENSEMBLES | {
    "stump": (ab.DecisionStump(), 2),
    "tree": (tree(None), 3),
    "oblique stump": (ab.ObliqueStump(random_state=0), 2),
    "regression tree": (ab.DecisionTreeRegressor(), 0),
}


TRACED = ["discrete", "gentle-many", "oblique", "r2", "forest", "bagged-means"]


@pytest.fixture
def tensors(backend):
    if backend.backend.library != "torch":
        pytest.skip("a module takes tensors")
    return backend


def fitted(name, n_rows=120):
    model, n_classes = MODELS[name]
    return clone(model).fit(*messy(n_rows, n_classes))


def richest(model):
    return "predict_proba" if hasattr(model, "predict_proba") else "predict"


@pytest.mark.parametrize("name", MODELS)
def test_a_module_gives_its_models_bits(tensors, tile_cells, name):
    model, X = fitted(name), messy(90, seed=5)[0]
    tile_cells(200)
    for method in (x for x in METHODS if hasattr(model, x)):
        module = model.to_torch(method).to(tensors.backend.device)
        assert_array_equal(tensors.read(module(tensors(X))), getattr(model, method)(X), strict=True)


@pytest.mark.parametrize("name", MODELS)
def test_a_module_never_reads_from_its_device(name):
    model = fitted(name)
    found = model.to_torch(richest(model)).to("meta")(torch.empty(5, 6, device="meta"))
    assert found.shape == getattr(model, richest(model))(np.zeros((5, 6))).shape


@pytest.mark.parametrize("name", ["discrete", "forest", "r2"])
def test_a_cuda_graph_captures_a_module(tensors, gpu, name):
    model, X = fitted(name), messy(50, seed=5)[0]
    module, rows = model.to_torch(richest(model)).to(gpu.backend.device), gpu(np.zeros_like(X))
    answers = module(rows)
    with capture_on(gpu.backend)(lambda: answers.copy_(module(rows))) as replay:
        rows.copy_(gpu(X))
        replay()
    assert_array_equal(gpu.read(answers), getattr(model, richest(model))(X))


@pytest.mark.parametrize("shape", [(), (7,), (2, 3), (0,), (4, 0), (2, 1, 3)])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "int64"])
def test_any_leading_axes_and_precision(shape, dtype):
    model, batch = (
        fitted("samme"),
        ab.fit_many(summed(), *smooth(50, 6, 0), params={"n_estimators": [1, 4]}),
    )
    X = (torch.randn(*shape, 6, generator=torch.Generator().manual_seed(0)) * 3).to(
        getattr(torch, dtype)
    )
    found, values = model.to_torch("predict_proba")(X), batch.to_torch()(X)
    assert (found.shape, found.dtype) == ((*shape, 3), torch.float32)
    assert (values.shape, values.dtype) == ((2, *shape), torch.float32)
    if X.numel():
        rows = X.double().reshape(-1, 6).numpy()
        assert_array_equal(found.reshape(-1, 3), model.predict_proba(rows).astype(np.float32))
        assert_array_equal(values.reshape(2, -1), batch.predict(rows).astype(np.float32))


@pytest.mark.parametrize("name", ["logit", "oblique", "r2", "tree"])
def test_a_cast_of_the_parent_changes_nothing(name):
    model, X = fitted(name), torch.asarray(messy(seed=5)[0])
    parent = torch.nn.Sequential(model.to_torch(richest(model)))
    expected = parent(X)
    for cast in parent.half, lambda: parent.to(torch.bfloat16), parent.float:
        assert torch.equal(cast()(X), expected)
    for dtype in torch.float16, torch.int8, torch.DoubleTensor:
        assert torch.equal(parent.type(dtype)(X), expected)
    parent.load_state_dict(parent.state_dict())
    assert torch.equal(parent(X), expected)


def through_a_file(state):
    torch.save(state, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


@pytest.mark.parametrize(
    ("saved", "blank"),
    [
        ("logit-trees", "discrete"),
        ("discrete", "oblique"),
        ("forest", "bagged-stumps"),
        ("r2", "least-squares"),
    ],
)
def test_a_state_loads_into_another_fit_of_the_same_kind(tensors, saved, blank):
    model, X = fitted(saved), messy(seed=5)[0]
    state = through_a_file(torch.nn.Sequential(model.to_torch(richest(model))).state_dict())
    assert all(type(x) is torch.Tensor for x in state.values())
    other = clone(MODELS[blank][0]).fit(*smooth(40, 2, MODELS[blank][1]))
    parent = torch.nn.Sequential(other.to_torch(richest(model))).to(tensors.backend.device)
    parent.load_state_dict(state)
    assert_array_equal(tensors.read(parent(tensors(X))), getattr(model, richest(model))(X))
    assert parent.state_dict().keys() == state.keys()


def test_a_state_of_another_kind_or_with_a_gap_is_refused_and_nothing_is_lost():
    module, X = fitted("discrete").to_torch(), torch.asarray(messy()[0])
    expected, state = module(X), fitted("logit").to_torch().state_dict()
    with pytest.raises(ValueError, match="of a bagged classifier, but the module is a boosted"):
        module.load_state_dict(fitted("forest").to_torch().state_dict())
    del state["group0_points"]
    with pytest.raises(RuntimeError, match=r'Missing key.*: "group0_points"\. $'):
        module.load_state_dict(state)
    for same in module, copy.deepcopy(module), pickle.loads(pickle.dumps(module)):
        assert torch.equal(same(X), expected)


def twins():
    """Two modules of the same shapes that give different answers, and some rows."""
    X, y = smooth()
    fits = (boosted(None, 1, algorithm="logit").fit(X, labels) for labels in (y, 1 - y))
    return *(model.to_torch("predict_proba") for model in fits), torch.asarray(X)


AVERAGES = {
    "plain": {},
    "swa": {"avg_fn": swa_utils.get_swa_avg_fn()},
    "swa, all at once": {"multi_avg_fn": swa_utils.get_swa_multi_avg_fn()},
    "ema": {"avg_fn": swa_utils.get_ema_avg_fn(0.9)},
    "ema, all at once": {"multi_avg_fn": swa_utils.get_ema_multi_avg_fn(0.999)},
}


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("name", ["logit", "forest"])
def test_an_averaged_network_gives_the_modules_own_answers(name, average):
    module, X = fitted(name).to_torch("predict_proba"), torch.asarray(messy(seed=5)[0])
    for network in module, torch.nn.Sequential(module, torch.nn.PReLU(dtype=X.dtype)):
        averaged = swa_utils.AveragedModel(network, use_buffers=True, **AVERAGES[average])
        for _ in range(20):
            averaged.update_parameters(network)
        averaged.load_state_dict(through_a_file(averaged.state_dict()))
        assert_allclose(averaged(X).detach(), module(X), rtol=0)


@pytest.mark.parametrize("entries", [lambda x: x.state_dict().values(), lambda x: x.buffers()])
def test_a_moving_average_in_place_leaves_the_model_as_it_is(entries):
    module, X = fitted("logit").to_torch("predict_proba"), torch.asarray(messy(seed=5)[0])
    averaged = copy.deepcopy(module)
    for _ in range(5):
        for ours, theirs in zip(entries(averaged), entries(module), strict=True):
            ours.copy_(0.99 * ours + 0.01 * theirs)
    assert torch.equal(averaged(X), module(X))


@pytest.mark.parametrize(
    "alter",
    [
        lambda name, x: 0.9 * x + 0.1 * x,
        lambda name, x: (0.99 * x + 0.01 * x).to(x.dtype),
        lambda name, x: x.bfloat16(),
        lambda name, x: x + 1 if name == "group0_roots" else x,
    ],
    ids=["averaged", "averaged in place", "cast", "edited"],
)
def test_a_state_whose_numbers_were_changed_is_refused(alter):
    module, other, X = twins()
    expected = module(X)
    with pytest.raises(ValueError, match="changed after they were saved"):
        module.load_state_dict({name: alter(name, x) for name, x in other.state_dict().items()})
    assert torch.equal(module(X), expected)


@pytest.mark.parametrize("blank", ["logit", "oblique"], ids=["same shapes", "others"])
@pytest.mark.parametrize("way", ["to_empty", "assign"])
def test_a_state_fills_a_module_from_the_meta_device(tensors, blank, way):
    model, X, device = fitted("logit"), messy(seed=5)[0], tensors.backend.device
    state = model.to_torch().to(device).state_dict()
    parent = fitted(blank).to_torch("predict_proba").to("meta")
    parent.load_state_dict(parent.state_dict())
    if way == "to_empty":
        parent.to_empty(device=device).powers.zero_()  # new memory may hold the old values
    parent.load_state_dict(state, assign=way == "assign")
    assert_array_equal(tensors.read(parent(tensors(X))), model.predict_proba(X))
    assert_array_equal(parent.cpu()(torch.asarray(X)), model.predict_proba(X))


def test_a_load_that_copies_nothing_warns():
    module, other, _ = twins()
    with pytest.warns(UserWarning, match="copies nothing"):
        module.to("meta").load_state_dict(other.state_dict())


def test_a_load_of_the_same_shapes_reaches_a_captured_graph(tensors, gpu):
    module, other, X = twins()
    module, rows = module.to(gpu.backend.device), gpu(X.numpy())
    answers = module(rows)
    with capture_on(gpu.backend)(lambda: answers.copy_(module(rows))) as replay:
        module.load_state_dict(other.state_dict())
        replay()
    assert_array_equal(gpu.read(answers), other(X))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_load_of_the_same_shapes_copies_in_place(mode):
    with mode():
        module, other, X = twins()
    held = module.group0_points, module.powers
    assert not torch.equal(module(X), other(X))
    module.load_state_dict(other.state_dict())
    assert module.group0_points is held[0]
    assert module.powers is held[1]
    assert torch.equal(module(X), other(X))


def test_a_load_that_is_not_strict_reports_its_keys_and_never_mixes_two_models():
    for key in twins()[0].state_dict():
        module, other, X = twins()
        is_shared = torch.equal(module.state_dict()[key], other.state_dict()[key])
        expected = other(X) if is_shared else module(X)
        state = other.state_dict() | {"stray": X}
        del state[key]
        assert module.load_state_dict(state, strict=False) == ([key], ["stray"])
        assert torch.equal(module(X), expected)
    assert module.load_state_dict({}, strict=False).missing_keys == list(module.state_dict())
    assert torch.equal(module(X), expected)


def test_a_module_follows_its_input_as_under_data_parallel(tensors, gpu):
    module, _, X = twins()
    assert_array_equal(gpu.read(module(gpu(X.numpy()))), module(X))


@pytest.mark.parametrize("name", [*TRACED, "logit", "samme", "least-squares"])
def test_vmap_of_every_method(name):
    model, X = fitted(name), torch.asarray(messy(12, seed=5)[0])
    for method in (x for x in METHODS if hasattr(model, x)):
        module = model.to_torch(method)
        for rows in X, X.reshape(3, 4, 6):
            assert torch.equal(torch.vmap(module)(rows), module(rows))


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.* is deprecated")
def test_jit_trace_points_to_export():
    module, _, X = twins()
    with pytest.raises(RuntimeError, match=r"Use torch\.export"):
        torch.jit.trace(torch.nn.Sequential(module), X)


@pytest.mark.parametrize("name", TRACED)
def test_export_with_a_dynamic_batch_size(name):
    model, X = fitted(name), torch.asarray(messy(seed=5)[0])
    module, rows = model.to_torch(richest(model)), torch.export.Dim("rows")
    program = torch.export.export(module, (X[:9],), dynamic_shapes=({0: rows},)).module()
    for count in 0, 1, 2, 120:
        assert torch.equal(program(X[:count]), module(X[:count]))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of PyTorch's own use of torch.jit
@pytest.mark.parametrize("name", ["discrete", "oblique", "r2"])
def test_compile_as_one_graph(name):
    model, X = fitted(name), torch.asarray(messy(seed=5)[0])
    module = model.to_torch(richest(model))
    torch.compiler.reset()
    compiled = torch.compile(module, fullgraph=True, backend="aot_eager")
    assert_allclose(compiled(X), module(X), rtol=1e-14)


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_of_several_groups_and_classes(method):
    X, y = messy(n_classes=3)
    params = {"algorithm": ["logit", "discrete", "logit"], "n_estimators": [2, 5, 3]}
    batch = ab.fit_many(boosted(), X, np.stack([y, y > 0, 5 * y]), params=params)
    module, expected = batch.to_torch(method), getattr(batch, method)(X)
    assert_array_equal(module(torch.asarray(X)), expected, strict=True)
    assert_array_equal(torch.vmap(module, out_dims=1)(torch.asarray(X)), expected, strict=True)


def test_outputs_come_after_the_rows():
    X, y = messy(n_classes=3)
    labels, rows = np.column_stack([y, y[::-1]]), torch.asarray(X).reshape(4, 30, 6)
    model = MultiOutputClassifier(boosted()).fit(X, labels)
    assert_array_equal(model.to_torch()(rows), model.predict(X).reshape(4, 30, 2))
    expected = np.stack(model.predict_proba(X), axis=1).reshape(4, 30, 2, 3)
    assert_array_equal(model.to_torch("predict_proba")(rows), expected)
    model = MultiOutputRegressor(summed()).fit(X, labels)
    assert_array_equal(model.to_torch()(rows[0, 0]), model.predict(X)[0])


@pytest.mark.parametrize("classes", [[False, True], [-3, 9], [1.0, 2.0], np.uint8([4, 200])])
def test_labels_that_are_numbers_come_back_as_they_are(classes):
    X, y = smooth()
    model = boosted().fit(X, np.asarray(classes)[y])
    assert_array_equal(model.to_torch()(torch.asarray(X)), model.predict(X))


def test_a_model_of_a_frame_takes_its_encoding_and_numbers_its_labels():
    X, y = frame()
    model = boosted(tree(2)).fit(X, np.array(["no", "yes"])[y])
    places = model.to_torch()(torch.asarray(model.encode(X)))
    assert_array_equal(model.classes_[places], model.predict(X))
    with pytest.raises(ValueError, match="encode the frame's categories differently"):
        ab.fit_many(boosted(), X, [y, 1 - y]).to_torch()


def test_a_model_that_kept_no_learner():
    with pytest.warns(UserWarning, match="better than chance"):
        model = boosted().fit(np.zeros((4, 2)), [0, 1, 0, 1])
    assert_array_equal(model.to_torch("predict_proba")(torch.zeros(3, 2)), 0.5)


def test_what_a_module_cannot_do_is_refused():
    X, y = smooth()
    with pytest.raises(ValueError, match="own learners"):
        bagged(LogisticRegression()).fit(X, y).to_torch()
    with pytest.raises(ValueError, match="method must be one of 'predict', not"):
        summed().fit(X, y).to_torch("predict_proba")
    with pytest.raises(ValueError, match=r"shaped \(..., 4\), not \(2, 3\)"):
        boosted().fit(X, y).to_torch()(torch.zeros(2, 3))


def test_importing_arrayboost_imports_no_pytorch():
    code = "import sys, arrayboost; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_generator_is_a_seed_and_a_loader_is_no_table(tmp_path):
    def model(seed):
        return ab.RandomForestClassifier(2, random_state=torch.Generator().manual_seed(seed))

    X, y = smooth()
    first, same, other = (
        x.fit(X, y).predict_proba(X) for x in (model(0), clone(model(0)), model(1))
    )
    assert_array_equal(first, same)
    assert not np.array_equal(first, other)
    model(0).fit(X, y).save(tmp_path / "model")
    assert_array_equal(ab.load(tmp_path / "model").predict_proba(X), first)

    dataset = torch.utils.data.TensorDataset(torch.asarray(X))
    fits = [x.fit for x in (boosted(), bagged(), MultiOutputClassifier(boosted()))]
    fits.append(partial(ab.fit_many, boosted()))
    for batches in torch.utils.data.DataLoader(dataset), dataset, iter(X), (row for row in X):
        for fit, labels in product(fits, [[y], []]):
            with pytest.raises(TypeError, match=r"all the rows are needed at once.*torch\.cat"):
                fit(batches, *labels)


def test_a_sparse_tensor_is_told_to_be_dense():
    X, y = smooth()
    with pytest.raises(TypeError, match=r"Pass X.to_dense\(\)"):
        boosted().fit(X, y).to_torch()(torch.tensor(X).to_sparse())
