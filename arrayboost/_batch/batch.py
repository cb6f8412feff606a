"""What `fit_many` returns."""

import copy
import operator
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from os import PathLike
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from .._core.engine import Array, Engine
from .._core.prediction.answers import log_of_shares
from .._data.frames import Frame
from .._data.lists import Frames
from .._data.suspects import warn_of_unseen_levels
from .._data.targets import scored_labels
from .._estimators.base import adopt
from .._estimators.ensemble import Ensemble, learner_of
from .._estimators.labels import as_labels
from .._explain.contributions import Contributions, among_classes, contributions
from .._files.plain import pickled, unpickled
from .._files.writing import save
from .._fitted.combiners import Answers
from .._fitted.importances import feature_importances
from .._fitted.predictor import Predictor
from .._runtime.backends import backend_of, to_host, where_x_lives
from .._runtime.engines import engine_on, new_engine, running_on
from .._runtime.memory import require_memory
from .._training.cohorts import encoded
from .._training.job import sources_of
from .._training.scoring import labels_among
from .._types import Floats, Ints
from .groups import Group, places_of, select
from .judging import Judge
from .stacking import Stack, agreed_count, read_rows, read_stack

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _if_the_models_have_it(method: _Method) -> _Method:
    guard = available_if(lambda batch: hasattr(batch._groups[0].template, method.__name__))  # noqa: SLF001
    guarded: _Method = guard(method)
    return guarded


class ModelBatch:
    """Fitted models that predict together. `fit_many` and `load` make these.

    `batch[i]` is an ordinary fitted estimator, and a slice, mask or list of indices is a batch.
    The methods take X and y in every form that `fit_many` does. Their results have a leading model
    axis and live where X does; for a list of tables, predictions are a list.

    Attributes
    ----------
    classes_ : the union of the models' classes
    n_features_in_, feature_names_in_, feature_importances_
    """

    def __init__(
        self, groups: list[Group], labels: NDArray[Any] | None, params: dict[str, list[Any]]
    ) -> None:
        self._params = params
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

    @where_x_lives
    def predict(self, X: Any) -> Any:
        """Shaped (models, rows)."""
        stack = self._read(X)
        if not hasattr(self, "classes_"):
            return _unpadded(self._respond(stack, lambda answers, classes: answers.values()), stack)
        return _unpadded(as_labels(self.classes_, self._respond(stack, labels_among)), stack)

    @_if_the_models_have_it
    @where_x_lives
    def predict_proba(self, X: Any) -> Any:
        """Shaped (models, rows, classes), with 0 for a class that a model never saw."""
        stack, n_classes = self._read(X), len(self.classes_)

        def respond(answers: Answers, classes: Ints) -> Array:
            return _widened(answers.engine, answers.probabilities(), classes, n_classes, 0.0)

        return _unpadded(self._respond(stack, respond), stack)

    @_if_the_models_have_it
    @where_x_lives
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        stack, n_classes = self._read(X), len(self.classes_)

        def respond(answers: Answers, classes: Ints) -> Array:
            logarithms = log_of_shares(answers.engine, answers.probabilities())
            return _widened(answers.engine, logarithms, classes, n_classes, -np.inf)

        return _unpadded(self._respond(stack, respond), stack)

    @_if_the_models_have_it
    @where_x_lives
    def decision_function(self, X: Any) -> Any:
        """Shaped (models, rows) if the batch has two classes, and else (models, rows, classes).

        A class that a model never saw scores -inf. Among more classes, a model of two gives half
        its log-odds to each, with opposite signs.
        """
        stack, n_classes = self._read(X), len(self.classes_)

        def respond(answers: Answers, classes: Ints) -> Array:
            xp, scores = answers.engine.xp, answers.decision()
            if answers.n_classes == n_classes <= 2:
                return scores[..., 0]
            if answers.n_classes <= 2:
                scores = xp.concat([scores * -0.5, scores * 0.5], axis=2)[..., : answers.n_classes]
            scores = _widened(answers.engine, scores, classes, n_classes, -np.inf)
            return scores[..., 1] - scores[..., 0] if n_classes == 2 else scores

        return _unpadded(self._respond(stack, respond), stack)

    @where_x_lives
    def score(self, X: Any, y: Any, sample_weight: Any = None, *, scoring: Any = None) -> Any:
        """Each model's score. Weights shaped (models, rows) pick its rows.

        `scoring` is a scikit-learn scorer or its name; None is accuracy or R squared. Those two,
        "roc_auc", "neg_log_loss" and "neg_mean_squared_error" are computed for the whole batch on
        X's device. Any other scorer is called for each model.
        """
        stack = self._read(X)
        judge, backend = self._judge(stack, y, sample_weight), backend_of(stack.table)
        if not judge.knows(scoring):
            return backend.send(judge.one_by_one(scoring, self, X, stack))
        with engine_on(backend, self._groups[0].template.n_jobs) as engine:
            scores = [judge.of(x, _answers(engine, x, stack), scoring) for x in self._groups]
        return backend.send(np.concatenate(scores)[self._place])

    @where_x_lives
    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Any]:
        """`score` after each round or bag. A model that has no more repeats its last score."""
        stack = self._read(X)
        return self._staged(stack, self._judge(stack, y, sample_weight).of)

    @property
    def feature_importances_(self) -> Floats:
        """Shaped (models, columns)."""
        found = [
            schema.by_column(feature_importances(models, schema.n_features))
            for group in self._groups
            for models, schema in group.each()
        ]
        return np.array(found)[self._place]

    @where_x_lives
    def contributions(self, X: Any) -> Contributions:
        """Each model's, with a leading model axis. They add up to the batch's own output."""
        stack, found = self._read(X), []
        backend, n_classes = backend_of(stack.table), len(getattr(self, "classes_", ()))
        cells = len(self) * stack.n_rows * self.n_features_in_ * max(n_classes - 1, 1)
        require_memory(
            backend, 16 * cells, f"Explaining {stack.n_rows:,} rows with {len(self):,} models"
        )
        for group in self._groups:
            rows = _rows(group, stack)
            for index, fitted in enumerate(group.each()):
                own = sources_of(backend, rows, np.array([index]))
                found.append(
                    among_classes(
                        contributions(fitted, own, group.template.n_jobs), fitted.models, n_classes
                    )
                )
        values, base = (
            backend.xp.stack([getattr(found[i], x) for i in self._place])
            for x in ("values", "base")
        )
        return Contributions(_unpadded(values, stack), base, found[0].feature_names)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the batch to one file, without pickle. `arrayboost.load` reads it."""
        groups = [(x, learner_of(x), fitted) for x, fitted, _ in self._groups]
        indices = [group.indices for group in self._groups]
        save(path, getattr(self, "classes_", None), groups, (indices, self._params))

    def __getstate__(self) -> dict[str, Any]:
        groups = [(template, pickled(x), indices) for template, x, indices in self._groups]
        return {name: x for name, x in vars(self).items() if name != "_first"} | {"_groups": groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        groups = [Group(template, unpickled(x), own) for template, x, own in state["_groups"]]
        vars(self).update(state, _groups=groups)

    def _select(self, chosen: Ints) -> "ModelBatch":
        if len(chosen) == 0:
            raise IndexError(f"That selects none of the batch's {len(self)} models.")
        params = {
            name: list(map(values.__getitem__, chosen)) for name, values in self._params.items()
        }
        return ModelBatch(
            select(self._groups, self._place[chosen]), getattr(self, "classes_", None), params
        )

    @cached_property
    def _first(self) -> Ensemble:
        first: Ensemble = self[0]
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

    def _respond(self, stack: Stack, respond: Callable[..., Array]) -> Array:
        backend = backend_of(stack.table)
        with engine_on(backend, self._groups[0].template.n_jobs) as engine:
            results = [
                Predictor.of(group.fitted.models, backend).respond(
                    engine,
                    _rows(group, stack),
                    partial(respond, classes=group.fitted.models.classes),
                )
                for group in self._groups
            ]
            if (np.diff(self._place) == 1).all():
                return engine.join(results)
            return engine.xp.take(engine.join(results), backend.send(self._place), axis=0)

    def _judge(self, stack: Stack, y: Any, sample_weight: Any) -> Judge:
        if stack.n_rows == 0:
            raise ValueError("X has no rows to score.")
        classes = getattr(self, "classes_", None)
        target, weights, counts = read_rows(stack, y, sample_weight, classes is not None)
        agreed_count({"the batch": len(self)} | counts)
        numbers = target if classes is None else scored_labels(classes, target)
        return Judge(classes, target, numbers, weights)

    def _staged(self, stack: Stack, judge: Callable[[Group, Answers], Floats]) -> Iterator[Any]:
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
                scores = np.concatenate(list(map(judge, self._groups, answers)))
            yield backend.send(scores[self._place])


def _rows(group: Group, stack: Stack) -> Array:
    """A table with no rows is given one, which `_unpadded` takes away."""
    schema = group.fitted.schema
    if stack.n_rows == 0:
        return backend_of(stack.table).send(np.zeros((1, 1, schema.n_features)))
    return encoded(schema, stack.table, group.indices)


def _answers(engine: Engine, group: Group, stack: Stack) -> Answers:
    backend = backend_of(stack.table)
    return Predictor.of(group.fitted.models, backend).answers(engine, _rows(group, stack))


def _widened(engine: Engine, x: Array, classes: Ints, n_classes: int, absent: float) -> Array:
    """[model, row, own class] as [model, row, class of the batch]."""
    if classes.shape[1] == n_classes:
        return x
    xp, (n_models, n_rows, n_own) = engine.xp, x.shape
    column = np.full((n_models, n_classes), n_own)
    np.put_along_axis(column, classes, np.arange(n_own), axis=1)
    padded = xp.concat([x, xp.full_like(x[..., :1], absent)], axis=2)
    first = xp.reshape(engine.arange(n_models * n_rows) * (n_own + 1), (n_models, n_rows, 1))
    return engine.lookup(padded, first + backend_of(x).send(column)[:, None, :])


def _unpadded(result: Array, stack: Stack) -> Any:
    if stack.lengths is None:
        return result[:, : stack.n_rows, ...]
    return [result[index, :length, ...] for index, length in enumerate(stack.lengths.tolist())]
