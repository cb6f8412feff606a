"""Lists the package's public classes and functions, and finds what their docstrings lack."""

import inspect
import re
from importlib import import_module
from pkgutil import resolve_name

import arrayboost

MODULES = [
    "arrayboost",
    *(
        x.__name__
        for x in vars(arrayboost).values()
        if inspect.ismodule(x) and hasattr(x, "__all__")
    ),
    "arrayboost.nn",
]
# Users are given these, and neither import nor construct them.
RESULTS = [
    "arrayboost._comparison.BackendReport",
    "arrayboost._comparison.BackendResult",
    "arrayboost._estimators.fitted_learners.OneAgainstRest",
    "arrayboost._estimators.tree_nodes.Tree",
    "arrayboost._explain.contributions.Contributions",
    "arrayboost._explain.scorecard.Row",
    "arrayboost._explain.scorecard.Scorecard",
]
NOT_CONSTRUCTED = [*RESULTS, "arrayboost.ModelBatch", "arrayboost.nn.Model"]
_AS_IN_FIT = {"self", "X", "y", "sample_weight"}  # which a method need not describe again


def public_objects():
    """Every public class and function, by its full name."""
    exported = [f"{module}.{name}" for module in MODULES for name in import_module(module).__all__]
    found = {name: resolve_name(name) for name in [*exported, *RESULTS]}
    return {name: x for name, x in found.items() if not inspect.ismodule(x)}


def short_name(name):
    """The name that the manual uses, such as `plot.tree` or `Scorecard`."""
    return name.rpartition(".")[2] if name in RESULTS else name.removeprefix("arrayboost.")


def members_of(kind):
    """A class's own public methods and properties. Its docstring has the fitted attributes."""
    names = [name for name in _own_names(kind) if not name.endswith("_")]
    generated = re.compile(r"set_\w+_request|extra_repr")  # by scikit-learn, and for PyTorch
    found = {name: getattr(kind, name) for name in names if not generated.fullmatch(name)}
    return {name: x for name, x in found.items() if callable(x) or isinstance(x, property)}


def described_in(documented):
    """The arguments and attributes that have an entry with a description in a docstring."""
    return set(re.findall(r"^\**(\w+)(?: : .*)?\n    \S", inspect.getdoc(documented) or "", re.M))


def faults_of(name, documented):
    """What is missing from the docs of a class and its members, or of a function."""
    text = inspect.cleandoc(documented.__doc__ or "")
    if ">>> " not in text:
        yield f"{name} has no example"
    is_made = name not in NOT_CONSTRUCTED
    needed = inspect.signature(documented).parameters if is_made else []
    fitted = [x for x in _own_names(documented) if x.endswith("_")]
    for missing in {*needed, *fitted, *inspect.get_annotations(documented)} - {"return"}:
        if missing[0] != "_" and missing not in described_in(documented):
            yield f"{name} does not describe {missing}"
    for member_name, member in members_of(documented).items():
        if not member.__doc__:
            yield f"{name}.{member_name} has no docstring"
        elif callable(member):
            known = _AS_IN_FIT | described_in(member) | set(re.findall(r"`(\w+)`", member.__doc__))
            for missing in inspect.signature(member).parameters.keys() - known:
                yield f"{name}.{member_name} does not describe {missing}"


def _own_names(kind):
    """The public names that a class has from itself and from its bases in this package."""
    bases = [x for x in getattr(kind, "__mro__", ()) if x.__module__.startswith("arrayboost")]
    return sorted({name for base in bases for name in vars(base) if not name.startswith("_")})
