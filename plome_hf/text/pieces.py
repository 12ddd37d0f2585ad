"""Cutting a text of any length into the pieces that the model reads."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from plome_hf.text.scripts import HAN, HAN_CHARACTER, has_kana, japanese_spans
from plome_hf.text.view import read

MAX_PIECE = 126  # with [CLS] and [SEP], a row of 128 tokens
_CONTEXT = 16  # characters shown on each side of a forced cut
_ENOUGH = 40  # characters beyond which another sentence adds cost but little context
_LINE = re.compile("[^\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]+")
_SENTENCE_END = re.compile(f"(?:[。｡！？!?；]|(?<=[{HAN}])[.．](?![0-9A-Za-z]))[。｡！？!?.”’」』）)》】\"']*")
_LONG_RUN = re.compile(f"[^{HAN}]{{11,}}")
_RUN_END = 5  # characters kept at each end of a long run
_VARIANT = re.compile(f"[{HAN}][\ufe00-\ufe0f\U000e0100-\U000e01ef]")


class Piece(NamedTuple):
    """What the model reads, where each of its characters came from, and which of them it may change."""

    text: str
    offsets: list[int]
    editable: list[int]


def split(text: str, max_length: int = MAX_PIECE) -> Iterator[Piece]:
    """Cut `text` at line ends and tabs, then at sentence ends, into pieces of at most `max_length` characters.

    A Han character is editable in at most one piece. Japanese is not editable, nor is a character whose glyph was
    chosen with a variation selector. Pieces with nothing editable are left out.

    >>> list(split("OK\\n<i>参家</i>。"))
    [Piece(text='参家。', offsets=[6, 7, 12], editable=[0, 1])]
    """
    if max_length < 1:
        raise ValueError(f"max_length must be at least 1, not {max_length}.")
    for line in _LINE.finditer(text):
        if HAN_CHARACTER.search(text, *line.span()):
            yield from _split_line(line[0], line.start(), max_length)


def _split_line(line: str, origin: int, max_length: int) -> Iterator[Piece]:
    view = read(line)
    locked = bytearray(len(line))
    for match in _VARIANT.finditer(line):
        locked[match.start()] = True
    if has_kana(view.text):
        for start, end in _sentences(view.text):
            for first, last in japanese_spans(view.text[start:end]):
                for offset in view.offsets[start + first : start + last]:
                    locked[offset] = True

    text, offsets = view.without(
        (run.start() + _RUN_END, run.end() - _RUN_END) for run in _LONG_RUN.finditer(view.text)
    )
    context = min(_CONTEXT, max_length // 4)
    for start, end in _groups(text, max_length):
        for first, last in pairwise(_cuts(start, end, max_length, context)):
            left, right = max(start, first - context), min(end, last + context)
            left += text[left] == " "
            shown = text[left:right].rstrip(" ")
            positions = (match.start() for match in HAN_CHARACTER.finditer(text, first, last))
            if editable := [position - left for position in positions if not locked[offsets[position]]]:
                yield Piece(shown, [origin + offset for offset in offsets[left : left + len(shown)]], editable)


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for match in _SENTENCE_END.finditer(text):
        yield start, match.end()
        start = match.end()
    if start < len(text):
        yield start, len(text)


def _groups(text: str, max_length: int) -> Iterator[tuple[int, int]]:
    """Spans of whole sentences, short ones joined for context. A sentence that does not fit is a span of its own."""
    first = 0
    for start, end in _sentences(text):
        if start > first and (end - first > max_length or start - first >= _ENOUGH):
            yield first, start
            first = start
    if text:
        yield first, len(text)


def _cuts(start: int, end: int, max_length: int, context: int) -> list[int]:
    """The fewest boundaries, evenly spread, between which each stretch fits together with its context."""
    inner = end - start - 2 * context
    count = -(-inner // (max_length - 2 * context))
    return [start, *(start + context + inner * index // count for index in range(1, count)), end]
