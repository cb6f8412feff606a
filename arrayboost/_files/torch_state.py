"""Fitted models as named arrays that are ready to predict: what a PyTorch module holds."""

import json
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.engine import Array, Engine
from .._core.prediction.step_tables import StepTables
from .._core.projections import Scales
from .._core.traversal import Splits
from .._fitted.leaf_readers import TreeArrays, TreeReader
from .._fitted.method_results import Classes, response
from .._fitted.models import Fitted
from .._fitted.output_range import outgrows_float32
from .._fitted.predictor import CombinerArrays, Predictor
from .._fitted.registry import METHODS
from .._fitted.trees import Forest
from .._migration.torch_modules import predates_checksums
from .._types import Ints
from .file_format import FORMAT

ModelAxis = Literal["first", "after the rows"] | None  # None is for a single model

_KINDS = {None: "a {}", "first": "a batch of {}s", "after the rows": "a multi-output {}"}
_RECORDS = {"splits": Splits, "scales": Scales, "tables": StepTables}  # within `TreeArrays`


class TorchState(NamedTuple):
    """The arrays of a PyTorch module, and their description.

    Floats are held as the bits of integers, which tools that cast or average a checkpoint pass by.
    """

    described: dict[str, Any]  # all that is not an array, as JSON would hold it
    arrays: dict[str, NDArray[Any]]

    @classmethod
    def of(
        cls, groups: Sequence[Fitted], place: Ints, labels: NDArray[Any] | None, axis: ModelAxis
    ) -> "TorchState":
        """The state of some model groups.

        place: [model] where each is when the groups lie end to end.
        """
        if len({schema.identity for _, schema in groups if schema.categories}) > 1:
            raise ValueError(
                "The models encode the frame's categories differently, so no one table of numbers "
                "suits them all. Call to_torch on each model."
            )
        arrays, described, n_classes = {"place": place}, [], 0 if labels is None else len(labels)
        for index, (models, _) in enumerate(groups):
            if not isinstance(forest := models.learners, Forest):
                raise ValueError("to_torch needs arrayboost's own learners, not outside ones.")
            depth, classes = forest.depth, Classes.of(models.classes, n_classes)
            for record in TreeArrays.of(models, forest, depth), CombinerArrays.of(models), classes:
                arrays |= dict(_named(record, f"group{index}_"))
            sizes = {"n_classes": models.n_classes, "n_rounds": int(models.n_rounds.max())}
            described.append({"rule": models.name, "depth": depth, **sizes})
        if labels is not None and (dtype := _dtype_of(labels)) is not None:
            arrays["labels"] = labels.astype(dtype)
        method = groups[0].models.method
        family = "boosted" if method.rule else "bagged" if method.is_bagged else "lone"
        description = {
            "format": FORMAT,
            "kind": _KINDS[axis].format(family + (" classifier" if n_classes else " regressor")),
            "model_axis": axis,
            "n_features": groups[0].schema.n_features,
            "groups": described,
            "arrays": {name: bool(x.dtype == np.float64) for name, x in arrays.items()},
        }
        if any(
            outgrows_float32(x, x.learners) for x, _ in groups if isinstance(x.learners, Forest)
        ):
            description["needs_float64"] = True
        return cls(description, {name: _as_bits(x) for name, x in arrays.items()}).sealed()

    def sealed(self) -> "TorchState":
        """The same state, with a checksum in its description."""
        return self._replace(described=self.described | {"checksum": self._checksum()})

    def upgraded(self) -> "TorchState":
        """A whole state that any release saved, as this one holds it."""
        return self.sealed() if predates_checksums(self.described) else self

    def is_intact(self) -> bool:
        """Whether the arrays and the description are those that were sealed together."""
        return self.described.get("checksum") == self._checksum()

    def _checksum(self) -> str:
        checksum = zlib.crc32(outline_of(self.described).encode())
        for name in self.described["arrays"]:
            array = self.arrays[name]
            checksum = zlib.crc32(f"{array.dtype.name} {array.shape}".encode(), checksum)
            checksum = zlib.crc32(array.tobytes(), checksum)
        return f"{checksum:08x}"


def outline_of(described: dict[str, Any]) -> str:
    """A description as JSON, less its checksum, so that fits which run the same code share it."""
    return json.dumps({key: x for key, x in described.items() if key != "checksum"})


def check_loadable(described: dict[str, Any], kind: str) -> None:
    """Refuse a state that a module of this kind cannot hold."""
    if described["format"] > FORMAT:
        raise ValueError("The state is from a newer arrayboost: upgrade this one.")
    if described["kind"] != kind:
        raise ValueError(f"The state is of {described['kind']}, but the module is {kind}.")


def respond(
    engine: Engine, described: dict[str, Any], arrays: dict[str, Array], method: str, X: Array
) -> Array:
    """What `method` gives as [model, row, ...], from a `TorchState`'s fields where X lives."""
    found = []
    for index, group in enumerate(described["groups"]):
        trees, combining, classes = (
            _record(kind, arrays, f"group{index}_")
            for kind in (TreeArrays, CombinerArrays, Classes)
        )
        reader, combiner = TreeReader(trees, group["depth"]), METHODS[group["rule"]].combiner
        predictor = Predictor(reader, combining, combiner, group["n_classes"], group["n_rounds"])
        found.append(response(method, classes, predictor.answers(engine, X)))
    whole = engine.xp.take(engine.join(found), arrays["place"], axis=0) if found[1:] else found[0]
    if method == "predict" and "labels" in arrays:
        return engine.lookup(arrays["labels"], whole)
    return whole


def _as_bits(array: NDArray[Any]) -> NDArray[Any]:
    array = np.array(array, order="C")
    return array.view(np.int64) if array.dtype == np.float64 else array


def _dtype_of(labels: NDArray[Any]) -> type | None:
    """What a tensor holds them as. None if it cannot."""
    if labels.dtype.kind in "iu":
        return np.int64 if labels[-1] < 2**63 else None
    return {"b": np.bool_, "f": np.float64}.get(labels.dtype.kind)


def _named(record: Any, prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in record._asdict().items():
        if isinstance(value, tuple):
            yield from _named(value, f"{prefix}{name}_")
        elif value is not None:
            yield prefix + name, value


def _record(kind: Any, arrays: dict[str, Array], prefix: str) -> Any:
    """The inverse of `_named`."""
    fields = [
        _record(_RECORDS[x], arrays, f"{prefix}{x}_") if x in _RECORDS else arrays.get(prefix + x)
        for x in kind._fields
    ]
    return None if fields[0] is None else kind(*fields)
