"""Packs examples into rows of one length: no time goes on padding, and every step has the same shape."""

import random
from collections.abc import Iterable

from plome_hf.training.collators import Example


def pack(examples: Iterable[Example], row_length: int, rng: random.Random) -> list[list[Example]]:
    """Groups examples, in random order, into rows of at most `row_length` tokens. Each goes where it fits best."""
    shuffled = list(examples)
    rng.shuffle(shuffled)
    rows: list[list[Example]] = []
    by_room: list[list[list[Example]]] = [[] for _ in range(row_length + 1)]
    for example in shuffled:
        size = len(example.get("text") or example["source"]) + 2
        if size > row_length:
            raise ValueError(f"An example of {size} tokens does not fit a row of {row_length}. Split it first.")
        room = next((room for room in range(size, row_length) if by_room[room]), row_length)
        if room == row_length:
            rows.append([])
        row = rows[-1] if room == row_length else by_room[room].pop()
        row.append(example)
        by_room[room - size].append(row)
    return rows
