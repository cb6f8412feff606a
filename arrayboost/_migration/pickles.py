"""Answers to the private names that older pickles hold.

A pickle names each class by its module. `install` puts a stand-in where each such module was, so
no new module may take one of those names. Pickles also name these, which are still in their places
and must be listed below if they move:

    _estimators.bagging     BaggingClassifier, BaggingRegressor
    _estimators.boosting    AdaBoostClassifier, AdaBoostRegressor
    _explain.contributions  Contributions
    _explain.scorecard      Row, Scorecard
    _data.encoding          Schema
    _data.levels            Categories
    _fitted.outside         Renumbered

A scorecard's pickle also names the method `Estimator._table`.
"""

import inspect
import sys
from collections import namedtuple
from functools import cache
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


def with_new_arguments(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    """A pickled estimator's state, with the default of each argument that is newer than it."""
    return _defaults_of(kind) | state


@cache
def _defaults_of(kind: type) -> dict[str, Any]:
    arguments = inspect.signature(kind).parameters.values()
    return {x.name: x.default for x in arguments if x.default is not x.empty}


def with_format_number(fitted: Any) -> dict[str, Any]:
    """A pickle's fitted models as plain data. An unversioned pickle's become format 1."""
    if isinstance(fitted, dict):
        return fitted
    (rule, learners, rounds, models), schema = fitted.ensembles, vars(fitted.schema)
    categories = schema["categories"]
    described = schema | {"rule": rule, "levels": {i: x.levels for i, x in categories.items()}}
    tensors = {f"means/{i}": x.means for i, x in categories.items()}
    arrays = {"rounds": rounds._asdict(), "models": models._asdict(), "trees": vars(learners)}
    if hasattr(learners, "members"):
        described["outsiders"] = arrays.pop("trees")["members"]
    for folder, named in arrays.items():
        tensors |= {f"{folder}/{name}": array for name, array in named.items()}
    return {"format": 1, "described": described, "tensors": tensors}


class _Attributes:
    """Holds whatever attributes a pickle gives it."""


class _OldMembers(list[Any]):
    """Opens an unversioned pickle's `estimators_` as a list, as today's pickles hold it."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        fitted = _today("_files.plain_data:unpickled")(state["_fitted"])
        learners = _today("_estimators.fitted_learners:FittedLearners")
        self.extend(learners(fitted, state["_template"], state["_classes"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)


class _OldSteps(tuple[Any, ...]):
    """Makes a scorecard's step function from the fields that it had beside format 2."""

    def __new__(cls, *fields: Any) -> Any:
        is_boolean = False
        return _today("_explain.step_functions:StepFunction")(*fields[:4], is_boolean, *fields[4:])


def _record(fields: str) -> type:
    return namedtuple("Record", fields)


def _today(name: str) -> Any:
    return resolve_name(f"arrayboost.{name}")


# By old module and name: a stand-in, or where the class is today.
_MODULES: dict[str, dict[str, type | str]] = {
    "_batch.model_batch": {
        "ModelBatch": "_batch.batch:ModelBatch",
        "Group": _record("template fitted models"),
    },
    "_data.categories": {"Categories": _record("levels means")},
    "_data.schema": {"Schema": _Attributes},
    "_estimators.fitting": {"Fitted": _record("ensembles schema")},
    "_estimators.learners": {
        "DecisionStump": "_estimators.stumps:DecisionStump",
        "ObliqueStump": "_estimators.stumps:ObliqueStump",
        "DecisionTreeClassifier": "_estimators.trees:DecisionTreeClassifier",
        "DecisionTreeRegressor": "_estimators.trees:DecisionTreeRegressor",
        "Tree": "_estimators.tree_nodes:Tree",
    },
    "_estimators.members": {
        "Members": _OldMembers,
        "OneAgainstRest": "_estimators.fitted_learners:OneAgainstRest",
    },
    "_explain.steps": {"Steps": _OldSteps},
    "_fitted.ensembles": {
        "Ensembles": _record("rule learners rounds models"),
        "Rounds": _record("vote rate error shrinkage features"),
        "Models": _record(
            "n_rounds classes seed stop centre half_spread validation held_out n_rows bag_size "
            "bootstrap bag_weights oob oob_score"
        ),
    },
    "_fitted.forest": {"Forest": _Attributes},
    "_fitted.outsiders": {"Outsider": _record("learner labels features"), "Outsiders": _Attributes},
    "_selection.grid": {
        name: f"_selection.searches:{name}" for name in ("GridSearchCV", "RandomizedSearchCV")
    },
}


def install() -> None:
    """Puts the old modules in `sys.modules`. Call it once the package's own are imported."""
    for name, classes in _MODULES.items():
        module = sys.modules[f"arrayboost.{name}"] = ModuleType(f"arrayboost.{name}")
        vars(module).update({k: _today(x) if isinstance(x, str) else x for k, x in classes.items()})
