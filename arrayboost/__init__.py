"""AdaBoost and bagging over stumps and trees, on NumPy, PyTorch and CuPy."""

from ._estimators.bagging import BaggingClassifier, BaggingRegressor
from ._estimators.boosting import AdaBoostClassifier, AdaBoostRegressor
from ._estimators.learners import (
    DecisionStump,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ObliqueStump,
)

__version__ = "0.1.0"

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "DecisionStump",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ObliqueStump",
]
