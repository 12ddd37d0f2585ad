"""How usual a run of characters is, by the counts of runs of one to four in the default weights' training text.

The counts are a hash table of fixed size. A slot holds 11 bits of a run's hash and, in 5, the logarithm of its count.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from plome_hf.characters import tables

PATH = tables.FOLDER / "ngrams.npy"
ORDER = 4
MEASURES = ("likelihood", "run_of_2", "run_of_3", "run_of_4")

_CHARACTERS = 33e6  # In the text that was counted.
_BUCKETS, _SLOTS = 2**19, 8
_LEVELS, _BASE = 32, 1.75
_COUNTS = np.array([0, *_BASE ** np.arange(_LEVELS - 1)])
# Runs are counted with all Latin letters and digits as one symbol, and all else that is not Han as another.
_OTHER, _ALPHANUMERIC = 1, 2


def measure(stretches: Sequence[tuple[str, int, int, str]]) -> np.ndarray:
    """For each (text, start, end, put), with `put` in the place of `text[start:end]`, a row of `MEASURES`.

    They are the log-likelihood of `put` and the three characters after it, and for each length the log count of the
    commonest run that overlaps `put`, or that reaches across it if it is empty.
    """
    reach = ORDER - 1
    sizes = np.array([len(put) for *_, put in stretches])[:, None]
    width = 2 * reach + sizes.max(initial=0)
    windows = [
        (text[max(start - reach, 0) : start].rjust(reach) + put + text[end : end + reach]).ljust(width)
        for text, start, end, put in stretches
    ]
    counts = [_look_up(keys) for keys in _keys(_symbols("".join(windows)).reshape(len(windows), width))]

    chances = (counts[0] + 1) / _CHARACTERS
    for shorter, longer in pairwise(counts):
        # Much as in Witten-Bell smoothing, with the number of a context's continuations guessed from its count.
        context = np.roll(shorter, 1, 1)
        unseen = 1.5 * context**0.65 + 1
        chances = (np.maximum(longer - 0.7, 0) + unseen * chances) / (context + unseen)
    past = np.arange(width) - reach
    likelihood = np.log(chances).sum(1, where=(past >= 0) & (past < sizes + reach))
    runs = [counts[n].max(1, initial=0, where=(past >= 0) & (past < sizes + n)) for n in range(1, ORDER)]
    return np.stack([likelihood, *np.log1p(runs)], 1)


def count(lines: Iterable[str]) -> np.ndarray:
    """The table for some text. Runs seen once are left out, and so are the rarest of a full bucket."""
    found = [np.unique(keys, return_counts=True) for keys in _keys(_symbols(" ".join(["", *lines, ""]))[None])]
    keys, counts = (np.concatenate([each[column][each[1] > 1] for each in found]) for column in (0, 1))
    buckets, marks = _places(keys)
    order = np.lexsort((-counts, buckets))
    slots = np.arange(len(order)) - np.searchsorted(buckets[order], buckets[order])
    kept = order[slots < _SLOTS]
    levels = np.minimum((np.log(counts[kept]) / np.log(_BASE)).round() + 1, _LEVELS - 1)
    table = np.zeros((_BUCKETS, _SLOTS), "<u2")
    table[buckets[kept], slots[slots < _SLOTS]] = marks[kept] + levels
    return table


def _symbols(text: str) -> np.ndarray:
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    return _symbol_table().take(points, mode="clip")


@cache
def _symbol_table() -> np.ndarray:
    """By code point. The two scripts count as one."""
    table = np.full(0xA001, _OTHER, np.uint64)
    table[[point for point in range(128) if chr(point).isalnum()]] = _ALPHANUMERIC
    table[0x4E00:0xA000] = np.arange(0x4E00, 0xA000)
    for char in tables.read_table("variants"):
        if max(char, tables.simplified(char)) < "\ua000":
            table[ord(char)] = ord(tables.simplified(char))
    return table


def _keys(symbols: np.ndarray) -> Iterator[np.ndarray]:
    """For each length, a number for the run that ends at each place. Runs wrap around the start of their row."""
    keys = symbols
    for _ in range(ORDER):
        yield keys
        keys = np.roll(keys, 1, 1) << np.uint64(16) | symbols


def _places(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each key's bucket, and its mark there: a slot's value less the level of its count."""
    mixed = keys * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(32)
    marks, buckets = np.divmod(mixed.astype(np.int64), _BUCKETS)
    return buckets, (marks * _LEVELS).astype(np.uint16)


def _look_up(keys: np.ndarray) -> np.ndarray:
    buckets, marks = _places(keys)
    levels = _table()[buckets] ^ marks[..., None]
    return _COUNTS[levels.max(-1, initial=0, where=levels < _LEVELS)]


@cache
def _table() -> np.ndarray:
    return np.load(PATH, allow_pickle=False)
