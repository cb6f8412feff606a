"""A group of fitted models as plain data: what files and pickles hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.projections import Scales
from .._core.rules.rule import Origin
from .._data.encoding import Schema
from .._data.levels import Categories
from .._fitted.models import Bags, Fitted, Models, Rounds, Stops
from .._fitted.outside import OutsideModel, OutsideModels
from .._fitted.registry import METHODS
from .._fitted.trees import Forest
from .._migration.formats import upgraded_description, upgraded_tensors
from .._migration.pickles import with_format_number
from .file_format import ARRAYS, FORMAT

Tensors = dict[str, NDArray[Any]]

_BLANKS = {"rounds/vote": 1, "rounds/rate": 1, "models/oob_score": np.nan}  # the rest are 0


def to_plain(fitted: Fitted) -> tuple[dict[str, Any], Tensors]:
    models, schema = fitted
    described = {
        "rule": models.name,
        "n_columns": schema.n_columns,
        "names": schema.names,
        "kinds": schema.kinds,
        "levels": {str(column): x.levels for column, x in schema.categories.items()},
        "level_types": {str(column): x.types for column, x in schema.categories.items()},
        "ordered": [column for column, x in schema.categories.items() if x.is_ordered],
        "column_labels": schema.labels,
        "booleans": list(schema.booleans),
        "zoned": list(schema.zoned),
        "unzoned": list(schema.unzoned),
        "decimals": _used_decimals(fitted),
        "rare_shares": {str(i): x.rare_share for i, x in schema.categories.items() if x.pools_rare},
    }
    found = vars(models) | {"features": models.bag_features}
    for record in (models.scales, models.rounds, models.stops, models.bags, models.origin):
        found |= {} if record is None else record._asdict()
    if isinstance(models.learners, Forest):
        found |= models.learners.arrays()
    else:
        described["outsiders"] = list(map(tuple, models.learners.members))

    lengths = {"model": len(models), "round": int(models.n_rounds.sum())}
    tensors: Tensors = {
        f"means/{i}": x.means for i, x in schema.categories.items() if x.means is not None
    }
    for name, (dtype, axes) in ARRAYS.items():
        blank: Any = np.full([lengths.get(axis, 0) for axis in axes], _BLANKS.get(name, 0), dtype)
        array = found.get(name.partition("/")[2])
        tensors[name] = blank if array is None else array
    return described, tensors


def _used_decimals(fitted: Fitted) -> list[int]:
    """The columns of decimals that some split reads. A wide table may have millions of others."""
    models, schema = fitted
    if not isinstance(models.learners, Forest):
        return []
    used = fitted.used_columns if schema.categories else models.used_features
    return sorted(set(np.asarray(used).tolist()).intersection(schema.decimals))


def from_plain(described: dict[str, Any], tensors: Tensors) -> Fitted:
    if (name := described["rule"]) not in METHODS:
        raise ValueError(f"its rule {name!r} is unknown")
    # An array that does not apply is empty along a later axis.
    found: dict[str, Any] = {
        name.partition("/")[2]: x if all(x.shape[1:]) else None
        for name, x in tensors.items()
        if name.startswith(("rounds/", "models/"))
    }

    def record(kind: Any) -> Any:
        return kind(*(found[field] for field in kind._fields))

    learners: Forest | OutsideModels
    if "outsiders" in described:
        learners = OutsideModels([OutsideModel(*member) for member in described["outsiders"]])
    else:
        learners = Forest(**{x[6:]: tensors[x] for x in ARRAYS if x.startswith("trees/")})
    is_boosted = METHODS[name].rule is not None
    counts: Any = {x: tensors[f"models/{x}"] for x in ("n_rounds", "classes", "seed", "n_rows")}
    models = Models(
        name,
        learners,
        **counts,
        scales=None if found["centre"] is None else record(Scales),
        rounds=record(Rounds) if is_boosted else None,
        stops=record(Stops) if is_boosted else None,
        bags=record(Bags) if METHODS[name].is_bagged else None,
        bag_features=found["features"],
        origin=None if found["base"] is None else record(Origin),
        level_shares=found["level_shares"],
        shared_levels=found["shared_levels"],
    )
    return Fitted(models, _schema(described, tensors))


def _schema(described: dict[str, Any], tensors: Tensors) -> Schema:
    categories = {
        int(column): Categories(
            levels,
            tensors.get(f"means/{column}"),
            described["level_types"][column],
            int(column) in described["ordered"],
            described["rare_shares"].get(column, 0.0),
        )
        for column, levels in described["levels"].items()
    }
    return Schema(
        described["n_columns"],
        described["names"],
        described["kinds"],
        categories,
        described["column_labels"],
        tuple(described["booleans"]),
        tuple(described["zoned"]),
        tuple(described["unzoned"]),
        tuple(described["decimals"]),
    )


def pickled(fitted: Fitted) -> dict[str, Any]:
    described, tensors = to_plain(fitted)
    return {"format": FORMAT, "described": described, "tensors": tensors}


def unpickled(state: Any) -> Fitted:
    state = with_format_number(state)
    if (version := state["format"]) > FORMAT:
        raise ValueError(
            f"This pickle is in format {version}, from a newer arrayboost. "
            f"This one reads up to format {FORMAT}: upgrade it."
        )
    return from_plain(
        upgraded_description(state["described"], version),
        upgraded_tensors(state["tensors"], version),
    )
