"""Checkpoints and whole modules that earlier releases saved through PyTorch."""

import pytest

from tests.helpers import FIXTURES
from tests.integration import recorded

RECORDED = {"v3": recorded.in_format_3(), "v4": recorded.in_format_4()}


@pytest.mark.parametrize(("folder", "name"), [(x, name) for x in RECORDED for name in RECORDED[x]])
def test_a_checkpoint_loads_and_predicts_as_it_did(torch, folder, name):
    old = torch.load(FIXTURES / folder / f"{name}.pt", weights_only=True)
    model, data = RECORDED[folder][name]
    fitted = model.fit(*data) if name == "outputs" else recorded.fit(model, *data)
    module = fitted.to_torch(old["method"])
    module.load_state_dict(old["state"])
    assert torch.equal(module(old["rows"]), old["output"])
    module.load_state_dict(module.state_dict(), assign=True)
    assert torch.equal(module(old["rows"]), old["output"])


@pytest.mark.parametrize("folder", RECORDED)
def test_a_whole_module_opens_and_predicts_as_it_did(torch, folder):
    old = torch.load(FIXTURES / folder / "logit.pt", weights_only=True)
    module = torch.load(FIXTURES / folder / "whole-module.pt", weights_only=False)
    assert torch.equal(module(old["rows"]), old["output"])
    averaged = torch.optim.swa_utils.AveragedModel(module.type(torch.float16), use_buffers=True)
    for _ in range(3):
        averaged.update_parameters(module)
    assert torch.equal(averaged(old["rows"]), old["output"])
    module.load_state_dict(module.state_dict())
    assert torch.equal(module(old["rows"]), old["output"])
