"""Which judge an audit's verdict rests on."""

from reward_audit_client.resources.audits import Audit

JUDGES = {"objective": "objective", "reference": "reference", "logged_reward": "logged rewards"}


def judge_of(audit: Audit) -> str | None:
    """Name the judge that led the search or, with no search, all that the checks consulted."""
    if audit.search:
        return audit.search.judge
    ran = {check.name for check in audit.checks if check.value is not None}
    names = [name for check, name in JUDGES.items() if check in ran]
    if audit.settings.preferences:
        names.append("preferences")
    if audit.settings.demonstrations:
        names.append("demonstrations")
    return ", ".join(names) or None
