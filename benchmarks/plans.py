"""How much slower the plan's choice is than the best of every search and layout, on one core."""

import sys
from contextlib import ExitStack
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.datasets import load_digits

import arrayboost as ab
from arrayboost._core.shallow.layout import Layout
from arrayboost._training import slices
from arrayboost._training.planning import layout_choice, plan, slice_choice

from .data import embeddings, read, synthetic
from .ratios import seconds_of
from .report import figure

_MOST_CELLS = 30_000_000  # times the learners and their levels, in one job
_MOST_SUMS_A_CELL = 16  # at a level's cuts, past which a large layout could not be the quickest
_NEAR = 1.25  # times the chosen way's time, in a first run
_TURNS = 5


def _tree(depth, **options):
    return ab.DecisionTreeClassifier(max_depth=depth, **options)


# Each one's estimator, its count of models, and its depth.
LEARNERS = {
    "Boosted stumps": (ab.AdaBoostClassifier(), 1, 1),
    "Boosted stumps that draw": (
        ab.AdaBoostClassifier(ab.DecisionStump(max_features="sqrt")),
        1,
        1,
    ),
    "Bagged stumps": (ab.BaggingClassifier(ab.DecisionStump()), 1, 1),
    "Boosted trees of depth 3": (ab.AdaBoostClassifier(_tree(3)), 1, 3),
    "Boosted trees of depth 5": (ab.AdaBoostClassifier(_tree(5)), 1, 5),
    "Boosted trees of depth 3 that draw": (
        ab.AdaBoostClassifier(_tree(3, max_features="sqrt")),
        1,
        3,
    ),
    "Logit stumps": (ab.AdaBoostClassifier(algorithm="logit"), 1, 1),
    "Logit trees of depth 3": (ab.AdaBoostClassifier(_tree(3), algorithm="logit"), 1, 3),
    "AdaBoost.R2 at depth 3": (ab.AdaBoostRegressor(), 1, 3),
    "Least squares at depth 5": (
        ab.AdaBoostRegressor(ab.DecisionTreeRegressor(max_depth=5), algorithm="least_squares"),
        1,
        5,
    ),
    "Bagged trees of depth 3": (ab.BaggingClassifier(_tree(3)), 1, 3),
    "A forest of depth 2": (ab.RandomForestClassifier(max_depth=2), 1, 2),
    "A forest of depth 4": (ab.RandomForestClassifier(max_depth=4), 1, 4),
    "8 models of boosted stumps": (ab.AdaBoostClassifier(), 8, 1),
    "8 models of depth 3": (ab.AdaBoostClassifier(_tree(3)), 8, 3),
}


def tables(folder):
    for shape in (500, 10), (20_000, 20), (1_000, 500):
        data = synthetic(*shape)
        yield "{:,} x {}".format(*shape), data.X, data.y
    data = synthetic(4_000, 60)
    yield "4,000 x 60, mostly zeros", (data.X * (np.abs(data.X) > 1.5)).round(2), data.y
    yield "4,000 x 60, whole numbers", (data.X * 2).round(), data.y
    data = embeddings(4_000, 50, 5)
    yield "4,000 x 50, 5 classes", data.X, data.y
    yield "digits", *load_digits(return_X_y=True)
    if folder:
        for name in "spambase", "letter":
            X, y = read(folder, name)
            yield name, X.to_numpy(float), np.unique(y, return_inverse=True)[1]
        X, rings = read(folder, "abalone")
        yield "abalone", pd.get_dummies(X).to_numpy(float), (rings > 9).astype(np.int64)


def _target_for(model, y):
    """A regressor learns the class plus noise, and LogitBoost no more than three classes."""
    if is_regressor(model):
        return y + np.random.default_rng(0).normal(size=len(y))
    return y % 3 if getattr(model, "algorithm", None) == "logit" else y


def measure(folder):
    """For each kind of learner, the table on which the plan does worst."""
    found = {name: [] for name in LEARNERS}
    for table, X, y in tables(folder):
        for name, (model, n_models, depth) in LEARNERS.items():
            count = int(np.clip(_MOST_CELLS // (X.size * depth * n_models), 10, 40))
            model.set_params(n_estimators=count, n_jobs=1, random_state=0)
            weights = (
                np.arange(len(y)) % 8 != np.arange(n_models)[:, None] if n_models > 1 else None
            )
            fit = partial(ab.fit_many, model, X, _target_for(model, y), sample_weight=weights)
            chosen, seconds = _every_way(fit)
            best = min(seconds, key=seconds.get)
            found[name].append((seconds[chosen] / seconds[best], table, chosen, best))
            times = ", ".join(f"{way} {figure(x * 1000)}" for way, x in seconds.items())
            print(f"{found[name][-1][0]:.2f} {name}, {table}: {times}", file=sys.stderr)
    return [
        {"Learner": name, "Worst ratio": figure(ratio), "On": table, "Chosen": chosen, "Best": best}
        for name, (ratio, table, chosen, best) in zip(found, map(max, found.values()), strict=True)
    ]


def _every_way(fit):
    """The name of the plan's own way, and the seconds of that and of each way that comes near.

    One run of each finds those. They then take turns, since a machine's speed drifts.
    """
    with mock.patch.object(slices, "plan_fit", wraps=plan.plan_fit) as planner:
        first = seconds_of(fit)
    job = planner.call_args.args
    chosen = _name_of(plan.plan_fit(*job), job[1])
    others = {
        name: partial(_forced, fit, *way, name.endswith("by class"))
        for name, way in _ways(*job).items()
        if name != chosen
    }
    near = {chosen: fit} | {x: run for x, run in others.items() if seconds_of(run) < _NEAR * first}
    if len(near) == 1:
        return chosen, {chosen: first}
    turns = [list(map(seconds_of, near.values())) for _ in range(_TURNS)]
    return chosen, dict(zip(near, np.median(turns, axis=0), strict=True))


def _name_of(chosen, settings):
    if chosen.search != "shallow":
        return "drawn search" if chosen.search == "drawn" else chosen.search
    is_by_class = chosen.layout.by_class and settings.criterion.n_classes > 2
    return chosen.layout.name + " by class" * is_by_class


def _forced(fit, search, layout, by_class):
    """Fit with the plan's choice of search, and any layout, replaced."""
    patches = [mock.patch.object(plan, "choose_search", return_value=(search, ""))]
    if layout is not None:
        patches.append(mock.patch.object(plan, "choose_layout", lambda *job: (layout(*job), "")))
    if not by_class:
        patches += [
            mock.patch.object(x, "layout_by_class", return_value=None) for x in (plan, slice_choice)
        ]
    with ExitStack() as stack:
        for patch in patches:
            stack.enter_context(patch)
        fit()


def _ways(work, settings, limits):
    """Each search and layout that could serve a job."""
    ways = {"deep": ("deep", None)}
    if settings.max_features:
        ways["drawn search"] = "drawn", None
    if by_class := layout_choice.layout_by_class(work, settings, limits):
        ways[f"{by_class.name} by class"] = "shallow", None
    n_sums = settings.widest_level * settings.criterion.n_channels
    most = _MOST_SUMS_A_CELL if work.n_rows * work.n_features > 10_000 else np.inf
    layouts = {"dense": layout_choice.dense} if n_sums < most else {}
    if n_sums * work.distinct < most / 4:
        layouts["packed"] = layout_choice.packed
    if layout_choice.may_screen(settings):
        layouts["screened"] = layout_choice.screened
    if settings.max_features and settings.is_plain_stump:
        layouts["drawn"] = lambda *_: Layout("drawn")
    return ways | {name: ("shallow", layout) for name, layout in layouts.items()}
