import inspect

import pytest
from sklearn import model_selection as theirs

from arrayboost import model_selection as ours


@pytest.mark.parametrize("name", ours.__all__)
def test_signatures(name):
    def defaults(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        deprecated = {"fit_params"} if module is theirs else set()
        return [(x.name, x.kind, repr(x.default)) for x in parameters if x.name not in deprecated]

    assert defaults(ours) == defaults(theirs)
