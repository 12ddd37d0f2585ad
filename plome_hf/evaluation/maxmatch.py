"""MaxMatch (Dahlmeier and Ng 2012): the way to read a prediction as word edits that agrees most with an annotator."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from plome_hf.evaluation.m2 import Span, apply_spans, extract_spans, kind_of
from plome_hf.text.alignment import distance

# The original scorer's default: one edit may take in this many unchanged words.
MAX_UNCHANGED = 2


def best_reading(tokens: Sequence[str], prediction: str, gold: list[Span]) -> list[Span]:
    """The gold edits that the prediction makes, and the fewest other edits that account for the rest.

    The prediction is not cut into words, so no segmenter is needed, and none can add edits by cutting differently.
    """
    if prediction == apply_spans(tokens, gold):
        return gold
    matched: list[Span] = []
    current = "".join(tokens)
    for span in gold if prediction != current else ():
        for correction in span.corrections:
            made = span._replace(corrections=(correction,))
            edited = apply_spans(tokens, [*matched, made])
            if _is_on_the_way(current, edited, prediction):
                matched, current = [*matched, made], edited
                break
    return [*matched, *_others(tokens, matched, current, prediction)]


def _is_on_the_way(start: str, step: str, end: str) -> bool:
    """The original's lattice holds the cheapest alignments with replacing at a cost of 1, and at a cost of 2."""
    return any(
        distance(start, step, cost) + distance(step, end, cost) == distance(start, end, cost)
        for cost in (lambda *_: 1.0, lambda *_: 2.0)
    )


def _others(tokens: Sequence[str], matched: list[Span], current: str, prediction: str) -> list[Span]:
    """One edit for each run of remaining changes. They match nothing, so only their number and kinds are filled in."""
    words: list[str] = []
    barriers = []  # Words that a matched edit comes before. No other edit may reach across one.
    position = 0
    for span in matched:
        words += tokens[position : span.start]
        barriers.append(len(words))
        words.append(span.corrections[0])
        position = max(position, span.end)
    bounds = [0, *accumulate(map(len, [*words, *tokens[position:]]))]

    runs: list[list[Span]] = []
    previous_end = unchanged = 0
    for change in extract_spans(current, prediction):
        first, last = bisect_right(bounds, change.start) - 1, bisect_left(bounds, change.end)
        unchanged += max(first - previous_end, 0)
        if not runs or unchanged > MAX_UNCHANGED or any(previous_end <= barrier < first for barrier in barriers):
            runs.append([])
            unchanged = 0
        runs[-1].append(change)
        previous_end = last
    kinds = (
        kind_of("".join(current[c.start : c.end] for c in run), "".join(c.corrections[0] for c in run)) for run in runs
    )
    return [Span(-1, -1, ("",), kind) for kind in kinds]
