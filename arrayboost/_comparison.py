"""Fitting one estimator on every back end present, to compare their times and their bits."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ._batch.batch import ModelBatch
from ._batch.multioutput import MultiOutput
from ._data.frames.frame import is_frame
from ._data.parameters import draw_seeds
from ._data.reading import read_table
from ._data.tables.table import Numbers
from ._estimators.base import Estimator
from ._files.plain_data import to_plain
from ._runtime.backends import HOST, Backend, to_host
from ._runtime.devices import every_device
from ._runtime.hardware import hardware_name


class Measurement(NamedTuple):
    """One fit on one back end, with its times."""

    fitted: Any
    fit_seconds: float
    predict_seconds: float
    bits: list[bytes]  # of all that was learnt, and of what it says of the rows


class BackendResult(NamedTuple):
    """How one back end did in `compare_backends`. If it raised, its times are NaN.

    Attributes
    ----------
    backend : str
        Its name, such as "numpy" or "cuda:0".
    hardware : str
        The name of its processor or GPU.
    fit_seconds : float
        The time of one fit.
    predict_seconds : float
        The time to predict all the training rows.
    fit_speed : float
        How many times as fast as NumPy it fitted.
    predict_speed : float
        How many times as fast as NumPy it predicted.
    identical : bool
        Whether its model and its predictions are NumPy's, bit for bit.
    error : str or None
        What it raised, if anything.

    Examples
    --------
    >>> from arrayboost import DecisionStump, compare_backends
    >>> first = compare_backends(DecisionStump(), [[1], [3]], [0, 1]).rows[0]
    >>> first.backend, first.fit_speed
    ('numpy', 1.0)
    """

    backend: str
    hardware: str
    fit_seconds: float
    predict_seconds: float
    fit_speed: float
    predict_speed: float
    identical: bool
    error: str | None = None


@dataclass(frozen=True, repr=False)
class BackendReport:
    """What `compare_backends` found. It prints as a table.

    Attributes
    ----------
    rows : list of BackendResult
        One for each back end, with NumPy's first.

    Examples
    --------
    >>> from arrayboost import DecisionStump, compare_backends
    >>> report = compare_backends(DecisionStump(), [[1], [3]], [0, 1])
    >>> report.to_frame().loc[0, "backend"]
    'numpy'
    """

    rows: list[BackendResult]

    @property
    def identical(self) -> bool:
        """Whether every back end gave NumPy's bits."""
        return all(row.identical for row in self.rows)

    def to_frame(self) -> Any:
        """Return the rows as a pandas frame."""
        return import_module("pandas").DataFrame(self.rows)

    def __repr__(self) -> str:
        cells = [["Back end", "Hardware", "Fit", "Speed", "Predict", "Speed", "Same bits as NumPy"]]
        for x in self.rows:
            fit = f"{x.fit_seconds * 1000:,.0f} ms", f"{x.fit_speed:.2f}x"
            predict = f"{x.predict_seconds * 1000:,.1f} ms", f"{x.predict_speed:.2f}x"
            verdict = x.error or ("yes" if x.identical else "NO")
            cells.append([x.backend, x.hardware, *fit, *predict, verdict])
        return "\n".join(as_table(cells))


def compare_backends(estimator: Any, X: Any, y: Any) -> BackendReport:
    """Fit a copy of the estimator on every back end and device present, and compare them.

    Each has a warm-up first. A back end that raises, as a GPU may for lack of memory, has the error
    in its row of the `BackendReport`.

    Parameters
    ----------
    estimator : one of arrayboost's estimators
        It is left as it is. With no `random_state`, all the copies get one fresh seed.
    X : array or data frame
        The rows, as the estimator's `fit` takes them. A dense array is sent to each device before
        it is timed. A frame or a sparse matrix trains through `device`, so its times include
        encoding and sending it, and it is predicted on the host.
    y : array-like
        The labels or numbers to predict.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import AdaBoostClassifier, compare_backends
    >>> X, y = load_iris(return_X_y=True)
    >>> compare_backends(AdaBoostClassifier(n_estimators=5), X, y).identical
    True
    """
    model = clone(estimator)
    seeded = model.estimator if isinstance(model, MultiOutput) else model
    if not isinstance(seeded, Estimator):
        raise TypeError(f"estimator must be one of arrayboost's, not {estimator!r}.")
    seeded.random_state = int(draw_seeds(seeded.random_state, 1)[0])
    rows, y = X if is_frame(X) else _plain_rows(X), to_host(y)

    def fit(model: Any, X: Any) -> Any:
        return model.fit(X, y)

    expected, results = measure(HOST, model, fit, rows), []
    for name, backend in every_device().items():
        described = name, hardware_name(backend)
        try:
            found = expected if backend is HOST else measure(backend, model, fit, rows)
        except Exception as error:  # to be reported beside the others
            results.append(
                BackendResult(*described, np.nan, np.nan, np.nan, np.nan, False, repr(error))
            )
            continue
        times = found.fit_seconds, found.predict_seconds
        speeds = expected.fit_seconds / times[0], expected.predict_seconds / times[1]
        results.append(BackendResult(*described, *times, *speeds, found.bits == expected.bits))
    return BackendReport(results)


def measure(
    backend: Backend, model: Any, fit: Callable[[Any, Any], Any], X: Any, warms_up: bool = True
) -> Measurement:
    """Time a copy of the model on one back end, as `fit(model, X)`. A dense X is sent there."""
    X = backend.send(X) if isinstance(X, np.ndarray) else X
    argument = "estimator__device" if isinstance(model, MultiOutput) else "device"
    model = clone(model).set_params(**{argument: backend})

    def predict(fitted: Any) -> Any:
        return getattr(fitted, "predict_proba", fitted.predict)(X)

    if warms_up:  # a GPU loads its kernels on first use
        predict(fit(quick_copy(model), X))
    fit_seconds, fitted = timed(backend, lambda: fit(clone(model), X))
    predict_seconds, answers = timed(backend, lambda: predict(fitted))
    bits = [to_host(x).tobytes() for x in (answers if isinstance(answers, list) else [answers])]
    return Measurement(fitted, fit_seconds, predict_seconds, bits + bits_of(fitted))


def timed(backend: Backend, work: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds until the device has finished the work, and its result."""
    backend.wait()
    start = time.perf_counter()
    result = work()
    backend.wait()
    return time.perf_counter() - start, result


def quick_copy(model: Any) -> Any:
    """A copy of the estimator with at most two rounds or bags."""
    names = ("n_estimators", "estimator__n_estimators")
    return clone(model).set_params(
        **{k: min(x, 2) for k, x in model.get_params().items() if k in names}
    )


def bits_of(fitted: Any) -> list[bytes]:
    """Everything that a model, a batch or a multi-output estimator has learnt."""
    if isinstance(fitted, MultiOutput | ModelBatch):
        models = fitted.estimators_ if isinstance(fitted, MultiOutput) else fitted
        return [bits for model in models for bits in bits_of(model)]
    return [x.tobytes() for x in to_plain(fitted._fitted)[1].values()]


def as_table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _plain_rows(X: Any) -> Any:
    """An X that is no frame, as an array or a sparse matrix on the host."""
    table = read_table(X).to_host()
    return table.as_x() if isinstance(table, Numbers) else X
