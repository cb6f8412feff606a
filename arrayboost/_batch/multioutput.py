"""A model for each column of y, trained as one batch."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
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
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .._data.indexes import warn_of_other_order
from .._data.parameters import ParameterError, is_generator
from .._data.tables.numeric_arrays import refuse_iterators
from .._data.targets import (
    by_output,
    check_column_names,
    check_rows_to_score,
    column_names,
    label_numbers,
    read_target,
)
from .._docstrings import shares_docs
from .._estimators.base import Estimator, for_saving
from .._estimators.boosting import AdaBoostClassifier
from .._estimators.dispatch import dispatched, keep_classes_with
from .._files.file_format import Target
from .._runtime.backends import backend_of, to_host
from .._runtime.public_calls import answers_where_x_lives, where_x_lives
from .batch import ModelBatch, contents_of, probabilities_of_own_classes
from .fit_many import fit_many


class MultiOutput(MetaEstimatorMixin, BaseEstimator):
    """What the two multi-output estimators share.

    Parameters
    ----------
    n_jobs : int or None, default=None
        The number of CPU threads, in place of the estimator's own `n_jobs`.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns in training.
    feature_names_in_ : ndarray of shape (n_columns,)
        The columns' names, if X was a frame whose names are all text.
    """

    _batch: ModelBatch
    _output_names: list[str] | None = None  # if y was a frame

    def __init__(self, estimator: Any, *, n_jobs: int | None = None) -> None:
        self.estimator = estimator
        self.n_jobs = n_jobs

    @shares_docs(AdaBoostClassifier.fit)
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        **aliases: Any,
    ) -> Self:
        """Train a copy of the estimator for each column of y, as one batch.

        Parameters
        ----------
        y : array-like of shape (n_samples, n_outputs)
            The labels or numbers to predict, with a column for each output. If it is a frame, the
            frames given as `y_val` and to `score` must have its columns, in the same order.
        **aliases : dict
            Under metadata routing, the arguments that the estimator requests by other names.
        """
        refuse_iterators(X, "X")  # before y, which a loader would hold too
        estimator, outputs, names = estimator_of(self), by_output(y), column_names(y)
        state, params = estimator.random_state, None
        if is_generator(state):  # each clone would start from the same state
            params = {"random_state": [copy.deepcopy(state) for _ in outputs]}
        held = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        arguments = self._routed({"sample_weight": sample_weight} | held, aliases)
        if (y_val := arguments.get("y_val")) is not None:
            check_column_names(y_val, "y_val", names, "y")
            warn_of_other_order(arguments.get("X_val"), y_val=y_val)
            arguments["y_val"] = by_output(y_val, "y_val")
        _check_rows(X, outputs)
        warn_of_other_order(X, y=y)
        holding(self, fit_many(estimator, X, outputs, params=params, **arguments), names)
        keep_classes_with(self, y)
        return self

    @answers_where_x_lives
    def predict(self, X: Any) -> Any:
        """Predict in the shape (n_samples, n_outputs), where X lives. Text comes back in NumPy."""
        found = self._fitted().predict(X)
        return backend_of(found).xp.matrix_transpose(found)

    @property
    def estimators_(self) -> list[Any]:
        """The fitted estimator of each output."""
        return list(self._fitted())

    def to_torch(self, method: str = "predict") -> Any:
        """Return a `torch.nn.Module` whose `forward` is `method`.

        The outputs are stacked on the axis after the rows'. Probabilities and scores are over the
        sorted classes of all the outputs together.
        """
        return contents_of(self._fitted()).to_torch(self._batch, method, "after the rows")

    def save(self, path: Target) -> None:
        """Write the models to `path`, which may also be an open binary file. It uses no pickle."""
        contents_of(self._fitted()).save(path, _Saved(self, self._output_names))

    def get_metadata_routing(self) -> MetadataRouter:
        """Return scikit-learn's description of what `fit` passes on to the estimator's `fit`."""
        fit_to_fit = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__)
        return router.add(estimator=self.estimator, method_mapping=fit_to_fit)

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

    def _routed(self, arguments: dict[str, Any], aliases: dict[str, Any]) -> dict[str, Any]:
        """The arguments of `fit` that are for the estimator, under its names for them."""
        if get_config()["enable_metadata_routing"]:
            given = {name: x for name, x in (arguments | aliases).items() if x is not None}
            return dict(process_routing(self, "fit", **given)["estimator"]["fit"])
        if aliases:
            raise TypeError(
                f"{type(self).__name__}.fit() got an unexpected keyword argument {min(aliases)!r}."
            )
        return arguments

    def _truth(self, X: Any, y: Any) -> NDArray[Any]:
        """The checked y as an [output, row] array."""
        truth, n_outputs = by_output(y), len(self._fitted())
        if len(truth) != n_outputs:
            raise ValueError(f"y has {len(truth)} outputs, but the model has {n_outputs}.")
        check_outputs(self, y)
        warn_of_other_order(X, y=y)
        _check_rows(X, truth)
        check_rows_to_score(truth.shape[1])
        return truth


class _Saved(NamedTuple):
    """What a file's `multioutput` entry holds. The writer asks for it as it does an estimator."""

    model: MultiOutput
    output_names: list[str] | None

    def get_params(self, deep: bool) -> dict[str, Any]:
        arguments = {name: for_saving(x) for name, x in self.model.get_params(deep).items()}
        return arguments | {"output_names": self.output_names}


@shares_docs()
class MultiOutputClassifier(ClassifierMixin, MultiOutput):
    """A classifier for each column of y, as in scikit-learn, but trained as one batch.

    Parameters
    ----------
    estimator : classifier
        One of arrayboost's stumps or trees, or an ensemble of them.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import AdaBoostClassifier
    >>> from arrayboost.multioutput import MultiOutputClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> labels = y[:, None] == [0, 2]
    >>> MultiOutputClassifier(AdaBoostClassifier()).fit(X, labels).predict(X[:1])
    array([[ True, False]])
    """

    @property
    def classes_(self) -> list[Any]:
        """A list with each output's sorted labels."""
        batch = self._fitted()
        places = contents_of(batch).classes_of_each()
        return [dispatched(self, batch.classes_[own]) for own in places]

    @answers_where_x_lives
    def predict_proba(self, X: Any) -> list[Any]:
        """Return a list of each output's probabilities, shaped (n_samples, its classes)."""
        return probabilities_of_own_classes(self._fitted(), X)

    def score(self, X: Any, y: Any) -> float:
        """Return the share of the rows whose every label is right."""
        truth, classes = read_target(self._truth(X, y), classifies=True), self._batch.classes_
        predicted = to_host(self._batch.predict(X))
        is_right = label_numbers(classes, predicted) == label_numbers(classes, truth)
        return float(is_right.all(axis=0).mean())


@shares_docs()
class MultiOutputRegressor(RegressorMixin, MultiOutput):
    """A regressor for each column of y, as in scikit-learn, but trained as one batch.

    Parameters
    ----------
    estimator : regressor
        arrayboost's regression tree, or an ensemble of it.

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> from arrayboost import DecisionTreeRegressor
    >>> from arrayboost.multioutput import MultiOutputRegressor
    >>> X, y = load_linnerud(return_X_y=True)
    >>> MultiOutputRegressor(DecisionTreeRegressor()).fit(X, y).predict(X[:1])
    array([[191.,  36.,  50.]])
    """

    @where_x_lives
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the mean of the outputs' R squared."""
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


def check_outputs(model: MultiOutput, y: Any) -> None:
    """Refuse a frame whose columns are not the outputs that the model was fitted to."""
    check_column_names(y, "y", model._output_names, "the y that was fitted")  # noqa: SLF001


def holding(model: Any, batch: ModelBatch, output_names: list[str] | None) -> Any:
    """Make `model` a fitted one, whose outputs are the batch's models."""
    vars(model).pop("feature_names_in_", None)
    shared = (name for name in ("n_features_in_", "feature_names_in_") if hasattr(batch, name))
    vars(model).update({name: getattr(batch, name) for name in shared}, _batch=batch)
    vars(model).update(_output_names=output_names)
    return model


def _check_rows(X: Any, y: NDArray[Any]) -> None:
    """Refuse a y of another length than X. A batch's own message would speak of y's transpose."""
    shape: tuple[int, ...] = getattr(X, "shape", None) or (0,)
    if len(shape) == 2 and shape[0] != y.shape[1]:
        raise ValueError(f"X has {shape[0]:,} rows, but y has {y.shape[1]:,}.")
