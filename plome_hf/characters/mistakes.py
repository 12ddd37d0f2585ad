"""What is often written for common words and characters. The list is model-labelled; see the default model's card."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from math import log1p

from plome_hf.characters import tables

_LONGEST = 4


@cache
def common_mistakes() -> dict[str, list[str]]:
    """In simplified script.

    >>> "布署" in common_mistakes()["部署"]
    True
    """
    return {meant: forms.split() for meant, (forms,) in tables.read_table("mistakes").items()}


def precedents(text: str, index: int, characters: Iterable[str]) -> list[tuple[float, bool]]:
    """For each character that may be meant at `index`: the log count of the entries that have the written one for it,
    and whether one of them is the very word that stands there.
    """
    counts, words = _index()
    origin = max(index - _LONGEST + 1, 0)
    near, place = "".join(map(tables.simplified, text[origin : index + _LONGEST])), index - origin
    listed = {
        word[place - start]
        for start in range(place + 1)
        for end in range(max(start + 2, place + 1), min(start + _LONGEST, len(near)) + 1)
        for word in words.get(near[start:end], ())
    } - {near[place]}
    return [(log1p(counts[char, near[place]]), char in listed) for char in map(tables.simplified, characters)]


@cache
def _index() -> tuple[Counter[tuple[str, str]], dict[str, list[str]]]:
    """How many entries have each (meant, written) pair of characters, and the words that each wrong form stands for."""
    counts: Counter[tuple[str, str]] = Counter()
    words = defaultdict(list)
    for meant, forms in common_mistakes().items():
        for form in forms:
            words[form].append(meant)
            for pair in zip(meant, form, strict=True):
                counts[pair] += pair[0] != pair[1]
    return counts, words
