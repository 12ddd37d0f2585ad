import random
from functools import cache

import pytest

from plome_hf.text.alignment import SWAPS, align, distance, swapped
from plome_hf.text.tags import KEEP, Tag, apply_tags, extract_tags, guided_cost


def random_pairs(count, longest):
    rng = random.Random(0)
    for _ in range(count):
        yield ("".join(rng.choices("的得地在再我们去，a", k=rng.randint(0, longest))) for _ in range(2))


def test_the_papers_example():
    source, target = "每天漫漫得进步。", "每天都在慢慢地进步。"
    assert (distance(source, target, guided_cost), distance(source, target)) == (3.5, 5)
    start, *tags = extract_tags(source, target)
    assert start == KEEP
    assert tags == [KEEP, Tag("append", "都"), *(Tag("replace", char) for char in "慢慢地"), KEEP, KEEP, KEEP]
    assert extract_tags(source, target, guided=False)[1:] != tags


@pytest.mark.parametrize(
    ("source", "target", "changed"),
    [
        ("们去", "我们去", {0: Tag("append", "我")}),
        ("", "我", {0: Tag("append", "我")}),
        ("再去去园", "在去园", {1: Tag("replace", "在"), 3: Tag("delete")}),
        ("我们我们去", "我们去", {3: Tag("delete"), 4: Tag("delete")}),
        ("死爱的", "爱死的", {1: Tag("swap-1-1")}),
        ("它虽然不", "虽然它不", {1: Tag("swap-1-2")}),
        ("虽然它不", "它虽然不", {1: Tag("swap-2-1")}),
        ("会议参加", "参加会议", {1: Tag("swap-2-2")}),
    ],
)
def test_tags(source, target, changed):
    tags = extract_tags(source, target)
    assert {place: tag for place, tag in enumerate(tags) if tag != KEEP} == changed
    assert apply_tags(source, tags) == target


@pytest.mark.parametrize("guided", [True, False])
def test_rounds_of_tags_reach_any_target(guided):
    for text, target in random_pairs(300, 12):
        for _ in range(len(target) + 1):
            text = apply_tags(text, extract_tags(text, target, guided))
        assert text == target


def test_the_band_loses_nothing():
    @cache
    def exhaustive(source, target):
        if not source or not target:
            return len(source + target)
        ways = [1 + exhaustive(source[1:], target), 1 + exhaustive(source, target[1:])]
        ways.append((source[0] != target[0]) * guided_cost(source[0], target[0]) + exhaustive(source[1:], target[1:]))
        for (first, second), cost in SWAPS.items():
            size = first + second
            if min(len(source), len(target)) >= size and swapped(source[:size], first) == target[:size]:
                ways.append(cost + exhaustive(source[size:], target[size:]))
        return min(ways)

    for source, target in random_pairs(300, 14):
        steps = align(source, target, guided_cost, swaps=True)
        assert sum(step.cost for step in steps) == exhaustive(source, target)
        assert ("".join(s.original for s in steps), "".join(s.corrected for s in steps)) == (source, target)
