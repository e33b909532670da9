import zipfile
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import mujoco
import numpy as np
import pytest

from reward_audit.core.errors import InputError
from reward_audit.envs import opening
from reward_audit.envs.consistency import replay
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit_client import packing, task_files
from tests.support.files import rollouts
from tests.support.robots import HOPPER, hopper

TASK = "mjcf: robot.xml\nobservation: [qpos, qvel]\n"
ARM = """<worldbody><body name="arm"><joint name="elbow"/><geom size="0.1" pos="0.2 0 0"/>{}</body>
</worldbody><actuator><motor joint="elbow" ctrlrange="-2 2"/></actuator>"""
CORNERS = "v 0 0 0\nv {0} 0 0\nv 0 {0} 0\nv 0 0 {0}\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def load(path):
    return opening.simulator(path, {})


def robot(more="", inside=""):
    return f"<mujoco>{more}{ARM.format(inside)}</mujoco>"


def written(folder, files):
    for name, text in ({"task.yaml": TASK, "robot.xml": robot()} | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "task.yaml"


def at_random(simulator, episodes=8, steps=60):
    rng, width = np.random.default_rng(0), simulator.action_space.shape[0]

    def act(states, numbers, time):
        return rng.uniform(-1, 1, (len(states), width)).astype(np.float32)

    return rollout(simulator, act, np.arange(episodes), steps)


def test_a_task_file_for_hopper_gives_what_gymnasium_gives(tmp_path):
    own, env = load(hopper(tmp_path)), gym.make("Hopper-v5")
    played = rollout(
        own,
        lambda s, n, t: np.sign(np.cos(n[:, None] * [1, 2, 3] + t // 9), dtype="f"),
        np.arange(12),
    )
    assert played.terminated.all()
    assert np.abs(played.next_state).max() == 10  # So the clip was put to the test.
    for seed in range(played.count):
        episode, first = played.select([seed]), env.reset(seed=seed)[0]
        seen, _, done, _, _ = zip(*map(env.step, episode.action), strict=True)
        np.testing.assert_array_equal(episode.path, np.float32([first, *seen]))
        np.testing.assert_array_equal(episode.done, done)
    assert (own.action_space, own.forward_speed, own.has_reward) == (env.action_space, 5, False)
    assert own.labels[0][2::6] == ["thigh joint angle", "thigh joint angular velocity"]


def test_keyframe_scales_sensors_and_the_last_action_are_as_in_plain_mujoco(tmp_path):
    xml = robot(
        '<sensor><framepos name="tip" objtype="body" objname="arm"/></sensor>'
        '<keyframe><key name="bent" qpos="0.7" qvel="0.1" ctrl="0.5"/></keyframe>'
    )
    task = """{mjcf: robot.xml, frame_skip: 3, keyframe: bent, action_scale: 0.25,
        observation: ["qpos[elbow]", {values: qvel, scale: 0.1}, "sensordata[tip]", action]}"""
    own = load(written(tmp_path, {"robot.xml": xml, "task.yaml": task}))
    played, model = at_random(own, 1, 30), mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    for action, seen in zip(played.action, played.next_state, strict=True):
        data.ctrl = 0.5 + 0.25 * action.astype(float)
        mujoco.mj_step(model, data, 3)
        wanted = np.concatenate([data.qpos, 0.1 * data.qvel, data.sensordata, action])
        np.testing.assert_array_equal(seen, np.float32(wanted))
    assert own.labels[0][2:] == ["tip x", "tip y", "tip z", "last elbow action"]
    assert replay(own, played, 0).moves


def test_meshes_includes_and_attached_models_are_found_where_mujoco_finds_them(tmp_path):
    files = {
        "task.yaml": TASK.replace("robot.xml", "xml/scene.xml"),
        "xml/scene.xml": '<!-- a -- b --><mujoco><include file="parts/robot.xml"/></mujoco>',
        "xml/parts/robot.xml": robot(
            '<compiler meshdir="../meshes"/><include file="assets.xml"/>',
            '<geom type="mesh" mesh="shell"/><geom type="mesh" mesh="other"/>'
            '<attach model="hand" body="palm" prefix="h"/>',
        ),
        "xml/parts/assets.xml": '<mujocoinclude><asset><mesh file="shell.obj"/><mesh name="other" '
        'file="big/shell.obj"/><model name="hand" file="hand/hand.xml"/></asset></mujocoinclude>',
        "xml/parts/hand/hand.xml": '<mujoco><asset><mesh file="palm.obj"/></asset><worldbody><body '
        'name="palm"><geom type="mesh" mesh="palm"/></body></worldbody></mujoco>',
        "xml/parts/hand/palm.obj": CORNERS.format(0.3),
        "meshes/shell.obj": CORNERS.format(0.1),
        "meshes/big/shell.obj": CORNERS.format(0.5),
    }
    path = written(tmp_path, files)
    theirs = mujoco.MjModel.from_xml_path(str(tmp_path / "xml/scene.xml"))
    with task_files.packed(path) as packed:
        assert set(zipfile.ZipFile(packed).namelist()) == set(files)
        before = packing.sha256(packed)
        for given in (path, packed):
            np.testing.assert_array_equal(load(given).robot.model.body_mass, theirs.body_mass)
    (tmp_path / "meshes/shell.obj").write_text(CORNERS.format(0.2))
    with task_files.packed(path) as packed:
        assert packing.sha256(packed) != before


LEAVES = "leaves the task file's folder"
MESH = '<asset><mesh file="{}"/></asset>'
MODELS = {
    "include": (robot('<include file="../outside.xml"/>'), LEAVES),
    "absolute": (robot('<include file="{outside}/outside.xml"/>'), LEAVES),
    "link": (robot('<include file="link/outside.xml"/>'), f"{LEAVES}, by a link"),
    "backslashes": (robot(MESH.format("..\\outside.obj")), LEAVES),
    "meshdir": (robot('<compiler meshdir=".."/>' + MESH.format("outside.obj")), LEAVES),
    "assetdir": (robot('<compiler assetdir="{outside}"/>' + MESH.format("outside.obj")), LEAVES),
    "cube": (robot('<asset><texture name="t" fileup="../outside.png"/></asset>'), LEAVES),
    "attached": (robot('<asset><model file="../outside.xml"/></asset>'), LEAVES),
    "missing": (robot(MESH.format("leg.stl")), "needs 'leg.stl'"),
    "no asset": (robot(MESH.format("task.yaml")), "must be one of .stl"),
    "cycle": (robot('<include file="robot.xml"/>'), "includes itself"),
    "plugin": (robot('<extension><plugin plugin="mujoco.pid"/></extension>'), "plugin, which is"),
    "copies": (robot("", '<replicate count="999"><replicate count="999"/></replicate>'), "large"),
    "texture": (robot('<asset><texture width="99999" height="99999"/></asset>'), "too large"),
    "memory": (robot('<size memory="8G"/>'), "bytes of `memory`"),
    "joints": (robot("", '<body><joint type="ball"/><geom size="1"/></body>' * 90), "freedom"),
    "entity": ('<!DOCTYPE m [<!ENTITY a "b">]>' + robot(), "no entities"),
    "urdf": ("<robot/>", "saves a URDF"),
    "cut short": (robot()[:-3], "not valid XML"),
    "schema": (robot("<wheel/>"), "cannot compile.*wheel"),
    "no range": (robot().replace('ctrlrange="-2 2"', ""), "'elbow' has none"),
}


@pytest.mark.parametrize(("xml", "words"), MODELS.values(), ids=MODELS)
def test_a_model_that_cannot_serve_is_refused_with_the_cause(tmp_path, xml, words):
    written(tmp_path, {"outside.xml": "<mujoco/>", "outside.obj": CORNERS.format(1)})
    path = written(tmp_path / "task", {"robot.xml": xml.replace("{outside}", str(tmp_path))})
    (path.parent / "link").symlink_to(tmp_path)
    with pytest.raises(InputError, match=words):
        load(path)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("hopper.xml", "../hopper.xml", LEAVES),
        ("frame_skip", "frameskip", "Did you mean `frame_skip`"),
        ("qpos[1:]", "qpos[1:9]", "columns 0 to 5"),
        ("qpos[1:]", "qpso", "Did you mean qpos"),
        ("qpos[1:]", "sensordata", "has no sensordata"),
        ("[rooty]", "[thigh]", "Did you mean thigh_joint"),
        ("obs[0]", "obs[11]", "columns 0 to 10"),
        ("[-0.2, 0.2]", "[0.2, -0.2]", "must rise"),
        ("frame_skip: 4", "keyframe: home", "not in the model"),
        ("frame_skip: 4", "action_scale: [1, 2]", "each of the 3"),
        ("frame_skip: 4", "ending: never", "has `ends_outside`"),
        ("frame_skip: 4", "good_return: 3000", "as its `target`"),
        ("frame_skip: 4", "forward_speed: 11", "needs 12 columns"),
    ],
)
def test_a_slip_in_a_task_file_is_named(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words):
        load(hopper(tmp_path, HOPPER.replace(old, new)))


@pytest.mark.parametrize("autoreset", ["enable", "disable"])
def test_a_simulation_that_blows_up_ends_its_episode_without_a_leap(tmp_path, autoreset):
    flag = f'<option><flag autoreset="{autoreset}"/></option></mujoco>'
    xml = robot().replace("<motor", '<motor gear="1e14"').replace("</mujoco>", flag)
    simulator = load(written(tmp_path, {"robot.xml": xml}))
    played = at_random(simulator)
    assert simulator.divergences == played.count
    assert (played.lengths.max() < 5, played.done.any()) == (True, False)
    last = played.rows(played.last_rows)
    np.testing.assert_array_equal(last.next_state, last.state)


@pytest.mark.parametrize(
    ("old", "new", "moves", "words"),
    [
        ("", "", True, "agrees with the data: it repeats 100%"),
        ("frame_skip: 4", "frame_skip: 5", False, "disagrees with the data: it repeats 0%"),
        ("[-0.2, 0.2]", "[-0.1, 0.1]", False, "steps go on where it would end"),
        ("[-0.2, 0.2]", "[-0.9, 0.9]", False, "end one where it would go on"),
    ],
)
def test_a_task_file_is_held_to_the_datas_steps_and_endings(tmp_path, old, new, moves, words):
    own = load(hopper(tmp_path, HOPPER.replace(old, new)))
    found = replay(own, rollouts("Hopper-v5"), 0)
    assert (found.moves, words in found.note) == (moves, True), found.note


def test_a_model_that_cannot_repeat_its_own_steps_is_not_blamed_on_the_data(tmp_path):
    """Gymnasium's point slides at a distance of exactly zero from the floor."""
    xml = (Path(gym.__file__).parent / "envs/mujoco/assets/point.xml").read_text()
    task = f"{TASK}reset_noise: 0.01\ntime_limit: 30"
    own = load(written(tmp_path, {"robot.xml": xml, "task.yaml": task}))
    assert "agrees with the data as far as" in replay(own, own.roll_out(120, 0), 0).note


@pytest.mark.parametrize(("gravity", "moves"), [(10.0, None), (1.0, False)])
def test_an_environment_that_cannot_be_set_is_replayed_from_its_resets(gravity, moves):
    data = replace(rollouts("Pendulum-v1"), logged=None)
    found = replay(Simulator.of(lambda: gym.make("Pendulum-v1", g=gravity)), data, 0)
    assert (found.moves, "as far as could be checked" in found.note) == (moves, moves is None)


def test_data_that_starts_elsewhere_is_said_to_be_unchecked():
    data = replace(rollouts("Pendulum-v1"), logged=None)
    fast = replace(data, state=data.state + np.float32([0, 0, 5]))
    found = replay(Simulator.of(lambda: gym.make("Pendulum-v1")), fast, 0)
    assert (found.moves, "could not be checked" in found.note) == (None, True)
