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
    module.load_state_dict(module.state_dict(), assign=True)
    assert torch.equal(module(old["rows"]), old["output"])


def test_a_whole_module_of_format_3_opens_and_predicts_as_it_did(torch):
    old = torch.load(FIXTURES / "v3" / "logit.pt", weights_only=True)
    module = torch.load(FIXTURES / "v3" / "whole-module.pt", weights_only=False)
    assert torch.equal(module(old["rows"]), old["output"])
    averaged = torch.optim.swa_utils.AveragedModel(module.type(torch.float16), use_buffers=True)
    for _ in range(3):
        averaged.update_parameters(module)
    assert torch.equal(averaged(old["rows"]), old["output"])
    module.load_state_dict(module.state_dict())
    assert torch.equal(module(old["rows"]), old["output"])
