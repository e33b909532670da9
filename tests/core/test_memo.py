import numpy as np

from reward_audit.core import memo


def test_any_difference_in_the_inputs_is_another_key():
    x = np.arange(6.0)
    inputs = [(x,), (x[::-1],), (x.reshape(2, 3),), (x.view(int),), (x[:3], x[3:]), (x, 0), ("x",)]
    assert len({memo.key(*each) for each in inputs}) == len(inputs)
    assert memo.key(x[::2]) == memo.key(x[::2].copy())


def test_the_ones_used_last_outlive_the_process(tmp_path):
    for number in [0, *range(1, memo.MOST), 0, memo.MOST]:
        memo.once(lambda n=number: [np.full(2, n + k) for k in range(12)], number)
    memo.save(tmp_path / "memo.npz")
    memo.forget()
    memo.load(tmp_path / "memo.npz")
    assert (len(memo.names()), memo.recall(memo.key(1))) == (memo.MOST, None)
    assert [each[0] for each in memo.recall(memo.key(0))] == list(range(12))
