"""What every estimator has: fitting as a batch of one, predicting, and the fitted state."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .._core.engine import Array
from .._core.feature_matrix import dense
from .._core.prediction.metrics import ACCURACY, R_SQUARED, Metric
from .._data.constraints import plain_signs
from .._data.data_warnings import warn_of_suspects, warn_of_unseen_levels
from .._data.encoding import Schema
from .._data.frames.frame import Frame, is_frame
from .._data.level_matching import level_of
from .._data.parameters import check_integer
from .._data.reading import Reading, check_same_columns, read_one_models_rows, read_table
from .._data.rows import Rows
from .._data.tables.large_integers import check_integers
from .._data.tables.table import Numbers, Table
from .._data.targets import check_rows_to_score, label_numbers
from .._docstrings import shares_docs
from .._explain.contributions import Contributions, contributions, reasons
from .._explain.scorecard import Scorecard
from .._explain.shap import to_shap
from .._files.file_format import Target
from .._files.plain_data import pickled, unpickled
from .._files.writing import save
from .._fitted.combiners import Answers
from .._fitted.importances import feature_importances
from .._fitted.method_results import response
from .._fitted.models import Fitted
from .._fitted.predictor import Predictor
from .._fitted.trimming import compacted
from .._migration.pickles import with_new_arguments
from .._runtime.backends import backend_of, to_host
from .._runtime.devices import backend_for, by_name
from .._runtime.engines import engine_on, new_engine, running_on
from .._runtime.public_calls import answers_where_x_lives, where_x_lives
from .._scoring.truth import Truth, among_labels
from .._training.fit_warnings import warn_about, warn_unless_grown
from .._training.planning.memory_estimate import require_room_for_result
from .._training.progress import progress_bar
from .._training.spec import Spec
from .._training.train import Request, train
from .._types import Floats, Ints
from .dispatch import dispatched, keep_classes_with
from .labels import as_labels
from .torch_export import as_module

if TYPE_CHECKING:
    from onnx import ModelProto


class Estimator(BaseEstimator):
    """What every one of arrayboost's estimators has.

    Parameters
    ----------
    random_state : int, RandomState, Generator, torch.Generator or None, default=None
        The seed of every random draw. One seed gives one model on every back end. None draws a
        fresh seed. An ensemble's overrides its learner's.
    device : {"cpu", "cuda", "cuda:1", ...}, torch.device or None, default=None
        Where to train. None is where X lives, "cpu" is NumPy, and "cuda" is a GPU, through PyTorch
        or CuPy. It changes no model, and prediction runs where its own X lives. An ensemble's
        overrides its learner's.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns in training.
    feature_names_in_ : ndarray of shape (n_columns,)
        The columns' names, if X was a frame whose names are all text.
    """

    random_state: Any
    device: Any
    _fitted: Fitted

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on `device`, or else where X lives, and return the estimator.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            A NumPy, PyTorch or CuPy array, a pandas or Polars frame, a sparse matrix or tensor, or
            a list of rows. NaN is a missing value.
        y : array-like of shape (n_samples,)
            The labels or, for a regressor, the numbers to predict.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights. Only their ratios matter, and a row of weight 0 is as good as absent.
        """
        return self._fit(X, y, sample_weight)

    def predict(self, X: Any) -> Any:
        """Predict the label or value of each row, in X's library and on its device.

        Text labels come back in a NumPy array.
        """
        return self._respond("predict", X)

    @where_x_lives
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of a classifier on these rows, or a regressor's R squared."""
        rows, truth, metric = self._scored(X, y, sample_weight)
        with engine_on(backend_of(rows), getattr(self, "n_jobs", None)) as engine:
            return float(truth.scores_of(metric, self._predictor(rows), engine, rows)[0])

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the decrease in impurity. All are 0 if nothing was learnt."""
        models, schema = self._state()
        return schema.by_column(feature_importances(models, schema.n_features)[0])

    @property
    def used_features_(self) -> Ints:
        """The columns that some split reads, in rising order. An outside learner may read any."""
        return self._state().used_columns

    @property
    def split_feature_names_(self) -> NDArray[Any]:
        """The names of the features that learners split on. A category becomes several."""
        return np.array(self._state().schema.feature_names, dtype=object)

    @answers_where_x_lives
    def contributions(self, X: Any) -> Contributions:
        """Return each column's part in each prediction, as `Contributions`.

        The base plus the sum of the parts is `decision_function` for a boosted classifier, and
        otherwise `predict_proba` or `predict`. For axis stumps the parts are the exact Shapley
        values.
        """
        return contributions(self._state(), self._rows(X), getattr(self, "n_jobs", None))

    @shares_docs(fit)
    @where_x_lives
    def reasons(self, X: Any, top: int = 4, toward: Any = None) -> NDArray[Any]:
        """Name the columns that push each row's prediction furthest, strongest first.

        Parameters
        ----------
        top : int, default=4
            How many columns to name for each row.
        toward : label, {"higher", "lower"} or None, default=None
            The class to push toward or, for a regressor, the direction. None is each row's
            predicted class or, for a regressor, either way from the base.
        """
        check_integer("top", top, 1)
        rows, n_jobs, side = self._rows(X), getattr(self, "n_jobs", None), None
        if toward is not None:
            ways = ["lower", "higher"] if self._labels is None else self._labels.tolist()
            if np.ndim(toward) or toward not in ways:
                raise ValueError(f"toward must be None or one of {ways[:20]}, not {toward!r}.")
            side = np.full(rows.shape[1], ways.index(toward))
        elif is_classifier(self):
            with engine_on(backend_of(rows), n_jobs) as engine:
                side = to_host(self._predictor(rows).respond(engine, rows, Answers.labels))[0]
        return reasons(contributions(self._state(), rows, n_jobs), side, top)

    def scorecard(
        self, pdo: float | None = None, points: float = 600, odds: float = 50
    ) -> Scorecard:
        """Return a model of axis stumps as a `Scorecard`: a table of points that add up.

        Parameters
        ----------
        pdo : float or None, default=None
            The points that double the odds, for a booster of two classes. With None, the points are
            in the units of `contributions`.
        points : float, default=600
            With `pdo`, the score of a row that has the odds given next.
        odds : float, default=50
            With `pdo`, the odds for the second class that score `points`.
        """
        fitted, as_now = self._state(), copy.copy(self)
        return Scorecard(fitted, self._labels, as_now._table, pdo, points, odds)

    @answers_where_x_lives
    def encode(self, X: Any) -> Any:
        """Return the numbers that the learners see, which `split_feature_names_` names.

        They are dense float64, which is what shap reads, and live where X does.
        """
        rows = self._state().schema.encode(self._table(X))
        xp = backend_of(rows).xp
        return xp.astype(dense(rows)[0, ...], xp.float64)

    def to_shap(self) -> dict[str, Any]:
        """Return the model as `shap.TreeExplainer` accepts it, for rows from `encode`."""
        return to_shap(self._state())

    def to_onnx(self, dtype: Any = "float32") -> ModelProto:
        """Return the model as an ONNX graph, for rows of `dtype`: "float32" or "float64".

        The input is `X` or, for a frame with text, categories or dates, one for each column. The
        outputs are `label` and `probabilities`, or `prediction`.
        """
        from .._files.onnx import to_onnx

        return to_onnx(self._state(), self._labels, dtype)

    def to_torch(self, method: str = "predict") -> Any:
        """Return the model as a `torch.nn.Module` on the CPU, whose `forward` is `method`.

        That is "predict", "predict_proba", "predict_log_proba" or "decision_function". The module
        takes numbers shaped (..., n_features), which for a model of a frame come from `encode`.
        Text labels come back as places in `classes_`.
        """
        return as_module(self, method, [self._state()], np.arange(1), None)

    def compacted(self) -> Self:
        """Return a copy that predicts the same from only the columns in `used_features_`."""
        columns = self.used_features_
        small = self._copy_with(compacted(self._state(), columns))
        keep_signs_of(small, self._fitted.schema, columns)
        return small

    def save(self, path: Target) -> None:
        """Write the model to `path`, which may also be an open binary file. It uses no pickle."""
        group = for_saving(self), for_saving(getattr(self, "estimator_", None)), self._state()
        save(path, self._labels, [group])

    def __getstate__(self) -> dict[str, Any]:
        fitted = {"_fitted": pickled(self._fitted)} if self.__sklearn_is_fitted__() else {}
        return vars(self) | fitted | {"device": by_name(self.device)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(with_new_arguments(type(self), state))
        if "_fitted" in state:
            self._fitted = unpickled(state["_fitted"])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.array_api_support = True
        return tags

    # Fitting

    def _spec(self) -> Spec:
        """What to train, once every argument has been checked."""
        raise NotImplementedError

    def _methods(self) -> Collection[str]:
        """The names in the registry that its models may have."""
        raise NotImplementedError

    def _prior(self, spec: Spec) -> Fitted | None:
        return None

    def _training_rows(self, X: Any, y: Any, sample_weight: Any, is_fitted: bool) -> Rows:
        """Read rows to train on. Those of a fitted model must have its columns and classes."""
        table = self._checked(X, Reading()) if is_fitted else read_table(X)
        rows = read_one_models_rows(X, table, y, sample_weight, is_classifier(self))
        if not is_fitted or self._labels is None or rows.labels is None:
            return rows
        target = label_numbers(self._labels, rows.labels)[rows.target]
        if (is_new := (target < 0) & (rows.weights > 0)).any():
            raise ValueError(
                f"y has the label {rows.labels.tolist()[rows.target[is_new][0]]!r}, but the model "
                f"was fitted on {self._labels.tolist()[:20]}."
            )
        return replace(rows, target=np.maximum(target, 0), labels=self._labels)

    @where_x_lives
    def _fit(
        self, X: Any, y: Any, sample_weight: Any, held: tuple[Any, Any, Any] | None = None
    ) -> Self:
        """Train the model. held: `X_val`, `y_val` and `sample_weight_val`, if they were given."""
        spec = self._spec()
        backend_for(spec.device, backend_of(X))  # an absent one is refused before X is read
        prior, validation = self._prior(spec), None
        rows = self._training_rows(X, y, sample_weight, is_fitted=prior is not None)
        if held is not None:
            table = read_table(held[0], "X_val", Reading(keeps_text=isinstance(rows.table, Frame)))
            check_same_columns(rows.table, table)
            validation = read_one_models_rows(
                held[0], table, *held[1:], is_classifier(self), "_val"
            )
        to_fit = spec.n_estimators
        what = f"A model with n_estimators={to_fit}"
        require_room_for_result([(spec, np.array([to_fit]))], rows, what)
        check_integers(rows.table)
        if prior is None:
            warn_of_suspects(rows)
        else:
            spec = replace(spec, random_state=int(prior.models.seed[0]))
            to_fit -= int(prior.models.n_rounds[0])

        with progress_bar(spec.verbose, type(self).__name__, to_fit) as progress:
            ((_, fitted),) = train(
                spec, Request(spec.per_model(1), rows, validation), progress, prior
            )
        warn_about([fitted.models], None)
        if prior is not None:
            warn_unless_grown(prior.models, fitted.models, spec.n_estimators)
        keep_classes_with(self, y)
        return self._adopt(fitted, rows.labels)

    def _adopt(self, fitted: Fitted, labels: NDArray[Any] | None) -> Self:
        own_classes = np.arange(fitted.models.n_classes)[None]
        self._fitted = fitted._replace(models=replace(fitted.models, classes=own_classes))
        self.n_features_in_ = fitted.schema.n_columns
        self.__dict__.pop("feature_names_in_", None)
        if fitted.schema.names is not None:
            self.feature_names_in_ = np.array(fitted.schema.names, dtype=object)
        if labels is not None:
            self.classes_ = labels[fitted.models.classes[0]]
            self.n_classes_ = fitted.models.n_classes
        return self

    def _copy_with(self, fitted: Fitted) -> Self:
        """A copy that has these models of the same classes, and shares nothing else."""
        other: Self = object.__new__(type(self))
        other.__dict__.update(
            copy.deepcopy({k: x for k, x in vars(self).items() if k != "_fitted"})
        )
        Estimator._adopt(other, fitted, self._labels)
        return other

    # Predicting

    def _state(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._fitted

    @property
    def _labels(self) -> NDArray[Any] | None:
        """A fitted classifier's classes, which here are always in NumPy."""
        return vars(self).get("classes_")

    def _checked(self, X: Any, how: Reading) -> Table:
        """Read new rows, and check them against the training columns."""
        schema = self._state().schema
        table = read_table(X, "X", how._replace(keeps_text=bool(schema.categories)))
        schema.check(table, X, lambda: self)
        if schema.categories and table.labels is None and isinstance(table, Frame):
            schema.check_levels(table)
        return table

    def _table(self, X: Any, needs: NDArray[np.int8] | None = None) -> Table:
        """New rows to predict. A scorecard's pickle names this method."""
        table = self._checked(X, Reading(needs=needs, may_be_empty=True))
        warn_of_unseen_levels([(np.arange(1), self._fitted.used_categories())], table)
        return table

    def _rows(self, X: Any) -> Array:
        """X as [1, row, feature], where it lives. Only the features that splits read are sound."""
        schema = self._state().schema
        if not is_frame(X):
            return schema.encode(self._table(X))
        used = self._fitted.used_columns
        return schema.encode(self._table(X, schema.needs(used)), used=used)

    def _predictor(self, rows: Array) -> Predictor:
        return Predictor.of(self._fitted.models, backend_of(rows))

    @answers_where_x_lives
    def _respond(self, method: str, X: Any) -> Any:
        rows = self._rows(X)
        with engine_on(backend_of(rows), getattr(self, "n_jobs", None)) as engine:
            numbers = self._predictor(rows).respond(engine, rows, partial(response, method, None))
            return self._finished(method, numbers)

    def _stages(self, rows: Array, respond: Callable[[Answers], Any]) -> Iterator[Any]:
        """`respond(answers)` after each round. Nothing stays set up between them."""
        backend = backend_of(rows)
        stages = self._predictor(rows).stages(new_engine(backend), rows)
        while True:
            with backend.selected(), running_on(backend):
                answers = next(stages, None)
                if answers is None:
                    return
                response = respond(answers)
            yield response

    def _staged_score(self, X: Any, y: Any, sample_weight: Any) -> Iterator[float]:
        rows, truth, metric = self._scored(X, y, sample_weight)
        return self._stages(rows, lambda answers: float(truth.scores(metric, answers)[0]))

    def _present(self, method: str, answers: Answers) -> Any:
        """What the public `method` returns, given the single model's answers."""
        return self._finished(method, response(method, None, answers))

    def _finished(self, method: str, numbers: Array) -> Any:
        if method == "predict" and self._labels is not None:
            return as_labels(self._labels, numbers[0, :])
        return numbers[0, ...]

    def _scored(self, X: Any, y: Any, sample_weight: Any) -> tuple[Array, Truth, Metric]:
        """The encoded X, what it is to be scored against, and by what."""
        encoded = self._rows(X)
        check_rows_to_score(encoded.shape[1])
        rows = read_one_models_rows(X, Numbers(encoded), y, sample_weight, is_classifier(self))
        truth = Truth(
            backend_of(encoded), among_labels(rows, self._labels), self._fitted.models.classes
        )
        return encoded, truth, ACCURACY if is_classifier(self) else R_SQUARED


class Classifier(ClassifierMixin, Estimator):
    """What every classifier has.

    Attributes
    ----------
    n_classes_ : int
        The number of classes.
    """

    score = Estimator.score  # the mixin's cannot read CUDA tensors

    @property
    def classes_(self) -> Any:
        """The sorted labels of the rows of positive weight, in a NumPy array.

        After a fit under scikit-learn's `array_api_dispatch`, they live where its y did.
        """
        if self._labels is None:
            raise AttributeError(f"This {type(self).__name__} has no classes_ until it is fitted.")
        return dispatched(self, self._labels)

    @classes_.setter
    def classes_(self, labels: Any) -> None:
        self.__dict__["classes_"] = to_host(labels)

    def predict_proba(self, X: Any) -> Any:
        """Predict probabilities of shape (n_samples, n_classes), in the order of `classes_`."""
        return self._respond("predict_proba", X)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithm of `predict_proba`."""
        return self._respond("predict_log_proba", X)


class Regressor(RegressorMixin, Estimator):
    """What every regressor has."""

    score = Estimator.score


def keep_signs_of(model: Estimator, schema: Schema, columns: Ints) -> None:
    """Cut any `monotonic_cst` down to some columns, so that the model can be fitted to those."""
    for learner in model, getattr(model, "estimator", None), getattr(model, "estimator_", None):
        signs = plain_signs(getattr(learner, "monotonic_cst", None))
        names = schema.names or schema.labels or []
        if isinstance(signs, Mapping):
            kept = {names[column] for column in columns}
            vars(learner)["monotonic_cst"] = {x: signs[x] for x in signs if level_of(x) in kept}
        elif signs is not None:
            vars(learner)["monotonic_cst"] = np.asarray(signs)[columns].tolist()


def for_saving(estimator: Any) -> Any:
    """A copy of an estimator of ours with any `monotonic_cst` in a form that a file can hold."""
    if not isinstance(estimator, Estimator):
        return estimator
    plain = object.__new__(type(estimator))
    for name, value in estimator.get_params(deep=False).items():
        setattr(plain, name, plain_signs(value) if name == "monotonic_cst" else for_saving(value))
    return plain


def spec_of(estimator: Estimator) -> Spec:
    """What the estimator's arguments ask for. A bad one raises ParameterError."""
    return estimator._spec()


def adopt(estimator: Estimator, fitted: Fitted, labels: NDArray[Any] | None) -> Any:
    """Make `estimator` a single fitted model, whose classes are places in `labels`."""
    return estimator._adopt(fitted, labels)
