"""Thresholds and splits in the user's own terms."""

import datetime
from typing import Any, NamedTuple

import numpy as np

from .._data.encoding import Schema
from .._data.frames.columns import Kind
from .._fitted.models import Fitted
from .._fitted.trees import Forest
from .._types import Floats

MISSING, PRESENT, RARE = "(missing)", "(present)", "(rare)"
_DIGITS_SHOWN, _LONGEST_DECIMAL = 6, 10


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


def shortened(threshold: float, others: Floats) -> float:
    """Round a threshold for a plot.

    One that is a short decimal but for rounding error becomes that decimal. Any other keeps six
    significant digits, or more if it needs them for one decimal place, or to stay apart from the
    `others` on its feature.
    """
    if not np.isfinite(threshold):
        return threshold
    roundings = [float(f"{threshold:.{digits}g}") for digits in range(1, 18)]
    for rounded in roundings[:_LONGEST_DECIMAL]:
        if abs(rounded - threshold) <= 4 * np.spacing(abs(threshold)):
            return rounded
    gap = np.abs(others[others != threshold] - threshold).min(initial=np.inf)
    close = (x for x in roundings[_DIGITS_SHOWN - 1 :] if abs(x - threshold) <= min(gap / 4, 0.05))
    return next(close)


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
    fitted: Fitted, classes: Any, direction: Floats | None, threshold: Floats, in_full: bool
) -> TreeText:
    """Put a lone tree's branches and predictions into words.

    direction, threshold: [node, ...] in the features' own units.
    in_full: whether every number must read back as the model's own.
    """
    (models, schema), names = fitted, fitted.schema.feature_names
    forest = models.learners
    assert isinstance(forest, Forest)
    branch, column_of = [""] * len(forest.left), schema.column_of_feature
    for node in np.flatnonzero(forest.left >= 0):
        cut, feature, left = float(threshold[node]), int(forest.feature[node]), forest.left[node]
        shown = cut
        if not in_full:
            is_rival = (forest.feature == feature) & np.isfinite(threshold) & (direction is None)
            shown = shortened(cut, threshold[is_rival])
        if direction is not None:
            form = "+" if in_full else f"+.{_DIGITS_SHOWN}g"
            terms = zip(direction[node], names, strict=True)
            total = " ".join(f"{x:{form}} {name}" for x, name in terms if x)
            branch[left : left + 2] = _compared(total, spelt(shown))
            continue
        sides = _sides(schema, int(column_of[feature]), feature, names[feature], cut, shown)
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


def _sides(
    schema: Schema, column: int, feature: int, feature_name: str, cut: float, shown: float
) -> list[str]:
    """The conditions of a split's two sides. shown: its threshold, if that is a plain number."""
    name, categories = schema.column_names[column], schema.categories.get(column)
    if cut == -np.inf:
        return [f"{name} is missing", f"{name} is present"]
    if column in schema.booleans:
        return [f"{name} is False", f"{name} is True"]
    if categories is None:
        kind = schema.kinds[column] if schema.kinds else None
        return _compared(
            name, spelt(as_users(cut, kind) if kind in ("date", "duration") else shown)
        )
    if categories.means is None:
        place = feature - schema.first_feature(column)
        return [f"{name} {verb} {categories.levels[place]!r}" for verb in ("is not", "is")]
    if categories.is_ordered:
        rank = categories.means[:, 0]
        return _compared(
            name, repr(categories.levels[np.where(rank >= cut, rank, np.inf).argmin()])
        )
    return _compared(feature_name, spelt(shown))


def _compared(name: str, threshold: str) -> list[str]:
    return [f"{name} < {threshold}", f"{name} >= {threshold}"]
