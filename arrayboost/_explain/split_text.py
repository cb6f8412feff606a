"""Thresholds and splits in the user's own terms."""

import datetime
from typing import Any, NamedTuple

import numpy as np

from .._data.encoding import Schema
from .._data.frames import Kind
from .._fitted.models import Fitted
from .._fitted.trees import Forest
from .._types import Floats

MISSING, PRESENT, RARE = "(missing)", "(present)", "(rare)"


def as_users(threshold: float, kind: Kind | None) -> Any:
    """A threshold as a float or, for a date or a duration, the first microsecond to reach it.

    A date is in UTC, with no zone.
    """
    if kind not in ("date", "duration") or not np.isfinite(threshold):
        return float(threshold)
    duration = datetime.timedelta(seconds=threshold)
    if duration.total_seconds() < threshold:
        duration += datetime.timedelta(microseconds=1)
    return duration if kind == "duration" else datetime.datetime(1970, 1, 1) + duration


def spelt(value: Any) -> str:
    """The shortest text that reads back as the value."""
    return str(value).removesuffix(".0" if isinstance(value, float) else " 00:00:00")


def as_level(level: str) -> str:
    """A level as it is shown: in quotes if it could pass for a scorecard's own row, or for none."""
    is_plain = level not in (MISSING, RARE, PRESENT, "") and not level.startswith(("'", '"'))
    return level if is_plain else repr(level)


def one_line(text: object) -> str:
    """The text with escapes for whatever would break a line."""
    return "".join(x if x.isprintable() else repr(x)[1:-1] for x in str(text))


class TreeText(NamedTuple):
    """The branches and predictions of one fitted tree or stump, in words."""

    left: list[int]  # [node] or -1 in a leaf; the right child is the next
    branch: list[str]  # [node] what its parent's rows must be to come here
    says: list[str]  # [node]


def tree_text_of(
    fitted: Fitted, classes: Any, direction: Floats | None, threshold: Floats
) -> TreeText:
    """Put a lone tree's branches and predictions into words.

    direction, threshold: [node, ...] in the features' own units.
    """
    (models, schema), names = fitted, fitted.schema.feature_names
    forest = models.learners
    assert isinstance(forest, Forest)
    branch, column_of = [""] * len(forest.left), schema.column_of_feature
    for node in np.flatnonzero(forest.left >= 0):
        cut, feature, left = float(threshold[node]), int(forest.feature[node]), forest.left[node]
        if direction is not None:
            terms = [f"{x:+} {name}" for x, name in zip(direction[node], names, strict=True) if x]
            branch[left : left + 2] = _compared(" ".join(terms), spelt(cut))
            continue
        column = int(column_of[feature])
        sides = _sides(schema, column, feature - schema.first_feature(column), names[feature], cut)
        if cut > -np.inf:
            sides[int(forest.missing_right[node])] += " or missing"
        branch[left : left + 2] = sides

    def says(node: int) -> str:
        output, weight = forest.output[node], f"weight {forest.weight[node]:.1%}"
        if classes is None or models.combiner.holds_scores:
            return f"{'value' if classes is None else 'score'} {output:.6g}, {weight}"
        return f"{classes[int(output)]} ({forest.value[node, int(output)]:.0%}), {weight}"

    return TreeText(forest.left.tolist(), branch, list(map(says, range(len(branch)))))


def as_text(tree: TreeText, max_depth: int | None) -> str:
    lines, waiting = [], [(0, 0)]
    while waiting:
        node, depth = waiting.pop()
        is_last = tree.left[node] < 0 or depth == max_depth
        parts = [tree.branch[node]] * (depth > 0) + [tree.says[node]] * is_last
        more = " ..." * (is_last and tree.left[node] >= 0)
        if parts:
            lines.append("    " * (depth - 1) + one_line(": ".join(parts)) + more)
        if not is_last:
            waiting += [(tree.left[node] + side, depth + 1) for side in (1, 0)]
    return "\n".join(lines) + "\n"


def _sides(schema: Schema, column: int, place: int, feature_name: str, cut: float) -> list[str]:
    """The conditions of a split's two sides. `place` is the feature's among its column's."""
    name, categories = schema.column_names[column], schema.categories.get(column)
    if cut == -np.inf:
        return [f"{name} is missing", f"{name} is present"]
    if column in schema.booleans:
        return [f"{name} is False", f"{name} is True"]
    if categories is None:
        return _compared(name, spelt(as_users(cut, schema.kinds[column] if schema.kinds else None)))
    if categories.means is None:
        return [f"{name} {verb} {categories.levels[place]!r}" for verb in ("is not", "is")]
    if categories.is_ordered:
        rank = categories.means[:, 0]
        return _compared(
            name, repr(categories.levels[np.where(rank >= cut, rank, np.inf).argmin()])
        )
    return _compared(feature_name, spelt(cut))


def _compared(name: str, threshold: str) -> list[str]:
    return [f"{name} < {threshold}", f"{name} >= {threshold}"]
