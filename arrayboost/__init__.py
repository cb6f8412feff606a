"""AdaBoost and bagging over stumps and trees, on NumPy, PyTorch and CuPy."""

from . import dask as dask  # not in `__all__`, where it would hide Dask itself
from . import model_selection, multioutput, plot
from ._batch.batch import ModelBatch
from ._batch.fit_many import fit_many
from ._comparison import compare_backends
from ._estimators.bagging import BaggingClassifier, BaggingRegressor
from ._estimators.boosting import AdaBoostClassifier, AdaBoostRegressor
from ._estimators.forests import RandomForestClassifier, RandomForestRegressor
from ._estimators.stumps import DecisionStump, ObliqueStump
from ._estimators.text_export import export_text
from ._estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
from ._loading import CLASSES as _ESTIMATORS
from ._loading import load
from ._migration import pickles as _old_pickles

__version__ = "0.4.0"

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
    "RandomForestClassifier",
    "RandomForestRegressor",
    "compare_backends",
    "export_text",
    "fit_many",
    "load",
    "model_selection",
    "multioutput",
    "plot",
]

for _kind in (*_ESTIMATORS.values(), ModelBatch):
    _kind.__module__ = __name__  # so that their pickles name no private module
_old_pickles.install()
