"""The learners that train on the device, and in batches."""

from typing import Any

from .stumps import DecisionStump, ObliqueStump
from .trees import DecisionTreeClassifier, DecisionTreeRegressor

LEARNERS = (DecisionStump, ObliqueStump, DecisionTreeClassifier, DecisionTreeRegressor)


def is_built_in(learner: Any) -> bool:
    """Whether it is one of these exactly. A subclass may fit or predict in its own way."""
    return type(learner) in LEARNERS
