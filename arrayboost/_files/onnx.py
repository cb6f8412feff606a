"""Export to ONNX.

The graph widens the rows to float64 and adds up the same whole-numbered points as `predict` does,
so its labels agree with ours on ties too.
"""

from functools import partial, reduce
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from .._core.prediction.aggregation import tail_of
from .._data.numbering import number_rows
from .._fitted.combiners import LoneLabel, LoneScore, Median
from .._fitted.fixed_point import node_points, node_worth, point_values, vote_points
from .._fitted.links import LARGEST_LOG, Link
from .._fitted.models import Fitted, Models
from .._fitted.trees import Forest
from .._runtime.public_calls import usual_errors
from .onnx_graph import Graph, ModelProto, TensorProto
from .onnx_limits import check_exportable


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
    if len(forest) == 0:
        raise ValueError("to_onnx needs at least one learner, and this model kept none.")

    check_exportable(fitted, forest, np.dtype(dtype))
    graph = Graph(forest, schema, np.dtype(dtype))
    if classes is None:
        values = _linked(graph, models.combiner.link, _regress(graph, models, forest), 0)
        graph.output("prediction", graph.narrowed(values), graph.dtype, [None])
    else:
        labels = _exportable(classes)
        place, scores = _classify(graph, models, forest)
        probabilities = _linked(graph, models.combiner.link, scores, models.n_classes)
        graph.output("label", graph.add("Gather", labels, place), labels.dtype, [None])
        graph.output(
            "probabilities", graph.narrowed(probabilities), graph.dtype, [None, len(labels)]
        )
    return graph.model()


def _classify(graph: Graph, models: Models, forest: Forest) -> tuple[str, str]:
    """Each row's place in `classes_`, and its score for each class."""
    combiner, n_classes, points = models.combiner, models.n_classes, node_points(models, forest)
    if isinstance(combiner, LoneLabel):
        label = forest.output > 0 if isinstance(combiner, LoneScore) else forest.output
        place = graph.add(
            "Cast", graph.add("Reshape", graph.trees(label), [-1]), to=TensorProto.INT64
        )
        return place, _summed(graph, forest, forest.value[:, :n_classes])

    if combiner.reads_shares:
        tally = _summed(graph, forest, points[:, :n_classes])
    elif models.n_members > 1:
        tally = graph.trees(points[:, 0], forest.tree % n_classes, n_classes)
    elif points.shape[1] == 1:  # the first class scores 0, and the second the log-odds
        tally = graph.trees(points[:, 0], n_classes - 1, n_classes)
    else:
        tally = graph.trees(points.max(axis=1), forest.output.astype(np.int64), n_classes)
    scores = graph.add("Mul", tally, point_values(models)[0])
    if models.origin is not None:
        base = np.pad(models.origin.base[0], (n_classes - models.n_members, 0))
        tally = scores = graph.add("Add", scores, base)
    place = graph.add("ArgMax", tally, axis=1, keepdims=0)
    return place, graph.add("Div", scores, float(len(forest))) if combiner.gives_shares else scores


def _summed(graph: Graph, forest: Forest, amounts: NDArray[Any]) -> Any:
    """Each row's sums of the [node, class] amounts of the leaves that it reaches.

    An ONNX leaf has one target, so each tree gives the number of its leaf's row in a table.
    """
    is_leaf, number = forest.left < 0, np.zeros(len(amounts))
    number[is_leaf] = number_rows(amounts[is_leaf])
    first = np.unique(number[is_leaf], return_index=True)[1]
    table = graph.add("Identity", amounts[is_leaf][first].astype(np.float64))
    reached = graph.add("Cast", graph.trees(number, forest.tree, len(forest)), to=TensorProto.INT64)
    by_tree = (graph.add("Gather", reached, index, axis=1) for index in range(len(forest)))
    return reduce(partial(graph.add, "Add"), (graph.add("Gather", table, x) for x in by_tree))


def _linked(graph: Graph, link: Link, scores: str, n_classes: int) -> Any:
    """What `Link.answer` gives, from a score for every class."""
    match link:
        case Link.IDENTITY:
            return scores
        case Link.EXP:
            return graph.add("Exp", graph.add("Min", scores, LARGEST_LOG))
        case Link.SIGMOIDS if n_classes > 2:
            tail = graph.add("Exp", graph.add("Neg", graph.add("Abs", scores)))
            below_zero = _masses(graph, graph.add("Min", scores, 0.0), n_classes)
            masses = graph.add("Div", below_zero, graph.add("Add", 1.0, tail))
        case Link.SOFTMAX | Link.SIGMOIDS:
            masses = _masses(graph, scores, n_classes)
        case _:
            assert_never(link)
    return graph.add("Div", masses, graph.add("ReduceSum", masses, [1]))


def _masses(graph: Graph, scores: str, n_classes: int) -> Any:
    start, mass = tail_of(n_classes)
    gap = graph.add("Sub", graph.add("ReduceMax", scores, [1]), scores)
    tail = graph.add(
        "Div", mass, graph.add("Add", graph.add("Abs", graph.add("Sub", gap, start)), 1.0)
    )
    is_far = graph.add("Greater", gap, start)
    return graph.add("Where", is_far, tail, graph.add("Exp", graph.add("Neg", gap)))


def _regress(graph: Graph, models: Models, forest: Forest) -> Any:
    """Each row's score."""
    if isinstance(models.combiner, Median):
        return _median(graph, models, forest)
    worth = node_worth(models, forest)[0][:, 0]
    total = graph.trees(worth if models.bags is None else worth / len(forest))
    if models.origin is not None:
        # ONNX Runtime drops an "Add" of a constant that is 0 in float32, however the rest is typed.
        total = graph.add("Sum", total, models.origin.base[0])
    return graph.add("Reshape", total, [-1])


def _median(graph: Graph, models: Models, forest: Forest) -> Any:
    votes = vote_points(models)[0]
    values = graph.trees(forest.output, forest.tree, len(forest))
    ordered, order = graph.add("TopK", values, [len(forest)], n_outputs=2, axis=1, largest=0)
    running = graph.add("CumSum", graph.add("Gather", votes, order), 1)
    reached = graph.add("GreaterOrEqual", running, (votes.sum() + 1) // 2)
    middle = graph.add("ArgMax", graph.add("Cast", reached, to=TensorProto.INT32), axis=1)
    return graph.add("Reshape", graph.add("GatherElements", ordered, middle, axis=1), [-1])


def _exportable(classes: NDArray[Any]) -> NDArray[Any]:
    if classes.dtype.kind in "OUST":
        return classes.astype(object)
    if classes.dtype.kind not in "biuf":
        raise ValueError(f"ONNX has no type for labels of dtype {classes.dtype}.")
    return classes
