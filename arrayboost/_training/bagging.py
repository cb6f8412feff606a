"""Training bags, and lone learners, which are bags of everything."""

from dataclasses import dataclass, replace

import numpy as np

from .._core.engine import Array
from .._core.learner import Settings, Task
from .._core.projections import Scales
from .._core.random_bits import Stream
from .._core.sampling import draw_bag, draw_features
from .._core.weights import MOST_MEMBERS, fixed_weights
from .._fitted.ensembles import Ensembles, Learners, Rounds, Rule, concat_learners
from .._fitted.forest import Forest, places_within
from .._fitted.outsiders import Outsider, Outsiders
from .._fitted.predictor import Predictor
from .._runtime.backends import to_host
from .._runtime.engines import HOST_ENGINE
from .._types import Floats, Ints
from .job import Job, sources_of
from .outside import Outside, labels_of, takes_weights
from .scoring import accuracy, r_squared
from .slices import Slice, collect, map_slices


@dataclass(frozen=True)
class Bags:
    size: Ints  # [model] rows drawn
    bootstrap: bool
    n_features: int | None  # None gives each bag all of them
    bootstrap_features: bool
    oob_score: bool

    def rows(self, job: Job, models: Ints, index: Ints) -> Array:
        """[bag, row] weights on the device."""
        key, size = job.keys(Stream.BAG_ROWS, models, index), self.size[models]
        weights = job.send_rows(job.weights, models)
        return draw_bag(
            job.engine, job.backend.send(key), weights, job.backend.send(size), self.bootstrap
        )

    def features(self, job: Job, models: Ints, index: Ints) -> Ints:
        """[bag, slot] on the host; no slots if each bag has them all."""
        if self.n_features is None:
            return np.empty((len(models), 0), np.int64)
        key = job.keys(Stream.BAG_FEATURES, models, index)
        features: Ints = draw_features(
            HOST_ENGINE, key, job.X.shape[2], self.n_features, self.bootstrap_features
        )
        return features


def fit_alone(job: Job, rule: Rule, settings: Settings) -> Ensembles:
    def fit(part: Slice) -> Ensembles:
        forest = _grow(
            job, part, np.zeros(1, np.int64), job.send_rows(job.weights, part.models), None
        )
        models = job.describe(part.models, np.ones(1, np.int64), part.scales)
        return Ensembles(rule, forest, Rounds.unweighted(1), models)

    return map_slices(job, settings, np.ones(1, np.int64), 1, fit)[0]


def bag(job: Job, rule: Rule, bags: Bags, learner: Settings | Outside) -> Ensembles:
    every = np.arange(len(job.seed))
    n_before = 0 if job.prior is None else len(job.prior.learners)
    counts = job.n_estimators - n_before
    owner, index = np.repeat(every, counts), places_within(counts) + n_before

    def fit_slice(part: Slice) -> tuple[Learners, Ints, Scales | None]:
        these = index[part.units]
        features = bags.features(job, part.models, these)
        forest = _grow(
            job,
            part,
            these,
            bags.rows(job, part.models, these),
            features if features.size else None,
        )
        job.progress.advance(len(these))
        return forest, features, part.scales

    parts = (
        []
        if job.prior is None
        else [(job.prior.learners, job.prior.rounds.features, job.prior.scales)]
    )
    if len(index) and isinstance(learner, Outside):
        features = bags.features(job, owner, index)
        parts.append((_fit_outsiders(job, bags, learner, index, features), features, None))
    elif len(index) and isinstance(learner, Settings):
        parts += map_slices(job, learner, counts, 1, fit_slice)

    learners, all_features, all_scales = zip(*parts, strict=True)
    scales = None
    if all_scales[0] is not None:  # there is a row a bag, and a model's bags agree
        first_bag = np.cumsum(counts) - counts
        scales = Scales(*(np.concatenate(x)[first_bag] for x in zip(*all_scales, strict=True)))
    weights = np.broadcast_to(job.weights, (len(every), job.X.shape[1]))
    models = job.describe(every, job.n_estimators, scales)._replace(
        bag_size=bags.size,
        bootstrap=np.full(len(every), bags.bootstrap),
        bag_weights=weights[:, :0].copy()
        if (job.weights == job.weights[:, :1]).all()
        else weights.copy(),
    )
    rounds = Rounds.unweighted(int(job.n_estimators.sum()), np.concatenate(all_features))
    ensembles = Ensembles(rule, concat_learners(list(learners)), rounds, models)
    return _with_out_of_bag(job, bags, ensembles) if bags.oob_score else ensembles


def _grow(job: Job, part: Slice, index: Ints, weights: Array, features: Ints | None) -> Forest:
    engine, send = job.engine, job.backend.send
    inputs = fixed_weights(engine, job.send_rows(job.weights, part.models))
    target = job.send_rows(job.target, part.models)
    learner = part.learner(
        Task(target, weights > 0.0, inputs, None if features is None else send(features))
    )
    record, _ = learner.fit(
        fixed_weights(engine, weights), send(job.keys(Stream.LEARNER, part.models, index))
    )
    return collect(learner, [record])


def _fit_outsiders(
    job: Job, bags: Bags, outside: Outside, index: Ints, features: Ints
) -> Outsiders:
    X, model = to_host(job.X)[0], np.zeros(1, np.int64)
    as_counts = not bags.bootstrap and not takes_weights(outside.estimator)
    if as_counts and len(np.unique(job.weights[job.weights > 0])) > 1:
        raise ValueError(
            "estimator.fit takes no sample_weight, so with bootstrap=False the weights cannot be "
            "passed on."
        )

    def fit(place: int) -> Outsider:
        number = index[place : place + 1]
        weights = to_host(bags.rows(job, model, number))[0]
        key = int(job.keys(Stream.LEARNER, model, number)[0])
        columns = features[place] if features.size else None
        member = outside.fit(
            X,
            job.target[0],
            labels_of(job, 1),
            np.sign(weights) if as_counts else weights,
            key,
            columns,
        )
        job.progress.advance(1)
        return member

    return Outsiders([fit(place) for place in range(len(index))])


def _with_out_of_bag(job: Job, bags: Bags, ensembles: Ensembles) -> Ensembles:
    """Draw the bags again, and let each learner answer for the rows that it never saw."""
    n_rows = job.X.shape[1]
    width = n_rows * max(job.n_classes, 2)

    def predict(models: slice) -> Floats:
        these = np.arange(models.start, models.stop)
        return _out_of_bag(job, bags, these, ensembles.select(these), width)

    oob = np.concatenate(
        job.engine.map(predict, job.engine.tiles(len(ensembles), width, MOST_MEMBERS))
    )
    weights = job.weights * ~np.isnan(oob[..., 0])
    if job.n_classes:
        score = accuracy(oob.argmax(axis=2), job.target, weights)
    else:
        score = r_squared(np.nan_to_num(oob[..., 0]), job.target, weights)
    return replace(ensembles, models=ensembles.models._replace(oob=oob, oob_score=score))


def _out_of_bag(job: Job, bags: Bags, models: Ints, ensembles: Ensembles, width: int) -> Floats:
    """[model, row, output], NaN for a row that is in every bag."""
    engine, xp = job.engine, job.engine.xp
    predictor, X = Predictor(ensembles, job.backend), sources_of(job.backend, job.X, models)
    tally, heard = 0, 0
    at_once = 1 if isinstance(ensembles.learners, Outsiders) else MOST_MEMBERS // len(models)
    for part in engine.tiles(predictor.n_rounds, len(models) * width, at_once):
        index = np.arange(part.start, part.stop)
        drawn = bags.rows(job, np.repeat(models, len(index)), np.tile(index, len(models)))
        exists = job.backend.send(index < ensembles.models.n_rounds[:, None])
        unseen = (
            xp.reshape(drawn == 0.0, (len(models), len(index), -1, 1)) & exists[..., None, None]
        )
        points = predictor.reader.points(engine, X, part)
        tally = tally + xp.sum(points * xp.astype(unseen, points.dtype), axis=1)
        heard = heard + xp.count_nonzero(unseen, axis=1)
    answers = predictor.from_tally(
        engine, tally, xp.where(heard == 0, xp.nan, engine.floats(heard))
    )
    found: Floats = to_host(
        answers.probabilities() if job.n_classes else answers.values()[..., None]
    )
    return found
