"""Warnings about columns and labels that look misread. No type is guessed."""

import calendar
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Bools, Ints
from .._warnings import warn
from .encoding import Schema
from .frames.columns import FrameColumn
from .frames.frame import Frame
from .level_matching import NUMBER, level_of
from .levels import Categories
from .mean_targets import FEWEST_ROWS
from .model_names import Names, which
from .rows import Ranges, Rows
from .tables.table import Table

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


def warn_of_suspects(rows: Rows) -> None:
    """Warn of training columns and labels that look misread."""
    table = max(rows.table.parts, key=lambda part: part.shape[0])
    for cells in table.categories.values() if isinstance(table, Frame) else ():
        texts = list(map(level_of, cells.distinct.values))
        is_polars = cells.library is not None and cells.library.is_polars()
        warn_of_levels(cells.label, texts, cells.is_declared, is_polars)
    if rows.labels is not None:
        first = rows.select(np.arange(1))
        live = first.target[first.weights > 0]
        warn_of_training_labels(rows.labels, int(np.count_nonzero(np.bincount(live))), len(live))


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


def warn_of_unknown_labels(
    classes: NDArray[Any], unknown: NDArray[Any], are_all: Any, n_rows: int
) -> None:
    """Warn of scored labels that are no class, if they look like one or if no label is a class."""
    known = {_folded(text): text for text in _texts(classes)}
    if alike := [text for text in dict.fromkeys(_texts(unknown)) if _folded(text) in known]:
        pairs = ", ".join(f"{text!r} from {known[_folded(text)]!r}" for text in alike[:5])
        warn(f"Some labels count as wrong, as they differ from a class in case or spaces: {pairs}.")
    elif are_all and n_rows >= _FEWEST_ROWS:
        warn(
            f"No label, such as {unknown[:1].tolist()[0]!r}, is one of the classes, such as "
            f"{classes[:1].tolist()[0]!r}. They all count as wrong."
        )


def warn_of_unseen_levels(
    readers: list[tuple[Ints, dict[int, Categories]]],
    table: Table,
    ranges: Ranges | None = None,
    names: Names | None = None,
) -> None:
    """Warn, once a column, of values in new rows that no model has seen, if they look mistaken.

    readers: some models that encode alike, with their categories of the columns that they read.
    ranges: if each model has its own rows, it is judged on those alone, and named by `names`.
    """
    if ranges is None:
        for index in sorted({index for _, used in readers for index in used}):
            known = [used[index] for _, used in readers if index in used]
            for _, fault in _unseen(table, index, known, np.zeros(table.shape[0], np.int64)):
                warn(fault)
        return
    faults: dict[int, str] = {}
    is_meant: dict[int, Bools] = defaultdict(lambda: np.zeros(len(ranges.lengths), bool))
    for models, used in (reader for reader in readers if reader[1]):
        own = ranges.select(models)
        some = table.take(own.order)
        for index, categories in used.items():
            for suspects, fault in _unseen(some, index, [categories], own.owner):
                faults.setdefault(index, fault)
                is_meant[index][models[suspects]] = True
    for index in sorted(faults):
        warn(which(is_meant[index], names) + faults[index])


def _unseen(
    table: Table, index: int, known: list[Categories], owner: Ints
) -> Iterator[tuple[Ints, str]]:
    """The owners whose rows of one column have levels to warn of, and what to say of the first."""
    stop = 0
    for part in table.parts:
        own, stop = owner[stop : stop + part.shape[0]], stop + part.shape[0]
        if not isinstance(part, Frame) or (cells := part.column(index)).kind is None:
            continue
        if known[0].suits(cells):
            is_unseen = np.all([categories.places(cells) < 0 for categories in known], axis=0)
            if is_unseen.any():
                yield from _unseen_faults(cells, is_unseen, known, own)


def warn_of_new_levels(schema: Schema, table: Table, live: Bools) -> None:
    """Warn of what a warm start cannot learn from, since it keeps the first fit's encoding."""
    if not isinstance(table, Frame):
        return
    for index in np.flatnonzero(~schema.is_number).tolist():
        if (cells := table.column(index)).kind is None:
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


def _unseen_faults(
    cells: FrameColumn, is_unseen: Bools, known: list[Categories], owner: Ints
) -> Iterator[tuple[Ints, str]]:
    values, place = cells.distinct
    levels = {_folded(level): level for categories in known for level in categories.levels}
    is_alike = is_unseen & [isinstance(x, str) and _folded(x) in levels for x in values]
    fate, usual = "rare" if known[0].pools_rare else "missing", max(x.rare_share for x in known)
    if is_alike.any():
        rows = np.flatnonzero(cells.distinct.by_row(is_alike, False))
        value = values[place[rows[0]]]
        fault = (
            f"Column {cells.label!r} holds {value!r}, which counts as {fate}: it differs "
            f"from the level {levels[_folded(value)]!r} in case or spaces."
        )
        yield np.unique(owner[rows]), fault
        return
    rows = np.flatnonzero(cells.distinct.by_row(is_unseen, False))
    n_rows = np.bincount(owner)
    n_unseen = np.bincount(owner[rows], minlength=len(n_rows))
    are_most = (n_rows >= _FEWEST_ROWS) & (2 * n_unseen > n_rows * (1 + usual))
    if are_most.any() and usual < _NEARLY_ALL:
        first = are_most.argmax()
        value = values[place[rows[owner[rows] == first][0]]]
        fault = (
            f"In column {cells.label!r}, {n_unseen[first]:,} of {n_rows[first]:,} rows have a "
            f"level that training {'seldom or ' * known[0].pools_rare}never saw, "
            f"such as {value!r}. They count as {fate}."
        )
        yield np.flatnonzero(are_most), fault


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
