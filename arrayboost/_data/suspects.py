"""Warnings about columns that look misread. No column's type is guessed."""

import re

import numpy as np

from .._types import Bools
from .._warnings import warn
from .encoding import Schema, Table
from .frames import Cells, Frame
from .matching import NUMBER, level_of

_MANY_LEVELS = 32
_NEARLY_ALL = 0.9
_FEWEST_ROWS = 20  # for it to mean something that most of them are unknown

_DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T]\d.*)?|\d{4}-(0[1-9]|1[0-2])"
_AMOUNT = r"[-+]?[$€£]? ?\d[\d,]*\.?\d* ?[%€]?"
# What the text looks like, what a clean cell does, and the conversion in pandas and in Polars.
_LOOKS = {
    "numbers": (
        re.compile(f"{NUMBER.pattern}|{_AMOUNT}", re.IGNORECASE),
        NUMBER,
        'pandas.to_numeric(column, errors="coerce")',
        "column.cast(polars.Float64, strict=False)",
    ),
    "dates": (
        re.compile(_DATE),
        re.compile(_DATE),
        'pandas.to_datetime(column, errors="coerce")',
        "column.str.to_datetime(strict=False)",
    ),
}


def warn_of_misread_text(table: Table) -> None:
    """In training: text with many levels, of which nearly all are numbers or dates."""
    for cells in table.columns if isinstance(table, Frame) else []:
        if cells.kind != "category" or cells.is_declared:
            continue
        texts = list(map(level_of, cells.distinct.values))
        for what, (looks, clean, pandas, polars) in _LOOKS.items():
            n_alike = sum(looks.fullmatch(text.strip()) is not None for text in texts)
            if len(texts) <= _MANY_LEVELS or n_alike < _NEARLY_ALL * len(texts):
                continue
            odd = next((text for text in texts if not clean.fullmatch(text)), None)
            example = f"such as {texts[0]!r}" if odd is None else f"with odd cells such as {odd!r}"
            conversion = polars if cells.series.implementation.is_polars() else pandas
            warn(
                f"Column {cells.series.name!r} holds {what} as text, {example}, so it is taken "
                f"for a category of {len(texts):,} levels. Clean it and convert it with "
                f"{conversion}. If they are codes, give it a category type."
            )


def warn_of_unseen_levels(schemas: list[Schema], table: Table) -> None:
    """In new rows: values that none of these models has seen, if they look like a mistake."""
    for index, cells in enumerate(table.columns if isinstance(table, Frame) else []):
        known = [x.categories[index] for x in schemas if index in x.categories]
        if not known or cells.kind is None or not known[0].suits(cells):
            continue
        is_unseen = np.all([categories.places(cells) < 0 for categories in known], axis=0)
        if is_unseen.any():
            levels = {_folded(level): level for x in known for level in x.levels}
            _warn_of(cells, is_unseen, levels)


def _warn_of(cells: Cells, is_unseen: Bools, levels: dict[str, str]) -> None:
    unseen = [cells.distinct.values[index] for index in np.flatnonzero(is_unseen)]
    alike = [x for x in unseen if isinstance(x, str) and _folded(x) in levels]
    n_rows, n_unseen = len(cells.series), int(cells.distinct.by_row(is_unseen, False).sum())
    if alike:
        warn(
            f"Column {cells.series.name!r} holds {alike[0]!r}, which counts as missing: it differs "
            f"from the level {levels[_folded(alike[0])]!r} in case or spaces."
        )
    elif n_rows >= _FEWEST_ROWS and 2 * n_unseen > n_rows:
        warn(
            f"In column {cells.series.name!r}, {n_unseen:,} of {n_rows:,} rows have a level that "
            f"training never saw, such as {unseen[0]!r}. They count as missing."
        )


def _folded(text: str) -> str:
    return "".join(text.split()).casefold()
