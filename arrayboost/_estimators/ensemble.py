"""What boosting and bagging share: the weak learner, warm starts and class weights."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import Tags, get_tags

from .._data.parameters import (
    ParameterError,
    check_flag,
    check_n_estimators,
    check_seed,
    check_verbose,
    checked_class_weight,
    checked_device,
    is_integer,
)
from .._fitted.models import Fitted
from .._fitted.registry import METHODS
from .._fitted.trimming import truncated
from .._runtime.devices import Device
from .._training.spec import BuiltIn, Outside, Spec
from .._warnings import warn
from .base import Estimator
from .built_in import is_built_in
from .fitted_learners import FittedLearners

_POINTED: set[str] = set()  # scikit-learn's trees, once a warning has named ours


class Ensemble(Estimator):
    """What boosters and bags have in common.

    Parameters
    ----------
    n_jobs : int or None, default=None
        The number of CPU threads. None is `OMP_NUM_THREADS` if that is set, and otherwise all the
        cores. -1 is all the cores, and -2 all but one.
    verbose : int, default=0
        1 shows a progress bar. 2 also prints the plan of the fit, with its reasons.

    Attributes
    ----------
    estimator_ : estimator
        An unfitted copy of the learner.
    """

    estimator: Any
    n_estimators: int
    warm_start: bool
    n_jobs: int | None
    verbose: int

    @property
    def estimators_(self) -> Sequence[Any]:
        """The fitted learners, each of which predicts the original labels."""
        return FittedLearners(self._state(), self.estimator_, self._labels)

    def truncated(self, n_estimators: int) -> Self:
        """Return a fitted copy with the first `n_estimators` rounds or bags.

        It has them all if there are fewer, and has no validation or out-of-bag results.
        """
        check_n_estimators(n_estimators)
        short = self._copy_with(truncated(self._state(), n_estimators))
        short.n_estimators = min(n_estimators, self.n_estimators)
        return short

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True  # even with no learners, which `__len__` alone would make false

    def set_params(self, **params: Any) -> Self:
        """Set the arguments in `params`, and return the estimator.

        If `estimator` is None, `estimator__...` sets an argument of the default learner.
        """
        if (
            any(name.startswith("estimator__") for name in params)
            and params.get("estimator", self.estimator) is None
        ):
            super().set_params(**{name: x for name, x in params.items() if "__" not in name})
            params["estimator"] = self._default_learner()  # which may depend on those
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(type(self.estimator), "__sklearn_tags__"):
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags

    def _default_learner(self) -> Any:
        raise NotImplementedError

    def _ensemble_spec(self, name: str, **own: Any) -> Spec:
        check_seed(self.random_state)
        check_n_estimators(self.n_estimators)
        check_flag("warm_start", self.warm_start)
        check_verbose(self.verbose)
        if self.n_jobs is not None and (not is_integer(self.n_jobs) or self.n_jobs == 0):
            raise ParameterError(
                f"n_jobs must be None or an integer other than 0, not {self.n_jobs!r}."
            )
        learner = self._learner_spec(name)
        return Spec(
            name,
            learner,
            self.random_state,
            int(self.n_estimators),
            class_weight=checked_class_weight(getattr(self, "class_weight", None)),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            device=self._device(),
            **own,
        )

    def _device(self) -> Device:
        """Where to train: on the ensemble's device or, if it names none, on its learner's."""
        device, learner = checked_device(self.device), learner_of(self)
        if isinstance(learner, Estimator):
            return device or checked_device(learner.device)
        if isinstance(device, str) and device.startswith("cuda"):
            raise ParameterError(
                f"device={device!r} cannot make {type(learner).__name__} train on a GPU. "
                "Use one of arrayboost's own learners, or leave device at None."
            )
        return device

    def _learner_spec(self, method: str) -> BuiltIn | Outside:
        learner, name = learner_of(self), type(learner_of(self)).__name__
        if isinstance(learner, type) or not all(hasattr(learner, x) for x in ("fit", "predict")):
            raise ParameterError(
                f"estimator must be an object with fit and predict, not {learner!r}."
            )
        wrong_kind = is_regressor if is_classifier(self) else is_classifier
        if hasattr(learner, "__sklearn_tags__") and wrong_kind(learner):
            kind = "classifier" if is_classifier(self) else "regressor"
            raise ParameterError(f"estimator must be a {kind}, and {name} is not.")
        rule = METHODS[method].rule
        if rule and rule.criterion and not is_built_in(learner):
            raise ParameterError(
                f"algorithm={method!r} needs one of arrayboost's own learners, not {name}."
            )
        if rule and rule.criterion and getattr(learner, "class_weight", None) is not None:
            raise ParameterError(
                f"With algorithm={method!r}, give class_weight to the booster, not to its tree."
            )
        if is_built_in(learner):
            spec: Spec = learner._spec()
            return spec.learner
        arguments = learner.get_params() if isinstance(learner, Estimator) else {}
        if any(
            x.endswith("monotonic_cst") and isinstance(arguments[x], Mapping) for x in arguments
        ):
            raise ParameterError(
                f"Inside another ensemble, {name} is an outside learner, and is given the encoded "
                "features without the columns' names. Pass its monotonic_cst as a list, with an "
                "entry for each of those features."
            )
        reads_shares = METHODS[method].leaf_score or METHODS[method].combiner.reads_shares
        if reads_shares and not hasattr(learner, "predict_proba"):
            raise ParameterError(
                f"estimator needs predict_proba for {method!r}, and {name} has none."
            )
        if (
            type(learner) in (DecisionTreeClassifier, DecisionTreeRegressor)
            and name not in _POINTED
        ):
            _POINTED.add(name)
            warn(
                f"scikit-learn's {name} is fitted one at a time on the CPU. "
                f"arrayboost.{name} is the fast path."
            )
        if isinstance(learner, Estimator) and self.device is not None:
            learner = clone(learner).set_params(device=self.device)
        return Outside(learner)

    def _prior(self, spec: Spec) -> Fitted | None:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        models = self._fitted.models
        if self.n_estimators < models.n_rounds[0]:
            raise ValueError(
                f"With warm_start, n_estimators={self.n_estimators} must be at least the "
                f"{models.n_rounds[0]} that are fitted."
            )
        is_oblique = isinstance(spec.learner, BuiltIn) and spec.learner.n_directions > 0
        before = models.name, type(self.estimator_), models.scales is not None
        if before != (spec.name, type(learner_of(self)), is_oblique):
            raise ValueError(
                "With warm_start, the algorithm, voting and kind of estimator cannot change."
            )
        return self._fitted

    def _adopt(self, fitted: Fitted, labels: NDArray[Any] | None) -> Self:
        self.estimator_ = clone(learner_of(self), safe=False)
        return super()._adopt(fitted, labels)


def learner_of(ensemble: Estimator) -> Any:
    """The learner that an ensemble fits, or None if it is a learner on its own."""
    if not isinstance(ensemble, Ensemble):
        return None
    return ensemble._default_learner() if ensemble.estimator is None else ensemble.estimator
