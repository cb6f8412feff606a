import numpy as np
import pytest
from sklearn.base import clone

from arrayboost import BaggingClassifier, RandomForestClassifier, fit_many
from arrayboost._training import prepare
from tests.helpers import assert_identical, bagged, boosted, smooth, tree


@pytest.mark.parametrize(
    "model", [BaggingClassifier(), RandomForestClassifier(10, max_depth=8)], ids=str
)
def test_bags_fit_in_the_free_memory(gpu, monkeypatch, model):
    if gpu.name != "cuda":
        pytest.skip("only PyTorch records its peak")
    import torch

    X, y = smooth(600, 20)
    rows, free = gpu(X, np.float32), 50 * 4 * X.size
    monkeypatch.setattr(type(gpu.backend), "free_bytes", lambda _: free)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    clone(model).fit(rows, y)
    assert torch.cuda.max_memory_allocated() - before < free


@pytest.mark.parametrize(
    "model", [bagged(tree(), 3), boosted(tree(2), 2)], ids=["bags", "boosters"]
)
def test_a_slice_that_runs_out_of_memory_is_halved(gpu, monkeypatch, model):
    X, y = smooth()
    expected, learner, sizes = fit_many(model, X, [y, 1 - y, y]), prepare.shallow_learner, []

    def cramped(engine, settings, search, task):
        sizes.append(task.live.shape[0])
        if sizes[-1] > most:
            raise gpu.backend.out_of_memory("out of memory")
        return learner(engine, settings, search, task)

    monkeypatch.setattr(prepare, "shallow_learner", cramped)
    most = 2
    for ours, theirs in zip(fit_many(model, gpu(X), [y, 1 - y, y]), expected, strict=True):
        assert_identical(ours, theirs)
    assert sizes[0] > 2
    most = 0
    with pytest.raises(gpu.backend.out_of_memory):
        clone(model).fit(gpu(X), y)


def test_zeros_leave_room_for_more_trees_in_a_slice(backend, plans, tile_cells):
    tile_cells(2560 if backend.backend.on_gpu else 320)  # a GPU's slice has an eighth of the tiles
    X, y = smooth(40, 64)
    model = bagged(tree(None), 4, n_jobs=1)
    model.fit(backend(X), y).fit(backend(X * (X > 1)), y)
    assert [plan.slices.size for plan in plans] == [2, 4]
