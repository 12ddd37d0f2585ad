"""How alike two toneless syllables are, to the ear and on a keyboard."""

import re
from enum import IntEnum
from functools import cache

from plome_hf.characters import tables

_FUZZY_INITIALS = [{"z", "zh"}, {"c", "ch"}, {"s", "sh"}, {"n", "l"}, {"f", "h"}, {"l", "r"}]
_FUZZY_FINALS = [{final, final + "g"} for final in ("an", "en", "in", "ian", "uan")] + [{"u", "v"}, {"ue", "ve"}]
_SYLLABLE = re.compile("([zcs]h|[^aeiouv]?)(.*)")


class Sound(IntEnum):
    """FUZZY syllables merge in common accents (zh/z, n/l, -ng/-n). NEAR ones are a letter or an initial apart."""

    UNRELATED = 0
    NEAR = 1
    FUZZY = 2
    SAME = 3


@cache
def all_syllables() -> list[str]:
    return sorted({syllable for character in tables.read_table("readings") for syllable in tables.syllables(character)})


def relation(first: str, second: str) -> Sound:
    """Compares two syllables.

    >>> relation("zhang", "zan"), relation("zhang", "zheng")
    (<Sound.FUZZY: 2>, <Sound.NEAR: 1>)
    """
    if first == second:
        return Sound.SAME
    (initial, final), (other_initial, other_final) = _parts(first), _parts(second)
    if (initial == other_initial or {initial, other_initial} in _FUZZY_INITIALS) and (
        final == other_final or {final, other_final} in _FUZZY_FINALS
    ):
        return Sound.FUZZY
    return Sound.NEAR if final == other_final or _one_letter_apart(first, second) else Sound.UNRELATED


@cache
def related_syllables(syllable: str, sound: Sound) -> list[str]:
    return [other for other in all_syllables() if relation(syllable, other) == sound]


@cache
def _parts(syllable: str) -> tuple[str, str]:
    return _SYLLABLE.findall(syllable)[0]


def _one_letter_apart(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    if len(short) == len(long):
        return sum(a != b for a, b in zip(short, long, strict=True)) == 1
    return len(long) == len(short) + 1 and any(long[:i] + long[i + 1 :] == short for i in range(len(long)))
