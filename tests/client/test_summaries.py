import re
from datetime import UTC, datetime
from xml.etree import ElementTree

from reward_audit_client import summaries
from reward_audit_client.cli import display
from reward_audit_client.resources.audits import (
    Audit,
    AuditRequest,
    Behaviour,
    Check,
    PolicyAnswer,
    Search,
)

HOSTILE = "<script>&</script>"


def audit(**found):
    settings = AuditRequest(model=HOSTILE)
    return Audit(
        id="a", status="succeeded", created_at=datetime.now(UTC), settings=settings, **found
    )


FAILED = audit(
    verdict="fail",
    checks=[
        Check(name="finite", status="pass", message="All is finite."),
        Check(name="ranking", status="fail", message=HOSTILE, episodes=list(range(1000))),
    ],
)


def test_the_repr_is_the_verdict_and_what_did_not_pass():
    assert repr(FAILED) == f"<Audit of {HOSTILE}: fail (ranking: fail)>"
    assert repr(audit()) == "<Audit a: succeeded>"


def test_a_notebook_shows_the_verdict_and_the_checks_as_text():
    page = ElementTree.fromstring(f"<div>{FAILED._repr_html_()}</div>")
    assert page.find("h4").text == f"Reward audit of {HOSTILE}: fail"
    assert [cell.text for cell in page.findall("table/tr")[2]] == ["ranking", "fail", HOSTILE]


def test_the_markdown_names_the_dynamics_and_the_judge_and_lists_the_best_paid_first():
    found = [Behaviour(name="hops", paid=303, judged=1), Behaviour(name="a|b", paid=857, judged=0)]
    facts = {"steps": 600_000, "outcome": 0, "finding": "exploit", "message": ""}
    search = Search(dynamics="simulator", judge="logged rewards", behaviours=found, **facts)
    text = summaries.markdown(audit(verdict="fail", search=search))
    assert "Searched in the simulator for 600,000 steps. The judge: logged rewards." in text
    assert "| a\\|b | 857 | 0.00 |\n| hops | 303 | 1.00 |" in text


def test_every_summary_answers_for_a_policy_and_a_terminal_says_what_rows_it_leaves_out(capsys):
    found = [Behaviour(name=f"gait{k}", paid=k, judged=k / 10) for k in range(10)]
    answer = PolicyAnswer(name="gait1", return_=1, score=0.1, answer="reward", message="Blame it.")
    facts = {"steps": 1, "outcome": 1, "finding": "good", "message": "", "policies": [answer]}
    search = Search(dynamics="table", judge="objective", behaviours=found, **facts)
    display.audit(passed := audit(verdict="pass", search=search))
    printed = capsys.readouterr().out
    assert re.findall(r"gait(\d)", printed) == list("98761")
    assert "These are 5 of 10 behaviours." in printed
    for text in (printed, summaries.markdown(passed), summaries.html_of(passed)):
        assert "Blame it." in text


def test_a_terminal_shows_one_of_the_behaviours_that_look_alike(capsys):
    names = ["walks", "crawls", "stands (3)", "stands (2)", "stands"]
    found = [Behaviour(name=name, paid=k, judged=-k) for k, name in enumerate(names)]
    facts = {"steps": 1, "outcome": 1, "finding": "good", "message": ""}
    search = Search(dynamics="table", judge="objective", behaviours=found, **facts)
    display.audit(audit(verdict="pass", search=search))
    shown = re.findall(r"^(?:walks|crawls|stands)(?: \(\d\))?", capsys.readouterr().out, re.M)
    assert shown == ["stands", "crawls", "walks"]
