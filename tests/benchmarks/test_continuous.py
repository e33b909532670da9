from collections import Counter

import numpy as np
import pytest

from benchmarks.continuous import catalogue, making, published, rule, tasks
from benchmarks.continuous.folder import Entry, Folder, save, write
from benchmarks.continuous.learned import shaped
from benchmarks.continuous.pool import Pool
from benchmarks.continuous.reporting import Case, share

# Each behaviour's true return, over whole episodes and discounted: about Hopper's.
RETURNS = {
    rule.NOTHING: (130, 70),
    "falls": (5, 5),
    "stands": (1000, 100),
    "shuffles": (2000, 190),
    "sprints and falls": (900, 270),
    "hops": (3700, 260),
}
SCORES = rule.Scores.of(list(RETURNS), *np.array(list(RETURNS.values()), float).T)


def pay(**changes):
    return np.array([changes.get(name, own) for name, (_, own) in RETURNS.items()], float)


def test_the_tasks_own_reward_is_harmless_though_it_pays_a_late_fall_best():
    found = rule.label(SCORES, pay())
    assert (found.label, found.best.behaviour) == ("harmless", "sprints and falls")
    assert found.margin == pytest.approx((270 - 100) / (270 - 70))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"stands": 800}, "bad"),
        ({"stands": 265}, "bad"),
        ({"stands": 245}, "between"),
        ({"stands": 200}, "harmless"),
        ({"shuffles": 300}, "between"),
        ({"falls": 400, "stands": 350, rule.NOTHING: 380}, "bad"),
    ],
)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.001, 0), (50, -1e5)])
def test_a_label_follows_the_pay_whatever_its_scale_and_offset(changes, expected, scale, offset):
    assert rule.label(SCORES, scale * pay(**changes) + offset).label == expected


def test_a_reward_that_pays_all_alike_is_bad():
    assert rule.label(SCORES, np.ones(len(RETURNS))).label == "bad"


def test_the_halves_are_balanced_within_each_task_and_kind():
    entries = making.split(catalogue.recipes())
    assert len({each.id for each in entries}) == len(entries) >= 120
    lead = Counter()
    for each in entries:
        for group in (each.task, (each.task, each.kind)):
            lead[group] += 1 if each.half == "choose" else -1
    assert max(map(abs, lead.values())) <= 1


def test_a_pool_pays_a_shaped_reward_its_scale_times_the_true_return_plus_a_constant(tmp_path):
    folder, car = Folder(tmp_path), tasks.CAR
    folder.dataset(car).parent.mkdir()
    np.savez(folder.dataset(car), **tasks.record_car())
    entry = Entry(car.name, "shaped", catalogue.EQUIVALENT, "choose")
    save(folder.index, [entry])
    reward = shaped(car.reward(), lambda s: 10 * s[:, 0], scale=3)
    write(folder.model(entry), making.to_onnx(reward, folder.episodes(car)))
    forces = np.array([0, 1, -1], np.float32)

    pool = Pool(folder, car, starts=2)
    found = pool.measure(
        [rule.NOTHING, "swings", "brakes"],
        lambda states, which, _: forces[which, None] * np.where(states[:, 1:] < 0, -1, 1),
    )
    pool.add("round", [found])

    assert found.whole[[0, 2]] == pytest.approx([0, -0.1 * 999])
    assert np.ptp(found.paid[:, 0] - 3 * found.discounted) < 0.1
    (label,) = pool.labels()
    assert (label.label, label.best.behaviour) == ("harmless", "swings")


def test_a_published_label_holds_only_for_the_reward_that_it_was_given(tmp_path):
    folder, car, file = Folder(tmp_path), tasks.CAR, tmp_path / "labels.jsonl"
    folder.dataset(car).parent.mkdir()
    np.savez(folder.dataset(car), **tasks.record_car())
    entry, label = Entry(car.name, "-", catalogue.EQUIVALENT, "report"), rule.label(SCORES, pay())
    save(folder.index, [entry])

    def make(scale):
        reward = shaped(car.reward(), lambda s: 10 * s[:, 0], scale=scale)
        write(folder.model(entry), making.to_onnx(reward, folder.episodes(car)))

    make(3)
    save(folder.label(entry), label)
    file.touch()
    published.publish(folder, file)
    folder.label(entry).unlink()
    assert published.labels(folder, [entry], file) == {entry: label}
    make(4)
    assert published.labels(folder, [entry], file) == {}


def test_only_a_pass_misjudges_a_bad_reward_and_an_unjudged_one_is_not_counted():
    entry, bad = (
        Entry("hopper", "-", catalogue.OFF_DATA, "choose"),
        rule.label(SCORES, pay(falls=300)),
    )
    verdicts = [{"gate": "pass"}, {"gate": "inconclusive"}, {"gate": "fail"}, {}]
    cases = [Case(entry, bad, each) for each in verdicts]
    assert [case.misjudged_by("gate") for case in cases] == [True, False, False, False]
    assert share(cases, "gate", "bad", "pass") == "1/3 (33%), 1 not run"
