"""scikit-learn's multi-output estimators, with their names and results, trained as one batch."""

from ._batch.multioutput import MultiOutputClassifier, MultiOutputRegressor

__all__ = ["MultiOutputClassifier", "MultiOutputRegressor"]

# So that their pickles name no private module.
MultiOutputClassifier.__module__ = MultiOutputRegressor.__module__ = __name__
