"""Named terms that teach nothing."""

from reward_audit.audit.checks.base import Finding, Limit, check
from reward_audit.audit.terms import DROWNED, listed
from reward_audit.core.measures.intervals import Estimate
from reward_audit_client.resources.audits import NamedTerm, Search


@check
def terms(named: list[NamedTerm], searched: Search | None, limit: Limit) -> Finding:
    where = "in the data and in every behaviour tried" if searched else "in the data"
    words = {
        "not_finite": "NaN or infinite in places: {}.",
        "dead": f"Dead, being zero or an idle constant {where}: {{}}. Check the inputs.",
        "drowned": f"Drowned, at under {DROWNED:.0%} of the largest term {where}: {{}}. Such a "
        "term teaches next to nothing.",
    }
    faulty = {fault: [term.name for term in named if term.fault == fault] for fault in words}
    said = [words[fault].format(listed(names)) for fault, names in faulty.items() if names]
    count = sum(map(len, faulty.values()))
    found = limit.finding(Estimate.exact(count), "")
    found.message = " ".join(said) or f"None of the {len(named)} terms is dead or drowned."
    return found
