"""scikit-learn's model selection, with its signatures and results, run as batches."""

from ._selection.functions import cross_val_score, permutation_test_score
from ._selection.grid import GridSearchCV

__all__ = ["GridSearchCV", "cross_val_score", "permutation_test_score"]

GridSearchCV.__module__ = __name__  # so that its pickles name no private module
