"""onnxruntime, left to itself, goes from the GPU to the CPU without a word."""

import pytest

from reward_audit.core.errors import InputError
from reward_audit.models import onnx_file
from reward_audit.models.opening import Submitted
from reward_audit_client import runtime
from tests.support.files import linear, rollouts

onnxruntime = runtime.load()
pytestmark = pytest.mark.skipif(
    onnx_file.CUDA in onnxruntime.get_available_providers(), reason="this is the GPU build"
)


def test_the_cpu_build_says_that_the_model_stayed_on_the_cpu():
    model, data = Submitted(linear([1, 0, 0])), rollouts("Pendulum-v1", 200)
    opened = model.open(data, None, "cuda")
    assert opened.device == "cpu"
    assert "`onnxruntime-gpu` is not installed" in opened.notes[0]
    assert model.open(data, None, "cpu").notes == ()
    assert onnx_file.why_not_on_gpu() is None


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_cuda_provider_that_is_listed_and_does_not_load_is_an_error(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [onnx_file.CUDA])
    with pytest.raises(InputError) as caught:
        onnx_file.Session(linear([1]), "cuda")
    assert caught.value.code == "gpu_unusable"
    assert "cannot load its CUDA provider" in onnx_file.why_not_on_gpu()


def test_a_session_that_fails_is_not_tried_again_with_every_optimiser(monkeypatch):
    tries = []

    def create(self, providers, options, disabled_optimizers=None):
        tries.append(disabled_optimizers)
        raise RuntimeError("no kernel image")

    monkeypatch.setattr(onnxruntime.InferenceSession, "_create_inference_session", create)
    with pytest.raises(InputError, match="no kernel image"):
        onnx_file.Session(linear([1]))
    assert tries == [["EliminateDropout"]]
