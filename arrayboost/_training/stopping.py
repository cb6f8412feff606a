"""How many of a booster's rounds to keep, and why no more."""

from dataclasses import replace

import numpy as np

from .._core.boosting import Rule
from .._core.engine import Array
from .._fitted.ensembles import CHANCE, FINISHED, PERFECT, VALIDATION, Ensembles
from .._fitted.ensembles import Rule as RuleName
from .._fitted.predictor import Predictor
from .._runtime.backends import to_host
from .._types import Floats, Ints
from .job import Job, rows_of, sources_of


def stop_codes(name: RuleName, rule: Rule, error: Floats, is_random: bool) -> Ints:
    """[round, model] from [round, model, lane] errors. FINISHED if the round stops nothing."""
    codes = np.full(error.shape[:2], FINISHED)
    if not is_random:
        codes[~rule.beats_chance(error).any(axis=2)] = CHANCE
    if name in ("discrete", "median"):  # Real and Gentle scores are finite, and go on improving
        codes[error[..., 0] == 0.0] = PERFECT
    return codes


def rounds_to_keep(name: RuleName, codes: Ints, limit: Ints) -> tuple[Ints, Ints]:
    """[model] the count and the reason, from the [round, model] codes of the rounds so far."""
    stops = (codes != FINISHED) & (np.arange(len(codes))[:, None] < limit)
    first = stops.argmax(axis=0)
    reason = np.where(stops.any(axis=0), codes[first, np.arange(len(limit))], FINISHED)
    kept = np.where(reason == FINISHED, np.minimum(limit, len(codes)), first + (reason == PERFECT))
    # A median needs one value to choose, however poor.
    return (np.maximum(kept, 1) if name == "median" else kept), reason


def best_rounds(scores: Floats, patience: int) -> tuple[Ints, Ints]:
    """[model] the length of the best model, and how many rounds it takes to know that.

    scores: [model, round], then NaN. If patience never runs out, that is one more than there are.
    """
    scores = np.nan_to_num(scores, nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    count = np.arange(1, scores.shape[1] + 1)
    improves = np.ones(scores.shape, bool)
    improves[:, 1:] = scores[:, 1:] > np.maximum.accumulate(scores, axis=1)[:, :-1]
    best = np.maximum.accumulate(improves * count, axis=1)
    gives_up = count - best >= patience
    last = np.where(gives_up.any(axis=1), gives_up.argmax(axis=1), len(count))
    return best[np.arange(len(best)), np.minimum(last, len(count) - 1)], last + 1


def keep_best(ensembles: Ensembles, scores: Floats, patience: int) -> Ensembles:
    """Cut each model back to its best round on the validation rows."""
    n_rounds = ensembles.models.n_rounds
    best, needed = best_rounds(scores, patience)
    best = np.minimum(best, n_rounds)
    ensembles = ensembles.select(np.arange(len(ensembles)), best)
    was_run = np.arange(scores.shape[1]) < np.minimum(needed, n_rounds)[:, None]
    models = ensembles.models._replace(
        stop=np.where(best < n_rounds, VALIDATION, ensembles.models.stop),
        validation=np.where(was_run, scores, np.nan),
    )
    return replace(ensembles, models=models)


def with_perfect_votes(job: Job, models: Ints, ensembles: Ensembles) -> Ensembles:
    """Give a perfect last learner just enough of a vote to put every training row right."""
    perfect = np.flatnonzero(ensembles.models.stop == PERFECT)
    if len(perfect) == 0:
        return ensembles
    n_before = ensembles.models.n_rounds[perfect] - 1
    before = ensembles.select(perfect, n_before)
    if ensembles.rule == "median":  # a median is only sure to land on a majority
        margin = np.cumsum(before.by_model(before.rounds.vote, 0.0), axis=1)[:, -1]
    else:
        margin = _largest_wrong_margin(job, models[perfect], before)
    vote = ensembles.rounds.vote.copy()
    vote[ensembles.first_round[perfect] + n_before] = 1.0 + margin
    return replace(ensembles, rounds=ensembles.rounds._replace(vote=vote))


def _largest_wrong_margin(job: Job, models: Ints, ensembles: Ensembles) -> Floats:
    X: Array = sources_of(job.backend, job.X, models)
    decision = to_host(Predictor(ensembles, job.backend).answers(job.engine, X).decision())
    if decision.shape[2] == 1:
        decision = np.concatenate([np.zeros_like(decision), decision], axis=2)
    own = np.take_along_axis(decision, rows_of(job.target, models)[..., None], axis=2)[..., 0]
    margin: Floats = ((decision.max(axis=2) - own) * (rows_of(job.weights, models) > 0)).max(axis=1)
    return margin
