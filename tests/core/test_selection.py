from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.feature_selection import f_regression
from sklearn.neighbors import KernelDensity

from reward_audit.core.demonstrations import candidates, density, scores, tiles
from reward_audit.core.demonstrations.selection import SelectionSettings, select_features
from reward_audit.core.errors import InputError
from reward_audit.core.formulas.features import Monomial, evaluate
from reward_audit.core.transitions import Episodes
from tests.support.files import rollouts

CPU = torch.device("cpu")


def episodes_of(paths):
    state, following = (p.reshape(-1, paths.shape[2]) for p in (paths[:, :-1], paths[:, 1:]))
    bounds = np.arange(len(paths) + 1) * (paths.shape[1] - 1)
    return Episodes(state, np.zeros((len(state), 1)), following, np.zeros(len(state), bool), bounds)


@pytest.mark.parametrize("width", [2, 22])
def test_log_densities_match_scikit_learn(width):
    points = np.random.default_rng(0).standard_t(2, (2000, width))  # Heavy tails, far outliers.
    bandwidth = density.silverman(*points.shape)
    # One leaf, since the tree's bounds lose digits on outliers.
    peer = KernelDensity(bandwidth="silverman", leaf_size=len(points)).fit(points)
    assert bandwidth == pytest.approx(peer.bandwidth_)
    found = density.log_density(points, bandwidth, CPU)
    assert found == pytest.approx(peer.score_samples(points), abs=1e-4)


def test_tiles_that_are_skipped_change_no_density():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 6000)
    ring = np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.02, (6000, 2))
    tile, bandwidth = density.TILE["cpu"], 0.06
    points = torch.as_tensor(ring)
    ordered = points[tiles.compact_order(points, tile)]
    assert (tiles.gaps(ordered.split(tile)).numpy() > 8 * bandwidth).mean() > 0.4
    peer = KernelDensity(bandwidth=bandwidth).fit(ring).score_samples(ring[:500])
    assert density.log_density(ring, bandwidth, CPU)[:500] == pytest.approx(peer, abs=1e-4)


def test_the_f_test_matches_scikit_learn():
    rng = np.random.default_rng(0)
    sums = rng.normal(size=(200, 6))
    target = sums[:, 0] + rng.normal(size=200)
    found = scores.f_test(torch.as_tensor(sums), torch.as_tensor(target)).numpy()
    assert found == pytest.approx(f_regression(sums, target)[0])


def test_mutual_information_sees_what_is_not_linear():
    sums = torch.as_tensor(np.random.default_rng(0).normal(size=(2000, 2)))
    bent, unrelated = scores.mutual_information(sums, sums[:, 0] ** 2).tolist()
    assert bent > 1 > 0.02 > unrelated


@pytest.mark.parametrize("family", candidates.FAMILIES)
def test_each_familys_sums_are_those_of_its_features(family):
    states = np.random.default_rng(0).uniform(-1, 1, (30, 5, 4))
    states[0, 0] = 1  # So that scaling into [-1, 1] changes nothing.
    windows = candidates.Windows(torch.as_tensor(states), (0, 1, 2, 3))
    blocks = list(candidates.FAMILIES[family](windows, 3, np.random.default_rng(0)))
    features = [feature for block, _ in blocks for feature in block]
    direct = evaluate(features, states.reshape(-1, 4)).reshape(30, 5, -1).sum(axis=1)
    assert torch.cat([sums for _, sums in blocks], 1).numpy() == pytest.approx(direct, abs=1e-6)
    assert len(set(features)) == {"polynomial": 34, "rbf": 150, "fourier": 66}[family]


@pytest.mark.parametrize("score", scores.SCORES)
def test_the_term_of_a_known_density_comes_first(score):
    # log P is -x²/2 in the Gaussian column, and flat in the uniform one.
    rng = np.random.default_rng(0)
    paths = np.stack(
        [rng.uniform(size=(40, 101)), rng.normal(size=(40, 101)), np.ones((40, 101))], 2
    )
    settings = SelectionSettings(count=3, score=score, likelihood="states", window=5)
    found = select_features(episodes_of(paths), settings, CPU)
    assert (found.features[0].feature, found.features[0].stability) == (Monomial((1, 1)), 1)
    assert found.constant_columns == (2,)


def test_twins_are_one_feature():
    found = select_features(rollouts("Pendulum-v1"), SelectionSettings(count=19), CPU)
    assert not {Monomial((0, 0)), Monomial((1, 1))} <= {each.feature for each in found.features}


def test_too_few_demonstrations_and_too_many_candidates_are_refused():
    data = rollouts("Pendulum-v1")
    with pytest.raises(InputError, match="at least 3 demonstrations"):
        select_features(data.select(np.arange(2)), SelectionSettings(), CPU)
    wide = np.random.default_rng(0).normal(size=(len(data), 60))
    with pytest.raises(InputError, match="39,710 polynomial candidates"):
        select_features(replace(data, state=wide, next_state=wide), SelectionSettings(), CPU)
