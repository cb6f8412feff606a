import os
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from arrayboost._core.shallow.layout import Layout
from arrayboost._runtime import engines, graphs
from arrayboost._runtime.backends import backend_of, to_host
from arrayboost._runtime.devices import present_backends
from arrayboost._training import slices
from arrayboost._training.planning import plan
from arrayboost._training.planning.slice_choice import choose_slices

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ABSENT = {
    "numpy": "",
    "strict": "array-api-strict is not installed",
    "torch": "PyTorch is not installed",
    "cuda": "PyTorch finds no CUDA device",
    "cupy": "CuPy is not installed, or finds no CUDA device",
}


@cache
def available():
    found = present_backends()
    if find_spec("array_api_strict"):
        import array_api_strict as strict

        strict.set_array_api_strict_flags(
            api_version="2024.12",
            boolean_indexing=False,
            data_dependent_shapes=True,
            enabled_extensions=(),
        )
        found["strict"] = backend_of(strict.empty(0, device=strict.Device("device1")))
    return found


class Place:
    """A back end as a test uses it."""

    def __init__(self, name, backend=None):
        self.name, self.backend = name, backend or available()[name]

    def __call__(self, x, dtype=None):
        """`x` on this back end. NumPy's copy is read-only, to catch writes to the caller's data."""
        x = np.array(x, dtype)
        x.flags.writeable = False
        return self.backend.send(x)

    def column(self, values):
        return self(np.reshape(values, (-1, 1)), np.float64)

    def read(self, x):
        """A result in NumPy, which must have come back in this library and on this device."""
        assert backend_of(x) is self.backend
        return to_host(x)

    def engine(self):
        return engines.engine_on(self.backend, 1)


def pytest_addoption(parser):
    parser.addoption("--backend", choices=list(ABSENT), help="test only this one; fail if absent")


def pytest_configure(config):
    name = config.getoption("--backend")
    if name and name not in available():
        raise pytest.UsageError(f"--backend {name}: {ABSENT[name]}")


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        only = metafunc.config.getoption("--backend")
        metafunc.parametrize("backend", [only] if only else list(ABSENT), indirect=True)


@pytest.fixture
def backend(request):
    if request.param not in available():
        pytest.skip(ABSENT[request.param])
    return Place(request.param)


@pytest.fixture
def gpu(backend):
    if not backend.backend.on_gpu:
        pytest.skip("needs a GPU")
    return backend


@pytest.fixture
def tile_cells(monkeypatch):
    """Call this to set the tile size, so that small data takes the paths that large data does."""

    def use(cells):
        monkeypatch.setattr(engines, "CPU_TILE_CELLS", cells)
        monkeypatch.setattr(engines, "GPU_TILE_CELLS", cells)

    return use


@pytest.fixture
def fixed_shapes(monkeypatch):
    """Call this to run as on a GPU."""
    tuning = engines.tuning_for

    def use():
        monkeypatch.setattr(
            engines, "tuning_for", lambda backend: tuning(backend)._replace(fixed_shapes=True)
        )
        monkeypatch.setattr(graphs, "capture_numpy", None)  # a tape is for a CPU's own plans
        monkeypatch.setattr(plan, "_FIRST_GAP", 4)  # so that short fits cross a look too

    return use


@pytest.fixture
def force(monkeypatch):
    """Call this with a search's name, and any layout, to hand every fit a plan that takes them."""

    def use(search, layout=Layout("dense")):  # noqa: B008
        def plan_fit(work, settings, limits):
            varies = search != "shallow" and (settings.is_deep or settings.max_features)
            is_fixed = limits.on_gpu and not varies and layout.name != "screened"
            return plan.Plan(
                search,
                reasons=(),
                layout=layout,
                entries_in_a_tile=limits.tile_cells,
                slices=choose_slices(work, settings, limits, search),
                fixed_shapes=is_fixed,
                captures=is_fixed and limits.can_capture and work.repeats_task,
                longest_gap=4,
            )

        monkeypatch.setattr(slices, "plan_fit", plan_fit)

    return use


@pytest.fixture
def plans(monkeypatch):
    """The plans that fits have made so far."""
    made = []
    monkeypatch.setattr(slices, "plan_fit", lambda *x: made.append(plan.plan_fit(*x)) or made[-1])
    return made


@pytest.fixture
def trained_on(monkeypatch):
    """The X of each job that has been trained so far."""
    seen, measure = [], slices.workload_of
    monkeypatch.setattr(slices, "workload_of", lambda *x: seen.append(x[1].X) or measure(*x))
    return seen


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def client():
    """Two worker processes. They are forks of one that has done the imports, to start quickly."""
    import dask
    from distributed import Client, LocalCluster
    from distributed.utils import get_mp_context

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        get_mp_context().set_forkserver_preload(["distributed", "arrayboost.dask"])
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
            Client(cluster) as client,
        ):
            yield client


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"
