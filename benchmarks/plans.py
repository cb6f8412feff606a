"""How much slower the plan's choice is than the best of every search and layout, on one core."""

import sys
import time
from contextlib import ExitStack
from functools import partial
from unittest import mock

import numpy as np
from sklearn.datasets import load_digits

import arrayboost as ab
from arrayboost._core.shallow.layout import Layout
from arrayboost._training import slices
from arrayboost._training.planning import layout_choice, plan, slice_choice

from .data import embeddings, read, synthetic
from .report import figure

_MOST_CELLS = 30_000_000  # times the learners and their levels, in one job
_MOST_SUMS_A_CELL = 16  # at a level's cuts, past which a large layout could not be the quickest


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
    for name in ("spambase", "letter") if folder else ():
        X, y = read(folder, name)
        yield name, X.to_numpy(float), y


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
            chosen, seconds = _every_way(partial(ab.fit_many, model, X, y, sample_weight=weights))
            best = min(seconds, key=seconds.get)
            found[name].append((seconds[chosen] / seconds[best], table, chosen, best))
            times = ", ".join(f"{way} {figure(x * 1000)}" for way, x in seconds.items())
            print(f"{found[name][-1][0]:.2f} {name}, {table}: {times}", file=sys.stderr)
    return [
        {"Learner": name, "Worst ratio": figure(ratio), "On": table, "Chosen": chosen, "Best": best}
        for name, (ratio, table, chosen, best) in zip(found, map(max, found.values()), strict=True)
    ]


def _every_way(fit):
    """The name of the plan's own way, and the seconds that each way takes."""
    with mock.patch.object(slices, "plan_fit", wraps=plan.plan_fit) as planner:
        first = _seconds(fit)
    job = planner.call_args.args
    chosen = plan.plan_fit(*job)
    name = "drawn search" if chosen.search == "drawn" else chosen.search
    if name == "shallow":
        name = chosen.layout.name + " by class" * (
            chosen.layout.by_class and job[1].criterion.n_classes > 2
        )
    seconds = {name: min(first, _seconds(fit))}
    for way, (search, layout) in _ways(*job).items():
        if way != name:
            with ExitStack() as stack:
                stack.enter_context(
                    mock.patch.object(plan, "choose_search", return_value=(search, ""))
                )
                if layout is not None:
                    stack.enter_context(
                        mock.patch.object(plan, "choose_layout", partial(_with_reason, layout))
                    )
                if not way.endswith("by class"):
                    for module in plan, slice_choice:
                        stack.enter_context(
                            mock.patch.object(module, "layout_by_class", return_value=None)
                        )
                seconds[way] = _seconds(fit)
                if seconds[way] < 1.2 * seconds[name]:
                    seconds[way] = min(seconds[way], _seconds(fit))
    return name, seconds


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
    if n_sums * work.distinct < most / 8:
        layouts["packed"] = layout_choice.packed
    if layout_choice.may_screen(settings):
        layouts["screened"] = layout_choice.screened
    if settings.max_features and settings.is_plain_stump:
        layouts["drawn"] = lambda *_: Layout("drawn")
    return ways | {name: ("shallow", layout) for name, layout in layouts.items()}


def _with_reason(layout, *job):
    return layout(*job), ""


def _seconds(fit):
    start = time.perf_counter()
    fit()
    return time.perf_counter() - start
