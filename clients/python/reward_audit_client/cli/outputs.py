"""The files that a pipeline shows: summaries and the report. None may outlive its run as a pass."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from reward_audit_client import summaries
from reward_audit_client.resources.audits import Audit

WRITERS = {
    "--junit": summaries.junit,
    "--markdown": summaries.markdown,
    "--report": summaries.html_of,
}
BEGINNINGS = (b"<testsuite", b"## reward audit", b"<!doctype html", b"<h4")


def save_summaries(audit: Audit, junit: Path | None, markdown: Path | None) -> None:
    for path, write in ((junit, summaries.junit), (markdown, summaries.markdown)):
        if path is not None:
            _write(path, write(audit))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


@contextmanager
def never_stale(arguments: Sequence[str]) -> Iterator[None]:
    """Void the last run's files first, in case this one is killed; if it fails, say why in them.

    It reads the raw arguments, because a command whose options are refused never starts.
    """
    paths = {} if "--help" in arguments else _paths(arguments)
    earlier = {flag: path for flag, path in paths.items() if _is_an_output(path)}
    _void(earlier, "The command did not finish.")
    try:
        yield
    except Exception as error:
        ours = {flag: path for flag, path in paths.items() if _is_free(path) or _is_an_output(path)}
        _void(ours, str(error))
        raise


def _is_free(path: Path) -> bool:
    return not path.is_file() or path.stat().st_size == 0


def _is_an_output(path: Path) -> bool:
    """After a flag whose value was forgotten comes some other argument, such as the model."""
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        return file.read(100).lstrip().lower().startswith(BEGINNINGS)
    return False


def _paths(arguments: Sequence[str]) -> dict[str, Path]:
    words = [w for each in arguments for w in (each.split("=", 1) if each[:2] == "--" else [each])]
    named = {flag: Path(value) for flag, value in pairwise(words) if flag in WRITERS}
    # Such as /dev/stdout, which holds no earlier run.
    return {
        flag: path for flag, path in named.items() if str(path.parent) not in ("/dev", "/dev/fd")
    }


def _void(paths: dict[str, Path], reason: str) -> None:
    stand_in = summaries.unaudited(reason)
    for flag, path in paths.items():
        with suppress(OSError):  # The command meets the same error, and reports it.
            _write(path, WRITERS[flag](stand_in))
