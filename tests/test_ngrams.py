import random

import numpy as np
import pytest

from plome_hf.characters import ngrams


@pytest.fixture
def counted(monkeypatch):
    table = ngrams.count(["请准时参加会议"] * 50 + ["第3次参观"] * 3 + ["独一无二"])
    monkeypatch.setattr(ngrams, "_table", lambda: table)


def runs(*stretch):
    return np.expm1(ngrams.measure([stretch])[0, 1:]).round().tolist()


def test_counts_come_back_to_their_nearest_level(counted):
    assert runs("准时参家会议", 3, 4, "加") == [50, 50, 50]
    assert runs("准时参家会议", 3, 4, "家") == [0, 0, 0]
    assert runs("去参观了", 2, 3, "观") == [3, 0, 0]
    assert runs("独一无二", 1, 2, "一") == [0, 0, 0]


def test_a_gap_is_measured_by_the_runs_across_it(counted):
    assert runs("我参参加了", 2, 3, "") == [50, 0, 0]
    assert runs("参加准时", 2, 2, "") == [0, 0, 0]


def test_scripts_count_as_one_and_so_do_digits(counted):
    assert runs("請準時參加", 4, 5, "加") == [50, 50, 50]
    assert runs("第8次参", 2, 3, "次") == [3, 3, 3]


def test_the_shipped_counts_prefer_real_phrases():
    wrong, right = ngrams.measure([("据天气预防，今冬", 4, 5, char) for char in "防报"])
    assert right[0] > wrong[0] + 3 and right[3] > wrong[3]


def test_a_row_does_not_depend_on_the_others():
    rng = random.Random(0)
    stretches = []
    for _ in range(200):
        text, put = ("".join(rng.choices("我们的們a1，\0😀𠀀\ud800", k=rng.randrange(size))) for size in (9, 5))
        stretches.append((text, *sorted(rng.choices(range(len(text) + 1), k=2)), put))
    together = ngrams.measure(stretches)
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, np.concatenate([ngrams.measure([each]) for each in stretches]))
