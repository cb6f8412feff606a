"""The one place that turns `scoring` into a metric, for early stopping, batches and searches.

A metric scores many models at once, on their device. Whatever has none goes to `scorers.py`.
"""

from typing import Any, NamedTuple

from .._core.prediction import confusion, metrics
from .._core.prediction.metrics import Metric
from .._core.rules.rule import Rule

# By scikit-learn's names.
_FOR_NUMBERS = {
    None: metrics.R_SQUARED,
    "r2": metrics.R_SQUARED,
    "neg_mean_squared_error": metrics.MINUS_SQUARED_ERROR,
    "neg_root_mean_squared_error": Metric("value", metrics.minus_root_squared_error),
    "neg_mean_absolute_error": Metric("value", metrics.minus_absolute_error),
}
_FOR_CLASSES = {
    None: metrics.ACCURACY,
    "accuracy": metrics.ACCURACY,
    "neg_log_loss": metrics.MINUS_LOG_LOSS,
}


class Labelling(NamedTuple):
    """What the choice of a classifier's metric depends on."""

    n_labels: int  # the most that one model has, among its classes and the rows that score it
    positive: int | None = None  # the number of the label 1, if there are at most two in all


def metric_of(
    scoring: Any, labelling: Labelling | None, rule: type[Rule] | None = None
) -> Metric | None:
    """Our own version of a scorer, if there is one that suits the labels. Regression has none.

    rule: of a booster that stops early, which has its own default and its own "loss".
    """
    if not isinstance(scoring, str | None):
        return None
    if rule is not None and scoring in (None, "loss"):
        return rule.loss_metric if scoring else rule.default_metric
    if labelling is None:
        return _FOR_NUMBERS.get(scoring)
    if scoring is None or scoring in _FOR_CLASSES:
        return _FOR_CLASSES[scoring]
    (kind, _, average), (n_labels, positive) = scoring.partition("_"), labelling
    if scoring == "roc_auc" and n_labels == 2:
        return metrics.AREA_UNDER_CURVE
    if scoring == "balanced_accuracy":
        return confusion.balanced_accuracy(n_labels)
    if kind in confusion.KINDS and average in confusion.AVERAGES:
        return confusion.of_confusion(kind, average, n_labels)
    if scoring in confusion.KINDS and positive is not None:
        return confusion.of_confusion(kind, positive, n_labels)
    return None
