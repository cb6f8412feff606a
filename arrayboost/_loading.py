"""Building the estimator or batch that a file describes."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ._batch.batch import ModelBatch
from ._batch.contents import Contents
from ._batch.model_sets import ModelSet
from ._batch.multioutput import MultiOutputClassifier, MultiOutputRegressor, holding
from ._batch.variants import PER_MODEL
from ._estimators.bagging import BaggingClassifier, BaggingRegressor
from ._estimators.base import adopt
from ._estimators.boosting import AdaBoostClassifier, AdaBoostRegressor
from ._estimators.built_in import LEARNERS, is_built_in
from ._estimators.forests import RandomForestClassifier, RandomForestRegressor
from ._estimators.stumps import ObliqueStump
from ._files.file_format import Target
from ._files.labels import read_groups_of_models, read_labels
from ._files.model_checks import require
from ._files.plain_data import Tensors
from ._files.reading import by_group, read, read_group, with_shared_levels
from ._runtime.public_calls import usual_errors

_ENSEMBLES = (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
CLASSES = {kind.__name__: kind for kind in (*LEARNERS, *_ENSEMBLES)}


@usual_errors
def load(path: Target) -> Any:
    """Open the estimator or `ModelBatch` that `save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path : str, path or open binary file
        Where to read from.

    Raises
    ------
    ValueError
        If the file is cut short, altered, not a model, or from a newer release.

    Examples
    --------
    >>> from arrayboost import DecisionStump, load
    >>> DecisionStump().fit([[1], [3]], [0, 1]).save("stump.safetensors")
    >>> load("stump.safetensors").threshold_
    2.0
    """
    return read(path, _build)


def _build(content: dict[str, Any], tensors: Tensors) -> Any:
    labels, sets = read_labels(content["labels"]), []
    tensors_of = by_group(tensors)
    for index, described in enumerate(content["groups"]):
        estimator, learner = _value(described["estimator"]), _value(described["learner"])
        require(type(estimator) in CLASSES.values(), "it names no estimator")
        classifies = is_classifier(estimator)
        require(classifies == (labels is not None), "its labels do not suit its estimator")
        require(described["rule"] in estimator._methods(), "its rule does not suit its estimator")
        suits = is_built_in(learner) and is_classifier(learner) == classifies
        require(
            learner is None if is_built_in(estimator) else suits,
            "its learner does not suit its estimator",
        )
        with_shared_levels(content["groups"], tensors_of, index)
        fitted = read_group(described, tensors_of[str(index)], 0 if labels is None else len(labels))
        is_oblique = isinstance(estimator if learner is None else learner, ObliqueStump)
        require(fitted.models.scales or not is_oblique, "its stumps are not oblique")
        sets.append(ModelSet(estimator, fitted, tensors.get(f"{index}/indices", np.zeros(0))))

    if "batch" in content:
        _check_batch(sets, content["batch"])
        batch = ModelBatch(_contents(content, sets, labels))
        if "multioutput" not in content:
            return batch
        arguments = {name: _value(x) for name, x in content["multioutput"].items()}
        names = arguments.pop("output_names", None)
        require(names is None or _names_each(names, batch), "its outputs do not match its models")
        kind = MultiOutputRegressor if labels is None else MultiOutputClassifier
        return holding(kind(**arguments), batch, names)
    require(len(sets) == 1 and len(fitted.models) == 1, "it should hold one model")
    adopt(estimator, fitted, labels)
    if learner is not None:
        estimator.estimator_ = learner
    return estimator


def _names_each(names: Any, batch: ModelBatch) -> bool:
    return isinstance(names, list) and list(map(type, names)) == [str] * len(batch)


def _contents(content: dict[str, Any], sets: list[ModelSet], labels: Any) -> Contents:
    if (stored := content.get("group_labels")) is None:
        return Contents(sets, labels, content["batch"])
    groups, columns = read_groups_of_models(stored), content.get("group_columns")
    fallback = sets.pop() if content.get("fallback") else None
    n_models = sum(len(some.indices) for some in sets)
    require(groups.shape == (n_models,) and n_models, "its group labels do not match its models")
    require(
        not fallback or fallback.indices.tolist() == [n_models],
        "its fallback is not its last model",
    )
    require(
        columns is None or list(map(type, columns)) == [str] * len(groups[0]),
        "its group labels do not match their columns",
    )
    return Contents(sets, labels, content["batch"], groups, columns, fallback)


def _check_batch(sets: list[ModelSet], params: dict[str, Any]) -> None:
    first = sets[0]
    for template, (models, schema), indices in sets:
        is_listed = indices.dtype == np.int64 and indices.shape == (len(models),)
        require(is_listed, "its indices do not match its models")
        alike = type(template) is type(first.template)
        require(alike and schema.n_columns == first.fitted.schema.n_columns, "its groups differ")
    indices = np.sort(np.concatenate([some.indices for some in sets]))
    require(np.array_equal(indices, np.arange(len(indices))), "its models are not numbered in turn")
    for name, values in params.items():
        known = name in PER_MODEL and hasattr(first.template, name) and isinstance(values, list)
        require(known and len(values) == len(indices), "its params do not match its models")


def _value(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    if "pairs" in stored:
        return dict(stored["pairs"])
    return CLASSES[stored["class"]](**{name: _value(x) for name, x in stored["params"].items()})
