"""Every kind of model, by the name that files hold and `algorithm` takes."""

from typing import NamedTuple

from .._core.learners.learner import LeafScore
from .._core.rules.discrete import Discrete
from .._core.rules.drucker import Drucker
from .._core.rules.least_squares import LeastSquares
from .._core.rules.logit import Logit
from .._core.rules.poisson import Poisson
from .._core.rules.real_and_gentle import Gentle, Real
from .._core.rules.rule import Rule
from . import combiners
from .links import Link


class Method(NamedTuple):
    """One kind of model: how it is trained, and how its leaves combine."""

    combiner: combiners.Combiner
    rule: type[Rule] | None = None  # if it boosts
    is_bagged: bool = False

    @property
    def leaf_score(self) -> LeafScore | None:
        return None if self.rule is None else self.rule.leaf_score

    def members_per_model(self, n_classes: int) -> int:
        """The number of learners in each round of one model."""
        return 1 if self.rule is None else self.rule.members_per_model(n_classes)


METHODS = {
    "discrete": Method(combiners.Votes(Link.SOFTMAX), Discrete),
    "real": Method(combiners.HalfLogOdds(Link.SIGMOIDS), Real),
    "gentle": Method(combiners.HalfLogOdds(Link.SIGMOIDS), Gentle),
    "logit": Method(combiners.NewtonSteps(Link.SOFTMAX), Logit),
    "least_squares": Method(combiners.Total(), LeastSquares),
    "poisson": Method(combiners.NewtonSteps(Link.EXP), Poisson),
    "median": Method(combiners.Median(), Drucker),
    "hard": Method(combiners.HardVotes(), is_bagged=True),
    "soft": Method(combiners.SoftVotes(), is_bagged=True),
    "mean": Method(combiners.Mean(), is_bagged=True),
    # A learner on its own is a model of one round.
    "label": Method(combiners.LoneLabel()),
    "score": Method(combiners.LoneScore()),
    "value": Method(combiners.Combiner()),
}


def boosting_names(classifies: bool) -> tuple[str, ...]:
    return tuple(
        name for name, (_, rule, _) in METHODS.items() if rule and rule.classifies == classifies
    )
