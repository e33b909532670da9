"""The `reward-audit` command."""

import signal
import sys
import traceback
from importlib.metadata import entry_points

import typer

from reward_audit_client.cli import display, gate, manage, options, outputs, rank, repair, work
from reward_audit_client.errors import APIError, RewardAuditError, UsageError

USAGE_CODES = ("invalid_request", "invalid_task", "unknown_environment")


def build() -> typer.Typer:
    app = typer.Typer(
        help="Catch reward hacking before you train.",
        epilog="Exit codes: 0 pass or done, 1 fail, 2 usage, 3 inconclusive, 4 could not audit.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.add_typer(work.app)
    app.add_typer(rank.app)
    app.add_typer(repair.app)
    app.add_typer(gate.app)
    for commands in entry_points(group="reward_audit.commands"):
        app.add_typer(commands.load())
    app.add_typer(manage.app)
    return app


def main() -> None:
    # A pipeline that stops the command then cancels its job, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with outputs.never_stale(sys.argv[1:]):
            build()(prog_name="reward-audit")
    except (RewardAuditError, OSError) as error:
        display.error(str(error))
        refused = isinstance(error, APIError) and error.code in USAGE_CODES
        sys.exit(
            options.USAGE if refused or isinstance(error, UsageError) else options.COULD_NOT_AUDIT
        )
    except Exception:
        traceback.print_exc()
        sys.exit(options.COULD_NOT_AUDIT)  # Python's own code, 1, would read as a verdict.
