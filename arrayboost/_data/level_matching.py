"""Finding a column's values among the levels, even if its type has changed since training.

A level is kept as text. Values of a type that training saw are matched by that text. For any other
type the levels are cast to it, so no value depends on the rows beside it.
"""

import datetime
import re
from contextlib import suppress
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .frames.columns import FrameColumn, since_epoch

NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)", re.ASCII | re.IGNORECASE)
_WHOLE = re.compile(r"[-+]?\d{1,40}", re.ASCII)
_INTERVAL = re.compile(r"([(\[])([^,]+), ([^,]+)([)\]])")
_TRUTHS = {"true": "1", "false": "0"}

_TYPES: dict[str, Any] = {
    "text": str,
    "boolean": bool | np.bool_,
    "integer": Integral,
    "float": Real,
    "decimal": Decimal,
    "datetime": datetime.datetime,
    "date": datetime.date,
    "other": object,
}
TYPE_NAMES = (*_TYPES, "float32")
NUMERIC = ("boolean", "integer", "float", "float32", "decimal")


def level_of(value: object) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def types_of(cells: FrameColumn) -> list[str]:
    """The name of the type of each of a column's distinct values."""
    kinds = list(map(type, cells.distinct.values))
    names = {kind: _name_of(kind) for kind in set(kinds)}
    if "float" in names.values() and cells.is_float32:
        return ["float32"] * len(kinds)
    return list(map(names.__getitem__, kinds))


@cache
def _name_of(kind: type) -> str:
    return next(name for name, base in _TYPES.items() if issubclass(kind, base))


def odd_cell(cells: FrameColumn) -> Any:
    """A value to show of a column that should be numbers or dates: text that spells no number."""
    texts = [value for value in cells.distinct.values if isinstance(value, str)]
    return next((x for x in texts if not NUMBER.fullmatch(x)), (texts or cells.distinct.values)[0])


def spellings(level: str, types: list[str]) -> list[str]:
    """Other ways in which libraries write, as text, the value of a level with these types."""
    found: list[str] = []
    if "boolean" in types and level in ("True", "False"):
        found.append(level.lower())
    if set(types) & set(NUMERIC) and NUMBER.fullmatch(level):
        found.append(str(np.float32(level) if "float32" in types else float(level)))
    if "datetime" in types:
        found += [level.replace(" ", "T"), level.removesuffix(" 00:00:00")]
    if interval := _INTERVAL.fullmatch(level):
        opening, *ends, closing = interval.groups()
        if "other" in types and all(map(NUMBER.fullmatch, ends)):
            found += [
                f"{opening}{', '.join(spell(float(x)) for x in ends)}{closing}"
                for spell in (str, level_of)
            ]
    return found


def value_spelt(level: str) -> Any:
    """What a level stands for, if equal values of its type can be spelt in several ways.

    Those are decimals, as 1.5 and 1.50, intervals, as (0, 1] and (0.0, 1.0], and moments, which
    may be in any zone. For any other level it is the text itself.
    """
    if NUMBER.fullmatch(level):
        return Decimal(level)
    if interval := _INTERVAL.fullmatch(level):
        return tuple(map(value_spelt, interval.groups()))
    with suppress(ValueError):
        return datetime.datetime.fromisoformat(level)
    return level


def key_of(value: Any, type_name: str) -> Any:
    """What `cast_levels` gives for the level that has this value."""
    if type_name in ("date", "datetime"):
        return since_epoch(value)
    return float(value) if type_name == "decimal" else value


def cast_levels(
    levels: list[str], trained: list[str], type_name: str, cells: FrameColumn
) -> dict[Any, int]:
    """The place of each level that has a value of the type. trained: the levels' own types."""
    library = cells.library
    if type_name in NUMERIC:
        cast = _as_numbers(levels, type_name)
    elif type_name in ("date", "datetime"):
        cast = {place: since_epoch(x) for place, x in _as_moments(levels).items()}
    elif type_name == "text" and len(trained) == 1:
        cast = _as_text(levels, trained[0], library)
    else:
        cast = {}
    places: dict[Any, int] = {}
    for place, value in cast.items():
        if (other := places.setdefault(value, place)) != place:
            raise ValueError(
                f"Column {cells.label!r} holds {type_name} values, and as such its levels "
                f"{levels[other]!r} and {levels[place]!r} are the same. "
                "Pass it in the type that it had in training."
            )
    return places


def _as_numbers(levels: list[str], type_name: str) -> dict[int, Any]:
    spelt = (_TRUTHS.get(text, text) for text in (level.strip().lower() for level in levels))
    texts = {place: text for place, text in enumerate(spelt) if NUMBER.fullmatch(text)}
    numbers: dict[int, Any] = {place: float(text) for place, text in texts.items()}
    if type_name == "float32":
        with np.errstate(over="ignore"):
            return {place: float(np.float32(number)) for place, number in numbers.items()}
    if type_name == "boolean":
        return {place: number != 0 for place, number in numbers.items()}
    if type_name == "integer":  # which tells apart what floats cannot
        numbers |= {place: int(text) for place, text in texts.items() if _WHOLE.fullmatch(text)}
    return numbers


def _as_moments(levels: list[str]) -> dict[int, datetime.datetime]:
    moments = {}
    for place, level in enumerate(levels):
        with suppress(ValueError):
            moments[place] = datetime.datetime.fromisoformat(level)
    return moments


def _as_text(levels: list[str], trained: str, library: Any) -> dict[int, str]:
    """The levels as the library spells their values, such as "1.0" or "true"."""
    values: dict[int, Any] = {}
    if trained in ("boolean", "float", "float32"):
        values = _as_numbers(levels, trained)
    elif trained == "datetime":
        values = _as_moments(levels)
    if not values or library is None:
        return {place: str(value) for place, value in values.items()}
    dtype = nw.Float32 if trained == "float32" else None
    cast = nw.new_series("", list(values.values()), dtype, backend=library).cast(nw.String)
    return dict(zip(values, cast.to_list(), strict=True))
