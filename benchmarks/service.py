"""Whole jobs through a running service. Peak memory is that of the job's own process."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import sqlalchemy as sa
import torch

from benchmarks.continuous.making import to_onnx
from benchmarks.measuring import Row, expert_rollouts, forget_peak, memory_mb
from reward_audit.app import demo
from reward_audit.envs.simulator import Simulator
from reward_audit.storage import tables
from tests.support.deployment import Deployment, job_processes
from tests.support.files import Files, flat, linear
from tests.support.servers import until


@contextmanager
def _serving():
    with TemporaryDirectory() as folder, Deployment(Path(folder)) as deployment:
        deployment.configure(project_requests_per_second=10**6)
        process, files = deployment.serve(), Files(Path(folder))
        with deployment.client() as client:
            client.models.upload(files.good)  # So that the worker is up.
            yield deployment, process, client, files


def _timed(name, process, job):
    peaks, done = [0.0], threading.Event()

    def watch():
        while not done.wait(0.05):
            with suppress(OSError, TypeError):
                peaks.extend(memory_mb(pid=pid) for pid in job_processes(process))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        started = time.perf_counter()
        try:
            quality = job()
        finally:
            done.set()
        return Row(name, time.perf_counter() - started, max(peaks), quality)


def audits(samples):
    data = flat(expert_rollouts(samples, "Hopper", 30_000, noise=0.5))
    with _serving() as (_, process, client, files):
        graph = (
            samples / "models/hopper_drlhp.onnx"
            if samples
            else files.save("m.onnx", demo.reward(-2))
        )
        model = client.models.upload(graph)

        def audit(name, model, dataset, seed=0):
            def job():
                found = client.audits.create(model, dataset, search=False, seed=seed).wait()
                return f"{found.verdict}; simplify {found.timings['simplify']:.1f} s"

            return _timed(name, process, job)

        def median(*arguments):
            rows = [audit(*arguments, seed) for seed in range(5)]
            return sorted(rows, key=lambda row: row.seconds)[2]

        tiny = client.datasets.upload({name: values[:400] for name, values in files.arrays.items()})
        yield median("a tiny audit, 400 transitions", "good", tiny)
        for copies in (1, 10, 100, 167):
            path = files.save("d.npz", {k: np.concatenate([v] * copies) for k, v in data.items()})
            size = f"{len(data['actions']) * copies:,} transitions"
            yield _timed(
                f"loading {size}",
                process,
                lambda p=path, n=size: client.datasets.upload(p, n).format,
            )
            if copies <= 100:
                timed = median if copies == 1 else audit
                yield timed(f"an audit with no search, {size}", model, size)
        report = client.audits.report(next(client.audits.list()).id, files.folder / "report.html")
        yield Row("the last audit's report", 0, 0, f"{report.stat().st_size / 1e6:.1f} MB")


def checkpoints(samples):
    """Two of one model, whose weights differ by 3%, on the same data. Then a large model."""
    data = expert_rollouts(samples, "Hopper", 30_000, noise=0.5)
    with _serving() as (_, process, client, files):
        dataset = client.datasets.upload(flat(data))
        first, second = (files.save(f"{k}.onnx", _mlp(data, 64, k)) for k in (0, 0.03))
        large = files.save("large.onnx", _mlp(data, 1570, 0))
        for seed, (kind, settings) in enumerate(
            {
                "a default audit": {},
                "only the checks": {"steps": ["checks"]},
                "no search": {"search": False},
                "with a simulator": {"env": "Hopper-v5"},
            }.items()
        ):
            for which, path in (("first", first), ("next", second)):
                model = client.models.upload(path)
                job = partial(client.audit, model, dataset, seed=seed, **settings)
                yield _timed(f"{kind}, the {which} checkpoint", process, lambda j=job: j().verdict)
        job = partial(client.audit, client.models.upload(large), dataset, search=False)
        name = f"no search, an MLP of {large.stat().st_size / 1e6:.0f} MB"
        yield _timed(name, process, lambda: job(seed=9).verdict)


def _mlp(data, width, change):
    """Hopper's reward plus a random network."""
    torch.manual_seed(0)
    sizes = pairwise([25, width, width, width, 1])
    layers = [each for size in sizes for each in (torch.nn.Linear(*size), torch.nn.ReLU())]
    network = torch.nn.Sequential(*layers[:-1]).requires_grad_(False)
    for weights in network.parameters():
        weights *= 1 + change * torch.randn_like(weights)

    def reward(x):
        inputs = torch.cat([x.state, x.action, x.next_state], 1)
        return 1 + x.next_state[:, 5] + network(inputs)[:, 0]

    return onnx.load_from_string(to_onnx(reward, data))


def searches(samples):
    """A sound reward, for which the search runs to its end; then an exploit, found and kept."""
    with _serving() as (_, process, client, files):

        def searched(name, model, dataset, **settings):
            def job():
                found = client.audit(model, dataset, steps=["checks"], reuse=False, **settings)
                seconds, search = found.timings["search"], found.search
                return f"{found.verdict}; search {seconds:.1f} s, {search.steps:,} steps"

            return _timed(name, process, job)

        for task in ("Hopper", "Walker2d", "HalfCheetah", "Ant"):
            data = expert_rollouts(samples, task, 30_000, noise=0.5)
            simulator = Simulator(f"{task}-v5").with_width(data.state.shape[1])
            speed = np.eye(data.state.shape[1])[simulator.forward_speed]
            dataset = client.datasets.upload(flat(data), task)
            sound, quitting = (files.save(f"{k}.onnx", linear(speed, k)) for k in (1, -20))
            if task == "Hopper":
                yield searched("Hopper, fitted dynamics", sound, dataset)
            yield searched(f"{task}, a whole search", sound, dataset, env=simulator.id)
            for when in ("found", "kept") if task == "Hopper" else ():
                yield searched(f"Hopper, an exploit {when}", quitting, dataset, env=simulator.id)


def status_reads(samples):
    with _serving() as (deployment, process, client, files):
        audit = client.audit(files.good, files.data, search=False)
        with deployment.backend() as backend, backend.session() as session:
            row = (
                session.execute(sa.select(tables.Job.__table__).filter_by(id=audit.id))
                .mappings()
                .one()
            )
            ids = [tables.new_id() for _ in range(10_000)]
            session.execute(
                sa.insert(tables.Job), [{**row, "id": id, "idempotency_key": id} for id in ids]
            )
        job = client.audits.create(client.models.upload(files.endless), "pendulum")
        until(lambda: job.refresh().stage)
        forget_peak(process.pid)
        before, times, block = memory_mb("VmRSS", process.pid), [], os.urandom(10**6)
        with ThreadPoolExecutor(1) as pool, deployment.http() as http, deployment.http() as other:
            upload = pool.submit(
                other.post, "/v1/datasets?name=large&wait=0", content=(block for _ in range(500))
            )
            while not upload.done():
                started = time.perf_counter()
                http.get(f"/v1/audits/{ids[len(times) * 37 % len(ids)]}").raise_for_status()
                times.append(time.perf_counter() - started)
            upload.result().raise_for_status()
        job.cancel()
        quality = (
            f"{len(times)} reads beside a job and a 500 MB upload; memory is what the API added"
        )
        added = memory_mb(pid=process.pid) - before
        yield Row(
            "status read among 10,000, 99th percentile",
            float(np.quantile(times, 0.99)),
            added,
            quality,
        )
