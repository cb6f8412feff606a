"""One model over a Dask cluster. It needs the `dask` extra."""

import uuid
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from ._batch.multioutput import MultiOutput
from ._batch.one_model import check_one_model
from ._cluster.boosting import boost
from ._cluster.encoding import Collections, read_partitions, read_validation
from ._cluster.partitions import blocks_of, check_collection, is_array
from ._cluster.support import check_supported
from ._cluster.workers import Workers
from ._data.parameters import has_validation
from ._data.weights import check_class_names
from ._estimators.base import Estimator, adopt, spec_of
from ._estimators.torch_export import check_method
from ._runtime.backends import backend_of
from ._training.boosting.checks import check_targets
from ._training.fit_warnings import warn_about
from ._training.progress import progress_bar

__all__ = ["fit", "predict"]


def fit(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    client: Any = None,
    *,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
    verbose: int = 0,
) -> Any:
    """Return a fitted copy of the estimator, equal bit for bit to its fit on the whole table.

    Parameters
    ----------
    estimator : AdaBoostClassifier or AdaBoostRegressor
        A booster of stumps, or of trees of depth 4 or less, with `max_bins`. Each worker finds the
        booster's `device` for itself.
    X : Dask array or frame
        The rows, in NumPy, CuPy or pandas partitions.
    y : Dask array or series
        The labels or numbers to predict. Its partitions need not be X's.
    sample_weight : Dask array or series, default=None
        The rows' weights. Its partitions need not be X's.
    client : distributed.Client, default=None
        The cluster's client. None is the current one.
    X_val : Dask array or frame, default=None
        Rows for early stopping, by the default score or by `scoring="loss"`.
    y_val : Dask array or series, default=None
        The labels or numbers of `X_val`.
    sample_weight_val : Dask array or series, default=None
        The weights of `X_val`.
    verbose : int, default=0
        1 shows a progress bar, as the estimator's own `verbose` does.

    Examples
    --------
    >>> import dask.array as da
    >>> from distributed import Client, LocalCluster
    >>> import arrayboost as ab
    >>> X = da.arange(100, chunks=50)[:, None]
    >>> booster = ab.AdaBoostClassifier(ab.DecisionStump(max_bins=256))
    >>> here = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    >>> with LocalCluster(n_workers=2, processes=False, **here) as cluster, Client(cluster):
    ...     model = ab.dask.fit(booster, X, X[:, 0] >= 30)
    >>> model.estimators_[0].threshold_
    29.5
    """
    if not isinstance(estimator, Estimator):
        raise TypeError(f"estimator must be one of arrayboost's boosters, not {estimator!r}.")
    model = clone(estimator)
    spec = spec_of(model)
    validates = has_validation(X_val, y_val, sample_weight_val, spec.stopping is not None)
    check_supported(spec, getattr(model, "warm_start", False), validates)
    class_weight = spec.class_weight if isinstance(spec.class_weight, dict) else {}
    client = client or _module("distributed").get_client()
    workers, validation = Workers(client), Workers(client)
    workers.require(spec.device)
    try:
        with (
            progress_bar(verbose or spec.verbose, type(model).__name__, spec.n_estimators) as bar,
            np.errstate(all="ignore"),  # of the row that stands in for the workers' own
        ):
            training, classifies = Collections(X, y, sample_weight), is_classifier(model)
            whole = read_partitions(workers, training, classifies, class_weight, spec.device)
            check_class_names({x: w for x, w in class_weight.items() if w}, whole.labels)
            if validates:
                held = Collections(X_val, y_val, sample_weight_val)
                extremes = read_validation(validation, held, whole, class_weight, spec.device)
                check_targets(spec, *extremes, "y_val")
            fitted = boost(workers, validation, spec, whole, bar)
    finally:
        workers.release()
        validation.release()
    warn_about([fitted.models], None)
    return adopt(model, fitted, whole.labels)


def predict(model: Any, X: Any, method: str = "predict") -> Any:
    """Return what a fitted model's `method` gives for each partition of X, lazily.

    That is an array for an array. For a frame it is a series with X's index or, if the answers have
    a class axis, a frame with a column for each class. A multi-output model's `predict` has a
    column for each output, and its `predict_proba` is a list with a collection for each.

    Parameters
    ----------
    model : fitted estimator
        Any of arrayboost's, however it was fitted. For a batch, pick one model.
    X : Dask array or frame
        The rows to predict.
    method : str, default="predict"
        "predict", "predict_proba", "predict_log_proba" or "decision_function".

    Examples
    --------
    >>> import dask.array as da
    >>> import arrayboost as ab
    >>> model = ab.DecisionStump().fit([[1], [2]], [0, 1])
    >>> ab.dask.predict(model, da.arange(4, chunks=2)[:, None]).compute()
    array([0, 0, 1, 1])
    """
    if not isinstance(model, MultiOutput):
        check_one_model(model, "dask.predict")
    check_method(model, method)
    if isinstance(model, MultiOutput) and method == "predict_proba":
        return [predict(of_output, X, method) for of_output in model.estimators_]
    dask, arrays = _module("dask"), _module("dask.array")
    check_collection(X, "X")
    shared = dask.delayed(model, name=f"model-{uuid.uuid4().hex}", traverse=False)
    if not is_array(X):
        meta = _indexed(method, X._meta, model)
        return X.map_partitions(
            partial(_indexed, method), shared, meta=meta, enforce_metadata=False
        )
    empty = _answers(model, method, backend_of(X._meta).send(np.zeros((0, *X.shape[1:]))))
    answer = dask.delayed(_answers)
    parts = [
        arrays.from_delayed(answer(shared, method, block), (length, *empty.shape[1:]), meta=empty)
        for block, length in zip(blocks_of(X), X.chunks[0], strict=True)
    ]
    return arrays.concatenate(parts, allow_unknown_chunksizes=True)


def _answers(model: Any, method: str, X: Any) -> Any:
    return getattr(model, method)(X)


def _indexed(method: str, X: Any, model: Any) -> Any:
    """The answers for a pandas frame, under its index."""
    pandas, answers = _module("pandas"), _answers(model, method, X)
    dtype = answers.dtype if answers.dtype.kind != "U" else object
    if answers.ndim == 1:
        return pandas.Series(answers, X.index, dtype, method)
    columns = model._output_names if isinstance(model, MultiOutput) else model._labels
    return pandas.DataFrame(answers, X.index, columns, dtype)


def _module(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError("arrayboost.dask needs Dask, which the `dask` extra installs.") from error
