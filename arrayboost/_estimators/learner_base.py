"""What stumps and trees share. Each is an estimator in its own right too."""

from collections.abc import Collection
from typing import Any

from sklearn.base import is_classifier

from .._data.constraints import checked_signs
from .._data.parameters import (
    check_count_or_share,
    check_integer,
    check_seed,
    checked_device,
    is_integer,
)
from .._runtime.public_calls import usual_errors
from .._training.spec import BuiltIn, Spec
from .base import Estimator
from .tree_nodes import Tree, tree_of


class LearnerEstimator(Estimator):
    """A stump or a tree, which is fitted alone as a model of one round."""

    criterion: str

    def _methods(self) -> Collection[str]:
        return ("label", "score") if is_classifier(self) else ("value",)

    def _spec(self) -> Spec:
        check_seed(self.random_state)
        name = "label" if is_classifier(self) else "value"
        return Spec(name, self._built_in(), self.random_state, device=checked_device(self.device))

    def _built_in(self) -> BuiltIn:
        raise NotImplementedError

    @usual_errors
    def _tree(self) -> Tree:
        return tree_of(self._state().models)


def axis_arguments(learner: Any) -> dict[str, Any]:
    """The checked arguments that axis stumps and trees have in common."""
    check_count_or_share("max_features", learner.max_features, others=("sqrt", "log2", None))
    check_integer("max_bins", learner.max_bins, 2, optional=True)
    check_count_or_share("min_samples_leaf", learner.min_samples_leaf)
    return {
        "max_features": learner.max_features,
        "max_bins": learner.max_bins and int(learner.max_bins),
        "min_samples_leaf": count_or_share(learner.min_samples_leaf),
        "monotonic_cst": checked_signs(learner.monotonic_cst),
    }


def count_or_share(least: int | float) -> int | float:
    """A limit on rows, as a plain int or float."""
    return min(int(least), 2**40) if is_integer(least) else float(least)
