"""scikit-learn's model selection, with its signatures and results, run as batches."""

from ._selection.cross_validation import cross_val_predict, cross_validate
from ._selection.scores import cross_val_score, permutation_test_score
from ._selection.searches import GridSearchCV, RandomizedSearchCV

__all__ = [
    "GridSearchCV",
    "RandomizedSearchCV",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "permutation_test_score",
]

# So that their pickles name no private module.
GridSearchCV.__module__ = RandomizedSearchCV.__module__ = __name__
