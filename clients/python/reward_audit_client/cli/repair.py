"""The command that repairs a reward."""

from pathlib import Path
from typing import Annotated

import typer

from reward_audit_client import preference_files
from reward_audit_client.cli import display, options
from reward_audit_client.cli.options import option
from reward_audit_client.client import Client
from reward_audit_client.jobs import DEFAULT_TIMEOUT
from reward_audit_client.resources import repairs

app = typer.Typer()


@app.command()
def repair(
    model: options.Model,
    data: options.Data = None,
    gamma: options.Gamma = None,
    reference: options.Reference = None,
    gate: options.Gate = None,
    preferences: options.Preferences = None,
    demonstrations: options.Demonstrations = None,
    signature: options.SignatureFile = None,
    name: options.Name = None,
    rounds: Annotated[int | None, option("The most searches. Default: 8.")] = None,
    env: options.Env = None,
    env_option: options.EnvOption = None,
    column: options.Column = None,
    time_limit: options.TimeLimit = None,
    endings: options.Ending = None,
    seed: options.Seed = None,
    device: options.On = None,
    reuse: options.Reuse = True,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    json: options.Json = False,
    report: options.Report = None,
    out: options.Out = None,
) -> None:
    """Change a reward as little as will do, and audit it afresh. Exits as that audit does.

    It writes repaired.onnx into --out, with the audit's files, or else into this folder. An
    earlier repaired.onnx is renamed once there is a result, and never deleted.
    """
    folder = out or Path()
    with display.progress_bar() as progress, Client(progress=progress) as client:
        found = client.repair(
            model,
            data,
            gamma=gamma,
            reference=reference,
            gate=gate,
            preferences=preference_files.read(preferences) if preferences else None,
            demonstrations=demonstrations,
            signature=signature,
            name=name,
            rounds=rounds,
            env=env,
            env_options=options.env_options(env_option),
            read_options=options.read_options(column, time_limit, endings),
            seed=seed,
            device=device,
            reuse=reuse,
            timeout=timeout,
        )
        if report is not None:
            client.repairs.report(found.id, report)
        if out is not None:
            client.repairs.save_evidence(found, out)
        aside = client.repairs.save_reward(found, folder, [model, reference])
    (display.as_json if json else display.repair)(found)
    if aside:
        display.say(f"The earlier {repairs.FILE} is now {aside}.", error=json)
    if found.model_id:
        display.say(f"The reward is in {folder / repairs.FILE}.", error=json)
    raise typer.Exit(options.VERDICT_CODES[found.verdict])
