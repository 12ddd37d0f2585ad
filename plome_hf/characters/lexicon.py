"""How usual a character would be at some place in a text, by the word list."""

from collections.abc import Iterable
from functools import cache
from math import log

from plome_hf.characters import tables

_REACH = 3


def usage(text: str, index: int, characters: Iterable[str]) -> list[tuple[float, float, float]]:
    """For each character put at `index`: its log frequency, then that of the commonest word of two characters, and of
    three or four, which it would be part of. All are 0 for what is not listed.
    """
    known = _log_frequencies()
    before = "".join(map(tables.simplified, text[max(index - _REACH, 0) : index]))
    after = "".join(map(tables.simplified, text[index + 1 : index + 1 + _REACH]))
    short, long = (
        [
            (before[len(before) - left :], after[: size - left])
            for size in sizes
            for left in range(max(size - len(after), 0), min(size, len(before)) + 1)
        ]
        for sizes in ((1,), (2, 3))
    )
    return [
        (
            known.get(char, 0.0),
            max([known.get(left + char + right, 0.0) for left, right in short], default=0.0),
            max([known.get(left + char + right, 0.0) for left, right in long], default=0.0),
        )
        for char in map(tables.simplified, characters)
    ]


def words_over(text: str, start: int, end: int) -> tuple[float, float]:
    """The log frequency of the commonest word of two characters, and of three or four, that overlaps a stretch, or that
    reaches across it if it is empty.
    """
    known = _log_frequencies()
    origin = max(start - _REACH, 0)
    near = "".join(map(tables.simplified, text[origin : end + _REACH]))
    short, middle, long = (
        max(
            (
                known.get(near[i : i + size], 0.0)
                for i in range(max(start - origin - size + 1, 0), min(end - origin, len(near) - size + 1))
            ),
            default=0.0,
        )
        for size in (2, 3, 4)
    )
    return short, max(middle, long)


@cache
def _log_frequencies() -> dict[str, float]:
    return {text: log(1 + int(count) / 10) for text, (count,) in tables.read_table("frequencies").items()}
