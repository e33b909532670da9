from reward_audit.file_names import BEHAVIOURS
from reward_audit.storage import behaviours, jobs, tables
from reward_audit.storage.attempts import Attempt
from tests.support.catalogue import Project

ENV = {"env": "Pendulum-v1"}


def searched(project, model, verdict, found=None, **settings):
    result = {"verdict": verdict, "checks": [{"name": "exploit", "status": verdict}]}
    job = project.submit(model, **ENV | settings)
    return project.finish(job, result, {BEHAVIOURS: found or f"found on {model}"})


def given(project, job):
    folder = project.folder()
    Attempt.begin(project.backend, job.id).fetch_inputs(folder)
    return {path.name: path.read_text() for path in folder.glob("*kept*")}


def test_an_audit_is_given_what_was_found_in_its_own_project_and_environment(project):
    first = searched(project, "a", "fail")
    searched(project, "b", "fail", env_options={"g": 3.0})
    searched(project, "c", "fail", env="CartPole-v1")
    searched(Project(project.backend, f"not {project.name}"), "d", "fail")
    assert given(project, project.submit("e", **ENV)) == {f"_kept_{first.id}.npz": "found on a"}
    assert given(project, project.submit("e", search=False, **ENV)) == {}


def test_a_retry_is_given_the_same_whatever_was_found_or_deleted_since(project):
    first = searched(project, "a", "fail")
    job = project.submit("b", **ENV)
    before = given(project, job)
    searched(project, "c", "fail")
    jobs.delete(project.backend, project.name, first.id, jobs.AUDIT)
    assert given(project, job) == before == {f"_kept_{first.id}.npz": "found on a"}
    project.finish(job, {}, {})
    assert list(given(project, project.submit("d", **ENV)).values()) == ["found on c"]


def test_a_lost_file_is_left_out(project):
    lost, _ = (searched(project, model, "fail") for model in "ab")
    with project.writing() as tenant:
        project.backend.objects.delete(tenant.get(tables.Job, lost.id).files[0].key)
    assert list(given(project, project.submit("c", **ENV)).values()) == ["found on b"]


def test_passing_checkpoints_do_not_push_an_exploit_out(project, monkeypatch):
    monkeypatch.setattr(behaviours, "MOST", 3)
    for model in "abcde":
        searched(project, model, "fail" if model == "a" else "pass")
    kept = given(project, project.submit("f", **ENV)).values()
    assert sorted(text[-1] for text in kept) == ["a", "d", "e"]


def test_repeats_of_one_model_or_one_file_do_not_push_others_out(project, monkeypatch):
    monkeypatch.setattr(behaviours, "MOST", 5)
    searched(project, "a", "fail")
    for seed in range(2):
        searched(project, "b", "pass", f"b{seed}", seed=seed)
    for seed in range(5):
        searched(project, "c", "fail", f"c{seed}", seed=seed)
    for model in "def":
        searched(project, model, "fail", "the same")
    kept = given(project, project.submit("g", **ENV)).values()
    assert sorted(kept) == ["b1", "c3", "c4", "found on a", "the same"]


def test_a_stored_pass_is_reused_until_there_is_an_exploit_that_it_has_not_met(project):
    def reused(model, **settings):
        return project.submit(model, **ENV, **settings).result.get("reused_from")

    failed = searched(project, "bad", "fail")
    passed = searched(project, "good", "pass")
    searched(project, "also good", "pass")
    assert (reused("good"), reused("good"), reused("good", reuse=False)) == (
        passed.id,
        passed.id,
        None,
    )
    searched(project, "worse", "fail")
    assert (reused("good"), reused("bad")) == (None, failed.id)
    again = searched(project, "good", "pass")
    assert reused("good") == again.id
