"""Each feature through the library, the SDK and the command, from files, with no simulator."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import reward_audit
from benchmarks.measuring import expert_rollouts
from reward_audit.core import memo
from tests.support.deployment import Deployment
from tests.support.files import Files, flat, linear

TASK, SPEED, SIZES = "Walker2d", 8, (3_000, 300_000)


def jobs(models, data, background):
    """For each feature: its function's name and arguments, and its command."""
    sound, quitting = models[:2]
    yield "audit", (sound, data), {}, ["run", sound, "--data", data]
    yield "repair", (quitting, data), {}, ["repair", quitting, "--data", data]
    yield "rank", (models, data), {}, ["rank", *models, "--data", data]
    command = ["features", data, "--background", background]
    yield "features", (data,), {"background": background}, command


def seconds(job, *arguments, **keywords):
    memo.forget()
    started = time.perf_counter()
    job(*arguments, **keywords)
    return f"{time.perf_counter() - started:.1f} s"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("--samples", type=Path, required=True)
    samples = parser.parse_args().samples
    for size in SIZES:
        with TemporaryDirectory() as name:
            folder, files = Path(name), Files(Path(name))
            shown, other = (expert_rollouts(each, TASK, size, 0.5) for each in (samples, None))
            speed = np.eye(shown.state.shape[1])[SPEED]
            models = [files.save(f"{k}.onnx", linear(speed, k)) for k in (1, -5, 0.5, 2)]
            paths = files.save("shown.npz", flat(shown)), files.save("other.npz", flat(other))
            # A service for each, so that neither reuses the other's work.
            with Deployment(folder / "sdk") as first, Deployment(folder / "command") as second:
                for each in (first, second):
                    each.serve()
                    each.client().models.upload(files.good)  # So that the worker is up.

                def command(words, service=second, folder=folder):
                    done = service.run(*words, cwd=folder, REWARD_AUDIT_URL=service.url)
                    assert done.returncode in (0, 1, 3), done.stderr

                for job, arguments, keywords, words in jobs(models, *paths):
                    callers = reward_audit, first.client()
                    times = [seconds(getattr(e, job), *arguments, **keywords) for e in callers]
                    print(job, f"{size:,}", *times, seconds(command, words), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
