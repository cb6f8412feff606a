"""What every estimator has: fitting as a batch of one, predicting, and the fitted state."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .._core.engine import Array
from .._data.inputs import Inputs
from .._data.parameters import check_seed, draw_seeds
from .._data.schema import Schema, check_same_columns, read_table
from .._data.targets import label_numbers, one_target, one_weights
from .._fitted.ensembles import Ensembles
from .._fitted.importances import feature_importances
from .._fitted.predictor import Answers, Predictor
from .._runtime.backends import HOST, backend_of, where_x_lives
from .._runtime.engines import engine_on, new_engine, running_on
from .._runtime.memory import require_memory
from .._training.job import Job
from .._training.progress import progress_bar
from .._types import Floats
from .fitting import Fitted, PerModel, train
from .responses import as_labels, default_scores

if TYPE_CHECKING:
    from onnx import ModelProto

    from .._explain.contributions import Contributions


class Estimator(BaseEstimator):
    random_state: Any
    _fitted: Fitted

    # What an estimator that lacks these arguments behaves as if it had been given.
    _DEFAULTS: ClassVar[dict[str, Any]] = {
        "class_weight": None,
        "learning_rate": 1.0,
        "n_estimators": 1,
        "n_iter_no_change": None,
        "n_jobs": None,
        "verbose": 0,
        "warm_start": False,
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train where X lives.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            A NumPy, PyTorch or CuPy array, a pandas or Polars frame, a sparse matrix or a list of
            rows. NaN is a missing value.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            Only the ratios matter. A row of weight 0 is as good as absent.
        """
        return self._fit(X, y, sample_weight)

    def predict(self, X: Any) -> Any:
        """The label or value of each row, in X's library and on its device. Text is NumPy."""
        return self._respond("predict", X)

    @where_x_lives
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for a classifier, and R squared for a regressor."""
        rows = self._rows(X)
        truth = self._truth(y, sample_weight, rows.shape[1])
        with engine_on(backend_of(rows), self._setting("n_jobs")) as engine:
            return float(default_scores(self._predictor(rows).answers(engine, rows), *truth)[0])

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the decrease in impurity. All 0 if nothing was learnt."""
        ensembles, schema = self._state()
        return schema.by_column(feature_importances(ensembles, len(schema.column_of_feature)))

    @property
    def split_feature_names_(self) -> NDArray[Any]:
        """What the learners' feature numbers stand for: the columns, with categories spread out."""
        return np.array(self._state().schema.feature_names, dtype=object)

    @where_x_lives
    def contributions(self, X: Any) -> Contributions:
        """Each column's part in each prediction: `.base` plus the sum of `.values` is the output.

        The output is `decision_function` for boosting, and otherwise `predict_proba` or `predict`.
        For axis stumps these are the exact Shapley values.
        """
        from .._explain.contributions import contributions

        return contributions(self._state(), self._rows(X), self._setting("n_jobs"))

    def to_shap(self) -> dict[str, Any]:
        """The model as `shap.TreeExplainer` accepts it."""
        from .._explain.shap import to_shap

        return to_shap(self._state())

    def to_onnx(self, dtype: Any = "float32") -> ModelProto:
        """The model in ONNX, for rows of `dtype`: "float32" or "float64".

        The input is `X`. The outputs are `label` and `probabilities`, or `prediction`.
        """
        from .._files.onnx import to_onnx

        return to_onnx(self._state(), getattr(self, "classes_", None), dtype)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file, without pickle. `arrayboost.load` reads it."""
        from .._files.saving import save

        save(self, path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.array_api_support = True
        return tags

    # Fitting

    def _check_params(self) -> None:
        check_seed(self.random_state)

    def _train(self, job: Job) -> Ensembles:
        raise NotImplementedError

    def _bytes_per_round(self, n_rows: int, n_features: int, n_classes: int) -> int:
        """About how much a fitted round takes, if the number of rounds is known in advance."""
        return 0

    def _prior(self) -> Self | None:
        """The model that a warm start goes on from."""
        return self if self._setting("warm_start") and self.__sklearn_is_fitted__() else None

    def _warn_about(self, ensembles: Ensembles, names: NDArray[np.int64] | None) -> None:
        """Say what is amiss with new models. `names` are their indices in a batch."""

    def _setting(self, name: str) -> Any:
        return getattr(self, name, self._DEFAULTS[name])

    def _inputs(self, table: Any, y: Any, sample_weight: Any, suffix: str = "") -> Inputs:
        n_rows, classifies = table.shape[0], is_classifier(self)
        target = one_target(y, n_rows, classifies, "y" + suffix)
        weights = one_weights(sample_weight, n_rows, "sample_weight" + suffix)
        return Inputs.of(table, target[None], weights[None], classifies)

    @where_x_lives
    def _fit(self, X: Any, y: Any, sample_weight: Any, validation: Inputs | None = None) -> Self:
        self._check_params()
        prior = self._prior()
        table = read_table(X) if prior is None else self._fitted.schema.read(X, self)
        inputs = self._inputs(table, y, sample_weight)
        if validation is not None:
            check_same_columns(table, validation.table)
        seed = (
            draw_seeds(self.random_state, 1)
            if prior is None
            else self._fitted.ensembles.models.seed
        )
        n_estimators = self._setting("n_estimators")
        settings = PerModel(
            seed,
            np.array([self._setting("learning_rate")], float),
            np.array([n_estimators], np.int64),
        )
        n_labels = 0 if inputs.labels is None else len(inputs.labels)
        size = n_estimators * self._bytes_per_round(table.shape[0], table.shape[1], n_labels)
        require_memory(HOST, size, f"A model with n_estimators={n_estimators}")
        to_fit = n_estimators - (0 if prior is None else len(self._fitted.ensembles.rounds.vote))
        with progress_bar(self._setting("verbose"), type(self).__name__, to_fit) as progress:
            ((_, fitted),) = train(
                self, inputs, settings, progress, prior=prior, validation=validation
            )
        self._warn_about(fitted.ensembles, None)
        return self._adopt(fitted, inputs.labels)

    def _adopt(self, fitted: Fitted, labels: NDArray[Any] | None) -> Self:
        """Become a fitted model whose classes are places in `labels`."""
        self._fitted = fitted.with_own_classes()
        self.n_features_in_ = fitted.schema.n_columns
        self.__dict__.pop("feature_names_in_", None)
        if fitted.schema.names is not None:
            self.feature_names_in_ = np.array(fitted.schema.names, dtype=object)
        if labels is not None:
            self.classes_ = labels[fitted.ensembles.models.classes[0]]
            self.n_classes_ = len(self.classes_)
        return self

    # Predicting

    def _state(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._fitted

    def _rows(self, X: Any) -> Array:
        """[1, row, feature] where X lives."""
        schema: Schema = self._state().schema
        return schema.encode(schema.read(X, self))[None, ...]

    def _predictor(self, rows: Array) -> Predictor:
        return Predictor.of(self._fitted.ensembles, backend_of(rows))

    @where_x_lives
    def _respond(self, method: str, X: Any) -> Any:
        rows = self._rows(X)
        with engine_on(backend_of(rows), self._setting("n_jobs")) as engine:
            return self._present(method, self._predictor(rows).answers(engine, rows))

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
        rows = self._rows(X)
        truth = self._truth(y, sample_weight, rows.shape[1])
        return self._stages(rows, lambda answers: float(default_scores(answers, *truth)[0]))

    def _present(self, method: str, answers: Answers) -> Any:
        """What the public `method` returns, given the single model's answers."""
        if method == "predict_proba":
            return answers.probabilities()[0, ...]
        if method == "decision_function":
            decision = answers.decision()[0, ...]
            return decision[:, 0] if decision.shape[1] == 1 else decision
        if answers.n_classes == 0:
            return answers.values()[0, :]
        return as_labels(self.classes_, answers.labels()[0, :])

    def _truth(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[NDArray[Any], Floats]:
        """[1, row] targets, as places in `classes_` or values, and weights."""
        target = one_target(y, n_rows, is_classifier(self))
        if is_classifier(self):
            target = label_numbers(self.classes_, target)
        return target[None], one_weights(sample_weight, n_rows)[None]


class Classifier(ClassifierMixin, Estimator):
    score = Estimator.score  # the mixin's cannot read CUDA tensors

    def predict_proba(self, X: Any) -> Any:
        """Probabilities of shape (n_samples, n_classes), in the order of `classes_`."""
        return self._respond("predict_proba", X)


class Regressor(RegressorMixin, Estimator):
    score = Estimator.score
