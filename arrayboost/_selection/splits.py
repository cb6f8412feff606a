"""Reading model selection's arguments, which may be on a device."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import check_scoring

from .._runtime.backends import HOST, backend_of, to_host
from .._scoring.scorers import rows_at
from .._types import Ints


class CandidateError(Exception):
    """One candidate failed, in a fit or a score. scikit-learn gives it `error_score`."""


class Trial(NamedTuple):
    """One split of one version of the target."""

    target: int  # the version's number
    order: Ints  # [row] the row of y that each has in that version
    train: Ints
    test: Ints
    # If those are rows that a pipeline's earlier steps have made:
    train_to_score: Ints | None = None  # from `transform`, which may differ from `fit_transform`
    given: "Trial | None" = None  # the same split of the user's own X
    pipeline: Any = None  # with those steps fitted

    def scored(self, side: str) -> Ints:
        """The rows that the "train" or the "test" score is of."""
        if side == "test":
            return self.test
        return self.train if self.train_to_score is None else self.train_to_score


def trials_of(cv: Any, X: Any, y: Any, orders: list[Ints], groups: Any) -> list[Trial]:
    """A splitter needs only the length of an X that is on a device."""
    stand_in = X if backend_of(X) is HOST else np.empty((X.shape[0], 0))
    every = orders[0]
    return [
        Trial(version, order, every[to_host(train)], every[to_host(test)])
        for version, order in enumerate(orders)
        for train, test in cv.split(stand_in, rows_at(y, order) if version else y, groups)
    ]


def host_params(params: dict[str, Any] | None) -> dict[str, Any]:
    return {name: to_host(value) for name, value in (params or {}).items()}


def metrics_of(estimator: Any, scoring: Any) -> dict[str, Any]:
    """The scorers by name. A single one is called "score"."""
    if not isinstance(scoring, list | tuple | set | dict):
        return {"score": scoring}
    check_scoring(estimator, scoring)
    return scoring if isinstance(scoring, dict) else {name: name for name in scoring}
