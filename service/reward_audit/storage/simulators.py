"""What a request's `env` names: a built-in task, an installed one, or a task file."""

import re
from contextlib import suppress
from dataclasses import dataclass

from reward_audit.envs import registry
from reward_audit.storage import names, tables, workers
from reward_audit.storage.backend import Tenant
from reward_audit.storage.errors import Refusal, invalid
from reward_audit_client import task_files
from reward_audit_client.resources.common import ENTRY, EnvOptions
from reward_audit_client.resources.gates import GateSpec

ROLE = "env"  # Of a task file among a job's inputs.
HOW = (
    "For a robot of your own, give a task file; for an environment with code, have it listed in a "
    "running worker's REWARD_AUDIT_WORKER_ENVIRONMENTS, or use `reward-audit run` or the library."
)


@dataclass(frozen=True)
class ResolvedEnv:
    """A request's `env`: a task file or an installed one. With neither, built in or absent."""

    task: tables.Task | None = None
    installed: str | None = None


def find(tenant: Tenant, env: str | None, options: EnvOptions) -> ResolvedEnv:
    if not env:
        return ResolvedEnv()
    named = ResolvedEnv() if env in registry.ENVIRONMENTS else _own(tenant, env)
    if reason := registry.why_not_taken(options, registry.ENVIRONMENTS.get(env)):
        raise Refusal(422, "unknown_environment", reason)
    return named


def require_the_gates(tenant: Tenant, env: str | None, gate: GateSpec) -> None:
    """Refuse an `env` that is not the gate's. Task files are compared by content, not name."""
    if not gate.env:
        return
    try:
        fixed = find(tenant, gate.env, gate.env_options).task
    except Refusal as error:
        raise Refusal(error.status, error.code, f"The gate's `env`: {error}") from None
    if env in (None, "", gate.env):
        return
    with suppress(Refusal):
        given = find(tenant, env, {}).task
        if fixed and given and given.sha256 == fixed.sha256:
            return
    raise invalid(f"The gate fixes the simulator as {gate.env!r}. Give no other.")


def _own(tenant: Tenant, env: str) -> ResolvedEnv:
    """No upload can take over a name that the operator gave."""
    installed = sorted({name for _, name in workers.serving(tenant.session) if name})
    if env in installed:
        return ResolvedEnv(installed=env)
    if task := names.lookup(tenant, tables.Task, env):
        return ResolvedEnv(task=task)
    if task_files.is_path(env):
        reason = f"{env!r} is a path. Upload a zip of its folder to /v1/tasks, and give the id."
    elif re.fullmatch(ENTRY, env):
        reason = f"{env!r} names code, and the service runs none that it is sent. {HOW}"
    else:
        reason = f"{registry.unknown_environment(env, installed)} {HOW}"
    raise Refusal(422, "unknown_environment", reason)
