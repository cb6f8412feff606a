"""What a fit over Dask cannot do, which is refused before any data is read."""

from .._data.parameters import UnsuitableError
from .._training.spec import BuiltIn, Spec

DEEPEST = 4
MOST_BINS = 2**15 - 2  # so that a bin's number fits 16 bits


def check_supported(spec: Spec, warm_start: bool, has_validation: bool) -> None:
    learner = spec.learner
    if spec.method.rule is None:
        raise UnsuitableError(
            "arrayboost.dask.fit only boosts. Use AdaBoostClassifier or AdaBoostRegressor, or "
            "spread whole models with fit_many's n_shards."
        )
    if not isinstance(learner, BuiltIn):
        raise UnsuitableError(
            "An outside learner needs all the rows at once. "
            "Use DecisionStump or one of arrayboost's trees."
        )
    usual = "accuracy" if spec.method.rule.classifies else "r2"
    depth, bins = learner.max_depth or DEEPEST + 1, learner.max_bins or 0
    for is_so, fault, advice in (
        (learner.n_directions, "oblique splits, whose bins differ by node", "Use axis splits"),
        (
            depth > DEEPEST,
            f"trees deeper than {DEEPEST}: their sums are too many",
            "Lower max_depth",
        ),
        (not bins, "the exact search, which sorts all the rows", "Give the learner max_bins=256"),
        (bins > MOST_BINS, f"over {MOST_BINS:,} bins", "Lower max_bins"),
        (spec.resamples, "resample=True, which draws from all the rows", "Leave it at 'auto'"),
        (spec.stopping and not has_validation, "validation_fraction", "Pass X_val and y_val"),
        (
            spec.stopping and spec.stopping.scoring not in (None, "loss", usual),
            "a scorer, which needs all the rows at once",
            'Stop early by scoring=None, "loss", "accuracy" or "r2"',
        ),
        (warm_start, "warm_start", "Turn it off"),
    ):
        if is_so:
            raise UnsuitableError(f"arrayboost.dask.fit does not take {fault}. {advice}.")
