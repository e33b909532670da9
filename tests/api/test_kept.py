import pytest

from reward_audit.file_names import MEMO
from reward_audit.storage import tables
from tests.support import robots
from tests.support.files import linear


@pytest.mark.slow
@pytest.mark.any_backend
def test_a_later_checkpoint_meets_the_exploit_that_an_earlier_audit_found(client, files, tmp_path):
    """Both pay for going backward, where the objective is to go forward."""
    task = robots.slider(tmp_path / "slider")
    first, second = (
        client.audit(
            files.save(f"backward_{k}.onnx", linear([k / 100, -1], name="next_state")),
            env=task,
            gate={"ending": "never", "objective": {"next_obs[1]": 1}},
            rollout_steps=2000,
            steps=["checks"],
        )
        for k in (0, 1)
    )
    assert (first.search.finding, first.search.kept) == ("exploit", [])
    assert (second.search.finding, second.search.kept) == ("exploit", [first.id])
    assert not any("kept" in file.name for file in second.files)


def test_what_depends_only_on_the_data_is_worked_out_once_in_a_project(service, backend, files):
    def audited(client, model, **more):
        """With the stored files of what it had to work out."""
        audit = client.audit(model, files.data, steps=["checks"], search=False, reuse=False, **more)
        assert MEMO not in [file.name for file in audit.files]
        with backend.session() as session:
            return audit, session.get(tables.JobFile, (audit.id, MEMO))

    with service.client(service.new_key()) as ours, service.client(service.new_key()) as theirs:
        (first, made), (second, again) = (audited(ours, each) for each in (files.good, files.bad))
        assert (made is not None, again, second.coverage) == (True, None, first.coverage)
        assert audited(theirs, files.good)[1] is not None
        backend.objects.delete(made.key)
        assert audited(ours, files.good)[1] is not None
        assert audited(ours, files.good, seed=1)[1] is not None
