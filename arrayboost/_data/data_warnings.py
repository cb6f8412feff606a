"""Warnings about columns and labels that look misread. No type is guessed."""

import calendar
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Bools
from .._warnings import warn
from .encoding import Schema, Table
from .frames.frame import Frame, FrameColumn
from .level_matching import NUMBER, level_of
from .levels import Categories
from .mean_targets import FEWEST_ROWS
from .model_names import Names

# Indicators lose little of fewer levels. But a stray word among them shows a column gone wrong.
_FEWEST_QUANTITIES, _FEWEST_AMONG_WORDS = 16, 8
_NEARLY_ALL = 0.9
_MOST_WORDS = 12  # in all of a column's quantities: units, currencies, weekdays and the like
_FEWEST_ROWS = 20  # for it to mean something that most of them are unknown, or distinct
_WORD = re.compile(r"[^\W\d_]+")
_MONTH = re.compile(
    rf"\b({'|'.join([*calendar.month_name[1:], *calendar.month_abbr[1:]])})\b", re.I
)
# Digits come first, or after one word if they have a separator: "USD 1.50", but not "site 12".
_QUANTITY = re.compile(r"\W*(\d|[^\W\d_]+\W+\d+[^\w]+\d)")
_DATE = re.compile(r"(\d+([-/.])\d+\2\d|\d{4}-(0[1-9]|1[0-2])$|\d:\d\d)")
# In pandas, and in Polars. Each raises for a cell that it cannot read, and guesses no format.
_CONVERSIONS = {
    "numbers": ("pandas.to_numeric(column)", "column.cast(polars.Float64)"),
    "dates": ("pandas.to_datetime(column, format=...)", "column.str.to_datetime(format=...)"),
}


def warn_of_misread_text(table: Table) -> None:
    """Warn of training columns whose text looks like numbers or dates, or has near-duplicates."""
    for cells in table.columns if isinstance(table, Frame) else []:
        if cells.kind == "category":
            texts = list(map(level_of, cells.distinct.values))
            is_polars = cells.library is not None and cells.library.is_polars()
            warn_of_levels(cells.label, texts, cells.is_declared, is_polars)


def warn_of_levels(name: Any, texts: list[str], is_declared: bool, is_polars: bool = False) -> None:
    """Warn if a training column's levels are nearly all quantities, or have near-duplicates."""
    if not is_declared and (quantities := _quantities(texts)):
        is_date = _MONTH.search(quantities[0]) or _DATE.search(quantities[0])
        what, clean = (
            ("dates", set(quantities))
            if is_date
            else ("numbers", set(filter(NUMBER.fullmatch, texts)))
        )
        odd = sorted(set(texts) - set(quantities)) or [x for x in texts if x not in clean]
        example = f"with odd cells such as {odd[0]!r}" if odd else f"such as {texts[0]!r}"
        warn(
            f"Column {name!r} holds {what} as text, {example}, so it is taken for a category of "
            f"{len(texts):,} levels. Clean it and convert it with {_CONVERSIONS[what][is_polars]}. "
            "If they are codes, give it a category type."
        )
    elif alike := _near_duplicates(texts):
        warn(f"Column {name!r} has levels that differ only in case or spaces: {alike}.")


def warn_of_training_labels(labels: NDArray[Any], n_classes: int, n_rows: int) -> None:
    """Warn of labels that look like ids, are blank, or are near-duplicates.

    labels: those of any models. n_classes, n_rows: those of one.
    """
    if n_rows > _FEWEST_ROWS and 2 * n_classes > n_rows + 1:
        warn(
            f"The number of unique classes is greater than 50% of the number of samples: y has "
            f"{n_classes:,} in {n_rows:,} rows. It could be an id, or a target for a regressor."
        )
    texts = _texts(labels)
    faults = [f"{x!r} is blank" for x in texts if not x.strip()][:1]
    if alike := _near_duplicates(texts):
        faults.insert(0, f"{alike} differ only in case or spaces")
    if faults:
        warn(f"In y, {', and '.join(faults)}. Each is taken for a class of its own.")


def warn_of_unknown_labels(classes: NDArray[Any], unknown: NDArray[Any], are_all: bool) -> None:
    """Warn of scored labels that are no class, if they look like one or if no label is a class."""
    known = {_folded(text): text for text in _texts(classes)}
    if alike := [text for text in dict.fromkeys(_texts(unknown)) if _folded(text) in known]:
        pairs = ", ".join(f"{text!r} from {known[_folded(text)]!r}" for text in alike[:5])
        warn(f"Some labels count as wrong, as they differ from a class in case or spaces: {pairs}.")
    elif are_all and len(unknown) >= _FEWEST_ROWS:
        warn(
            f"No label, such as {unknown[:1].tolist()[0]!r}, is one of the classes, such as "
            f"{classes[:1].tolist()[0]!r}. They all count as wrong."
        )


def warn_of_unseen_levels(used: list[dict[int, Categories]], table: Table) -> None:
    """Warn of values in new rows that none of some models has seen, if they look like a mistake.

    used: each model's categories, of the columns that it reads.
    """
    for fault in _unseen_levels(used, table).values():
        warn(fault)


def warn_of_own_unseen_levels(
    used: list[dict[int, Categories]], tables: list[Table], names: Names
) -> None:
    """Warn as `warn_of_unseen_levels` does, where each model has its own rows: once a column."""
    faults = [_unseen_levels([own], table) for own, table in zip(used, tables, strict=True)]
    for column in sorted(set().union(*faults)):
        is_meant = np.array([column in own for own in faults])
        warn(f"In {names.listed(is_meant)} of the batch: {faults[is_meant.argmax()][column]}")


def _unseen_levels(used: list[dict[int, Categories]], table: Table) -> dict[int, str]:
    """What there is to warn of, by column."""
    faults = {}
    for index in sorted(set().union(*used)) if isinstance(table, Frame) else []:
        cells, known = table.columns[index], [x[index] for x in used if index in x]
        if cells.kind is None or not known[0].suits(cells):
            continue
        is_unseen = np.all([categories.places(cells) < 0 for categories in known], axis=0)
        if is_unseen.any() and (fault := _unseen_fault(cells, is_unseen, known)):
            faults[index] = fault
    return faults


def warn_of_new_levels(schema: Schema, table: Table, live: Bools) -> None:
    """Warn of what a warm start cannot learn from, since it keeps the first fit's encoding."""
    for index, cells in enumerate(table.columns if isinstance(table, Frame) else []):
        if cells.kind is None:
            continue
        if schema.kinds and schema.kinds[index] is None:
            warn(f"Column {cells.label!r} was empty in the first fit, so it is not used.")
        elif index in schema.categories and schema.categories[index].suits(cells):
            _warn_of_new(cells, schema.categories[index], live)


def _warn_of_new(cells: FrameColumn, known: Categories, live: Bools) -> None:
    values, place = cells.distinct
    n_rows = np.bincount(place[live & (place >= 0)], minlength=len(values))
    # The names of rare levels are not kept, so one that is still rare may not be new.
    fewest = FEWEST_ROWS if known.rare_share else 1
    new = np.flatnonzero((known.places(cells) < 0) & (n_rows >= fewest))
    if len(new):
        warn(
            f"Column {cells.label!r} has levels that the first fit did not learn, such as "
            f"{values[new[0]]!r}. A warm start counts their {n_rows[new].sum():,} rows as "
            f"{'rare' if known.pools_rare else 'missing'}. Turn warm_start off to learn them."
        )


def _unseen_fault(cells: FrameColumn, is_unseen: Bools, known: list[Categories]) -> str | None:
    levels = {_folded(level): level for categories in known for level in categories.levels}
    unseen = [cells.distinct.values[index] for index in np.flatnonzero(is_unseen)]
    alike = [x for x in unseen if isinstance(x, str) and _folded(x) in levels]
    n_rows, n_unseen = len(cells.distinct.place), int(cells.distinct.by_row(is_unseen, False).sum())
    fate, usual = "rare" if known[0].pools_rare else "missing", max(x.rare_share for x in known)
    if alike:
        return (
            f"Column {cells.label!r} holds {alike[0]!r}, which counts as {fate}: it differs "
            f"from the level {levels[_folded(alike[0])]!r} in case or spaces."
        )
    if n_rows >= _FEWEST_ROWS and 2 * n_unseen > n_rows * (1 + usual) and usual < _NEARLY_ALL:
        return (
            f"In column {cells.label!r}, {n_unseen:,} of {n_rows:,} rows have a level that "
            f"training {'seldom or ' * known[0].pools_rare}never saw, such as {unseen[0]!r}. "
            f"They count as {fate}."
        )
    return None


def _quantities(texts: list[str]) -> list[str]:
    """The texts that are digits with signs and a few recurring words, if nearly all of them are."""
    as_digits = {text: _MONTH.sub("0", text) for text in texts if any(map(str.isdigit, text))}
    found = [text for text, digits in as_digits.items() if _QUANTITY.match(digits)]
    words = {word for text in found for word in _WORD.findall(as_digits[text])}
    are_most = len(found) >= min(_NEARLY_ALL * len(texts), len(texts) - 3)
    is_plain = len(words) <= min(_MOST_WORDS, len(found) // 2)
    fewest = _FEWEST_QUANTITIES if len(found) == len(texts) else _FEWEST_AMONG_WORDS
    return found if len(found) >= fewest and are_most and is_plain else []


def _near_duplicates(texts: Iterable[str]) -> str:
    """The first few groups of them, in words."""
    groups: dict[str, dict[str, None]] = {}
    for text in texts:
        groups.setdefault(_folded(text), {})[text] = None
    alike = [" and ".join(map(repr, group)) for group in groups.values() if len(group) > 1]
    return "; ".join(alike[:5])


def _texts(labels: NDArray[Any]) -> list[str]:
    """The labels as text, or an empty list if they are not text."""
    if labels.dtype.kind == "S":
        labels = np.strings.decode(labels, "utf-8", "replace")
    return list(map(str, labels.tolist())) if labels.dtype.kind in "OUT" else []


def _folded(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).split()).casefold()
