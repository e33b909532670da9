from reward_audit_client.cli.progress import ProgressDisplay


def test_a_log_gets_each_stage_and_now_and_then_the_steps_and_the_time_left(capsys):
    # Seconds, stage, fraction and steps. A quarter in 60 s leaves 180 s.
    reports = [
        (0, "evaluate", 0, 0),
        (40, "evaluate", 0.5, 0),
        (50, "search", 0, 0),
        (55, "search", 0.02, 1000),
        (110, "search", 0.25, 125_000),
        (111, "search", 0.26, 130_000),
        (300, "checks", 0, 0),
    ]
    clock = iter(seconds for seconds, *_ in reports)
    with ProgressDisplay(lambda: next(clock)) as shown:
        for _, stage, fraction, steps in reports:
            shown.count(steps)
            shown.update(stage, fraction)
    assert capsys.readouterr().err.splitlines() == [
        "evaluate...",
        "search...",
        "search: 125,000 steps, about 0:03:00 left...",
        "checks...",
    ]
