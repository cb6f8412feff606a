"""A model for each column of y, trained as one batch."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MetaEstimatorMixin,
    RegressorMixin,
    clone,
    is_classifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .._data.parameters import ParameterError, is_generator
from .._data.targets import by_output, label_numbers, read_target
from .._estimators.base import Estimator
from .._files.file_format import Target
from .._runtime.backends import backend_of, to_host, where_x_lives
from .batch import ModelBatch, contents_of
from .fit_many import fit_many


class MultiOutput(MetaEstimatorMixin, BaseEstimator):
    _batch: ModelBatch

    def __init__(self, estimator: Any, *, n_jobs: int | None = None) -> None:
        self.estimator = estimator
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train a copy of the estimator for each column of y, as one batch, where X lives.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
        X_val, y_val, sample_weight_val : default=None
            Rows for early stopping, in the same forms.
        """
        estimator, y = estimator_of(self), by_output(y)
        state, params = estimator.random_state, None
        if is_generator(state):  # each clone would start from the same state
            params = {"random_state": [copy.deepcopy(state) for _ in y]}
        y_val = None if y_val is None else by_output(y_val, "y_val")
        held = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        _check_rows(X, y)
        batch = fit_many(estimator, X, y, sample_weight=sample_weight, params=params, **held)
        holding(self, batch)
        return self

    @where_x_lives
    def predict(self, X: Any) -> Any:
        """Shaped (n_samples, n_outputs), where X lives. Text is NumPy."""
        found = self._fitted().predict(X)
        return backend_of(found).xp.matrix_transpose(found)

    @property
    def estimators_(self) -> list[Any]:
        """The fitted estimator of each output."""
        return list(self._fitted())

    def to_torch(self, method: str = "predict") -> Any:
        """As an estimator's `to_torch`. The outputs are stacked on the axis after the rows'.

        Probabilities and scores are over the sorted classes of all the outputs together.
        """
        return contents_of(self._fitted()).to_torch(self._batch, method, "after the rows")

    def save(self, path: Target) -> None:
        """Write the models to a path or an open binary file, without pickle."""
        contents_of(self._fitted()).save(path, self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_batch")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.single_output, tags.target_tags.multi_output = False, True
        return tags

    def _fitted(self) -> ModelBatch:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._batch

    def _truth(self, X: Any, y: Any) -> NDArray[Any]:
        """[output, row]."""
        truth, n_outputs = by_output(y), len(self._fitted())
        if len(truth) != n_outputs:
            raise ValueError(f"y has {len(truth)} outputs, but the model has {n_outputs}.")
        _check_rows(X, truth)
        return truth


class MultiOutputClassifier(ClassifierMixin, MultiOutput):
    """A classifier for each label, as scikit-learn's class of this name, trained as one batch.

    Parameters
    ----------
    estimator : one of arrayboost's classifiers, over its own learners
    n_jobs : int or None, default=None
        Threads, in place of the estimator's own `n_jobs`.

    Attributes
    ----------
    estimators_ : the fitted classifier of each output
    classes_ : a list with each output's classes
    n_features_in_, feature_names_in_
    """

    @property
    def classes_(self) -> list[NDArray[Any]]:
        batch = self._fitted()
        return [batch.classes_[own] for own in contents_of(batch).classes_of_each()]

    @where_x_lives
    def predict_proba(self, X: Any) -> list[Any]:
        """For each output, probabilities shaped (n_samples, its classes), where X lives."""
        found = self._fitted().predict_proba(X)
        backend = backend_of(found)
        return [
            backend.xp.take(found[output, ...], backend.send(own), axis=1)
            for output, own in enumerate(contents_of(self._batch).classes_of_each())
        ]

    def score(self, X: Any, y: Any) -> float:
        """The share of the rows whose every label is right."""
        truth, classes = read_target(self._truth(X, y), classifies=True), self._batch.classes_
        predicted = to_host(self._batch.predict(X))
        is_right = label_numbers(classes, predicted) == label_numbers(classes, truth)
        return float(is_right.all(axis=0).mean())


class MultiOutputRegressor(RegressorMixin, MultiOutput):
    """A regressor for each target, as scikit-learn's class of this name, trained as one batch.

    Parameters
    ----------
    estimator : one of arrayboost's regressors, over its own learners
    n_jobs : int or None, default=None
        Threads, in place of the estimator's own `n_jobs`.

    Attributes
    ----------
    estimators_ : the fitted regressor of each output
    n_features_in_, feature_names_in_
    """

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean of the outputs' R squared."""
        return float(np.mean(to_host(self._fitted().score(X, self._truth(X, y), sample_weight))))


def estimator_of(model: MultiOutput) -> Any:
    """A copy of its estimator, as each output's is fitted."""
    estimator, kind = model.estimator, "classifiers" if is_classifier(model) else "regressors"
    if not isinstance(estimator, Estimator) or is_classifier(estimator) != is_classifier(model):
        raise ParameterError(
            f"estimator must be one of arrayboost's {kind}, not {estimator!r}. For any other, use "
            f"scikit-learn's {type(model).__name__}."
        )
    has_threads = model.n_jobs is not None and hasattr(estimator, "n_jobs")
    return clone(estimator).set_params(**{"n_jobs": model.n_jobs} if has_threads else {})


def holding(model: Any, batch: ModelBatch) -> Any:
    """Make `model` a fitted one, whose outputs are the batch's models."""
    vars(model).pop("feature_names_in_", None)
    shared = (name for name in ("n_features_in_", "feature_names_in_") if hasattr(batch, name))
    vars(model).update({name: getattr(batch, name) for name in shared}, _batch=batch)
    return model


def _check_rows(X: Any, y: NDArray[Any]) -> None:
    """Here, since a batch's own message would speak of y's transpose."""
    shape: tuple[int, ...] = getattr(X, "shape", None) or (0,)
    if len(shape) == 2 and shape[0] != y.shape[1]:
        raise ValueError(f"X has {shape[0]:,} rows, but y has {y.shape[1]:,}.")
