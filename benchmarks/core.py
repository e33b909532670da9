"""A figure from every part of the core that takes a device, to compare with the CPU's."""

from dataclasses import replace

import numpy as np
import torch

from reward_audit.core.demonstrations import density
from reward_audit.core.demonstrations.maxent import FeatureSpace, fit_to_background
from reward_audit.core.demonstrations.selection import SelectionSettings, select_features
from reward_audit.core.formulas.design import Design
from reward_audit.core.formulas.formula import Target, candidates, fit_formula
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.measures.coverage import action_coverage
from reward_audit.core.shaping.potentials import Probe
from reward_audit.core.shaping.simplify import simplify_episodes
from reward_audit.core.shaping.unshaping import ShapingSpace
from reward_audit.core.transitions import Episodes

# Training is chaotic, so what an MLP decides agrees only in its quality.
TOLERANCES = {
    "costs": 0.1,
    "coverage": 0.05,
    "density": 1e-4,
    "formula": 1e-4,
    "residuals": 1e-4,
    "scores": 1e-3,
    "weights": 1e-4,
}


def walks(episodes, width, seed=0, length=200):
    """A damped system under random pushes."""
    rng = np.random.default_rng(seed)
    actions = rng.normal(size=(length, episodes, 3)).astype(np.float32)
    mixing, path = rng.normal(0, 0.1, (3, width)), [rng.normal(size=(episodes, width))]
    for action in actions:
        path.append(0.97 * path[-1] + 0.1 * np.sin(np.roll(path[-1], 1, axis=1)) + action @ mixing)
    path = np.float32(path)
    arrays = [
        v.swapaxes(0, 1).reshape(episodes * length, -1) for v in (path[:-1], actions, path[1:])
    ]
    return Episodes(*arrays, np.zeros(episodes * length, bool), np.arange(episodes + 1) * length)


def reward(batch):
    shaping = 0.99 * np.sin(2 * batch.next_state[:, 0]) - np.sin(2 * batch.state[:, 0])
    return np.float64(batch.state[:, 1] - batch.action[:, 0] ** 2 + 5 * shaping)


def costs(data, device):
    return simplify_episodes(data, reward(data), Probe.of(reward, data, 0), 0.99, 0, device)


def results(device):
    """One figure or more from every part of the core that takes a device."""
    data, other = walks(15, 4), walks(15, 4, seed=1)
    space = ShapingSpace(data, np.arange(len(data)), 0.99, 0, device)
    on_half = ShapingSpace(data, np.arange(len(data) // 2), 0.99, 0, device)
    one_action = replace(data, action=data.action[:, :1])
    variables = Variables.of(data, "state", "action")
    design = Design(candidates(variables), variables(data), space, data.episode, 0, device)
    formula = fit_formula(Target(space.remove(reward(data)), design, 0.0), variables)
    kinds = [("polynomial", "f_test"), ("rbf", "f_test"), ("fourier", "mutual_information")]
    selections = [select_features(data, SelectionSettings(3, f, score=s), device) for f, s in kinds]
    features = FeatureSpace.over(
        tuple(each.feature for each in selections[0].features), data, other
    )
    return {
        "costs": [r.after for r in costs(data, device)],
        "coverage": [action_coverage(each, 0, device) for each in (data, one_action)],
        "density": density.log_density(data.state, 0.3, device),
        "formula": [term.weight.value for term in formula.terms],
        "residuals": on_half.remove_everywhere(reward(data)),
        "scores": [each.score for selection in selections[:2] for each in selection.features],
        "weights": fit_to_background(features, data, other, 20, device),
    }


def disagreements(found):
    expected = results(torch.device("cpu"))
    return [
        name
        for name, tolerance in TOLERANCES.items()
        if np.shape(found[name]) != np.shape(expected[name])
        or not np.allclose(found[name], expected[name], rtol=tolerance, atol=1e-4)
    ]
