"""The layers, and what adding a rule takes."""

import ast
import graphlib
import sys
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import arrayboost
from arrayboost import DecisionStump, load
from arrayboost._core.learners.learner import Channels
from arrayboost._core.rules.discrete import Discrete
from arrayboost._fitted.registry import METHODS, Method
from tests.helpers import assert_same_splits, boosted, smooth, tree

ROOT = Path(arrayboost.__file__).parent
LAYERS = [
    "_types",
    "_warnings",
    "_docstrings",
    "_core",
    "_runtime",
    "_data",
    "_fitted",
    "_scoring",
    "_training",
    "_explain",
    "_migration",
    "_files",
    "nn",
    "_estimators",
    "_batch",
    "_selection",
    "_comparison",
    "_cluster",
    "dask",
    "_loading",
    "model_selection",
    "multioutput",
    "plot",
    "__init__",
    "_demo",
    "__main__",
]


def imports_of(path):
    """Those inside functions too. A module of ours is given as its file."""
    package = ".".join(path.parent.relative_to(ROOT.parent).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = [alias.name for alias in getattr(node, "names", []) if hasattr(alias, "name")]
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{name}" for name in names]
        for name in names:
            place = ROOT.parent.joinpath(*name.split("."))
            files = [
                x for p in (place, place.parent) for x in (p.with_suffix(".py"), p / "__init__.py")
            ]
            ours = name.startswith("arrayboost")
            yield next(filter(Path.exists, files)) if ours else name.split(".")[0]


IMPORTS = {path: set(imports_of(path)) for path in ROOT.rglob("*.py")}


def layer_of(path):
    return LAYERS.index(path.relative_to(ROOT).parts[0].removesuffix(".py"))


def test_imports_run_down_the_layers_and_never_in_a_circle():
    ours = {path: {x for x in found if isinstance(x, Path)} for path, found in IMPORTS.items()}
    assert [(a, b) for a, found in ours.items() for b in found if layer_of(b) > layer_of(a)] == []
    assert len(list(graphlib.TopologicalSorter(ours).static_order())) == len(ours)


def test_the_core_imports_no_array_library():
    core = [x for path, found in IMPORTS.items() if "_core" in path.parts for x in found]
    assert {x for x in core if isinstance(x, str)} <= sys.stdlib_module_names
    assert {layer_of(x) for x in core if isinstance(x, Path)} == {LAYERS.index("_core")}


class Flipped(Discrete):
    """Gives the learner another target, which only a rule's own error makes sense of."""

    keeps_task = False

    def round(self, weights, fit, rate):
        return super().round(
            weights, lambda x, live: fit(x._replace(target=1 - x.target), live), rate
        )

    def _wrong(self, predictions):
        return 1 - super()._wrong(predictions)


class EvenRows(Discrete):
    keeps_task = False

    def round(self, weights, fit, rate):
        even = self.engine.arange(weights.shape[1]) % 2 == 0

        def fit_to_some(channels, live):
            return fit(
                Channels(channels.weight * self.engine.flags(even), channels.target), live & even
            )

        return super().round(weights, fit_to_some, rate)


@pytest.mark.parametrize("learner", [DecisionStump(), tree(2)], ids=["stump", "tree"])
def test_a_rule_is_one_entry_and_may_change_the_target_or_the_rows(
    backend, monkeypatch, tmp_path, learner
):
    monkeypatch.setitem(METHODS, "flipped", Method(METHODS["discrete"].combiner, Flipped))
    monkeypatch.setitem(METHODS, "even", Method(METHODS["discrete"].combiner, EvenRows))
    X, y = smooth()
    flipped = boosted(learner, 3, algorithm="flipped").fit(backend(X), y)
    assert_array_equal(flipped.predict(X), boosted(learner, 3).fit(X, 1 - y).predict(X))

    model = boosted(learner, 3, algorithm="even").fit(backend(X), y)
    first = model.estimators_[0]
    assert_same_splits(first, clone(learner).fit(X[::2], y[::2]))
    assert model.estimator_errors_[0] == pytest.approx(np.mean(first.predict(X) != y))
    model.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
    monkeypatch.delitem(METHODS, "even")
    with pytest.raises(ValueError, match="rule"):
        load(tmp_path / "model")
