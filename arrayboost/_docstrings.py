"""Completes public docstrings, so that an argument that several share is described only once."""

import inspect
import re
from collections.abc import Callable
from textwrap import indent
from typing import Any, TypeVar

_Documented = TypeVar("_Documented")
_HEADING = re.compile(r"^(\w+)\n-+\n", re.MULTILINE)
_ENTRY = re.compile(r"^\**(\w+).*(?:\n+ .*)*", re.MULTILINE)  # a name's line, and those under it


def shares_docs(*sources: Any) -> Callable[[_Documented], _Documented]:
    """A decorator that fills in a class's or a function's "Parameters" and "Attributes".

    An argument that its own docstring lacks is described as in the first of `sources` that has it.
    A class also gains the attributes that its bases list, and its fitted properties.
    """

    def complete(target: Any) -> Any:
        if target.__doc__ is None:  # under `python -OO`
            return target
        bases = [x for x in getattr(target, "__mro__", ()) if x.__module__.startswith("arrayboost")]
        arguments = _entries("Parameters", [target, *sources, *bases])
        names = inspect.signature(target).parameters
        attributes = _entries("Attributes", [target, *bases]) | _fitted_properties(bases)
        sections = _sections(target)
        completed = {
            "Parameters": "\n".join(arguments[name] for name in names if name in arguments),
            "Attributes": "\n".join(attributes[name] for name in sorted(attributes)),
        }
        texts = [sections.pop("")]
        for title in dict.fromkeys([*completed, *sections]):
            if text := (sections | completed)[title]:
                texts.append(f"{title}\n{'-' * len(title)}\n{text}")
        target.__doc__ = "\n\n".join(texts)
        return target

    return complete


def _sections(source: Any) -> dict[str, str]:
    """A docstring's sections by title. What comes before the first has the empty title."""
    pieces = ["", *_HEADING.split(inspect.cleandoc(source.__doc__ or ""))]
    return dict(zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True))


def _entries(title: str, sources: list[Any]) -> dict[str, str]:
    """The entries of one section by name, each from the first source that has it."""
    texts = (_sections(source).get(title, "") for source in reversed(sources))
    return {entry[1]: entry[0] for text in texts for entry in _ENTRY.finditer(text)}


def _fitted_properties(bases: list[type]) -> dict[str, str]:
    """An entry for each property whose name ends in an underscore, from its own docstring."""
    return {
        name: f"{name}\n{indent(inspect.cleandoc(member.__doc__), '    ')}"
        for base in reversed(bases)
        for name, member in vars(base).items()
        if isinstance(member, property) and name.endswith("_") and member.__doc__
    }
