"""Training bags: drawing a bag's rows and features, and growing a tree on those.

A bag is only a set of weights, so all of them share one sorted X. A lone stump or tree is trained
here too, as a bag of all the rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._core.engine import Array
from .._core.learners.learner import Channels, Task
from .._core.prediction.metrics import accuracy, r_squared
from .._core.random_bits import Stream
from .._core.sampling import draw_bag, draw_features
from .._core.weights import MOST_MEMBERS, fixed_weights
from .._data.model_names import whose
from .._data.numbering import places_within
from .._data.parameters import UnsuitableError, count_of, is_integer
from .._fitted.models import Bags, Models, concat
from .._fitted.outside import OutsideModel, OutsideModels
from .._fitted.predictor import Predictor
from .._fitted.trees import Forest
from .._runtime.backends import map_arrays, to_host
from .._runtime.engines import HOST_ENGINE
from .._types import Floats, Ints
from .job import Job, TrainingData, tables_of
from .outside import OutsideFitter, takes_weights
from .slices import Slice, fit_in_slices
from .spec import Bagging, Outside

_MOST_DRAWS = 2**32  # a draw's index is hashed in 32 bits


@dataclass(frozen=True)
class _Sampler:
    """Draws any bag's rows and features from its model's seed, so no bag need be stored.

    A bag is named by its model, in `models`, and by its `index` among that model's bags.
    """

    job: Job
    data: TrainingData
    bagging: Bagging
    size: Ints  # [model] the count of rows that a bag draws
    n_features: int | None  # the count of features that a bag draws; None gives it them all

    def rows(self, models: Ints, index: Ints) -> Array:
        """Draw some bags' [bag, row] weights, on the device."""
        job, data = self.job, self.data
        key, size = map(
            data.backend.send, (job.keys(Stream.BAG_ROWS, models, index), self.size[models])
        )
        weights = data.send_rows(data.weights, models)
        return draw_bag(data.engine, key, weights, size, self.bagging.bootstrap)

    def features(self, models: Ints, index: Ints) -> Ints | None:
        """Draw some bags' [bag, draw] features, on the host."""
        if self.n_features is None:
            return None
        key = self.job.keys(Stream.BAG_FEATURES, models, index)
        n_all = self.data.X.shape[2]
        features: Ints = draw_features(
            HOST_ENGINE, key, n_all, self.n_features, self.bagging.bootstrap_features
        )
        return features


def fit_alone(job: Job, data: TrainingData) -> Models:
    """Fit each model's one learner to all its rows."""
    settings = job.settings(data.X.shape[2])
    one = np.ones(job.n_models, np.int64)

    forest = concat(fit_in_slices(job, data, settings, one, _Trees(job, data, None, 0 * one, None)))
    return job.fitted(np.arange(job.n_models), forest, one)


def bag(job: Job, data: TrainingData, bagging: Bagging) -> Models:
    """Fit all the bags of a job's models, or those that a warm start adds."""
    sampler = _sampler(job, data, bagging)
    prior = job.prior
    every = np.arange(job.n_models)
    n_before = 0 if prior is None else len(prior.learners)
    counts = job.per_model.n_estimators - n_before
    model_of_bag = np.repeat(every, counts)
    index = places_within(counts) + n_before
    drawn = sampler.features(model_of_bag, index) if len(index) else None

    learners = [] if prior is None else [prior.learners]
    if len(index) and isinstance(job.spec.learner, Outside):
        learners.append(_fit_outside_models(sampler, job.spec.learner, index, drawn))
    elif len(index):
        learners.append(_fit_trees(sampler, counts, index, drawn))
    if prior is not None:
        drawn = prior.bag_features if drawn is None else concat([prior.bag_features, drawn])

    weights = np.broadcast_to(data.weights, (job.n_models, data.X.shape[1]))
    are_equal = (data.weights == data.weights[:, :1]).all()
    bootstrap = np.full(job.n_models, bagging.bootstrap)
    bags = Bags(sampler.size, bootstrap, None if are_equal else weights.copy())
    n_rounds = job.per_model.n_estimators
    fitted = job.fitted(every, concat(learners), n_rounds, bags=bags, bag_features=drawn)
    if bagging.oob_score:
        oob, score = _out_of_bag(sampler, fitted)
        fitted = replace(fitted, bags=bags._replace(oob=oob, oob_score=score))
    return fitted


def _sampler(job: Job, data: TrainingData, bagging: Bagging) -> _Sampler:
    """Check what the bags are asked to draw, and make the sampler for it."""
    n_all = data.X.shape[2]
    if (n_features := count_of(bagging.max_features, n_all)) > n_all:
        raise UnsuitableError(f"max_features={n_features} is more than the {n_all} features of X.")
    n_drawn = n_features if bagging.draws_features(n_all) else None
    size = _bag_sizes(job, data, bagging)
    if (prior := job.prior) is not None and prior.bags is not None:
        drawn_before = None if prior.bag_features is None else prior.bag_features.shape[1]
        same_rows = (prior.bags.bag_size[0], prior.n_rows[0]) == (size[0], job.n_rows[0])
        if (prior.bags.bootstrap[0], drawn_before) != (bagging.bootstrap, n_drawn) or (
            bagging.oob_score and not same_rows
        ):
            raise ValueError(
                "With warm_start, max_features and bootstrap cannot change, "
                "nor with oob_score the rows or max_samples."
            )
    return _Sampler(job, data, bagging, size, n_drawn)


def _bag_sizes(job: Job, data: TrainingData, bagging: Bagging) -> Ints:
    """Work out how many rows each model's bags draw, from `max_samples`."""
    n_live = np.count_nonzero(data.weights, axis=1)
    asked = bagging.max_samples
    n_live = np.broadcast_to(n_live, job.n_models)
    if asked is None or not is_integer(asked):
        size: Floats = np.maximum(n_live * float(asked or 1), 1)
        return size.astype(np.int64)
    if asked > (most := _MOST_DRAWS if bagging.bootstrap else int(n_live.min())):
        where = whose(job.names, n_live.argmin())
        what = f"of positive weight{where}, and bootstrap=False"
        raise UnsuitableError(
            f"max_samples={asked} is more than the {most:,} rows "
            f"{'that a bag can draw' if bagging.bootstrap else what}."
        )
    return np.full(len(n_live), asked, np.int64)


def _fit_trees(sampler: _Sampler, counts: Ints, index: Ints, drawn: Ints | None) -> Forest:
    """Fit all the bags' trees, a slice at a time, and join them into one forest.

    counts: [model] how many bags to fit. index, drawn: as `_Trees` has them.
    """
    job, data = sampler.job, sampler.data
    settings = job.settings(sampler.n_features or data.X.shape[2])
    forest: Forest = concat(
        fit_in_slices(job, data, settings, counts, _Trees(job, data, sampler, index, drawn))
    )
    return forest


@dataclass(frozen=True)
class _Trees:
    """Grows a tree for each bag of a slice. With no sampler, a model's one bag is all its rows."""

    job: Job
    data: TrainingData
    sampler: _Sampler | None
    index: Ints  # [bag] its index among its model's bags
    drawn: Ints | None  # [bag, draw] its features, unless every bag has them all

    def fit(self, these: Slice) -> Forest:
        job, data, models, index = self.job, self.data, these.models, self.index[these.units]
        engine, backend = data.engine, data.backend
        drawn = None if self.drawn is None else self.drawn[these.units]
        weights = (
            self.sampler.rows(models, index)
            if self.sampler
            else data.send_rows(data.weights, models)
        )
        task = Task(
            target=data.send_rows(data.target, models),
            live=weights > 0.0,
            input_weights=fixed_weights(engine, data.send_rows(data.weights, models)),
            features=backend.send_all(drawn),
        )
        keys = backend.send(job.keys(Stream.LEARNER, models, index)[None, :])
        learner = these.new_learner(models, task).with_keys(keys)
        channels = Channels(fixed_weights(engine, weights), task.target)
        record = learner.fit(channels, task.live, engine.arange(1)).record
        forest = Forest.from_nodes(map_arrays(to_host, learner.collect([record])))
        job.progress.advance(len(models))
        return forest


def _fit_outside_models(
    sampler: _Sampler, outside: Outside, index: Ints, drawn: Ints | None
) -> OutsideModels:
    """Fit a copy of an outside learner to each bag, one after another."""
    job = sampler.job
    data = sampler.data
    model = np.zeros(1, np.int64)
    fitter = OutsideFitter(job, data, outside)
    draws = sampler.bagging.bootstrap
    # A learner that takes no weights is given each row as many times as it was drawn.
    repeats = not takes_weights(outside.estimator)
    if repeats and not draws and len(np.unique(data.weights[data.weights > 0])) > 1:
        raise ValueError(
            "estimator.fit takes no sample_weight, so with bootstrap=False the weights cannot be "
            "passed on."
        )

    def fit(place: int) -> OutsideModel:
        bag_index = index[place : place + 1]
        weights = to_host(sampler.rows(model, bag_index))[0]
        if not draws:  # scale the weights to average 1, like the counts of a bootstrap
            weights = weights / weights.max()
            weights = weights / weights[weights > 0].mean()
        key = int(job.keys(Stream.LEARNER, model, bag_index)[0])
        features = None if drawn is None else drawn[place]
        member = fitter.fit(data.target[0], weights, repeats, key, features)
        job.progress.advance(1)
        return member

    return OutsideModels([fit(place) for place in range(len(index))])


def _out_of_bag(sampler: _Sampler, fitted: Models) -> tuple[Floats, Floats]:
    """Work out each model's out-of-bag predictions and score, by drawing its bags again."""
    job, data = sampler.job, sampler.data
    width = data.X.shape[1] * max(job.n_classes, 2)

    def predict(tile: slice) -> Floats:
        models = np.arange(tile.start, tile.stop)
        return _predict_unseen(sampler, models, fitted.select(models), width)

    oob = np.concatenate(
        data.engine.map(predict, data.engine.tiles(len(fitted), width, MOST_MEMBERS))
    )
    weights = data.weights * ~np.isnan(oob[..., 0])
    target = np.broadcast_to(data.target, weights.shape)
    if job.n_classes:
        return oob, accuracy(HOST_ENGINE, oob.argmax(axis=2), target, weights)
    return oob, r_squared(HOST_ENGINE, oob[..., 0], target, weights)


def _predict_unseen(sampler: _Sampler, models: Ints, fitted: Models, width: int) -> Floats:
    """Predict each row from the bags that did not draw it, or as NaN if they all did.

    The result is [model, row, output]. width: the cells that one bag's predictions take, for
    tiling.
    """
    job, data = sampler.job, sampler.data
    engine, xp = data.engine, data.engine.xp
    predictor = Predictor.new(fitted, data.backend)
    X = tables_of(data.backend, data.X, models)
    tally, heard = 0, 0  # of the bags that left a row out: their summed points, and their count
    at_once = 1 if isinstance(fitted.learners, OutsideModels) else MOST_MEMBERS // len(models)
    for tile in engine.tiles(predictor.n_rounds, len(models) * width, at_once):
        index = np.arange(tile.start, tile.stop)
        drawn = sampler.rows(np.repeat(models, len(index)), np.tile(index, len(models)))
        exists = data.backend.send(index < fitted.n_rounds[:, None])[..., None, None]
        unseen = xp.reshape(drawn == 0.0, (len(models), len(index), -1, 1)) & exists
        points = predictor.reader.points(engine, X, tile)
        tally = tally + xp.sum(points * xp.astype(unseen, points.dtype), axis=1)
        heard = heard + xp.count_nonzero(unseen, axis=1)
    answers = predictor.from_tally(
        engine, tally, xp.where(heard == 0, xp.nan, engine.floats(heard))
    )
    found: Floats = to_host(
        answers.probabilities() if job.n_classes else answers.values()[..., None]
    )
    return found
