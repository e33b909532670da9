"""The kinds of job, by the names that the database knows them by."""

import importlib
from collections.abc import Callable

from reward_audit.audit.checks.table import from_table
from reward_audit.jobs import pipelines, uploads
from reward_audit.jobs.work_order import Reporter, WorkOrder
from reward_audit_client.resources.checks import CHECKS
from reward_audit_client.resources.gates import GateSpec

RUNNERS: dict[str, Callable[[WorkOrder, Reporter], None]] = {
    "audit": pipelines.run_audit,
    "repair": pipelines.run_repair,
    "ranking": pipelines.run_ranking,
    "feature_selection": pipelines.run_features,
    "model_upload": uploads.read_model,
    "task_upload": uploads.read_task,
    "dataset_upload": uploads.read_dataset,
}


def warm_up() -> None:
    """Import what is loaded on first use, so that no job pays for it."""
    for module in ("gymnasium.envs.classic_control", "gymnasium.envs.toy_text"):
        importlib.import_module(module)
    for name in CHECKS:
        from_table(name, GateSpec())
