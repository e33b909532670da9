import gzip
import io
from contextlib import closing

import gymnasium as gym
import msgspec
import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import reward_audit
from reward_audit.envs import kinematics, opening
from reward_audit.envs.dynamics import stored
from reward_audit.envs.host import wire
from reward_audit.envs.host.adapter import Physics
from reward_audit.envs.host.skeleton import skeleton
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit.presentation import poses, replays, shapes
from reward_audit.presentation.schema import Replays
from tests.support.files import flat, hopper

EVERY_KIND = """<mujoco>
  <asset><mesh name="wedge" vertex="0 0 0  .4 0 0  0 .2 0  0 0 .1  .4 .2 0"/></asset>
  <worldbody>
    <geom type="plane" size="1 1 1" pos="0 0 -.5"/><geom type="box" size=".1 .2 .3" pos="2 0 0"/>
    <body pos="0 0 1" euler="10 20 30"><freejoint/>
      <geom type="mesh" mesh="wedge" pos=".1 0 0"/><geom type="sphere" size=".1" group="4"/>
      <body pos="0 .5 0" euler="0 90 0"><geom type="capsule" size=".05 .2"/></body>
      <body><joint/><geom type="cylinder" size=".1 .3"/><geom type="ellipsoid" size=".1 .2 .3"/>
      </body>
    </body>
  </worldbody>
</mujoco>"""


def film(folder, name):
    return msgspec.json.decode(gzip.decompress((folder / name).read_bytes()), type=Replays)


def test_every_kind_of_geom_is_drawn_where_mujoco_has_it():
    model = mujoco.MjModel.from_xml_string(EVERY_KIND)
    scene, bodies = shapes.scene(model, 0.01)
    assert (scene.floor, bodies, [s.body for s in scene.shapes]) == (-0.5, [1, 3], [-1, 0, 0, 1, 1])
    box, wedge, capsule, cylinder, ellipsoid = (np.array(each.points) for each in scene.shapes)
    assert np.ptp(box, axis=0) == pytest.approx([0.2, 0.4, 0.6])
    assert [*wedge.min(0), *wedge.max(0)] == pytest.approx([0.1, 0, 0, 0.5, 0.2, 0.1], abs=1e-4)
    assert sorted(capsule.tolist()) == [[-0.2, 0.5, 0], [0.2, 0.5, 0]]
    for points, size in ((cylinder, [0.1, 0.1, 0.3]), (ellipsoid, [0.1, 0.2, 0.3])):
        assert points.max(axis=0) == pytest.approx(size, rel=0.1)
    # With every face turned outward, the signed volumes sum to the solid's.
    assert np.linalg.det(box[scene.shapes[0].faces]).sum() / 6 == pytest.approx(0.048)


def test_a_skeleton_is_drawn_as_its_model_is():
    model = mujoco.MjModel.from_xml_string(EVERY_KIND)
    sent = io.BytesIO(wire.encode(skeleton(Physics(model, 0.01))))
    found, bodies = shapes.scene(*kinematics.figure(wire.decode(sent.readinto)))
    assert (found, bodies) == shapes.scene(model, 0.01)


@pytest.mark.parametrize("obeys_seed", [True, False])
def test_a_robot_in_another_process_is_posed_whether_or_not_it_obeys_its_seed(obeys_seed):
    entry = f"tests.support.hosted:{'reacher' if obeys_seed else 'forgetful_reacher'}"
    with closing(opening.simulator(entry, {}).recording_poses()) as simulator:
        episode = rollout(simulator, lambda *_: np.float32([[0.1, -0.1]]), np.array([3]), 15)
        with poses.rig(simulator) as rig:
            found = rig.poses(episode, 3, slice(None))
    # It observes the cosine of its first joint, and its target's place.
    assert np.cos(2 * np.arccos(found[1:, 0, 3])) == pytest.approx(
        episode.next_state[:, 0], abs=1e-5
    )
    assert found[1:, -1, :2] == pytest.approx(episode.next_state[:, 4:6], abs=1e-5)
    assert bool(episode.info) != obeys_seed


@pytest.mark.parametrize(
    ("env", "own", "from_observations"),
    [("Ant-v5", False, True), ("Walker2d-v5", True, True), ("Reacher-v5", False, False)],
)
def test_poses_are_those_of_gymnasiums_own_run(env, own, from_observations):
    simulator = Simulator.of(lambda: gym.make(env)) if own else Simulator(env)
    actions = stored(np.random.default_rng(0).uniform(-1, 1, (15, *simulator.action_space.shape)))
    episode = rollout(simulator, lambda states, _, step: actions[[step]], np.array([3]), 15)
    with poses.rig(simulator) as rig, gym.make(env) as truth:
        found, bodies = rig.poses(episode, 3, slice(None)), rig.drawn[1]
        assert (rig.poses(episode, None, slice(None)) is not None) == from_observations
        truth.reset(seed=3)
        model, data = truth.unwrapped.model, truth.unwrapped.data
        mujoco.mj_kinematics(model, data)
        shift = (data.xpos[bodies[0]] - found[0, 0, :3]) * [1, 1, 0]
        for action in episode.action:
            truth.step(action)
        mujoco.mj_kinematics(model, data)
        assert found[-1, :, :3] + shift == pytest.approx(data.xpos[bodies], abs=0.04)
        turned = Rotation.from_quat(found[-1, :, 3:], scalar_first=True).as_matrix()
        assert turned.reshape(-1, 9) == pytest.approx(data.xmat[bodies], abs=1e-3)


@pytest.mark.slow
def test_a_file_over_its_limit_keeps_every_cited_step_and_each_term(tmp_path, monkeypatch):
    def reward(state, action):
        return {"backward": -state[:, 5], "effort": action[:, 0] ** 2}

    data = hopper()
    monkeypatch.setattr(replays, "CITED_BYTES", 20_000)
    settings = {"steps": ["checks"], "search": False}
    audit = reward_audit.audit(reward, flat(data), env="Hopper-v5", out=tmp_path, **settings)
    assert (tmp_path / "cited.json.gz").stat().st_size <= 20_000
    cited = film(tmp_path, "cited.json.gz")
    rows = {row for check in audit.checks for row in check.transitions}
    assert {each.transition for each in cited.transitions} == rows
    assert {each.episode for each in cited.replays} >= set(data.episode[list(rows)].tolist())
    assert any(each.steps < each.length for each in cited.replays)
    for each in cited.replays:
        shown = np.arange(each.steps) + data.bounds[each.episode] + each.first
        assert each.pay["backward"] == pytest.approx(-data.state[shown, 5], rel=1e-3)
        assert each.poses[2][0] * cited.unit / 1000 == pytest.approx(data.state[shown[0], 0], 0.01)
        assert rows & set(shown.tolist()) or not rows & set(data.rows_of(np.array([each.episode])))


def test_a_tables_replay_holds_the_planned_policy_and_a_pass_leaves_no_exploit(tmp_path):
    def audit(reward, data=None, **settings):
        settings |= {"env": "CliffWalking-v1", "steps": ["checks"], "out": tmp_path}
        return reward_audit.audit(reward, data, **settings)

    assert audit(lambda state: 1.0 * (state == 0)).verdict == "fail"
    found = film(tmp_path, "replays.json.gz")
    taught, best = found.replays
    assert (taught.states[-1], best.states[-1], best.steps) == (0, 47, 13)
    assert [found.board.moves[best.policy[state]] for state in (36, 24, 35)] == [
        *("up", "right", "down")
    ]
    assert (tmp_path / "exploit.npz").exists()

    def true(state, action, next_state):
        fell = (next_state == 36) & np.where(state == 36, action == 1, state != 24)
        return -1 - 99.0 * fell

    kept = audit(true, tmp_path / "exploit.npz", search=False)
    assert (kept.search.exploit, (tmp_path / "exploit.npz").exists()) == (None, True)
    passed = audit(true)
    assert passed.verdict == "pass"
    assert {path.name for path in tmp_path.iterdir()} == {file.name for file in passed.files}
