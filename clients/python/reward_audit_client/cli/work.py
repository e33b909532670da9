"""The commands that do the work: run and features."""

from typing import Annotated, Any, Literal

import typer

from reward_audit_client import preference_files
from reward_audit_client.cli import display, options
from reward_audit_client.cli.options import option
from reward_audit_client.cli.outputs import save_summaries
from reward_audit_client.client import Client
from reward_audit_client.errors import JobFailed, UsageError
from reward_audit_client.jobs import DEFAULT_TIMEOUT
from reward_audit_client.resources import selections
from reward_audit_client.resources.audits import why_bad_gamma

app = typer.Typer()


@app.command()
def run(
    model: options.Model,
    data: options.Data = None,
    gamma: options.Gamma = None,
    reference: options.Reference = None,
    gate: options.Gate = None,
    only: Annotated[str | None, option("Some of simplify,formula,checks.")] = None,
    preferences: options.Preferences = None,
    demonstrations: options.Demonstrations = None,
    signature: options.SignatureFile = None,
    name: options.Name = None,
    env: options.Env = None,
    env_option: options.EnvOption = None,
    policy: Annotated[str | None, option("An ONNX policy for rollouts.", "Simulator")] = None,
    action_noise: Annotated[float | None, option("The most. Default: 0.5.", "Simulator")] = None,
    rollout_steps: Annotated[int | None, option("Default: 30,000.", "Simulator")] = None,
    redistribute: Annotated[
        bool, option("S'-redistribution.", "Simulator", "--redistribute")
    ] = False,
    search: Annotated[bool, option("Look for what the reward will teach.")] = True,
    trial: Annotated[
        bool, option("Make the search thorough: also train from scratch.", "Simulator", "--trial")
    ] = False,
    trial_steps: Annotated[int | None, option("The trial's budget.", "Simulator")] = None,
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
    junit: options.JUnit = None,
    markdown: options.Markdown = None,
) -> None:
    """Audit a reward model. Exits 0 on a pass, 1 on a fail, 3 if inconclusive."""
    if data is None and env is None and gate is None:
        raise UsageError("An audit needs transitions: give --data, --env or both.")
    if reason := why_bad_gamma(gamma):
        raise UsageError(reason)
    pairs = preference_files.read(preferences) if preferences else None
    steps: Any = None if only is None else [step.strip() for step in only.split(",")]
    with display.progress_bar() as progress, Client(progress=progress) as client:
        try:
            audit = client.audit(
                model,
                data,
                gamma=gamma,
                reference=reference,
                gate=gate,
                policy=policy,
                demonstrations=demonstrations,
                name=name,
                signature=signature,
                read_options=options.read_options(column, time_limit, endings),
                timeout=timeout,
                steps=steps,
                preferences=pairs,
                env=env,
                env_options=options.env_options(env_option),
                action_noise=action_noise,
                rollout_steps=rollout_steps,
                redistribute=redistribute,
                search=search,
                trial=trial,
                trial_steps=trial_steps,
                seed=seed,
                device=device,
                reuse=reuse,
            )
        except JobFailed as error:
            if json:
                display.as_json(client.audits.get(error.job_id))
            raise
        if out is not None and not client.audits.download(audit.id, out):
            why = "the steps simplify and formula make files, and so does the search"
            display.say(f"Nothing was written to {out}: {why}.", "yellow", error=True)
        if report is not None:
            client.audits.report(audit.id, report)
        read = client.datasets.get(audit.inputs["dataset"].id).notes if data else []
    for note in read[1:]:
        display.say(f"Dataset: {note.message}", "dim", error=True)
    save_summaries(audit, junit, markdown)
    (display.as_json if json else display.audit)(audit)
    raise typer.Exit(options.VERDICT_CODES[audit.verdict])


@app.command()
def features(
    demonstrations: Annotated[str, typer.Argument(help="A file or folder of trajectories.")],
    background: Annotated[str | None, option("Other behaviour, for quick weights.")] = None,
    count: Annotated[int | None, option("The most terms. Default: 10.", "Selection")] = None,
    family: Annotated[selections.Family | None, option("Default: polynomial.", "Selection")] = None,
    degree: Annotated[int | None, option("Default: 3.", "Selection")] = None,
    score: Annotated[selections.Score | None, option("Default: f_test.", "Selection")] = None,
    likelihood: Annotated[
        selections.Likelihood | None, option("Default: transitions.", "Selection")
    ] = None,
    window: Annotated[int | None, option("In steps. Default: 20.", "Selection")] = None,
    contrast: Annotated[
        int | None, option("The most terms that the paper's scores did not propose.", "Selection")
    ] = None,
    baseline: Annotated[selections.Baseline | None, option("Select nothing.", "Selection")] = None,
    env: options.Env = None,
    env_option: options.EnvOption = None,
    preset: Annotated[Literal["paper"] | None, option("The paper's method.", "Simulator")] = None,
    algorithm: Annotated[selections.Algorithm | None, option("Default: ppo.", "Simulator")] = None,
    budget: Annotated[int | None, option("Steps in all. Default: 4 million.", "Simulator")] = None,
    epochs: Annotated[int | None, option("Default: 50.", "Simulator")] = None,
    gamma: Annotated[float | None, option("Default: 0.99.", "Simulator")] = None,
    column: options.Column = None,
    time_limit: options.TimeLimit = None,
    endings: options.Ending = None,
    name: options.Name = None,
    seed: options.Seed = None,
    device: options.On = None,
    reuse: options.Reuse = True,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    json: options.Json = False,
    report: options.Report = None,
    out: options.Out = None,
) -> None:
    """Learn a short reward from demonstrations."""
    with display.progress_bar() as progress, Client(progress=progress) as client:
        found = client.features(
            demonstrations,
            background=background,
            read_options=options.read_options(column, time_limit, endings),
            timeout=timeout,
            count=count,
            family=family,
            degree=degree,
            score=score,
            likelihood=likelihood,
            window=window,
            contrast=contrast,
            baseline=baseline,
            env=env,
            env_options=options.env_options(env_option),
            preset=preset,
            algorithm=algorithm,
            budget=budget,
            epochs=epochs,
            gamma=gamma,
            name=name,
            seed=seed,
            device=device,
            reuse=reuse,
        )
        if out is not None and not client.feature_selections.download(found.id, out):
            why = "a reward needs weights, which take --background or --env"
            display.say(f"Nothing was written to {out}: {why}.", "yellow", error=True)
        if report is not None:
            client.feature_selections.report(found.id, report)
    (display.as_json if json else display.selection)(found)
