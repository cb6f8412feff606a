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

from .._core.engine import Array
from .._data.data_warnings import warn_of_unseen_levels
from .._data.group_labels import KnownGroups, read_groups
from .._data.indexes import warn_of_other_order
from .._data.model_names import Names
from .._data.parameters import check_n_estimators
from .._data.reading import Placed, Reading, agreed_count, by_groups, read_rows, read_tables
from .._data.rows import Rows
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
from .._fitted.trimming import compacted, truncated
from .._runtime.backends import to_host
from .._runtime.engines import engine_on
from .._runtime.public_calls import answers_where_x_lives
from .._scoring.scorers import rows_at
from .._scoring.truth import among_labels
from .._types import Floats, Ints
from .contents import Contents
from .model_sets import ModelSet, places_of, select, starts_of
from .new_rows import alike_in_rounds, as_asked, asked_of, in_order, require_room
from .scores import score_by_scorer, scores_by_metrics, staged_scores
from .updating import updated

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _if_the_models_have_it(method: _Method) -> _Method:
    def all_have_it(batch: "ModelBatch") -> bool:
        return all(hasattr(x, method.__name__) for x in batch._templates)  # noqa: SLF001

    guarded: _Method = available_if(all_have_it)(method)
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
        The union of the models' classes and any fallback's, if they are classifiers.
    groups_ : ndarray of shape (n_models,)
        Each model's group, if the batch was fitted with `groups`. A key of several columns is a
        tuple.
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

    def __init__(self, contents: Contents) -> None:
        sets, labels, self._params, groups, self._group_columns, self._fallback = contents.tidied()
        if groups is not None:
            self.groups_ = groups
        if labels is not None:
            self.classes_ = labels
        self._sets, self._place = sets, places_of(sets)
        schema = sets[0].fitted.schema
        self.n_features_in_ = schema.n_columns
        if schema.names is not None:
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def __len__(self) -> int:
        return len(self._place)

    def __repr__(self) -> str:
        return f"<ModelBatch of {len(self)} {type(self._sets[0].template).__name__}>"

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        index = to_host(index)
        if isinstance(index, slice) or np.ndim(index) == 1:
            return self._select(np.arange(len(self))[index])
        chosen = range(len(self))[operator.index(index)]
        ((template, fitted, _),) = select(self._sets, self._place[[chosen]], self._starts)
        own = {name: copy.deepcopy(values[chosen]) for name, values in self._params.items()}
        return adopt(clone(template).set_params(**own), fitted, getattr(self, "classes_", None))

    def for_group(self, label: Any) -> Any:
        """Return the fitted estimator of the group with this `label`, or else any fallback."""
        name = "for_group's argument"
        (model,) = self._known_groups.models_of(read_groups([label], name), name, self._otherwise)
        return self.fallback_ if model == len(self) else self[model]

    @property
    def fallback_(self) -> Any:
        """The estimator of all the rows that answers for groups with no model, or None."""
        if self._fallback is None:
            return None
        return adopt(clone(self._fallback.template), self._fallback.fitted, self._labels)

    def updated(self, other: "ModelBatch") -> "ModelBatch":
        """Return a batch of the groups of both, with the model from `other` where each has one.

        It has `other`'s fallback too, or else this one's. The two must have the same columns and
        class of estimator, but their settings may differ.
        """
        if not isinstance(other, ModelBatch):
            raise TypeError(f"other must be a ModelBatch, not {type(other).__name__}.")
        return ModelBatch(updated(contents_of(self), contents_of(other)))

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
        placed, rows = self._read_scored(X, y, sample_weight, groups)
        if scoring in ("neg_log_loss", "roc_auc") and rows.labels is not None:
            is_unknown = (rows.target >= self._n_classes) & (rows.weights > 0)
            if is_unknown.any():
                label = rows.labels[np.broadcast_to(rows.target, is_unknown.shape)[is_unknown][0]]
                raise ValueError(f"y has the label {label!r}, which none of the models has seen.")
        scores = scores_by_metrics(self._answering, placed, rows, {"": scoring}).get("")
        if scores is None:
            scores = np.array(
                [score_by_scorer(x, placed, rows, i, scoring) for i, x in enumerate(self)], float
            )
        return placed.table.backend.send(scores)

    @answers_where_x_lives
    def staged_score(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> Iterator[Any]:
        """Yield what `score` gives after each round or bag, with or without `groups`.

        A model that has no more rounds repeats its last score.
        """
        return staged_scores(self._answering, *self._read_scored(X, y, sample_weight, groups))

    @property
    def used_features_(self) -> Ints:
        """The columns that some split of some model or any fallback reads, in rising order."""
        return np.unique(
            np.concatenate([x.fitted.used_columns for x in contents_of(self).every_set])
        )

    @property
    def feature_importances_(self) -> Floats:
        """Each model's importances, in the shape (models, columns)."""
        found = [
            (indices, schema.by_column(feature_importances(models, schema.n_features)))
            for _, (models, schema), indices in self._sets
        ]
        importances: Floats = in_order(found)
        return importances

    @answers_where_x_lives
    def contributions(self, X: Any, groups: Any = None) -> Contributions:
        """Return each model's `Contributions`, with a leading model axis.

        They add up to the batch's own output. With `groups` there is no model axis, and the base
        has an entry for each row.
        """
        placed, values = self._read(X, groups), []
        bases: list[tuple[Any, Array]] = []
        require_room(
            placed, len(self), 16 * self.n_features_in_ * max(self._n_classes - 1, 1), "Explaining"
        )
        with engine_on(placed.table.backend, self._n_jobs) as engine:
            for asked in asked_of(self._serving(placed), placed, every_model=groups is None):
                classes = Classes.of(asked.fitted.models.classes, self._n_classes)
                own, base = contributions_of_each(engine, asked.fitted, asked.X, classes)
                values.append((asked, own))
                if groups is None:
                    bases.append((asked.indices, rows_at(base, asked.places)))
                else:
                    bases.append((asked.rows, engine.xp.take(base, asked.X.model, axis=0)))
        names = self._sets[0].fitted.schema.column_names
        return Contributions(as_asked(placed, values), in_order(bases), names)

    def truncated(self, n_estimators: int) -> "ModelBatch":
        """Return a batch of each ensemble's first `n_estimators` rounds or bags."""
        check_n_estimators(n_estimators)
        if not isinstance(self._sets[0].template, Ensemble):
            raise TypeError("A lone stump or tree has no rounds or bags to cut back.")

        def cut_back(some: ModelSet) -> ModelSet:
            short = clone(some.template)
            short.set_params(n_estimators=min(n_estimators, short.n_estimators))
            return ModelSet(short, truncated(some.fitted, n_estimators), some.indices)

        params = dict(self._params)
        if "n_estimators" in params:
            params["n_estimators"] = [min(n_estimators, x) for x in params["n_estimators"]]
        return ModelBatch(contents_of(self).with_each_set(cut_back)._replace(params=params))

    def compacted(self) -> "ModelBatch":
        """Return a batch that predicts the same from only the columns in `used_features_`."""
        columns = self.used_features_

        def narrowed(some: ModelSet) -> ModelSet:
            keep_signs_of(template := clone(some.template), some.fitted.schema, columns)
            return ModelSet(template, compacted(some.fitted, columns), some.indices)

        return ModelBatch(contents_of(self).with_each_set(narrowed))

    def to_torch(self, method: str = "predict") -> Any:
        """Return a `torch.nn.Module` whose `forward` is `method`, with a leading model axis."""
        return contents_of(self).to_torch(self, method, "first")

    def save(self, path: Target) -> None:
        """Write the batch to `path`, which may also be an open binary file. It uses no pickle."""
        contents_of(self).save(path, None)

    def __getstate__(self) -> dict[str, Any]:
        state = {
            name: x
            for name, x in vars(self).items()
            if name != "_sets" and not hasattr(type(self), name)
        }
        sets = [(template, pickled(x), own) for template, x, own in contents_of(self).every_set]
        return state | {"_groups": sets, "_fallback": self._fallback is not None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_group_columns": None} | state)
        self._sets = [
            ModelSet(x, unpickled(saved), own) for x, saved, own in vars(self).pop("_groups")
        ]
        self._fallback = self._sets.pop() if state.get("_fallback") else None

    def _select(self, chosen: Ints) -> "ModelBatch":
        if len(chosen) == 0:
            raise IndexError(f"That selects none of the batch's {len(self)} models.")
        params = {
            name: list(map(values.__getitem__, chosen)) for name, values in self._params.items()
        }
        names = None if self._group_labels is None else self._group_labels[chosen]
        sets = select(self._sets, self._place[chosen])
        return ModelBatch(contents_of(self)._replace(sets=sets, params=params, group_labels=names))

    @property
    def _labels(self) -> NDArray[Any] | None:
        return getattr(self, "classes_", None)

    @property
    def _group_labels(self) -> NDArray[Any] | None:
        return getattr(self, "groups_", None)

    @property
    def _n_jobs(self) -> int | None:
        return getattr(self._sets[0].template, "n_jobs", None)

    @cached_property
    def _templates(self) -> list[Estimator]:
        return list({id(x.template): x.template for x in contents_of(self).every_set}.values())

    @cached_property
    def _starts(self) -> Ints:
        return starts_of(self._sets)

    @property
    def _n_classes(self) -> int:
        return 0 if self._labels is None else len(self._labels)

    @cached_property
    def _first(self) -> Estimator:
        first: Estimator = self[0]
        return first

    @cached_property
    def _answering(self) -> list[ModelSet]:
        return alike_in_rounds(self._sets)

    def _serving(self, placed: Placed) -> list[ModelSet]:
        """The sets that answer for some rows, with the fallback if it has a range of them."""
        if self._fallback is None or placed.form != "groups":
            return self._answering
        return [*self._answering, self._fallback]

    @property
    def _otherwise(self) -> int | None:
        """The index of the model that answers for a group with none of its own."""
        return None if self._fallback is None else len(self)

    @cached_property
    def _reading(self) -> Reading:
        every = [some.fitted for some in contents_of(self).every_set]
        schemas, needs = [x.schema for x in every], [x.schema.needs(x.used_columns) for x in every]
        most = None if any(x is None for x in needs) else np.max(np.array(needs), axis=0)
        return Reading(any(x.categories for x in schemas), most, may_be_empty=True)

    @cached_property
    def _known_groups(self) -> KnownGroups:
        if self._group_labels is None:
            raise ValueError("This batch was not fitted with groups, so its methods take none.")
        return KnownGroups(self._group_labels, self._group_columns)

    def _read(self, X: Any, groups: Any = None, scores: bool = False, **beside: Any) -> Placed:
        """Read new rows, check them against the models, and find which are whose."""
        placed = read_tables(X, "X", self._reading)
        if groups is not None:
            owner = self._known_groups.models_of(read_groups(groups), otherwise=self._otherwise)
            if scores:  # which leave the fallback and its rows out
                owner[owner == len(self)] = -1
            placed = by_groups(
                placed, owner, len(self) + (self._fallback is not None and not scores)
            )
        else:
            agreed_count({"the batch": len(self), "X": placed.n_models or len(self)})
        warn_of_other_order(X, groups=groups, **beside)
        table, schema = placed.table, self._sets[0].fitted.schema
        if table.labels is not None:
            schema.check(table, X[0] if placed.form == "list" else X, lambda: self._first)
        schema.check_width(table.shape[1], "ModelBatch")
        readers = [(indices, fitted.used_categories()) for _, fitted, indices in self._sets]
        warn_of_unseen_levels(
            readers, table, placed.ranges, Names(np.arange(len(self)), self._group_labels)
        )
        if self._fallback is not None and groups is not None and not scores:
            _, fitted, index = self._fallback
            names = Names(np.arange(len(self) + 1), is_fallback=True)
            warn_of_unseen_levels([(index, fitted.used_categories())], table, placed.ranges, names)
        return placed

    def _read_scored(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> tuple[Placed, Rows]:
        placed = self._read(X, groups, scores=True, y=y, sample_weight=sample_weight)
        counts = {"the batch": len(self)}
        check_rows_to_score(placed.table.shape[0])
        rows = read_rows(
            placed._replace(given=None), y, sample_weight, self._labels is not None, "", counts
        )
        agreed_count(counts)
        return placed, among_labels(rows, self._labels)

    @answers_where_x_lives
    def _answer(self, method: str, X: Any, groups: Any) -> Any:
        placed, results = self._read(X, groups), []
        n_classes, backend = 0 if method == "predict" else self._n_classes, placed.table.backend
        require_room(placed, len(self), 8 * max(n_classes, 1), "Predicting")
        with engine_on(backend, self._n_jobs) as engine:
            for asked in asked_of(self._serving(placed), placed):
                own = asked.fitted.models.classes
                has_all = own.shape[1] == self._n_classes
                classes = None if has_all else backend.send_all(Classes.of(own, n_classes))
                found = asked.predictor.respond(engine, asked.X, partial(response, method, classes))
                if method == "predict" and self._labels is not None:
                    found = as_labels(self._labels, found)
                results.append((asked, found))
        return as_asked(placed, results)


def contents_of(batch: ModelBatch) -> Contents:
    grouping = batch._group_labels, batch._group_columns, batch._fallback  # noqa: SLF001
    return Contents(batch._sets, batch._labels, batch._params, *grouping)  # noqa: SLF001


def probabilities_of_own_classes(batch: ModelBatch, X: Any) -> list[Array]:
    """Each model's [row, class] probabilities, without the classes that only others have."""
    placed = batch._read(X)  # noqa: SLF001
    found: dict[int, Array] = {}
    sets = batch._answering  # noqa: SLF001
    require_room(placed, len(batch), 8 * max(x.fitted.models.n_classes for x in sets), "Predicting")
    with engine_on(placed.table.backend, batch._n_jobs) as engine:  # noqa: SLF001
        for asked in asked_of(sets, placed):
            shares = asked.predictor.respond(engine, asked.X, Answers.probabilities)
            found |= {
                model: shares[place, ...] for place, model in enumerate(asked.indices.tolist())
            }
    return [found[model] for model in range(len(batch))]
