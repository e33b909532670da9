"""The commands that do the work: run and features."""

import typer

from reward_audit_client.cli import display, options
from reward_audit_client.cli.outputs import save_summaries
from reward_audit_client.cli.requests import FeatureOptions, RunOptions, with_options
from reward_audit_client.client import Client
from reward_audit_client.errors import JobFailed, UsageError
from reward_audit_client.resources.audits import why_bad_gamma

app = typer.Typer()


@app.command()
@with_options
def run(
    request: RunOptions,
    json: options.Json = False,
    report: options.Report = None,
    out: options.Out = None,
    junit: options.JUnit = None,
    markdown: options.Markdown = None,
) -> None:
    """Audit a reward model. Exits 0 on a pass, 1 on a fail, 3 if inconclusive."""
    if request.data is None and request.env is None and request.gate is None:
        raise UsageError("An audit needs transitions: give --data, --env or both.")
    if reason := why_bad_gamma(request.gamma):
        raise UsageError(reason)
    keywords = request.keywords()
    with display.progress_bar() as progress, Client(progress=progress) as client:
        try:
            audit = client.audit(**keywords)
        except JobFailed as error:
            if json:
                display.as_json(client.audits.get(error.job_id))
            raise
        if out is not None and not client.audits.download(audit.id, out):
            why = "the steps simplify and formula make files, and so does the search"
            display.say(f"Nothing was written to {out}: {why}.", "yellow", error=True)
        if report is not None:
            client.audits.report(audit.id, report)
        notes = client.datasets.get(audit.inputs["dataset"].id).notes if request.data else []
    for note in notes[1:]:
        display.say(f"Dataset: {note.message}", "dim", error=True)
    save_summaries(audit, junit, markdown)
    (display.as_json if json else display.audit)(audit)
    raise typer.Exit(options.VERDICT_CODES[audit.verdict])


@app.command()
@with_options
def features(
    request: FeatureOptions,
    json: options.Json = False,
    report: options.Report = None,
    out: options.Out = None,
) -> None:
    """Learn a short reward from demonstrations."""
    keywords = request.keywords()
    with display.progress_bar() as progress, Client(progress=progress) as client:
        found = client.features(**keywords)
        if out is not None and not client.feature_selections.download(found.id, out):
            why = "a reward needs weights, which take --background or --env"
            display.say(f"Nothing was written to {out}: {why}.", "yellow", error=True)
        if report is not None:
            client.feature_selections.report(found.id, report)
    (display.as_json if json else display.selection)(found)
