from datetime import UTC, datetime
from xml.etree import ElementTree

from reward_audit_client import summaries
from reward_audit_client.resources.audits import Audit, AuditRequest, Behaviour, Check, Search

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
