"""`python -m arrayboost check`: does every device give NumPy's models, and how quickly?"""

import platform
import statistics
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import clone
from tqdm import tqdm

import arrayboost as ab

from .._comparison import Measurement, as_table, measure, timed
from .._runtime.backends import HOST, Backend, to_host
from .._runtime.devices import every_device
from .._runtime.graphs import capture_on
from .._runtime.hardware import hardware_name, held_bytes, library_version

LARGE_ROWS = 200_000
_MEMORY = "Memory from fit to fit"
_RECOVERY = "After a spoilt graph capture"
_TAKES = "Narrow rows, by our take", "Narrow rows, by the library's"
_FITS_FOR_MEMORY = 12
_MOST_GROWTH = 2**16  # bytes a fit; a lost graph is megabytes


class Case(NamedTuple):
    """One model and its data, to be fitted on every device."""

    title: str
    model: Any
    X: Any  # on the host
    y: NDArray[Any]  # with a model axis for a batch
    is_timed: bool = False

    def fit(self, model: Any, X: Any) -> Any:
        model.set_params(random_state=0)
        return model.fit(X, self.y) if self.y.ndim == 1 else ab.fit_many(model, X, self.y)

    def on(self, backend: Backend) -> Measurement:
        return measure(backend, self.model, self.fit, self.X, self.is_timed and backend is not HOST)


class Finding(NamedTuple):
    """How one device did in one case."""

    passed: bool
    verdict: str
    seconds: float | None = None
    detail: str | None = None  # an error or a warning


def check() -> dict[str, Any]:
    """The report, as JSON would hold it."""
    devices, cases = every_device(), list(_cases())
    findings: dict[str, dict[str, Any]] = {}
    for case in tqdm(cases, desc="Checking", unit="case", leave=False, disable=None):
        expected = case.on(HOST).bits
        findings[case.title] = {
            name: _compare(case, backend, expected)._asdict() for name, backend in devices.items()
        }
    findings[_MEMORY] = {name: _memory(backend)._asdict() for name, backend in devices.items()}
    if any(backend.on_gpu for backend in devices.values()):
        findings[_RECOVERY] = {name: _recovery(x)._asdict() for name, x in devices.items()}
        takes = {name: _narrow_takes(backend) for name, backend in devices.items()}
        for way, title in enumerate(_TAKES):
            findings[title] = {name: both[way]._asdict() for name, both in takes.items()}
    return {
        "arrayboost": ab.__version__,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "devices": {
            name: {"hardware": hardware_name(backend), "version": library_version(backend)}
            for name, backend in devices.items()
        },
        "findings": findings,
        "passed": all(x["passed"] for row in findings.values() for x in row.values()),
    }


def as_text(report: dict[str, Any]) -> str:
    devices = report["devices"]
    rows = [["", *devices]]
    rows += [[key.title(), *(x[key] for x in devices.values())] for key in ("hardware", "version")]
    notes = []
    for title, row in report["findings"].items():
        rows.append([title, *(_cell(x, row["numpy"]["seconds"]) for x in row.values())])
        notes += [f"{title}, on {name}: {x['detail']}" for name, x in row.items() if x["detail"]]
    heading = f"arrayboost {report['arrayboost']}, Python {report['python']}, {report['system']}"
    if not any(":" in name for name in devices):
        notes.append("No GPU was found. It needs a CUDA build of PyTorch, or CuPy.")
    ending = "Every device gave NumPy's models." if report["passed"] else "THE CHECK FAILED."
    return "\n".join([heading, "", *as_table(rows), "", *notes, ending])


def _cell(finding: dict[str, Any], on_numpy: float | None) -> str:
    if finding["seconds"] is None or on_numpy is None:
        return str(finding["verdict"])
    seconds = finding["seconds"]
    decimals = 2 if seconds < 0.01 else 0
    return f"{finding['verdict']}, {seconds * 1000:,.{decimals}f} ms ({on_numpy / seconds:.2f}x)"


def _table(n_rows: int, n_features: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Float32 features with repeats, gaps and subnormal values, and a target that needs them."""
    generator = np.random.default_rng(0)
    X = generator.standard_normal((n_rows, n_features), np.float32)
    target = X[:, 0] + X[:, 1] ** 2 + X[:, 2] + X[:, 3] + generator.standard_normal(n_rows)
    X[:, 1::2] = np.round(X[:, 1::2] * 4)
    X[::9, 0] = np.nan
    with np.errstate(under="ignore"):
        X[:, 2] *= np.float32(1e-40)
    return X, target


def _cases() -> Iterator[Case]:
    boost, bag, tree = ab.AdaBoostClassifier, ab.BaggingClassifier, ab.DecisionTreeClassifier
    X, target = _table(500, 6)
    two, three = target > 1, np.digitize(target, [0, 2])
    for title, model, y in (
        ("Discrete stumps", boost(), two),
        ("SAMME", boost(learning_rate=0.5), three),
        ("Real stumps", boost(algorithm="real"), two),
        ("Gentle, each class against the rest", boost(algorithm="gentle"), three),
        ("LogitBoost", boost(algorithm="logit"), three),
        ("Least squares", ab.AdaBoostRegressor(algorithm="least_squares"), target),
        ("Oblique stumps", boost(ab.ObliqueStump(n_directions=2)), two),
        ("Boosted trees", boost(tree(max_depth=3, max_features=3)), three),
        ("AdaBoost.R2", ab.AdaBoostRegressor(), target),
        ("Bagged stumps", bag(ab.DecisionStump()), two),
        ("Bagged full trees, soft votes", bag(voting="soft"), three),
        ("Bagged oblique trees", bag(tree(max_depth=3, n_directions=2)), two),
        ("Bagged regression trees", ab.BaggingRegressor(max_samples=0.3), target),
    ):
        yield Case(title, model.set_params(n_estimators=5), X, y)

    sparse = scipy.sparse.csr_array(np.where(X > 0.5, X, 0))
    yield Case("A sparse matrix, stumps", boost(n_estimators=5), sparse, two)
    yield Case("A sparse matrix, a forest", ab.RandomForestClassifier(5), sparse, three)

    X, target = _table(2_000, 10)
    yield Case("2,000 x 10, 100 stumps", boost(n_estimators=100), X, target > 1, True)
    y = target > np.linspace(0, 2, 32)[:, None]
    yield Case("32 models of 2,000 x 10, 20 stumps", boost(n_estimators=20), X, y, True)
    X, target = _table(LARGE_ROWS, 10)
    size = f"{LARGE_ROWS:,} x 10"
    yield Case(f"{size}, 30 stumps", boost(n_estimators=30), X, target > 1, True)
    binned = boost(ab.DecisionStump(max_bins=64), n_estimators=3)
    yield Case(f"{size}, 64 bins", binned, X, target > 1)
    if library := next(filter(find_spec, ("pandas", "polars")), None):
        columns = {f"x{index}": x for index, x in enumerate(X.T)}
        level = np.array(list("abcdefgh"))[X[:, 1].astype(np.int64) % 8]
        frame = import_module(library).DataFrame(columns | {"x1": level})
        title = f"{size}, a frame with a category, 30 stumps"
        yield Case(title, boost(n_estimators=30), frame, target > 1, True)


def _compare(case: Case, backend: Backend, expected: list[bytes]) -> Finding:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            found = case.on(backend)
        except Exception as error:  # to be reported, with the other cases' findings
            return Finding(False, "FAILED", detail=repr(error))
    detail = str(caught[0].message) if caught else None
    same, seconds = found.bits == expected, found.fit_seconds if case.is_timed else None
    return Finding(same, "same" if same else "DIFFERENT", seconds, detail)


def _memory(backend: Backend) -> Finding:
    """A leak shows in nearly every fit, unlike first uses and other programs on the device."""
    X, target = _table(10_000, 10)
    case, held = Case("", ab.AdaBoostClassifier(n_estimators=3), X, target > 1), []
    with warnings.catch_warnings(action="ignore"):  # the other cases have reported them
        try:
            for _ in range(_FITS_FOR_MEMORY):
                case.fit(clone(case.model), backend.send(X))
                held.append(held_bytes(backend))
        except Exception as error:
            return Finding(False, "FAILED", detail=repr(error))
    growth = statistics.quantiles([b - a for a, b in pairwise(held)], method="inclusive")[0]
    if growth > _MOST_GROWTH:
        return Finding(False, f"GROWS {growth / 1e6:.1f} MB a fit")
    return Finding(True, "flat")


def _narrow_takes(backend: Backend) -> list[Finding]:
    """Time a binned tree's gather of narrow rows in the namespace's way, and in the library's."""
    generator = np.random.default_rng(0)
    table = generator.integers(2**52, size=(LARGE_ROWS // 2, 2))
    indices = generator.integers(len(table), size=25 * LARGE_ROWS)
    expected = table.take(indices, axis=0)

    def as_the_library_does(x: Any, indices: Any, axis: int) -> Any:
        if backend.library == "torch":
            return x.index_select(axis, indices)
        return x.take(indices, axis)

    def finding(take: Callable[..., Any]) -> Finding:
        try:
            with backend.selected():
                work = partial(take, backend.send(table), backend.send(indices), axis=0)
                same = np.array_equal(to_host(work()), expected)  # which also loads the kernels
                seconds = min(timed(backend, work)[0] for _ in range(3))
        except Exception as error:
            return Finding(False, "FAILED", detail=repr(error))
        return Finding(same, "same" if same else "DIFFERENT", seconds)

    return [finding(backend.xp.take), finding(as_the_library_does)]


def _recovery(backend: Backend) -> Finding:
    """A wait spoils a capture. The library's random numbers and the next fit must not suffer."""
    if not backend.on_gpu or (capture := capture_on(backend)) is None:
        return Finding(True, "")
    X, target = _table(500, 6)
    case = Case("", ab.AdaBoostClassifier(n_estimators=3), X, target > 1)
    try:
        with backend.selected():
            one = backend.send(np.ones(1))
            with suppress(Exception), capture(lambda: to_host(one + one)):
                pass
            if backend.library == "torch":
                import_module("torch").randn(1, device=backend.device)
    except Exception as error:
        return Finding(False, "FAILED", detail=repr(error))
    finding = _compare(case, backend, case.on(HOST).bits)
    return (
        finding._replace(passed=False, verdict="NOT CAPTURED")
        if finding.passed and finding.detail
        else finding
    )
