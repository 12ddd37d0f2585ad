"""The M2 format: tokenized sentences, each with every annotator's edits."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from plome_hf.text.alignment import align
from plome_hf.text.scripts import HAN_CHARACTER

logger = logging.getLogger(__name__)

# The file's letters, by our names for them.
KINDS = {"M": "missing", "R": "extra", "S": "replaced", "W": "order"}
_NO_EDIT = ("noop", "NA")


class Span(NamedTuple):
    """Tokens `start` to `end` become any one of `corrections`, which are written without spaces."""

    start: int
    end: int
    corrections: tuple[str, ...]
    kind: str


class Annotated(NamedTuple):
    """A sentence, and a list of edits for each annotator."""

    tokens: Sequence[str]
    annotations: list[list[Span]]

    @property
    def text(self) -> str:
        return "".join(self.tokens)

    def targets(self) -> tuple[str, ...]:
        return tuple(apply_spans(self.tokens, spans) for spans in self.annotations)


def parse_m2(lines: Iterable[str], name: str) -> list[Annotated]:
    """Reads the CoNLL and ChERRANT forms. A bad line raises `ValueError`, naming its place in the file `name`."""
    sentences: list[tuple[list[str], dict[str, list[Span]]]] = []
    for number, line in enumerate(map(str.strip, lines), 1):
        mark, *tokens = line.split() or [""]
        if mark == "S":
            sentences.append((tokens, defaultdict(list)))
        elif mark == "A" and sentences:
            _add_edit(line[1:], *sentences[-1], f"{name}:{number}")
        elif mark and not (sentences and mark[0] == "T"):  # ChERRANT's T lines repeat the edits as text.
            raise ValueError(f"{name}:{number}: {line!r:.40} is not M2, where a line of S is followed by lines of A.")
    if not sentences:
        raise ValueError(f"{name}: holds no sentences; each starts with S and a space.")
    return [Annotated(tokens, [sorted(spans) for spans in edits.values()] or [[]]) for tokens, edits in sentences]


def is_word_level(sentences: Iterable[Annotated]) -> bool:
    return any(len(token) > 1 and HAN_CHARACTER.search(token) for sentence in sentences for token in sentence.tokens)


def apply_spans(tokens: Sequence[str], spans: Iterable[Span]) -> str:
    parts, position = [], 0
    for span in spans:
        parts += [*tokens[position : span.start], span.corrections[0]]
        position = max(position, span.end)
    return "".join([*parts, *tokens[position:]])


def extract_spans(source: str, target: str) -> list[Span]:
    """The edits between two texts, by character. Touching changes are one edit, and so is a stretch that moved."""
    if source == target:
        return []
    spans: list[Span] = []
    for changed, group in groupby(align(source, target), key=lambda step: step.cost > 0):
        steps = list(group)
        if not changed:
            continue
        start, end = steps[0].start, steps[-1].start + len(steps[-1].original)
        corrected = "".join(step.corrected for step in steps)
        if spans:
            joined = spans[-1].corrections[0] + source[spans[-1].end : start] + corrected
            if spans[-1].kind != "order" and kind_of(source[spans[-1].start : end], joined) == "order":
                start, corrected = spans.pop().start, joined
        spans.append(Span(start, end, (corrected,), kind_of(source[start:end], corrected)))
    return spans


def kind_of(original: str, corrected: str) -> str:
    if not original or not corrected:
        return "extra" if original else "missing"
    return "order" if sorted(original) == sorted(corrected) else "replaced"


def _add_edit(line: str, tokens: list[str], edits: dict[str, list[Span]], place: str) -> None:
    try:
        span, letter, correction, _, _, annotator = (field.strip() for field in line.split("|||"))
        start, end = map(int, span.split())
    except ValueError:
        raise ValueError(f"{place}: an edit is like 'A 1 2|||S|||加|||REQUIRED|||-NONE-|||0'.") from None
    spans = edits[annotator]
    if letter in _NO_EDIT:
        return
    if not 0 <= start <= end <= len(tokens):
        # NLPCC 2018's file has one, and the original scorer leaves it out too.
        logger.warning("%s: left out the edit at %d %d, in a sentence of %d tokens.", place, start, end, len(tokens))
        return
    corrections = tuple("".join(option.split()).replace("-NONE-", "") for option in correction.split("||"))
    spans.append(
        Span(start, end, corrections, KINDS.get(letter) or kind_of("".join(tokens[start:end]), corrections[0]))
    )
