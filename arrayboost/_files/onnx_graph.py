"""Building an ONNX graph: its inputs, their encoding, and trees over the features."""

from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.encoding import Schema
from .._data.level_matching import NUMERIC, spellings
from .._data.levels import Categories
from .._fitted.trees import Forest
from .._types import Bools, Floats, Ints

try:
    from onnx import ModelProto, TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("to_onnx needs the onnx package, which the `onnx` extra installs.") from error

__all__ = ["Graph", "ModelProto", "TensorProto"]

_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10
_BRANCH_GTE = 2


class Graph:
    """An ONNX graph that is being built, which starts with the encoding of its inputs."""

    def __init__(self, forest: Forest, schema: Schema, dtype: np.dtype[Any]) -> None:
        self.dtype, self._forest = dtype, forest
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        kinds = schema.kinds or [None] * schema.n_columns
        is_number = np.array([kind in ("number", None) for kind in kinds])
        self._thresholds = _thresholds_for(forest, schema, is_number, dtype)  # [node]
        self._taken = {"X"} if is_number.all() else set(schema.column_names)
        self._names = (name for number in count() if (name := f"t{number}") not in self._taken)
        if is_number.all():
            self._rows = self._widened(self._input("X", dtype, [None, schema.n_columns]))
            return
        if "" in self._taken:
            raise ValueError("to_onnx names an input after each column, and one has an empty name.")
        features = [
            self._features(name, dtype if plain else np.dtype(float), schema.categories.get(column))
            for column, (name, plain) in enumerate(zip(schema.column_names, is_number, strict=True))
        ]
        self._rows = self.add("Concat", *features, axis=1)

    def add(self, op: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> Any:
        """Add a node, and return its output's name. An input that is not a name is a constant."""
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        outputs = [next(self._names) for _ in range(n_outputs)]
        self._nodes.append(helper.make_node(op, names, outputs, **attributes))
        return outputs if n_outputs > 1 else outputs[0]

    def narrowed(self, x: str) -> Any:
        return self.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(self.dtype))

    def output(self, name: str, x: str, dtype: np.dtype[Any], shape: list[int | None]) -> None:
        while name in self._taken:  # by a column
            name += "_"
        self._nodes.append(helper.make_node("Identity", [x], [name]))
        kind = helper.np_dtype_to_tensor_dtype(dtype)
        self._outputs.append(helper.make_tensor_value_info(name, kind, shape))

    def trees(self, amount: NDArray[Any], target: Ints | int = 0, n_targets: int = 1) -> Any:
        """Add the trees, whose [row, target] output sums the amounts of the leaves reached."""
        forest = self._forest
        is_leaf = forest.left < 0
        # A tree that is a single leaf still needs a node, each of whose branches leads to a copy.
        is_lone = (forest.size == 1)[forest.tree]
        branches = np.flatnonzero(~is_leaf | is_lone)
        leaves = np.repeat(np.arange(len(is_leaf)), is_leaf * (1 + is_lone))
        left = np.where(
            is_leaf[branches], branches, forest.root[forest.tree[branches]] + forest.left[branches]
        )
        right = left + ~is_leaf[branches]
        places = (np.searchsorted(x, np.arange(len(is_leaf))) for x in (leaves, branches))
        number = np.where(is_leaf, *places)
        # ONNX Runtime 1.22 and 1.23 take a root whose children share a number for a leaf. Unused
        # leaves at the start move the others until no leaf has its sibling branch's number.
        gaps = (number[right] - number[left]) * (is_leaf[left].astype(int) - is_leaf[right])
        clashes = set(gaps[np.isin(branches, forest.root) & (is_leaf[left] != is_leaf[right])])
        unused = (next(shift for shift in count() if shift not in clashes), 0)
        number = number + is_leaf * unused[0]
        return self.add(
            "TreeEnsemble",
            self._rows,
            domain="ai.onnx.ml",
            n_targets=n_targets,
            tree_roots=np.searchsorted(branches, forest.root).tolist(),
            nodes_modes=numpy_helper.from_array(np.full(len(branches), _BRANCH_GTE, np.uint8)),
            nodes_featureids=np.maximum(forest.feature[branches], 0).tolist(),
            nodes_splits=numpy_helper.from_array(self._thresholds[branches]),
            nodes_missing_value_tracks_true=forest.missing_right[branches].astype(int).tolist(),
            nodes_trueleafs=is_leaf[right].astype(int).tolist(),
            nodes_truenodeids=(number[right] + is_lone[branches]).tolist(),
            nodes_falseleafs=is_leaf[left].astype(int).tolist(),
            nodes_falsenodeids=number[left].tolist(),
            leaf_targetids=np.pad(np.broadcast_to(target, len(is_leaf))[leaves], unused).tolist(),
            leaf_weights=numpy_helper.from_array(np.pad(amount[leaves].astype(np.float64), unused)),
        )

    def model(self) -> ModelProto:
        graph = helper.make_graph(
            self._nodes, "arrayboost", self._inputs, self._outputs, self._constants
        )
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="arrayboost"
        )

    def _input(self, name: str, dtype: np.dtype[Any], shape: list[int | None]) -> str:
        kind = helper.np_dtype_to_tensor_dtype(dtype)
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def _widened(self, x: str) -> Any:
        return self.add("Cast", x, to=TensorProto.DOUBLE)

    def _features(self, name: str, dtype: np.dtype[Any], categories: Categories | None) -> Any:
        """Add one column's input, and the nodes that encode it as [row, feature]."""
        if categories is None:
            return self.add("Reshape", self._widened(self._input(name, dtype, [None])), [-1, 1])
        n_levels, means = categories.n_levels, categories.means  # a last row is for a missing one
        levels = {level: place for place, level in enumerate(categories.levels)}
        places = {
            x: place for level, place in levels.items() for x in spellings(level, categories.types)
        }
        if set(categories.types) & set(NUMERIC):
            places["nan"] = n_levels
        places |= levels | {"": n_levels}
        place = self.add(
            "LabelEncoder",
            self._input(name, np.dtype(object), [None]),
            domain="ai.onnx.ml",
            keys_strings=list(places),
            values_int64s=list(places.values()),
            default_int64=len(levels),
        )
        table = np.eye(n_levels, categories.width) if means is None else means
        return self.add("Gather", np.pad(table, ((0, 1), (0, 0)), constant_values=np.nan), place)

    def _constant(self, value: Any) -> str:
        self._constants.append(
            numpy_helper.from_array(np.asarray(value), name := next(self._names))
        )
        return name


def _thresholds_for(
    forest: Forest, schema: Schema, is_number: Bools, dtype: np.dtype[Any]
) -> Floats:
    """Each node's threshold, such that rows of `dtype` go the way that they go in `predict`.

    is_number: [column] whether it comes in `dtype`. The others always reach the trees in float64.
    """
    thresholds = np.where(forest.left < 0, 0.0, forest.threshold)
    if dtype == np.float64:
        return thresholds
    column = schema.column_of_feature[forest.feature]
    narrow = np.flatnonzero(is_number[column] & (forest.left >= 0))
    is_decimal = np.isin(column[narrow], schema.decimals)
    thresholds[narrow] = _least_to_reach(thresholds[narrow], is_decimal)
    return thresholds


def _least_to_reach(thresholds: Floats, is_decimal: Bools) -> NDArray[np.float32]:
    """The least float32 that stands for a number at or above each threshold.

    Only the nearest one is in doubt. In a column of decimals it stands for the shortest decimal
    that rounds to it, which may lie on the other side: 0.7 becomes 0.699999988.
    """
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        above = np.nextafter(nearest, np.float32(np.inf))
    meant = nearest.astype(np.float64)
    meant[is_decimal] = [float(np.format_float_scientific(x)) for x in nearest[is_decimal]]
    return np.where(meant < thresholds, above, nearest)
