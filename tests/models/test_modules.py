"""Torch modules as people have them: normalised, traced, compiled, halved or spread over GPUs."""

import copy
import warnings

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations

import reward_audit
from reward_audit.models.functions import of_module
from reward_audit.models.opening import Submitted
from reward_audit_client import JobFailed, UsageError, export
from reward_audit_client.reward_modules import as_reward_module
from tests.support.files import flat, rollouts

DATA = rollouts("Pendulum-v1", 2000)
STATE, ACTION = torch.tensor(DATA.state), torch.tensor(DATA.action).float()


class Net(nn.Module):
    def __init__(self, wrap=lambda layer: layer):
        super().__init__()
        self.hidden, self.out = wrap(nn.Linear(4, 8)), nn.Linear(8, 1)

    def forward(self, state, action):
        return self.out(torch.tanh(self.hidden(torch.cat([state, action], dim=1))))


def trained(net):
    """A step with gradients leaves the normalised weight in the middle of a graph."""
    net(STATE, ACTION)
    return net


KINDS = {
    "spectral_norm": lambda: trained(Net(nn.utils.spectral_norm)),
    "weight_norm": lambda: trained(Net(nn.utils.weight_norm)),
    "parametrized spectral_norm": lambda: trained(Net(parametrizations.spectral_norm)),
    "parametrized weight_norm": lambda: trained(Net(parametrizations.weight_norm)),
    "compiled": lambda: torch.compile(Net(), backend="eager"),
    "compiled inside": lambda: Net(lambda layer: torch.compile(layer, backend="eager")),
    "DataParallel": lambda: nn.DataParallel(Net()),
    "bfloat16": lambda: Net().bfloat16(),
    "traced": lambda: torch.jit.trace(Net(), (STATE, ACTION)),
    "scripted": lambda: torch.jit.script(Net()),
}
SCRIPTS = ("traced", "scripted")


def made(kind):
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Several of these are deprecated, and still in use.
        return KINDS[kind]()


def assert_pays_as(module, use):
    """`use` turns the module into what an audit opens, and must leave it as it was."""
    before = copy.deepcopy(module.state_dict())
    paid = Submitted(use(module)).open(DATA, None, "cpu").reward(DATA)
    assert all(part.training for part in module.modules())
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    dtype = next(module.parameters()).dtype
    with torch.no_grad(), torch.compiler.set_stance("force_eager"):
        expected = module.eval()(STATE.to(dtype), ACTION.to(dtype)).float().ravel()
    np.testing.assert_allclose(paid, expected, atol=4 * torch.finfo(dtype).eps + 1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_the_library_runs_it_and_leaves_it_as_it_was(kind):
    assert_pays_as(made(kind), lambda module: of_module(as_reward_module(module)))


@pytest.mark.slow
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in SCRIPTS])
def test_it_is_exported_and_left_as_it_was(kind, tmp_path):
    assert_pays_as(made(kind), lambda m: onnx.load(export.to_onnx(m, tmp_path / "m", flat(DATA))))


@pytest.mark.parametrize("kind", SCRIPTS)
def test_torchscript_is_told_what_to_do_in_place_of_an_export(kind, tmp_path):
    with pytest.raises(UsageError, match="Give the module that it was made from"):
        export.to_onnx(made(kind), tmp_path / "m", flat(DATA))


class Wide(nn.Module):
    def forward(self, obs):
        return obs[:, 7]


@pytest.mark.parametrize("reward", [Wide(), lambda obs: obs[:, 7]], ids=["module", "function"])
def test_an_error_inside_says_what_it_was_given(reward, tmp_path):
    words = r"raised IndexError: .* `(state|obs)`: float32 of shape \(\d+, 3\)"
    with pytest.raises(JobFailed, match=words) as caught:
        reward_audit.audit(reward, flat(DATA))
    assert isinstance(caught.value.__cause__, IndexError)
    with pytest.raises(UsageError, match=words):
        export.to_onnx(reward, tmp_path / "m", flat(DATA))
