"""An additive model as a table of points."""

import datetime
import html
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from .._core.feature_matrix import read_anywhere
from .._data.frames.columns import since_epoch
from .._data.parameters import check_number
from .._data.tables.table import Table
from .._fitted.models import Fitted
from .._runtime.backends import backend_of, to_host
from .._runtime.engines import engine_on
from .._runtime.public_calls import answers_where_x_lives
from .._types import Floats, Ints
from .split_text import MISSING, PRESENT, as_users, one_line, spelt
from .step_functions import StepFunction, StepFunctions

_BASE = "(base)"
_WIDEST = 48  # characters that a printed value is padded to


class Row(NamedTuple):
    """One row of a `Scorecard`: the points for some values of one column.

    Attributes
    ----------
    column : str
        The column's name.
    value : str
        The interval, the level, "(rare)" or "(missing)", in words.
    points : float or array of shape (n_classes,)
        What those values add to the output.
    share : float
        Their share of the training weight.
    lower : number, date, duration or None
        The least value in the interval, or None if there is no such bound.
    upper : number, date, duration or None
        The least value above the interval, or None if there is no such bound.
    levels : tuple of str
        The level or, among ordered levels, neighbours with equal points.
    is_missing : bool
        Whether the row is for a missing value.
    is_rare : bool
        Whether the row is for every level that no other row of its column has.

    Examples
    --------
    >>> from arrayboost import DecisionTreeRegressor
    >>> card = DecisionTreeRegressor(max_depth=1).fit([[0], [2]], [10, 20]).scorecard()
    >>> card.rows[0].upper, card.rows[0].points
    (1.0, -5.0)
    """

    column: str
    value: str
    points: Any
    share: float
    lower: Any = None
    upper: Any = None
    levels: tuple[str, ...] = ()
    is_missing: bool = False
    is_rare: bool = False


class Scorecard:
    """An additive model as a table of points. It prints as text, and in a notebook as HTML.

    The base, plus the points of one row for each column, is the model's output.

    Attributes
    ----------
    base : float or array of shape (n_classes,)
        The points that every prediction starts from.
    rows : list of Row
        Each interval, level and missing value of each column that the model uses.

    Examples
    --------
    >>> from arrayboost import DecisionTreeRegressor
    >>> card = DecisionTreeRegressor(max_depth=1).fit([[0], [2]], [10, 20]).scorecard()
    >>> print(card)
    column  value      points  share
    (base)             15.000
    x0      < 1        -5.000  50.0%
            >= 1        5.000  50.0%
            (missing)  -5.000   0.0%
    """

    def __init__(
        self,
        fitted: Fitted,
        classes: Any,
        read: Callable[[Any], Table],
        pdo: float | None,
        points: float,
        odds: float,
    ) -> None:
        functions, models = StepFunctions(fitted, "scorecard"), fitted.models
        self._schema, self._read = fitted.schema, read
        has_classes = len(functions.base) > 1 or models.combiner.gives_shares
        self._headings = [f"points: {x}" for x in classes] if has_classes else ["points"]
        self._has_classes, base, scale = has_classes, functions.base, 1.0
        if pdo is not None:
            if has_classes or models.n_classes != 2:
                raise ValueError("pdo scales log-odds, so it needs a booster of two classes.")
            check_number("pdo", pdo, 1e-9, 1e9)
            check_number("points", points, -1e12, 1e12)
            check_number("odds", odds, sys.float_info.min, sys.float_info.max)
            scale = pdo / math.log(2)
            base = points + scale * (base - math.log(odds))
        self._base, self.base = base, self._plain(base)
        self._steps = {}
        for column in functions.used:
            steps = functions.of(column)
            self._steps[column] = steps._replace(
                values=steps.values * scale, missing=steps.missing * scale
            )
        self.rows = [row for steps in self._steps.values() for row in self._rows_of(steps)]

    @answers_where_x_lives
    def total(self, X: Any) -> Any:
        """Return the base plus each row's points, in X's library and on its device."""
        table = self._read(X)
        encoded, total = self._schema.encode(table), np.tile(self._base, (table.shape[0], 1))
        for column, steps in self._steps.items():
            total += np.vstack([steps.values, steps.missing])[self._places(table, encoded, column)]
        return backend_of(encoded).send(total if self._has_classes else total[:, 0])

    def to_frame(self, backend: str = "pandas") -> Any:
        """Return a frame of the base, and then each row's column, value, points, share and bounds.

        A bound that does not apply is NaN, and one of dates or durations is in seconds. `backend`
        is "pandas" or "polars".
        """
        rows = [Row(_BASE, "", self.base, math.nan), *self.rows]
        points = np.reshape([row.points for row in rows], (-1, len(self._headings)))
        columns: dict[str, Any] = {
            name: [getattr(row, name) for row in rows] for name in ("column", "value")
        }
        columns |= dict(zip(self._headings, points.T, strict=True))
        for name in "share", "lower", "upper":
            columns[name] = [_as_number(getattr(row, name)) for row in rows]
        return nw.from_dict(columns, backend=nw.Implementation.from_backend(backend)).to_native()  # type: ignore[arg-type]

    def __repr__(self) -> str:
        lines = [list(map(one_line, line)) for line in self._lines()]
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        widths[1] = min(widths[1], _WIDEST)  # a long list of levels widens only its own line
        aligns = "<<" + ">" * (len(widths) - 2)
        return "\n".join(
            "  ".join(
                f"{x:{align}{width}}" for x, align, width in zip(line, aligns, widths, strict=True)
            ).rstrip()
            for line in lines
        )

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            sides = ["left"] * 2 + ["right"] * (len(cells) - 2)
            # A notebook would typeset what lies between two dollar signs.
            texts = (html.escape(x).replace("$", "<span>$</span>") for x in cells)
            return (
                "<tr>"
                + "".join(
                    f'<{tag} style="text-align: {side}; white-space: pre">{text}</{tag}>'
                    for side, text in zip(sides, texts, strict=True)
                )
                + "</tr>\n"
            )

        head, *body = self._lines()
        rows = "".join(row(cells, "td") for cells in body)
        opening = '<table class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}\n<thead>{row(head, 'th')}</thead>\n<tbody>{rows}</tbody>\n</table>"

    def _plain(self, points: Floats) -> Any:
        return points.copy() if self._has_classes else float(points[0])

    def _rows_of(self, steps: StepFunction) -> Iterator[Row]:
        if steps.levels is None:
            bounds = [None, *(as_users(x, steps.kind) for x in steps.thresholds), None]
            for points, share, lower, upper in zip(
                steps.values, steps.shares, bounds, bounds[1:], strict=False
            ):
                yield Row(
                    steps.name,
                    _interval(lower, upper, steps.is_boolean),
                    self._plain(points),
                    float(share),
                    lower,
                    upper,
                )
        else:
            is_new, names = (
                np.diff(steps.values, axis=0).any(axis=1) | (not steps.is_ordered),
                steps.names,
            )
            for run in np.split(np.arange(len(names)), np.flatnonzero(is_new) + 1):
                levels = tuple(x for index in run if (x := steps.levels[index]) is not None)
                value = names[run[0]] if len(run) == 1 else f"{names[run[0]]} to {names[run[-1]]}"
                points, share = self._plain(steps.values[run[0]]), float(steps.shares[run].sum())
                yield Row(steps.name, value, points, share, levels=levels, is_rare=not levels)
        yield Row(
            steps.name, MISSING, self._plain(steps.missing), steps.missing_share, is_missing=True
        )

    def _printed(self, steps: StepFunction) -> list[Row]:
        """A column's rows, with one for all its unordered levels of equal points."""
        *rows, missing = self._rows_of(steps)
        if steps.levels is None or steps.is_ordered:
            return [*rows, missing]
        alike: dict[tuple[float, ...], list[Row]] = {}
        for row in rows:
            alike.setdefault(tuple(np.atleast_1d(row.points)), []).append(row)
        merged = [
            same[0]._replace(
                value=", ".join(repr(x.levels[0]) if "," in x.value else x.value for x in same),
                share=sum(x.share for x in same),
            )
            for same in alike.values()
        ]
        return [*merged, missing]

    def _places(self, table: Table, encoded: Any, column: int) -> Ints:
        """Each row's place among the column's values, or -1 if it is missing."""
        steps = self._steps[column]
        if steps.levels is not None:
            categories, place = (
                self._schema.categories[column],
                {x: i for i, x in enumerate(steps.levels)},
            )
            places = np.array([*map(place.__getitem__, categories.levels), place.get(None, -1), -1])
            return places[categories.numbers(self._schema.as_frame(table).column(column))]
        with engine_on(backend_of(encoded), 1) as engine:
            row = engine.arange(table.shape[0])
            feature = self._schema.first_feature(column)
            values = to_host(read_anywhere(engine, encoded, row * 0, row, row * 0 + feature))
        return np.where(np.isnan(values), -1, np.searchsorted(steps.thresholds, values, "right"))

    def _lines(self) -> list[list[str]]:
        largest = max((np.abs(row.points).max() for row in self.rows), default=1.0) or 1.0
        digits = 3 - math.floor(math.log10(largest))
        form = f"z.{max(digits, 0)}f" if -9 < digits < 9 else ".3e"

        def figures(points: Any) -> list[str]:
            return [f"{x:{form}}" for x in np.atleast_1d(points)]

        lines = [
            ["column", "value", *self._headings, "share"],
            [_BASE, "", *figures(self.base), ""],
        ]
        rows = [row for steps in self._steps.values() for row in self._printed(steps)]
        for row, above in zip(rows, [None, *rows], strict=False):
            name = row.column if above is None or above.is_missing else ""
            lines.append(
                [
                    name,
                    row.value,
                    *figures(row.points),
                    "" if math.isnan(row.share) else f"{row.share:.1%}",
                ]
            )
        return lines


def _as_number(bound: Any) -> float:
    if isinstance(bound, datetime.datetime):
        return since_epoch(bound)
    if isinstance(bound, datetime.timedelta):
        return bound.total_seconds()
    return math.nan if bound is None else float(bound)


def _interval(lower: Any, upper: Any, is_boolean: bool) -> str:
    if lower is None and upper is None:
        return PRESENT
    if is_boolean:
        return str(upper is None)
    if upper is None:
        return f">= {spelt(lower)}"
    return f"< {spelt(upper)}" if lower is None else f"[{spelt(lower)}, {spelt(upper)})"
