"""The files that a pipeline shows: summaries and the report. None may outlive its run as a pass."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from reward_audit_client import summaries
from reward_audit_client.resources.audits import Audit

WRITERS = {
    "junit": summaries.junit,
    "markdown": summaries.markdown,
    "report": summaries.html_of,
}
BEGINNINGS = (b"<testsuite", b"## reward audit", b"<!doctype html", b"<h4")


def save_summaries(audit: Audit, junit: Path | None, markdown: Path | None) -> None:
    for path, render in ((junit, summaries.junit), (markdown, summaries.markdown)):
        if path is not None:
            write_text(path, render(audit))


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


@contextmanager
def voided(files: Mapping[str, Path]) -> Iterator[None]:
    """Void the last run's files first, in case this one is killed; if it fails, say why in them.

    `files` are by their kinds, which are the keys of `WRITERS`.
    """
    # Such as /dev/stdout, which holds no earlier run.
    paths = {k: path for k, path in files.items() if str(path.parent) not in ("/dev", "/dev/fd")}
    earlier = {kind: path for kind, path in paths.items() if _is_an_output(path)}
    _void(earlier, "The command did not finish.")
    try:
        yield
    except Exception as error:
        ours = {kind: path for kind, path in paths.items() if _is_free(path) or _is_an_output(path)}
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


def _void(paths: dict[str, Path], reason: str) -> None:
    stand_in = summaries.unaudited(reason)
    for kind, path in paths.items():
        with suppress(OSError):  # The command meets the same error, and reports it.
            write_text(path, WRITERS[kind](stand_in))
