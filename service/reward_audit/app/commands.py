"""The commands that the service adds to `reward-audit`. Each imports what it needs when it runs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reward_audit_client.errors import RewardAuditError, UsageError
from reward_audit_client.resources.keys import KeyRequest, Scope

if TYPE_CHECKING:
    from reward_audit.deployment import DeploymentSettings
    from reward_audit.jobs.launcher import Launcher
    from reward_audit.storage.backups import Copied

app = typer.Typer()
admin = typer.Typer(help="Look after the database and the store.", no_args_is_help=True)
app.add_typer(admin, name="admin")

DataDir = Annotated[Path | None, typer.Option(help="Default: REWARD_AUDIT_DATA_DIR.")]


@contextmanager
def _configured(data_dir: Path | None) -> Iterator["DeploymentSettings"]:
    from pydantic import ValidationError

    from reward_audit.app import logs
    from reward_audit.deployment import DeploymentSettings
    from reward_audit.storage.errors import SetupError

    try:
        settings = (
            DeploymentSettings() if data_dir is None else DeploymentSettings(data_dir=data_dir)
        )
    except ValidationError as error:
        faults = [f"REWARD_AUDIT_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors()]
        raise UsageError(" ".join(faults)) from None
    logs.configure(settings)
    try:
        yield settings
    except SetupError as error:
        raise RewardAuditError(logs.redact(str(error))) from None


def _launcher() -> "closing[Launcher]":
    """Started first, so that its process imports torch while this one imports the service."""
    from reward_audit.jobs.launcher import Launcher

    return closing(Launcher())


@app.command()
def demo(
    report: Annotated[Path | None, typer.Option(help="Save the failing audit's report.")] = None,
) -> None:
    """Audit a reward that looks right, and see why it fails."""
    from reward_audit.app import demo

    demo.run(report)


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: str = "127.0.0.1",
    data_dir: DataDir = None,
    worker: Annotated[bool, typer.Option(help="Also run one worker.")] = True,
    migrate: Annotated[bool, typer.Option(help="Bring the schema up to date.")] = True,
    tethered: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run the API, the pages and one worker."""
    with _launcher() if worker else nullcontext() as launcher, _configured(data_dir) as settings:
        from reward_audit.app import processes

        processes.serve(settings, host, port, launcher, migrate, tethered)


@app.command()
def worker(data_dir: DataDir = None) -> None:
    """Run jobs from the shared database."""
    with _launcher() as launcher, _configured(data_dir) as settings:
        from reward_audit.app import processes

        processes.work(settings, launcher)


@admin.command("migrate")
def migrate_schema(data_dir: DataDir = None) -> None:
    """Make the schema, or bring it up to date."""
    from reward_audit.storage.backend import open_backend

    with _configured(data_dir) as settings, open_backend(settings, migrate=True):
        typer.echo("The schema is up to date.")


@admin.command()
def create_key(
    project: Annotated[str, typer.Argument(help="It is made if it is new.")],
    name: str = "admin",
    scope: Scope = "admin",
    data_dir: DataDir = None,
) -> None:
    """Make a key without having one: for a new project, or when the last is lost."""
    from reward_audit.storage import keys
    from reward_audit.storage.backend import open_backend

    with _configured(data_dir) as settings, open_backend(settings, migrate=False) as backend:
        keys.add_project(backend, project)
        with backend.writing(project) as tenant:
            key = keys.create(tenant, KeyRequest(name=name, scope=scope))
    typer.echo(key.secret)


@admin.command()
def collect(data_dir: DataDir = None) -> None:
    """Delete this database's files that nothing refers to. Workers do this every hour."""
    from reward_audit.storage import files
    from reward_audit.storage.backend import open_backend

    with _configured(data_dir) as settings, open_backend(settings, migrate=False) as backend:
        typer.echo(f"Deleted {files.collect(backend)} files.")
        if spared := files.spared(backend):
            typer.echo(
                f"Kept {spared} unused files that another database may own. If no other uses "
                "them, run `reward-audit admin adopt`."
            )


@admin.command()
def adopt(data_dir: DataDir = None) -> None:
    """Own the files that this database refers to. Only if no copy of it uses the same store."""
    from reward_audit.storage import files
    from reward_audit.storage.backend import open_backend

    with _configured(data_dir) as settings, open_backend(settings, migrate=False) as backend:
        typer.echo(f"Adopted {files.adopt(backend)} files.")


@admin.command()
def backup(folder: Path, data_dir: DataDir = None) -> None:
    """Copy the database and the stored files into a new folder, while the service runs."""
    from reward_audit.storage import backups

    with _configured(data_dir) as settings:
        _say_copied("Saved", backups.save(settings, folder))


@admin.command()
def restore(folder: Path, data_dir: DataDir = None) -> None:
    """Fill an empty database and store from a backup, and bring the schema up to date."""
    from reward_audit.storage import backups

    with _configured(data_dir) as settings:
        _say_copied("Restored", backups.restore(settings, folder))


def _say_copied(verb: str, copied: "Copied") -> None:
    typer.echo(f"{verb} the database and {copied.files} files.")
    for user in copied.lost:
        typer.echo(f"Warning: the store had lost the file for {user}.", err=True)
    if copied.lost:
        typer.echo("Upload each such dataset again, and run each such job again.", err=True)
