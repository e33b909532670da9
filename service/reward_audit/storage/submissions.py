"""Turn a request into a job: check it, fix its inputs and settings, and queue it."""

from dataclasses import asdict, dataclass
from typing import Any

import msgspec
import structlog
from msgspec.structs import replace

from reward_audit import environments, methods
from reward_audit.storage import catalogue, jobs, queues, quotas, tables, workers
from reward_audit.storage.backend import Tenant
from reward_audit.storage.errors import Refusal, invalid
from reward_audit.storage.objects import Stored
from reward_audit_client.documents import digest
from reward_audit_client.resources.audits import DEFAULT_GAMMA, AuditRequest, gamma_objection
from reward_audit_client.resources.selections import SelectionRequest

log = structlog.get_logger(__name__)

Source = tables.Model | tables.Dataset | tables.Gate
UPLOADED = f"{jobs.PRIVATE}upload"


@dataclass(frozen=True)
class _Plan:
    kind: str
    request: AuditRequest | SelectionRequest
    sources: dict[str, Source]
    length: queues.Length


def submit(
    tenant: Tenant, request: AuditRequest | SelectionRequest, idempotency_key: str | None
) -> tables.Job:
    if idempotency_key and (earlier := tenant.first(tables.Job, idempotency_key=idempotency_key)):
        if earlier.request_digest != digest(request):
            raise Refusal(
                409,
                "idempotency_conflict",
                "This idempotency key was used for a different request. Use a new key.",
            )
        return earlier
    if request.env and (objection := environments.objection(request.env, request.env_options)):
        raise Refusal(422, "unknown_environment", objection)
    if request.env_options and not request.env:
        raise invalid("`env_options` needs `env`.")
    plan = (
        _audit(tenant, request)
        if isinstance(request, AuditRequest)
        else _selection(tenant, request)
    )
    device = _device(tenant, request.device)
    quotas.require_storage_room(tenant)
    job = tables.Job(
        kind=plan.kind,
        queue=queues.queue_name(device, plan.length),
        request=msgspec.to_builtins(plan.request),
        idempotency_key=idempotency_key,
        request_digest=digest(request),
        fingerprint=_fingerprint(plan, device),
        inputs=[_input(role, source) for role, source in plan.sources.items()],
    )
    done = tenant.first(tables.Job, fingerprint=job.fingerprint, status="succeeded")
    if request.reuse and done is not None and _still_whole(tenant, done):
        job.result = {"reused_from": done.id} | done.result
        job.files = [
            tables.JobFile(name=f.name, key=f.key, size=f.size, sha256=f.sha256) for f in done.files
        ]
        jobs.end(tenant, tenant.add(job), "succeeded")
        return job
    return _enqueue(tenant, job)


def submit_upload(tenant: Tenant, kind: str, request: dict[str, Any], file: Stored) -> tables.Job:
    """Uploaded bytes are parsed only in a job's limited process, so reading them in is a job."""
    quotas.require_storage_room(tenant, file.size)
    upload = tables.JobFile(name=UPLOADED, **asdict(file))
    request = request | {"sha256": file.sha256}
    return _enqueue(
        tenant, tables.Job(kind=kind, queue=queues.UPLOADS, request=request, files=[upload])
    )


def _enqueue(tenant: Tenant, job: tables.Job) -> tables.Job:
    quotas.require_queue_room(tenant)
    tenant.backend.queues.enqueue(tenant.session, tenant.add(job))
    tenant.session.refresh(job)
    log.info("job queued", job_id=job.id, kind=job.kind, queue=job.queue)
    return job


def _audit(tenant: Tenant, request: AuditRequest) -> _Plan:
    if objection := gamma_objection(request.gamma):
        raise invalid(objection)
    if not (request.dataset or request.env):
        raise invalid("An audit needs transitions: give a dataset, an environment, or both.")
    for option in ("policy", "trial"):
        if getattr(request, option) and not request.env:
            raise invalid(f"`{option}` needs an environment to run in. Give `env`.")
    if request.policy and request.dataset:
        raise invalid("A policy makes rollouts in place of a dataset. Give one or the other.")
    if request.preferences and not request.dataset:
        raise invalid("`preferences` name episodes of a dataset. Give `dataset`.")
    on_table = request.env in environments.TABULAR and not (request.dataset or request.policy)
    if request.redistribute and not on_table:
        raise invalid(
            "S'-redistribution needs the whole transition table: give a toy text environment or "
            "the grid, and no dataset or policy."
        )
    for option in ("gate", "trial", "reference", "preferences"):
        if getattr(request, option) and not request.runs("checks"):
            raise invalid(f"`{option}` belongs to the checks, which `steps` leaves out.")
    sources = _find(tenant, tables.Model, request, "model", "reference", "policy")
    sources |= _find(tenant, tables.Dataset, request, "dataset")
    gamma = request.gamma
    if request.gate:
        sources["gate"] = gate = catalogue.find(tenant, tables.Gate, request.gate)
        gamma = _apply_gate(tenant, gate, sources, gamma)
    resolved = replace(request, gamma=gamma or DEFAULT_GAMMA)
    return _Plan(jobs.AUDIT, resolved, sources, "long" if request.trial else "quick")


def _apply_gate(
    tenant: Tenant, gate: tables.Gate, sources: dict[str, Source], gamma: float | None
) -> float | None:
    """What a gate fixes, a request cannot change: a decision would not mean what it says."""
    spec = catalogue.gate_view(gate).spec
    if spec.reference:
        fixed = catalogue.find(tenant, tables.Model, spec.reference)
        if sources.get("reference", fixed).sha256 != fixed.sha256:
            raise invalid(f"The gate fixes the reference as {spec.reference!r}. Give no other.")
        sources["reference"] = fixed
    if spec.dataset and ("dataset" not in sources or sources["dataset"].sha256 != spec.dataset):
        raise invalid(f"The gate counts only the dataset with SHA-256 {spec.dataset}.")
    if spec.gamma and gamma not in (None, spec.gamma):
        raise invalid(f"The gate fixes gamma at {spec.gamma:g}. Give no other.")
    return spec.gamma or gamma


def _selection(tenant: Tenant, request: SelectionRequest) -> _Plan:
    preset = methods.Preset()
    if request.preset:
        if (task := (request.env or "").rsplit("-v", 1)[0]) not in methods.PAPER:
            raise invalid(f"The paper's presets need one of {', '.join(methods.PAPER)} as `env`.")
        preset = methods.PAPER[task]
    sources = _find(tenant, tables.Dataset, request, "demonstrations", "background")
    defaults = asdict(preset) | {"name": f"{sources['demonstrations'].name[:190]} reward"}
    resolved = replace(
        request, **{k: v for k, v in defaults.items() if getattr(request, k) is None}
    )
    return _Plan(jobs.SELECTION, resolved, sources, "long")


def _find(
    tenant: Tenant, table: type[catalogue.Named], request: object, *roles: str
) -> dict[str, Source]:
    named = {role: getattr(request, role) for role in roles}
    return {role: catalogue.find(tenant, table, name) for role, name in named.items() if name}


def _device(tenant: Tenant, wanted: str) -> str:
    gpu = workers.alive(tenant.session)["cuda"] > 0
    if wanted == "cuda" and not gpu:
        raise Refusal(
            409, "no_gpu_worker", "No GPU worker is alive. Start one, or ask for auto or cpu."
        )
    return "cuda" if gpu and wanted != "cpu" else "cpu"


def _input(role: str, source: Source) -> tables.JobInput:
    fields = ("id", "name", "sha256", "version", "signature", "spec")
    snapshot = {name: getattr(source, name) for name in fields if hasattr(source, name)}
    return tables.JobInput(role=role, snapshot=snapshot, **{f"{source.noun}_id": source.id})


def _fingerprint(plan: _Plan, device: str) -> str:
    """Everything that a result depends on, and nothing else: contents, not names."""
    contents = {
        role: [getattr(source, name, None) for name in ("sha256", "fingerprint", "signature")]
        for role, source in plan.sources.items()
    }
    settings = msgspec.to_builtins(plan.request) | contents | {"device": device, "reuse": None}
    return digest([methods.METHOD_VERSION, plan.kind, settings])


def _still_whole(tenant: Tenant, job: tables.Job) -> bool:
    model_id = job.result.get("model_id")
    return model_id is None or tenant.first(tables.Model, id=model_id) is not None
