"""The stages of an audit that describe a reward: its simpler equivalents, and its formula."""

from functools import partial

import msgspec
import numpy as np

from reward_audit.core.shaping.potentials import shaping_along
from reward_audit.core.transitions import Array
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.journal import Journal, arrays_writer, bytes_writer
from reward_audit.models import exports
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit.presentation import chart_data, formulas, schema
from reward_audit_client.resources.audits import Audit, Simplified


def simplify(
    reward: RewardAnalysis,
    graph: OnnxReward | None,
    source_rows: Array | None,
    journal: Journal[Audit],
) -> None:
    data, gamma = reward.evidence.given, reward.evidence.gamma
    rewards, potentials, results = {"original": reward.given.astype(np.float32)}, {}, []
    for result in reward.simplified:
        name, phi = result.cost.name, result.potential(data.path)
        moved = 0.0 if result.moved is None else result.moved
        rewards[name] = (reward.given + shaping_along(phi, data, gamma) + moved).astype(np.float32)
        potentials[name] = phi[data.source].astype(np.float32)
        potentials[f"{name}_next"] = phi[data.target].astype(np.float32)
        file = None
        if graph is not None:
            file = f"simplified_{name}.onnx"
            export = partial(exports.simplified, graph, result, gamma, data)
            journal.files[file] = bytes_writer(export)
        found = {"cost": name, "before": result.before, "after": result.after, "file": file}
        results.append(msgspec.convert(found | {"potential": result.potential.name}, Simplified))
    journal.result.simplified = results
    journal.files[schema.FILE] = bytes_writer(
        lambda: msgspec.json.encode(chart_data.pictures(reward, rewards))
    )
    renumbered = source_rows is not None and not np.array_equal(source_rows, np.arange(len(data)))
    numbers = {"source_rows": source_rows} if renumbered else {}
    journal.files["rewards.npz"] = arrays_writer({**rewards, **numbers})
    journal.files["potentials.npz"] = arrays_writer(potentials)


def formula(reward: RewardAnalysis, journal: Journal[Audit]) -> None:
    fitted, evidence = reward.formula, reward.evidence
    journal.result.formula = formulas.view(fitted, evidence)
    journal.result.formula.inputs = formulas.inputs(reward)
    if fitted.fits:
        metadata = {
            "kind": "approximation",
            "r2": f"{fitted.r2:.4f}",
            "gamma": repr(evidence.gamma),
        }
        journal.files["formula.onnx"] = bytes_writer(
            partial(
                exports.weighted_sum, fitted.reward, evidence.variables, evidence.given, **metadata
            )
        )
