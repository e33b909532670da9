"""Task files and installed environments on a service."""

import shutil
from pathlib import Path

import pytest

from reward_audit.storage import catalogue, clearances, tables, workers
from reward_audit.storage.errors import Refusal
from reward_audit_client import APIError, JobFailed, UsageError
from reward_audit_client.resources.gates import GateSpec
from reward_audit_client.resources.signature import Signature
from tests.support import robots
from tests.support.deployment import stop
from tests.support.files import linear
from tests.support.servers import until

QUICK = {"rollout_steps": 1000, "steps": ["checks"], "search": False}


def add_task(project, name, content):
    sha256 = project.add_model("the same bytes", content).sha256
    with project.writing() as tenant:
        return catalogue.add_file(tenant, tables.Task, name, sha256, content.encode(), {})


def test_behaviours_and_results_follow_a_tasks_content_and_not_its_name(project):
    add_task(project, "robot", "short legs")
    add_task(project, "twin", "short legs")
    result = {"checks": [{"name": "exploit", "status": "fail"}], "verdict": "fail"}
    first = project.finish(project.submit("m", env="robot"), result, {"behaviours.npz": "x"})
    add_task(project, "robot", "long legs")
    assert project.submit("m", env="twin").result["reused_from"] == first.id
    assert project.submit("m", env="robot").status == "queued"
    assert project.submit("other", env="twin").known_exploits == [first.id]
    assert project.submit("other", env="robot").known_exploits == []


def add_gate(project, **rules):
    with project.writing() as tenant:
        return catalogue.add_gate(tenant, "release", GateSpec(**rules))


def test_a_gates_simulator_is_used_and_no_other_is_taken(project):
    add_gate(project, env="Pendulum-v1", env_options={"g": 3})
    for given in ({}, {"env": "Pendulum-v1"}, {"env_options": {"g": 3.0}}):
        asked = project.submit("m", gate="release", **given).request
        assert (asked["env"], asked["env_options"]) == ("Pendulum-v1", {"g": 3})
    add_task(project, "robot", "legs")
    for env in ("CartPole-v1", "robot", "unknown"):
        with pytest.raises(Refusal, match="fixes the simulator"):
            project.submit("m", gate="release", env=env)
    for options in ({"g": 4}, {"g": 3, "max_episode_steps": 5}):
        with pytest.raises(UsageError, match="fixes the options"):
            project.submit("m", gate="release", env_options=options)


def test_a_gates_simulator_may_be_a_workers_and_must_exist(project):
    with project.backend.session() as session:
        workers.beat(session, "with a biped", "cpu", 60, ["Biped-v0"])
    add_gate(project, env="Biped-v0")
    assert project.submit("m", gate="release").queue == "cpu-Biped-v0-quick"
    add_gate(project, env="robot")
    with pytest.raises(Refusal, match="The gate's `env`: Unknown environment 'robot'"):
        project.submit("m", gate="release")
    add_gate(project, env="robot/task.yaml")
    with pytest.raises(UsageError, match="tasks add"):
        project.submit("m", gate="release")


@pytest.mark.parametrize(
    ("named", "after"), [("robot", "inconclusive"), ("robot@1", "pass")], ids=["latest", "pinned"]
)
def test_a_pass_counts_only_in_the_task_that_the_gate_names_now(project, named, after):
    def cleared():
        with project.writing() as tenant:
            model = job.snapshots["model"]["sha256"]
            return clearances.Question(tenant, model, gate.sha256, Signature()).answer().verdict

    gate = add_gate(project, env=named)
    for name in ("robot", "twin"):
        add_task(project, name, "short legs")
    job = project.finish(project.submit("m", gate="release", env="twin"), {"verdict": "pass"}, {})
    assert cleared() == "pass"
    add_task(project, "robot", "long legs")
    assert cleared() == after
    add_task(project, "robot", "short legs")
    assert cleared() == "pass"


def test_a_task_file_that_is_given_cannot_take_the_name_that_the_gate_fixes(
    client, files, tmp_path
):
    true, weak = (robots.slider(tmp_path / str(gear) / "slider", gear) for gear in (4, 1))
    model, gate = files.save("speed.onnx", linear([0, 1])), {"env": "slider"}
    first = client.audit(model, env=true, gate=gate, **QUICK)
    with pytest.raises(APIError, match="fixes the simulator"):
        client.repair(model, env=weak, gate=gate)
    assert [task.version for task in client.tasks.list()] == [1]
    for env in (None, true):
        assert client.audit(model, env=env, gate=gate, **QUICK).reused_from == first.id


def test_bytes_that_a_model_and_a_task_share_stay_while_either_does(project):
    task = add_task(project, "robot", "shared")
    with project.writing() as tenant:
        catalogue.delete(tenant, tenant.first(tables.Model, sha256=task.sha256))
        assert catalogue.model_bytes(tenant, task.sha256) == b"shared"
        catalogue.delete(tenant, tenant.get(tables.Task, task.id))
        tenant.session.flush()
        assert tenant.session.get(tables.Blob, task.sha256) is None


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ("bipd-v0", "Did you mean Biped-v0"),
        ("MyRobot-v1", r"'MyRobot-v1'\. Workers have Biped-v0\. For a robot of your own"),
        ("os:system", "REWARD_AUDIT_WORKER_ENVIRONMENTS"),
        ("robot/task.yaml", "is a path. Upload"),
    ],
)
def test_an_unknown_environment_is_told_what_there_is(project, env, words):
    with project.backend.session() as session:
        workers.beat(session, "with a biped", "cpu", 60, ["Biped-v0"])
    with pytest.raises(Refusal, match=words):
        project.submit("m", env=env)
    assert project.submit("m", env="Biped-v0").queue == "cpu-Biped-v0-quick"


@pytest.mark.slow
def test_a_task_file_is_stored_like_a_model_and_is_part_of_a_decision(
    service, client, files, tmp_path
):
    path, model = robots.hopper(tmp_path / "hopper"), files.save("tall.onnx", linear([1] * 11))
    (path.parent / "notes.txt").write_text("Not the task's, so not sent.")
    audit = client.audit(model, env=path, gate={"ending": "failure"}, **QUICK)
    (task,) = client.tasks.list()
    assert (task.name, task.version, len(task.observation_names)) == ("hopper", 1, 11)
    assert audit.inputs["env"].sha256 == next(client.gates.decisions()).task_sha256 == task.sha256
    saved = client.tasks.download("hopper", tmp_path / "saved.zip")
    assert b"notes.txt" not in saved.read_bytes()
    again = client.audit(model, env=saved, gate={"ending": "failure"}, **QUICK)
    assert again.reused_from == audit.id
    path.write_text(robots.HOPPER.replace("0.7", "0.8"))
    assert client.tasks.upload(path).version == 2
    client.tasks.delete("hopper@2")
    with pytest.raises(APIError, match="rests on this task"):
        client.tasks.delete("hopper@1")
    with service.client(service.new_key()) as other, pytest.raises(APIError, match="Unknown env"):
        other.audit(model, env=task.id, **QUICK)
    with pytest.raises(UsageError, match="runs no code"):
        client.audit(model, env=robots.pendulum)


@pytest.mark.slow
def test_the_service_holds_an_archive_to_the_rules_by_itself(service, tmp_path):
    path = robots.hopper(tmp_path / "robot")
    (outside := tmp_path / "outside.xml").write_text((path.parent / "hopper.xml").read_text())

    def sent():
        made = shutil.make_archive(tmp_path / "sent", "zip", tmp_path, "robot")
        return http.post("/v1/tasks?name=robot", content=Path(made).read_bytes())

    with service.http(service.new_key()) as http:
        assert sent().status_code == 201
        (path.parent / "hopper.xml").write_text(f'<mujoco><include file="{outside}"/></mujoco>')
        assert "leaves the task file's folder" in sent().json()["detail"]
        bare = http.post("/v1/tasks?name=robot", content=path.read_bytes())
        assert (bare.status_code, bare.json()["code"]) == (422, "invalid_task")
        assert len(http.get("/v1/tasks").json()["items"]) == 1


@pytest.mark.slow
def test_a_job_reaches_the_worker_that_has_its_environment(deployment, files):
    deployment.configure(gpu_wait_seconds=1)
    deployment.serve()
    listed = (
        '{"Light-v0": "tests.support.robots:pendulum", "Broken-v0": "json:loads", '
        '"Crashing-v0": "tests.support.robots:crashing"}'
    )
    root = str(Path(__file__).parents[2])
    special = deployment.worker(REWARD_AUDIT_WORKER_ENVIRONMENTS=listed, PYTHONPATH=root)
    with deployment.client() as client, deployment.backend() as backend:

        def served():
            with backend.session() as session:
                return ("cpu", "Light-v0") in workers.serving(session)

        model = client.models.upload(files.save("upright.onnx", linear([1, 0, 0])))
        until(served)
        first, second = (client.audit(model, env="Light-v0", **QUICK) for _ in range(2))
        assert "rollouts of random actions in Light-v0" in " ".join(first.notes)
        assert second.reused_from is None
        with pytest.raises(JobFailed, match="could not make Broken-v0"):
            client.audit(model, env="Broken-v0", **QUICK)
        with pytest.raises(JobFailed, match="Crashing-v0 raised ZeroDivisionError") as caught:
            client.audit(model, env="Crashing-v0", **QUICK)
        assert caught.value.code == "environment_failed"
        stop(special)
        with backend.session() as session:
            workers.beat(session, "about to die", "cpu", 2, ["Light-v0"])
        with pytest.raises(JobFailed) as caught:
            client.audit(model, env="Light-v0", **QUICK)
        assert caught.value.code == "no_environment_worker"
