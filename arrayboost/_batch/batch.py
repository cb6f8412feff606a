"""What `fit_many` returns."""

import copy
import itertools
import operator
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from .._core.engine import Array
from .._data.group_labels import models_of, read_groups
from .._data.indexes import warn_of_other_order
from .._data.model_names import Names
from .._data.parameters import check_n_estimators
from .._data.targets import check_rows_to_score
from .._docstrings import shares_docs
from .._estimators.base import Estimator, adopt, keep_signs_of
from .._estimators.ensemble import Ensemble
from .._estimators.labels import as_labels
from .._explain.contributions import Contributions, contributions_of_each
from .._files.file_format import Target
from .._files.plain_data import pickled, unpickled
from .._fitted.combiners import Answers
from .._fitted.importances import feature_importances
from .._fitted.method_results import Classes, response
from .._fitted.predictor import Predictor
from .._fitted.trimming import compacted, truncated
from .._runtime.backends import to_host
from .._runtime.engines import engine_on, new_engine, running_on
from .._runtime.public_calls import answers_where_x_lives
from .._types import Floats, Ints
from .batch_scoring import BatchScorer
from .batch_targets import read_targets
from .contents import Contents
from .model_groups import ModelGroup, places_of, select, starts_of
from .new_rows import NewRows, by_model
from .row_groups import ByGroup
from .stacking import agreed_count, n_tables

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
        ((template, fitted, _),) = select(self._groups, self._place[[chosen]], self._starts)
        own = {name: copy.deepcopy(values[chosen]) for name, values in self._params.items()}
        return adopt(clone(template).set_params(**own), fitted, getattr(self, "classes_", None))

    def for_group(self, label: Any) -> Any:
        """Return the fitted estimator of the group with this `label`."""
        asked = read_groups([label], "for_group's argument")
        return self[models_of(self._by_group.labels, asked, "for_group's argument")[0]]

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

    @answers_where_x_lives
    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, scoring: Any = None, groups: Any = None
    ) -> Any:
        """Return each model's score. Weights shaped (models, rows), or `groups`, pick its rows.

        `scoring` is a scikit-learn scorer or its name, and None is accuracy or R squared. The
        usual ones are computed for the whole batch on X's device, and any other model by model.
        """
        if groups is not None:
            return self._by_group.score(X, y, sample_weight, groups, scoring)
        rows = self._read(X)
        scorer = self._scorer(X, rows, y, sample_weight)
        if (metric := scorer.metric(scoring)) is None:
            tables = itertools.repeat(X) if n_tables(rows.stack) is None else _each_table(X)
            return rows.backend.send(scorer.one_by_one(scoring, self, tables))
        scores = []
        with engine_on(rows.backend, self._n_jobs) as engine:
            for group, encoded in rows.parts():
                answers = Predictor.of(group.fitted.models, rows.backend).answers(engine, encoded)
                scores.append((group.indices, scorer.of(group, answers, metric)))
        return rows.backend.send(by_model(scores))

    @answers_where_x_lives
    def staged_score(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> Iterator[Any]:
        """Yield what `score` gives after each round or bag, with or without `groups`.

        A model that has no more rounds repeats its last score.
        """
        if groups is not None:
            return self._by_group.staged_score(X, y, sample_weight, groups)
        rows = self._read(X)
        return _staged_scores(rows, self._scorer(X, rows, y, sample_weight))

    @property
    def used_features_(self) -> Ints:
        """The columns that some split of some model reads, in rising order."""
        return np.unique(np.concatenate([group.fitted.used_columns() for group in self._groups]))

    @property
    def feature_importances_(self) -> Floats:
        """Each model's importances, in the shape (models, columns)."""
        found = [
            (indices, schema.by_column(feature_importances(models, schema.n_features)))
            for _, (models, schema), indices in self._groups
        ]
        importances: Floats = by_model(found)
        return importances

    @answers_where_x_lives
    def contributions(self, X: Any, groups: Any = None) -> Contributions:
        """Return each model's `Contributions`, with a leading model axis.

        They add up to the batch's own output. With `groups` there is no model axis, and the base
        has an entry for each row.
        """
        if groups is not None:
            return self._by_group.contributions(X, groups)
        rows, values, bases = self._read(X), [], []
        rows.require_room(16 * self.n_features_in_ * max(self._n_classes - 1, 1), "Explaining")
        with engine_on(rows.backend, self._n_jobs) as engine:
            for group, encoded in rows.parts():
                classes = Classes.of(group.fitted.models.classes, self._n_classes)
                own, base = contributions_of_each(engine, group.fitted, encoded, classes)
                values.append((group.indices, own))
                bases.append((group.indices, base))
        names = self._groups[0].fitted.schema.column_names
        return Contributions(rows.by_row(values), by_model(bases), names)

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
        return {name: x for name, x in vars(self).items() if name not in ("_first", "_starts")} | {
            "_groups": groups
        }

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
    def _starts(self) -> Ints:
        return starts_of(self._groups)

    @property
    def _n_classes(self) -> int:
        return 0 if self._labels is None else len(self._labels)

    @cached_property
    def _first(self) -> Estimator:
        first: Estimator = self[0]
        return first

    def _read(self, X: Any) -> NewRows:
        return NewRows.read(
            self._groups, X, self._first, Names(np.arange(len(self)), self._group_labels)
        )

    @answers_where_x_lives
    def _answer(self, method: str, X: Any, groups: Any) -> Any:
        if groups is not None:
            return self._by_group.answer(method, X, groups)
        rows, n_classes = self._read(X), self._n_classes
        rows.require_room(8 * (1 if method == "predict" else max(n_classes, 1)), "Predicting")

        def among_all_classes(group: ModelGroup) -> Callable[[Answers], Array]:
            classes = Classes.of(group.fitted.models.classes, n_classes)
            return partial(response, method, rows.backend.send_all(classes))

        results = self._respond(rows, among_all_classes)
        if method == "predict" and self._labels is not None:
            results = [(models, as_labels(self._labels, places)) for models, places in results]
        return rows.by_row(results)

    def _respond(
        self, rows: NewRows, responder: Callable[[ModelGroup], Callable[[Answers], Array]]
    ) -> list[tuple[Ints, Array]]:
        """For each part of the batch, its models' indices and what is made of their answers."""
        results = []
        with engine_on(rows.backend, self._n_jobs) as engine:
            for group, encoded in rows.parts():
                predictor = Predictor.of(group.fitted.models, rows.backend)
                results.append(
                    (group.indices, predictor.respond(engine, encoded, responder(group)))
                )
        return results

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

    def _scorer(self, X: Any, rows: NewRows, y: Any, sample_weight: Any) -> BatchScorer:
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        check_rows_to_score(rows.stack.shape[-2])
        targets, counts = read_targets(rows.stack, y, sample_weight, self._labels is not None)
        agreed_count({"the batch": len(self)} | counts)
        return BatchScorer(self._labels, targets)


def contents_of(batch: ModelBatch) -> Contents:
    return Contents(batch._groups, batch._labels, batch._params, batch._group_labels)  # noqa: SLF001


def probabilities_of_own_classes(batch: ModelBatch, X: Any) -> list[Array]:
    """Each model's [row, class] probabilities, without the classes that only others have."""
    rows = batch._read(X)  # noqa: SLF001
    n_classes = max(group.fitted.models.n_classes for group in rows.groups)
    rows.require_room(8 * n_classes, "Predicting")
    return rows.listed(batch._respond(rows, lambda _: Answers.probabilities))  # noqa: SLF001


def _each_table(X: Any) -> Iterator[Any]:
    return iter(X) if isinstance(X, list | tuple) else (X[i, ...] for i in range(X.shape[0]))


def _staged_scores(rows: NewRows, scorer: BatchScorer) -> Iterator[Any]:
    backend = rows.backend
    with backend.selected(), running_on(backend):
        engine, parts = new_engine(backend), list(rows.parts())
        asked = [(Predictor.of(group.fitted.models, backend), X) for group, X in parts]
        stages = [predictor.stages(engine, X) for predictor, X in asked]
        answers = [predictor.answers(engine, X, 1) for predictor, X in asked]
    for _ in range(max(predictor.n_rounds for predictor, _ in asked)):
        with backend.selected(), running_on(backend):
            answers = [next(stage, last) for stage, last in zip(stages, answers, strict=True)]
            pairs = zip(parts, answers, strict=True)
            scores = by_model([(group.indices, scorer.of(group, x)) for (group, _), x in pairs])
        yield backend.send(scores)
