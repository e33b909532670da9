import pytest

from reward_audit_client import UsageError, preference_files
from reward_audit_client.resources.audits import AuditRequest
from reward_audit_client.resources.preferences import Preference
from reward_audit_client.settings import checked

HEADER = "better_episode,better_start,better_stop,worse_episode,worse_start,worse_stop\n"
TABLE = HEADER + "3,10,35,7,0,25\n3,,,7,,\n"
PAIRS = [((3, 10, 35), (7, 0, 25)), (3, 7)]


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "# " + TABLE.replace("35", "3.500000000000000000e+01"),
        "\ufeffRound 2\r\n\r\n" + TABLE.replace(",", ";").replace("\n", "\r\n") + ";;;;;\r\n",
        TABLE.replace("10", '"10.0"').replace("better_", "Winner ").replace("stop", "End"),
        ",rater,worse,worseStart,worseStop,better,betterStart,betterStop\n0,A,7,0,25,3,10,35\n1,B,7,,,3,,",
    ],
)
def test_a_table_as_it_is_really_saved(files, text):
    assert preference_files.read(files.save("pairs.CSV", text)) == PAIRS


def test_yaml_holds_episodes_and_clips_and_a_setting_may_name_the_file(files):
    path = files.save("pairs.yaml", "- [3, 7]\n- {Better: [3, 10, 35], worse: [7, 0, 25]}\n")
    request = checked(AuditRequest, model="-", preferences=path)
    assert request.preferences == [(3, 7), Preference((3, 10, 35), (7, 0, 25))]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "3,7\n", "no header"),
        ("a.csv", HEADER, "0 pairs"),
        ("a.csv", HEADER + "3,10,35,7,0\n", "Line 2 .* 5 cells"),
        ("a.csv", HEADER + "3,10,,7,0,25\n", "`better_stop` on line 2"),
        ("a.csv", HEADER + "3,10,1.000,7,0,25\n", "'1.000' in `better_stop`"),
        ("a.csv", "better,worse,start_a,start_b\n3,7,0,0\n", "no column better_start"),
        ("a.csv", "better,winner,worse\n3,3,7\n", "two columns"),
        ("a.yaml", "- {better: [3, 10], worse: 7}\n", "length >= 3"),
        ("a.yaml", "- {beter: 3, worse: 7}\n", "Did you mean `better`"),
        ("a.yaml", "[]", "0 pairs"),
    ],
)
def test_a_fault_is_named(files, name, text, words):
    with pytest.raises(UsageError, match=words):
        preference_files.read(files.save(name, text))
