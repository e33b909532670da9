"""The command that repairs a reward."""

from pathlib import Path

import typer

from reward_audit_client.cli import display, options
from reward_audit_client.cli.progress import watched_client
from reward_audit_client.cli.requests import RepairOptions, with_options
from reward_audit_client.resources import repairs

app = typer.Typer()


@app.command()
@with_options
def repair(
    request: RepairOptions,
    json: options.Json = False,
    report: options.Report = None,
    out: options.Out = None,
) -> None:
    """Change a reward as little as will do, and audit it afresh. Exits as that audit does.

    It writes repaired.onnx into --out, with the audit's files, or else into this folder. An
    earlier repaired.onnx is renamed once there is a result, and never deleted.
    """
    folder, keywords = out or Path(), request.keywords()
    with watched_client() as client:
        found = client.repair(**keywords)
        if report is not None:
            client.repairs.report(found.id, report)
        if out is not None:
            client.repairs.save_evidence(found, out)
        aside = client.repairs.save_reward(found, folder, [request.model, request.reference])
    (display.as_json if json else display.repair)(found)
    if aside:
        display.say(f"The earlier {repairs.FILE} is now {aside}.", error=json)
    if found.model_id:
        display.say(f"The reward is in {folder / repairs.FILE}.", error=json)
    raise typer.Exit(options.VERDICT_CODES[found.verdict])
