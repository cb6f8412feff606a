"""What `fit_many` returns."""

import copy
import operator
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from .._core.engine import Array, Engine
from .._data.data_warnings import warn_of_unseen_levels
from .._data.frames import Frame
from .._data.parameters import check_n_estimators
from .._data.table_lists import Frames
from .._data.targets import check_rows_to_score, scored_labels
from .._docstrings import shares_docs
from .._estimators.base import Estimator, adopt, keep_signs_of
from .._estimators.ensemble import Ensemble
from .._estimators.labels import as_labels
from .._explain.contributions import Contributions, among_classes, contributions
from .._files.file_format import Target
from .._files.plain_data import pickled, unpickled
from .._fitted.combiners import Answers
from .._fitted.importances import feature_importances
from .._fitted.method_results import Classes, response
from .._fitted.predictor import Predictor
from .._fitted.trimming import compacted, truncated
from .._runtime.backends import backend_of, to_host, where_x_lives
from .._runtime.engines import engine_on, new_engine, running_on
from .._runtime.memory import require_memory
from .._training.cohorts import encoded
from .._training.job import tables_of
from .._types import Floats, Ints
from .contents import Contents
from .model_groups import ModelGroup, places_of, select
from .row_groups import ByGroup
from .scoring import BatchScorer
from .stacking import Stack, agreed_count, read_rows, read_stack

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _if_the_models_have_it(method: _Method) -> _Method:
    guard = available_if(lambda batch: hasattr(batch._groups[0].template, method.__name__))  # noqa: SLF001
    guarded: _Method = guard(method)
    return guarded


@shares_docs()
class ModelBatch:
    """Fitted models that predict together. `fit_many` and `load` make these.

    `batch[i]` is an ordinary fitted estimator, and a slice, a mask or a list of indices is a batch.
    The methods take X and y in every form that `fit_many` does. Their results have a leading model
    axis and live where X does. For a list of tables, the predictions are a list.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The union of the models' classes, if they are classifiers.
    groups_ : ndarray of shape (n_models,)
        Each model's group, if the batch was fitted with `groups`.
    n_features_in_ : int
        The number of columns in training.
    feature_names_in_ : ndarray of shape (n_columns,)
        The columns' names, if X was a frame whose names are all text.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from arrayboost import AdaBoostClassifier, fit_many
    >>> X, y = load_iris(return_X_y=True)
    >>> batch = fit_many(AdaBoostClassifier(), X, y, params={"n_estimators": [1, 10]})
    >>> batch.score(X, y).round(2)
    array([0.67, 0.97])
    >>> len(batch[1].estimators_)
    10
    """

    def __init__(
        self,
        groups: list[ModelGroup],
        labels: NDArray[Any] | None,
        params: dict[str, list[Any]],
        group_labels: NDArray[Any] | None = None,
    ) -> None:
        self._params = params
        if group_labels is not None:
            self.groups_ = group_labels
        if labels is not None:
            used = np.unique(
                np.concatenate([group.fitted.models.classes.ravel() for group in groups])
            )
            self.classes_ = labels[used]
            groups = [group.with_classes_among(used) for group in groups]
        self._groups = groups
        self._place = places_of(groups)
        schema = groups[0].fitted.schema
        self.n_features_in_ = schema.n_columns
        if schema.names is not None:
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def __len__(self) -> int:
        return len(self._place)

    def __repr__(self) -> str:
        return f"<ModelBatch of {len(self)} {type(self._groups[0].template).__name__}>"

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        index = to_host(index)
        if isinstance(index, slice) or np.ndim(index) == 1:
            return self._select(np.arange(len(self))[index])
        chosen = range(len(self))[operator.index(index)]
        ((template, fitted, _),) = select(self._groups, self._place[[chosen]])
        own = {name: copy.deepcopy(values[chosen]) for name, values in self._params.items()}
        return adopt(clone(template).set_params(**own), fitted, getattr(self, "classes_", None))

    def predict(self, X: Any, groups: Any = None) -> Any:
        """Predict with each model, in the shape (models, rows).

        With `groups`, each row gets one answer, from the model of its own group.
        """
        return self._answer("predict", X, groups)

    @_if_the_models_have_it
    def predict_proba(self, X: Any, groups: Any = None) -> Any:
        """Predict probabilities shaped (models, rows, classes).

        A class that a model never saw has 0. With `groups`, each row gets one answer, from the
        model of its own group.
        """
        return self._answer("predict_proba", X, groups)

    @_if_the_models_have_it
    def predict_log_proba(self, X: Any, groups: Any = None) -> Any:
        """Return the logarithm of `predict_proba`, with or without `groups`."""
        return self._answer("predict_log_proba", X, groups)

    @_if_the_models_have_it
    def decision_function(self, X: Any, groups: Any = None) -> Any:
        """Return scores shaped (models, rows) for two classes, or (models, rows, classes) for more.

        A class that a model never saw scores -inf. Among more classes, a model of two gives half
        its log-odds to each, with opposite signs. With `groups`, each row gets one answer, from the
        model of its own group.
        """
        return self._answer("decision_function", X, groups)

    @where_x_lives
    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, scoring: Any = None, groups: Any = None
    ) -> Any:
        """Return each model's score. Weights shaped (models, rows), or `groups`, pick its rows.

        `scoring` is a scikit-learn scorer or its name, and None is accuracy or R squared. Those
        two, "roc_auc", "neg_log_loss" and "neg_mean_squared_error" are computed for the whole batch
        on X's device. Any other scorer is called for each model.
        """
        if groups is not None:
            return self._by_group.score(X, y, sample_weight, groups, scoring)
        stack = self._read(X)
        scorer, backend = self._scorer(stack, y, sample_weight), backend_of(stack.table)
        if not scorer.knows(scoring):
            return backend.send(scorer.one_by_one(scoring, self, X, stack))
        with engine_on(backend, self._n_jobs) as engine:
            scores = [scorer.of(x, _answers(engine, x, stack), scoring) for x in self._groups]
        return backend.send(np.concatenate(scores)[self._place])

    @where_x_lives
    def staged_score(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> Iterator[Any]:
        """Yield what `score` gives after each round or bag, with or without `groups`.

        A model that has no more rounds repeats its last score.
        """
        if groups is not None:
            return self._by_group.staged_score(X, y, sample_weight, groups)
        stack = self._read(X)
        return self._staged(stack, self._scorer(stack, y, sample_weight).of)

    @property
    def used_features_(self) -> Ints:
        """The columns that some split of some model reads, in rising order."""
        return np.unique(np.concatenate([group.fitted.used_columns() for group in self._groups]))

    @property
    def feature_importances_(self) -> Floats:
        """Each model's importances, in the shape (models, columns)."""
        found = [
            schema.by_column(feature_importances(models, schema.n_features))
            for group in self._groups
            for models, schema in group.each()
        ]
        return np.array(found)[self._place]

    @where_x_lives
    def contributions(self, X: Any, groups: Any = None) -> Contributions:
        """Return each model's `Contributions`, with a leading model axis.

        They add up to the batch's own output. With `groups` there is no model axis, and the base
        has an entry for each row.
        """
        if groups is not None:
            return self._by_group.contributions(X, groups)
        stack, found = self._read(X), []
        backend, n_classes = backend_of(stack.table), len(getattr(self, "classes_", ()))
        cells = len(self) * stack.n_rows * self.n_features_in_ * max(n_classes - 1, 1)
        require_memory(
            backend, 16 * cells, f"Explaining {stack.n_rows:,} rows with {len(self):,} models"
        )
        for group in self._groups:
            rows = _rows(group, stack)
            for index, fitted in enumerate(group.each()):
                own = tables_of(backend, rows, np.array([index]))
                found.append(
                    among_classes(
                        contributions(fitted, own, self._n_jobs), fitted.models, n_classes
                    )
                )
        values, base = (
            backend.xp.stack([getattr(found[i], x) for i in self._place])
            for x in ("values", "base")
        )
        return Contributions(_unpadded(values, stack), base, found[0].feature_names)

    def truncated(self, n_estimators: int) -> "ModelBatch":
        """Return a batch of each ensemble's first `n_estimators` rounds or bags."""
        check_n_estimators(n_estimators)
        if not isinstance(self._groups[0].template, Ensemble):
            raise TypeError("A lone stump or tree has no rounds or bags to cut back.")
        groups, params = [], dict(self._params)
        for template, fitted, indices in self._groups:
            short = clone(template).set_params(
                n_estimators=min(n_estimators, template.n_estimators)
            )
            groups.append(ModelGroup(short, truncated(fitted, n_estimators), indices))
        if "n_estimators" in params:
            params["n_estimators"] = [min(n_estimators, x) for x in params["n_estimators"]]
        return ModelBatch(groups, self._labels, params, self._group_labels)

    def compacted(self) -> "ModelBatch":
        """Return a batch that predicts the same from only the columns in `used_features_`."""
        columns, groups = self.used_features_, []
        for template, fitted, indices in self._groups:
            groups.append(ModelGroup(clone(template), compacted(fitted, columns), indices))
            keep_signs_of(groups[-1].template, fitted.schema, columns)
        return ModelBatch(groups, self._labels, self._params, self._group_labels)

    def to_torch(self, method: str = "predict") -> Any:
        """Return a `torch.nn.Module` whose `forward` is `method`, with a leading model axis."""
        return contents_of(self).to_torch(self, method, "first")

    def save(self, path: Target) -> None:
        """Write the batch to `path`, which may also be an open binary file. It uses no pickle."""
        contents_of(self).save(path, None)

    def __getstate__(self) -> dict[str, Any]:
        groups = [(template, pickled(x), indices) for template, x, indices in self._groups]
        return {name: x for name, x in vars(self).items() if name != "_first"} | {"_groups": groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        groups = [ModelGroup(template, unpickled(x), own) for template, x, own in state["_groups"]]
        vars(self).update(state, _groups=groups)

    def _select(self, chosen: Ints) -> "ModelBatch":
        if len(chosen) == 0:
            raise IndexError(f"That selects none of the batch's {len(self)} models.")
        params = {
            name: list(map(values.__getitem__, chosen)) for name, values in self._params.items()
        }
        names = None if self._group_labels is None else self._group_labels[chosen]
        return ModelBatch(select(self._groups, self._place[chosen]), self._labels, params, names)

    @property
    def _labels(self) -> NDArray[Any] | None:
        return getattr(self, "classes_", None)

    @property
    def _group_labels(self) -> NDArray[Any] | None:
        return getattr(self, "groups_", None)

    @property
    def _n_jobs(self) -> int | None:
        return getattr(self._groups[0].template, "n_jobs", None)

    @cached_property
    def _first(self) -> Estimator:
        first: Estimator = self[0]
        return first

    def _read(self, X: Any) -> Stack:
        schema = self._groups[0].fitted.schema
        stack = read_stack(X, may_be_empty=True, keeps_frames=schema.kinds is not None)
        if isinstance(stack.table, Frames):
            schema.checked(stack.table.frames[0], X[0], self._first)
        elif isinstance(stack.table, Frame):
            schema.checked(stack.table, X, self._first)
        schema.check_width(stack.table.shape[-1], "ModelBatch")
        if stack.n_models is not None:
            agreed_count({"the batch": len(self), "X": stack.n_models})
        if isinstance(stack.table, Frames):
            for group in self._groups:
                for frame in stack.table.select(group.indices).frames:
                    warn_of_unseen_levels([group.fitted.used_categories()], frame)
        warn_of_unseen_levels(
            [group.fitted.used_categories() for group in self._groups], stack.table
        )
        size = 8 * len(self) * stack.n_rows * len(getattr(self, "classes_", "1"))
        require_memory(
            backend_of(stack.table),
            size,
            f"Predicting {stack.n_rows:,} rows with {len(self):,} models",
        )
        return stack

    @where_x_lives
    def _answer(self, method: str, X: Any, groups: Any) -> Any:
        if groups is not None:
            return self._by_group.answer(method, X, groups)
        stack = self._read(X)
        found = self._respond(stack, method)
        has_labels = method == "predict" and self._labels is not None
        return _unpadded(as_labels(self.classes_, found) if has_labels else found, stack)

    def _respond(self, stack: Stack, method: str) -> Array:
        backend, n_classes = backend_of(stack.table), len(getattr(self, "classes_", ()))
        with engine_on(backend, self._n_jobs) as engine:
            results = [
                Predictor.of(group.fitted.models, backend).respond(
                    engine,
                    _rows(group, stack),
                    partial(
                        response,
                        method,
                        backend.send_all(Classes.of(group.fitted.models.classes, n_classes)),
                    ),
                )
                for group in self._groups
            ]
            if (np.diff(self._place) == 1).all():
                return engine.join(results)
            return engine.xp.take(engine.join(results), backend.send(self._place), axis=0)

    @property
    def _by_group(self) -> ByGroup:
        if self._group_labels is None:
            raise ValueError("This batch was not fitted with groups, so its methods take none.")
        return ByGroup(self._group_labels, self._labels is not None, self._among_all_classes)

    def _among_all_classes(self, models: Ints) -> "ModelBatch":
        """Some rising models, which answer for all the classes of this batch."""
        if len(models) == len(self):
            return self
        some = self._select(models)
        vars(some).update(_groups=select(self._groups, self._place[models]))
        vars(some).update({} if self._labels is None else {"classes_": self._labels})
        return some

    def _scorer(self, stack: Stack, y: Any, sample_weight: Any) -> BatchScorer:
        check_rows_to_score(stack.n_rows)
        classes = getattr(self, "classes_", None)
        target, weights, counts = read_rows(stack, y, sample_weight, classes is not None)
        agreed_count({"the batch": len(self)} | counts)
        numbers = target if classes is None else scored_labels(classes, target)
        return BatchScorer(classes, target, numbers, weights)

    def _staged(
        self, stack: Stack, scorer: Callable[[ModelGroup, Answers], Floats]
    ) -> Iterator[Any]:
        backend = backend_of(stack.table)
        engine = new_engine(backend)
        predictors = [Predictor.of(group.fitted.models, backend) for group in self._groups]
        with backend.selected(), running_on(backend):
            rows = [_rows(group, stack) for group in self._groups]
            stages = [
                predictor.stages(engine, X) for predictor, X in zip(predictors, rows, strict=True)
            ]
            answers = [
                predictor.answers(engine, X, 1)
                for predictor, X in zip(predictors, rows, strict=True)
            ]
        for _ in range(max(predictor.n_rounds for predictor in predictors)):
            with backend.selected(), running_on(backend):
                answers = [next(stage, last) for stage, last in zip(stages, answers, strict=True)]
                scores = np.concatenate(list(map(scorer, self._groups, answers)))
            yield backend.send(scores[self._place])


def _rows(group: ModelGroup, stack: Stack) -> Array:
    return encoded(group.fitted.schema, stack.table, group.indices)


def _answers(engine: Engine, group: ModelGroup, stack: Stack) -> Answers:
    backend = backend_of(stack.table)
    return Predictor.of(group.fitted.models, backend).answers(engine, _rows(group, stack))


def contents_of(batch: ModelBatch) -> Contents:
    return Contents(batch._groups, batch._labels, batch._params, batch._group_labels)  # noqa: SLF001


def _unpadded(result: Array, stack: Stack) -> Any:
    if stack.lengths is None:
        return result
    return [result[index, :length, ...] for index, length in enumerate(stack.lengths.tolist())]
