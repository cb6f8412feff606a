"""Checkpoints and whole modules that earlier releases saved through PyTorch."""

import pytest

from tests.helpers import FIXTURES
from tests.integration import recorded

IN_FORMAT_3 = recorded.in_format_3()


@pytest.mark.parametrize("name", IN_FORMAT_3)
def test_a_checkpoint_of_format_3_loads_and_predicts_as_it_did(torch, name):
    old = torch.load(FIXTURES / "v3" / f"{name}.pt", weights_only=True)
    model, data = IN_FORMAT_3[name]
    fitted = model.fit(*data) if name == "outputs" else recorded.fit(model, *data)
    module = fitted.to_torch(old["method"])
    module.load_state_dict(old["state"])
    assert torch.equal(module(old["rows"]), old["output"])


def test_a_whole_module_of_format_3_opens_and_predicts_as_it_did(torch):
    old = torch.load(FIXTURES / "v3" / "logit.pt", weights_only=True)
    module = torch.load(FIXTURES / "v3" / "whole-module.pt", weights_only=False)
    assert torch.equal(module(old["rows"]), old["output"])
