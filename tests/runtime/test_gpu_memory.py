"""Fits under allocators and limits that the user has set."""

from importlib import import_module

import pytest
from numpy.testing import assert_array_equal

from arrayboost._runtime import gpu_memory
from arrayboost._runtime.graphs import capture_on
from arrayboost._runtime.hardware import held_bytes
from arrayboost._runtime.memory import require_memory
from tests.helpers import assert_identical, boosted, smooth

MIB = 2**20


def assert_fits_and_predicts(gpu):
    X, y = smooth()
    expected, model = boosted(None, 3).fit(X, y), boosted(None, 3).fit(gpu(X), y)
    assert_identical(model, expected)
    assert_array_equal(gpu.read(model.predict_proba(gpu(X))), expected.predict_proba(X))


@pytest.fixture
def cupy(gpu):
    if gpu.name != "cupy":
        pytest.skip("is about CuPy")
    return import_module("cupy")


@pytest.mark.parametrize("free", [0, 1000 * MIB])
def test_a_pluggable_allocator_runs_eagerly_and_refuses_nothing(gpu, monkeypatch, free):
    if gpu.name != "cuda":
        pytest.skip("is about PyTorch")

    def no_statistics(device=None):
        raise RuntimeError("CUDAPluggableAllocator does not yet support getDeviceStats.")

    cuda = import_module("torch").cuda
    monkeypatch.setattr(cuda, "memory_reserved", no_statistics)
    monkeypatch.setattr(cuda, "memory_allocated", no_statistics)
    monkeypatch.setattr(cuda, "mem_get_info", lambda device=None: (free, 2000 * MIB))
    assert gpu.backend.free_bytes() == max(free, gpu_memory.ASSUMED_BYTES)
    assert held_bytes(gpu.backend) == 2000 * MIB - free
    assert capture_on(gpu.backend) is None
    require_memory(gpu.backend, 2**50, "It")
    assert_fits_and_predicts(gpu)


def test_the_librarys_own_allocator_refuses_what_cannot_fit(gpu):
    with pytest.raises(MemoryError, match="of memory is free"):
        require_memory(gpu.backend, 2**50, "It")


def test_a_limit_on_cupys_pool_is_heeded(gpu, cupy, request):
    pool = cupy.get_default_memory_pool()
    limit = pool.get_limit()
    request.addfinalizer(lambda: pool.set_limit(size=limit))
    pool.free_all_blocks()
    pool.set_limit(size=pool.used_bytes() + 100 * MIB)
    held = cupy.empty(30 * MIB, "uint8")
    assert gpu.backend.free_bytes() == 100 * MIB - held.nbytes
    with pytest.raises(MemoryError, match="of memory is free"):
        require_memory(gpu.backend, 80 * MIB, "It")
    with pytest.raises(MemoryError), capture_on(gpu.backend)(lambda: cupy.empty(80 * MIB, "uint8")):
        pass
    assert_fits_and_predicts(gpu)


def test_another_pool_counts_its_cache_and_its_limit_but_refuses_nothing(gpu, cupy):
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        cupy.empty(200 * MIB, "uint8")  # which is freed at once, into the cache
        assert gpu.backend.free_bytes() == gpu.backend.device.mem_info[0] + 200 * MIB
        pool.set_limit(size=250 * MIB)
        assert gpu.backend.free_bytes() == 250 * MIB
        require_memory(gpu.backend, 2**50, "It")
        assert_fits_and_predicts(gpu)
    pool.free_all_blocks()


@pytest.mark.parametrize("free", [0, 1000 * MIB])
def test_an_allocator_that_tells_nothing_refuses_nothing(gpu, cupy, monkeypatch, free):
    pool = cupy.get_default_memory_pool()
    monkeypatch.setattr(gpu_memory, "cupy_bytes_for_a_new_pool", lambda: free)
    with cupy.cuda.using_allocator(lambda size: pool.malloc(size)):
        assert gpu.backend.free_bytes() == max(free, gpu_memory.ASSUMED_BYTES)
        assert (capture_on(gpu.backend) is None) == (free == 0)
        require_memory(gpu.backend, 2**50, "It")
        assert_fits_and_predicts(gpu)


def test_pytorchs_share_of_the_device_caps_the_free_memory(gpu, monkeypatch):
    if gpu.name != "cuda":
        pytest.skip("is about PyTorch")
    cuda = import_module("torch").cuda
    share = 100 * MIB / cuda.mem_get_info()[1]
    monkeypatch.setattr(cuda, "get_per_process_memory_fraction", lambda _: share, raising=False)
    assert gpu.backend.free_bytes() <= 100 * MIB
    with pytest.raises(MemoryError):
        require_memory(gpu.backend, 200 * MIB, "This")
    assert_fits_and_predicts(gpu)
