"""The cheapest way to turn one text into another, by a weighted edit distance."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

# The lengths of two neighbouring stretches that may change places, and the cost. Moving a stretch otherwise costs 2.
SWAPS = {(1, 1): 1.0, (1, 2): 1.5, (2, 1): 1.5, (2, 2): 1.5}

# Pairs of places that one alignment may weigh: a few seconds' work. Two unlike texts of 1,400 characters come to this.
MAX_CELLS = 2_000_000

ReplacementCost = Callable[[str, str], float]


class Step(NamedTuple):
    """Turns `original`, at `start` in the source, into `corrected`: a character kept, replaced, deleted or inserted,
    or a swap.
    """

    start: int
    original: str
    corrected: str
    cost: float


def align(source: str, target: str, replacing: ReplacementCost = lambda *_: 1.0, swaps: bool = False) -> list[Step]:
    """Steps that cover both texts in order. Deleting and inserting cost 1. Of equal ways, the one that keeps
    characters for longest is taken, so that a doubled character always loses its second copy.

    Time and memory grow with the length times the distance.

    >>> [step[:3] for step in align("去去园", "去公园") if step.cost]
    [(1, '去', '公')]
    """
    slack = 1
    while True:
        if len(source) * min(abs(len(source) - len(target)) + 2 * slack, len(target)) > MAX_CELLS:
            raise ValueError(
                f"{source!r:.20}, of {len(source):,} characters, is too long and too unlike its counterpart to align. "
                "Split both into sentences."
            )
        steps = _align_in_band(source, target, replacing, swaps, slack)
        # Any way that leaves the band has at least this many deletions and insertions.
        if sum(step.cost for step in steps) < abs(len(source) - len(target)) + 2 * (slack + 1):
            return steps
        slack = 2 * slack + 1


def distance(source: str, target: str, replacing: ReplacementCost = lambda *_: 1.0, swaps: bool = False) -> float:
    return sum(step.cost for step in align(source, target, replacing, swaps)) if source != target else 0.0


def _align_in_band(source: str, target: str, replacing: ReplacementCost, swaps: bool, slack: int) -> list[Step]:
    growth = len(target) - len(source)
    # From each pair of places: the cost of the rest, then the next step's cost and how much of each text it takes.
    best: dict[tuple[int, int], tuple[float, float, int, int]] = {(len(source), len(target)): (0.0, 0.0, 0, 0)}
    nowhere = (inf, 0.0, 0, 0)
    for i in range(len(source), -1, -1):
        for j in range(min(i + max(growth, 0) + slack, len(target)), max(i + min(growth, 0) - slack, 0) - 1, -1):
            written, meant = source[i : i + 1], target[j : j + 1]
            if not written and not meant:
                continue
            moves = [(1.0, 1, 0), (1.0, 0, 1)]
            if written == meant:
                moves.insert(0, (0.0, 1, 1))
            elif written and meant:
                moves.insert(0, (replacing(written, meant), 1, 1))
                if swaps and written in target[j + 1 : j + 3]:
                    moves[:0] = [
                        (cost, first + second, first + second)
                        for (first, second), cost in SWAPS.items()
                        if target.startswith(swapped(source[i : i + first + second], first), j)
                    ]
            chosen = nowhere
            for cost, taken, given in moves:
                if (total := cost + best.get((i + taken, j + given), nowhere)[0]) < chosen[0]:
                    chosen = (total, cost, taken, given)
            best[i, j] = chosen

    steps, i, j = [], 0, 0
    while i < len(source) or j < len(target):
        _, cost, taken, given = best[i, j]
        steps.append(Step(i, source[i : i + taken], target[j : j + given], cost))
        i, j = i + taken, j + given
    return steps


def swapped(text: str, first: int) -> str:
    """`text` with its first so many characters moved to the end."""
    return text[first:] + text[:first]
