"""How many of a booster's rounds to keep, why it stopped, and the vote of a perfect last round."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.engine import Array, Engine
from ..._core.portable_math import log
from ..._core.rules.rule import FINISHED, PERFECT, VALIDATION
from ..._core.weights import TOTAL
from ..._fitted.combiners import Median
from ..._fitted.models import Models
from ..._fitted.predictor import Predictor
from ..._runtime.backends import Backend, to_host
from ..._runtime.engines import HOST_ENGINE
from ..._types import Floats, Ints
from .booster import Booster, HardestRows


def rounds_to_keep(codes: Ints, limit: Ints, least: int) -> tuple[Ints, Ints]:
    """Find how many rounds each model keeps by its rule alone, and the reason that it stopped.

    codes: [round, model] indices into STOP_REASONS, where FINISHED means that a round stops
    nothing.
    limit: [model] its `n_estimators`. least: the rounds that a model keeps, however poor they are.
    """
    stops = (codes != FINISHED) & (np.arange(len(codes))[:, None] < limit)
    first = stops.argmax(axis=0)
    reason = np.where(stops.any(axis=0), codes[first, np.arange(len(limit))], FINISHED)
    # A perfect learner is kept, but one that is no better than chance is not.
    kept = np.where(reason == FINISHED, np.minimum(limit, len(codes)), first + (reason == PERFECT))
    return np.maximum(kept, least), reason


def best_rounds(scores: Floats, patience: int, n_kept: int = 0) -> tuple[Ints, Ints]:
    """Find each model's best count of rounds, and the count at which its patience runs out.

    If patience never runs out, the second count is one more than the rounds in `scores`.

    scores: [model, round], with NaN past a model's last round.
    n_kept: the rounds of an earlier fit. They stay, and their last score is the one to beat.
    """
    scores = np.nan_to_num(scores, nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    count = np.arange(1, scores.shape[1] + 1)
    record = np.maximum.accumulate(np.where(count < n_kept, -np.inf, scores), axis=1)
    improves = np.ones(scores.shape, bool)
    improves[:, 1:] = (scores[:, 1:] > record[:, :-1]) | (count[1:] <= n_kept)
    best = np.maximum.accumulate(improves * count, axis=1)
    gives_up = count - best >= patience
    last = np.where(gives_up.any(axis=1), gives_up.argmax(axis=1), len(count))
    return best[np.arange(len(best)), np.minimum(last, len(count) - 1)], last + 1


def keep_best(fitted: Models, scores: Floats, patience: int, n_kept: int) -> Models:
    """Cut each model back to its best round on the validation rows."""
    assert fitted.stops is not None
    best, needed = best_rounds(scores, patience, n_kept)
    best = np.where(
        np.isnan(scores).all(axis=1), fitted.n_rounds, np.minimum(best, fitted.n_rounds)
    )
    # Show only the scores up to where patience ran out, however far the device ran on.
    was_run = np.arange(scores.shape[1]) < np.minimum(needed, fitted.n_rounds)[:, None]
    stops = fitted.stops._replace(
        stop=np.where(best < fitted.n_rounds, VALIDATION, fitted.stops.stop),
        validation=np.where(was_run, scores, np.nan),
    )
    return replace(fitted.select(np.arange(len(fitted)), best), stops=stops)


def with_same_width(several: list[Models]) -> list[Models]:
    """Pad some models' validation scores to one length, so that they can be joined."""
    stops: list[Any] = [fitted.stops for fitted in several]
    if stops[0].validation is None:
        return several
    width = max(x.validation.shape[1] for x in stops)

    def padded(scores: Floats) -> Floats:
        return np.pad(scores, ((0, 0), (0, width - scores.shape[1])), constant_values=np.nan)

    return [
        replace(fitted, stops=x._replace(validation=padded(x.validation)))
        for fitted, x in zip(several, stops, strict=True)
    ]


def with_perfect_votes(booster: Booster, models: Ints, fitted: Models) -> Models:
    """Give each perfect last learner its vote, which the usual formula would make infinite.

    The vote is enough to overturn the earlier rounds on every live row, and then to lead by the
    vote for an error of half the lightest row. Under a median, it is more than all the earlier
    votes.
    """
    assert fitted.stops is not None
    assert fitted.rounds is not None
    perfect = np.flatnonzero(fitted.stops.stop == PERFECT)
    if len(perfect) == 0:
        return fitted
    n_before = fitted.n_rounds[perfect] - 1
    before = fitted.select(perfect, n_before)
    last = fitted.first_round[perfect] + n_before
    vote = fitted.votes.copy()
    if isinstance(fitted.combiner, Median):  # a median is only sure to follow a majority
        vote[last] = 1.0 + np.cumsum(before.by_model(before.votes, 0.0), axis=1)[:, -1]
    else:
        margin, lightest = booster.hardest_rows(models[perfect], before)
        odds = (2 * TOTAL / lightest - 1) * max(fitted.n_classes - 1, 1)
        lead = np.maximum(fitted.rounds.rate[last], 1.0) * log(HOST_ENGINE, odds)
        vote[last] = margin + np.maximum(lead, 1.0)
    return replace(fitted, rounds=fitted.rounds._replace(vote=vote))


def hardest_rows(
    backend: Backend, engine: Engine, fitted: Models, X: Array, target: NDArray[Any], weights: Ints
) -> HardestRows:
    """Find each model's worst margin and lightest row, to size a perfect learner's vote.

    The first is the most by which a wrong class leads on any live row. The second is the least
    weight of a live row, in fixed point as `weights` are.
    """
    decision = to_host(Predictor.new(fitted, backend).answers(engine, X).decision())
    if decision.shape[2] == 1:  # with two classes, it is the second's lead over the first
        decision = np.concatenate([np.zeros_like(decision), decision], axis=2)
    own = np.take_along_axis(decision, target[..., None], axis=2)[..., 0]
    margin = ((decision.max(axis=2) - own) * (weights > 0)).max(axis=1)
    return HardestRows(margin, np.where(weights > 0, weights, TOTAL).min(axis=1))
