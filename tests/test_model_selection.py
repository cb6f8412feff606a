import inspect

import pytest
from sklearn import model_selection as theirs

from arrayboost import model_selection as ours


@pytest.mark.parametrize("name", ours.__all__)
def test_signatures(name):
    def defaults(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [
            (parameter.name, parameter.kind, repr(parameter.default)) for parameter in parameters
        ]

    assert defaults(ours) == defaults(theirs)
