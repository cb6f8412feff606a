"""Export to ONNX.

The graph widens the rows to float64 and adds up the same whole-numbered points as `predict` does,
so its labels agree with ours on ties too.
"""

from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.prediction.answers import tail_of
from .._fitted.combiners import LoneLabel, LoneScore, Median, Scores
from .._fitted.models import Fitted, Models
from .._fitted.points import node_points, point_values, vote_points
from .._fitted.trees import Forest
from .._runtime.backends import usual_errors
from .._types import Floats, Ints

try:
    from onnx import ModelProto, TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("to_onnx needs the onnx package, which the `onnx` extra installs.") from error

_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10
_BRANCH_GTE = 2


@usual_errors
def to_onnx(fitted: Fitted, classes: NDArray[Any] | None, dtype: Any) -> ModelProto:
    models, schema = fitted
    forest = models.learners
    if dtype not in ("float32", "float64", np.float32, np.float64):
        raise ValueError(f"dtype must be 'float32' or 'float64', not {dtype!r}.")
    if not isinstance(forest, Forest):
        raise ValueError(
            "to_onnx needs arrayboost's own learners, and this model's are from outside."
        )
    if forest.is_oblique:
        raise ValueError("to_onnx needs axis splits: ONNX's trees cannot be oblique.")
    schema.require_plain_numbers("to_onnx", "Encode it as numbers before fitting.")
    if len(forest) == 0:
        raise ValueError("to_onnx needs at least one learner, and this model kept none.")

    graph = _Graph(forest, np.dtype(dtype))
    if classes is None:
        graph.output(
            "prediction", graph.narrowed(_values(graph, models, forest)), graph.dtype, [None]
        )
    else:
        labels = _exportable(classes)
        place, probabilities = _classify(graph, models, forest)
        graph.output("label", graph.add("Gather", labels, place), labels.dtype, [None])
        graph.output(
            "probabilities", graph.narrowed(probabilities), graph.dtype, [None, len(labels)]
        )
    return graph.model(schema.n_columns)


class _Graph:
    def __init__(self, forest: Forest, dtype: np.dtype[Any]) -> None:
        self.dtype, self._forest = dtype, forest
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._outputs: list[Any] = []
        self._names = (f"t{number}" for number in count())
        self._rows = self.add("Cast", "X", to=TensorProto.DOUBLE)

    def add(self, op: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> Any:
        """Add a node, and return its output's name. An input that is not a name is a constant."""
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        outputs = [next(self._names) for _ in range(n_outputs)]
        self._nodes.append(helper.make_node(op, names, outputs, **attributes))
        return outputs if n_outputs > 1 else outputs[0]

    def narrowed(self, x: str) -> Any:
        return self.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(self.dtype))

    def output(self, name: str, x: str, dtype: np.dtype[Any], shape: list[int | None]) -> None:
        self._nodes.append(helper.make_node("Identity", [x], [name]))
        kind = helper.np_dtype_to_tensor_dtype(dtype)
        self._outputs.append(helper.make_tensor_value_info(name, kind, shape))

    def trees(self, amount: NDArray[Any], target: Ints | int = 0, n_targets: int = 1) -> Any:
        """[row, target]: each leaf reached adds its [node] amount to its [node] target."""
        forest = self._forest
        is_leaf = forest.left < 0
        # A tree that is a single leaf still needs a node, both of whose branches lead to the leaf.
        branches = np.flatnonzero(~is_leaf | (forest.size == 1)[forest.tree])
        left = np.where(
            is_leaf[branches], branches, forest.root[forest.tree[branches]] + forest.left[branches]
        )
        right = left + ~is_leaf[branches]
        number = np.where(
            is_leaf, np.cumsum(is_leaf) - 1, np.searchsorted(branches, np.arange(len(is_leaf)))
        )
        # ONNX Runtime 1.22 and 1.23 take a root whose children share a number for a leaf. Unused
        # leaves at the start move the others until no leaf has its sibling branch's number.
        gaps = (number[right] - number[left]) * (is_leaf[left].astype(int) - is_leaf[right])
        clashes = set(gaps[np.isin(branches, forest.root) & (is_leaf[left] != is_leaf[right])])
        unused = (next(shift for shift in count() if shift not in clashes), 0)
        number = number + is_leaf * unused[0]
        thresholds = np.where(is_leaf[branches], 0.0, forest.threshold[branches])
        return self.add(
            "TreeEnsemble",
            self._rows,
            domain="ai.onnx.ml",
            n_targets=n_targets,
            tree_roots=np.searchsorted(branches, forest.root).tolist(),
            nodes_modes=numpy_helper.from_array(np.full(len(branches), _BRANCH_GTE, np.uint8)),
            nodes_featureids=np.maximum(forest.feature[branches], 0).tolist(),
            nodes_splits=numpy_helper.from_array(_rounded_up(thresholds, self.dtype)),
            nodes_missing_value_tracks_true=forest.missing_right[branches].astype(int).tolist(),
            nodes_trueleafs=is_leaf[right].astype(int).tolist(),
            nodes_truenodeids=number[right].tolist(),
            nodes_falseleafs=is_leaf[left].astype(int).tolist(),
            nodes_falsenodeids=number[left].tolist(),
            leaf_targetids=np.pad(np.broadcast_to(target, len(is_leaf))[is_leaf], unused).tolist(),
            leaf_weights=numpy_helper.from_array(
                np.pad(amount[is_leaf].astype(np.float64), unused)
            ),
        )

    def model(self, n_features: int) -> ModelProto:
        kind = helper.np_dtype_to_tensor_dtype(self.dtype)
        X = helper.make_tensor_value_info("X", kind, [None, n_features])
        graph = helper.make_graph(self._nodes, "arrayboost", [X], self._outputs, self._constants)
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="arrayboost"
        )

    def _constant(self, value: Any) -> str:
        self._constants.append(
            numpy_helper.from_array(np.asarray(value), name := next(self._names))
        )
        return name


def _classify(graph: _Graph, models: Models, forest: Forest) -> tuple[str, str]:
    """Each row's place in `classes_`, and its probabilities."""
    combiner, n_classes, points = models.combiner, models.n_classes, node_points(models, forest)
    if isinstance(combiner, LoneLabel):
        label = forest.output > 0 if isinstance(combiner, LoneScore) else forest.output
        place = graph.add(
            "Cast", graph.add("Reshape", graph.trees(label), [-1]), to=TensorProto.INT64
        )
        return place, graph.add("Concat", *map(graph.trees, forest.value.T[:n_classes]), axis=1)

    if combiner.reads_shares:  # an ONNX leaf has one target
        tally = graph.add("Concat", *map(graph.trees, points.T[:n_classes]), axis=1)
    elif models.n_members > 1:
        tally = graph.trees(points[:, 0], forest.tree % n_classes, n_classes)
    elif points.shape[1] == 1:  # the first class scores 0, and the second the log-odds
        tally = graph.trees(points[:, 0], n_classes - 1, n_classes)
    else:
        tally = graph.trees(points.max(axis=1), forest.output.astype(np.int64), n_classes)
    place = graph.add("ArgMax", tally, axis=1, keepdims=0)
    scores = graph.add("Mul", tally, point_values(models)[0])
    if combiner.gives_shares:
        return place, graph.add("Div", scores, float(len(forest)))
    if isinstance(combiner, Scores) and n_classes > 2:  # as in `normalised_sigmoids`
        divisor = graph.add(
            "Add", 1.0, graph.add("Exp", graph.add("Neg", graph.add("Abs", scores)))
        )
        masses = graph.add("Div", _masses(graph, graph.add("Min", scores, 0.0), n_classes), divisor)
    else:
        masses = _masses(graph, scores, n_classes)
    return place, graph.add("Div", masses, graph.add("ReduceSum", masses, [1]))


def _masses(graph: _Graph, scores: str, n_classes: int) -> Any:
    start, mass = tail_of(n_classes)
    gap = graph.add("Sub", graph.add("ReduceMax", scores, [1]), scores)
    tail = graph.add(
        "Div", mass, graph.add("Add", graph.add("Abs", graph.add("Sub", gap, start)), 1.0)
    )
    is_far = graph.add("Greater", gap, start)
    return graph.add("Where", is_far, tail, graph.add("Exp", graph.add("Neg", gap)))


def _values(graph: _Graph, models: Models, forest: Forest) -> Any:
    if not isinstance(models.combiner, Median):
        return graph.add("Reshape", graph.trees(forest.output / len(forest)), [-1])
    votes = vote_points(models)[0]
    values = graph.trees(forest.output, forest.tree, len(forest))
    ordered, order = graph.add("TopK", values, [len(forest)], n_outputs=2, axis=1, largest=0)
    running = graph.add("CumSum", graph.add("Gather", votes, order), 1)
    reached = graph.add("GreaterOrEqual", running, (votes.sum() + 1) // 2)
    middle = graph.add("ArgMax", graph.add("Cast", reached, to=TensorProto.INT32), axis=1)
    return graph.add("Reshape", graph.add("GatherElements", ordered, middle, axis=1), [-1])


def _rounded_up(thresholds: Floats, dtype: np.dtype[Any]) -> Floats:
    """The least number of the rows' type that reaches each threshold, which parts them alike."""
    with np.errstate(over="ignore"):
        near = thresholds.astype(dtype)
        return np.where(near < thresholds, np.nextafter(near, dtype.type(np.inf)), near).astype(
            np.float64
        )


def _exportable(classes: NDArray[Any]) -> NDArray[Any]:
    if classes.dtype.kind in "OUST":
        return classes.astype(object)
    if classes.dtype.kind not in "biuf":
        raise ValueError(f"ONNX has no type for labels of dtype {classes.dtype}.")
    return classes
