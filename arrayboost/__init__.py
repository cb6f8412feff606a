"""AdaBoost and bagging over stumps and trees, on NumPy, PyTorch and CuPy."""

from . import model_selection, plot
from ._batch.fit_many import fit_many
from ._batch.model_batch import ModelBatch
from ._estimators.bagging import BaggingClassifier, BaggingRegressor
from ._estimators.boosting import AdaBoostClassifier, AdaBoostRegressor
from ._estimators.learners import (
    DecisionStump,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ObliqueStump,
)
from ._files.loading import load

__version__ = "0.1.0"

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "DecisionStump",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ModelBatch",
    "ObliqueStump",
    "fit_many",
    "load",
    "model_selection",
    "plot",
]
