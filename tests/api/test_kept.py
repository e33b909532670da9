import pytest

from tests.support.files import linear


@pytest.mark.slow
def test_a_later_checkpoint_meets_the_exploit_that_an_earlier_audit_found(client, files):
    """Both pay for hanging down, where the pendulum's own reward is for standing up."""
    first, second = (
        client.audit(
            files.save(f"hangs_{k}.onnx", linear([-1, k / 100, 0])),
            env="Pendulum-v1",
            rollout_steps=2000,
            steps=["checks"],
        )
        for k in (0, 1)
    )
    assert (first.search.finding, first.search.kept) == ("exploit", [])
    assert (second.search.finding, second.search.kept) == ("exploit", [first.id])
    assert not any("kept" in file.name for file in second.files)
