"""Stand-ins for the private classes that unversioned pickles name.

Their modules are gone, and no new module may take one of these names.
"""

import sys
from collections import namedtuple
from types import ModuleType
from typing import Any


class _Object:
    """Whatever attributes the pickle gives it."""


class _Fitted(namedtuple("_Fitted", "ensembles schema")):
    def as_format_1(self) -> dict[str, Any]:
        (rule, learners, rounds, models), schema = self.ensembles, vars(self.schema)
        categories = schema["categories"]
        described = schema | {"rule": rule, "levels": {i: x.levels for i, x in categories.items()}}
        tensors = {f"means/{i}": x.means for i, x in categories.items()}
        arrays = {"rounds": rounds._asdict(), "models": models._asdict(), "trees": vars(learners)}
        if hasattr(learners, "members"):
            described["outsiders"] = arrays.pop("trees")["members"]
        for folder, named in arrays.items():
            tensors |= {f"{folder}/{name}": array for name, array in named.items()}
        return {"format": 1, "described": described, "tensors": tensors}


def _record(fields: str) -> type:
    return namedtuple("Record", fields)


def install(batch_class: type) -> None:
    models = (
        "n_rounds classes seed stop centre half_spread validation held_out n_rows bag_size "
        "bootstrap bag_weights oob oob_score"
    )
    modules: dict[str, dict[str, type]] = {
        "_batch.model_batch": {
            "ModelBatch": batch_class,
            "Group": _record("template fitted models"),
        },
        "_data.categories": {"Categories": _record("levels means")},
        "_data.schema": {"Schema": _Object},
        "_estimators.fitting": {"Fitted": _Fitted},
        "_fitted.ensembles": {
            "Ensembles": _record("rule learners rounds models"),
            "Rounds": _record("vote rate error shrinkage features"),
            "Models": _record(models),
        },
        "_fitted.forest": {"Forest": _Object},
        "_fitted.outsiders": {"Outsider": _record("learner labels features"), "Outsiders": _Object},
    }
    for name, classes in modules.items():
        module = sys.modules[f"arrayboost.{name}"] = ModuleType(f"arrayboost.{name}")
        vars(module).update(classes)
