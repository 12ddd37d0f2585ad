"""Seq2Edit's tags: one edit for the start of a text, and one for each character."""

from collections.abc import Sequence
from typing import NamedTuple

from plome_hf.characters.confusion import are_confusable
from plome_hf.text.alignment import SWAPS, Step, align, swapped
from plome_hf.text.edits import Edit, apply_edits

# "swap-1-2" moves the tagged character past the next two. The paper has no swaps, and moves text in several rounds.
SWAP_LENGTHS = {f"swap-{first}-{second}": (first, second) for first, second in SWAPS}


class Tag(NamedTuple):
    """`operation` is "keep", "delete", "replace" by `character`, "append" `character`, or one of `SWAP_LENGTHS`."""

    operation: str
    character: str = ""


KEEP = Tag("keep")


def guided_cost(written: str, meant: str) -> float:
    """What replacing costs in the confusion-guided alignment."""
    return 0.5 if are_confusable(written, meant) else 1.0


def extract_tags(source: str, target: str, guided: bool = True) -> list[Tag]:
    """One round's tags toward `target`. Where a character needs several edits, the first is its tag.

    >>> extract_tags("们去去", "我们去")[0]
    Tag(operation='append', character='我')
    """
    tags = [KEEP] * (len(source) + 1)
    if source == target:
        return tags
    for step in align(source, target, guided_cost, True) if guided else align(source, target, swaps=True):
        place = step.start + bool(step.original)
        if step.cost and tags[place] == KEEP:
            tags[place] = _tag(step)
    return tags


def apply_tags(source: str, tags: Sequence[Tag]) -> str:
    return apply_edits(source, [as_edit(source, place, tag) for place, tag in enumerate(tags) if tag != KEEP])


def as_edit(text: str, place: int, tag: Tag, score: float = 1.0) -> Edit:
    """What a tag does. Place 0 is the start of the text, and 1 its first character."""
    start, end, corrected, kind = place - 1, place, tag.character, "other"
    if tag.operation == "append":
        start, kind = place, "missing"
    elif tag.operation == "delete":
        kind = "extra"
    elif tag.operation in SWAP_LENGTHS:
        first, second = SWAP_LENGTHS[tag.operation]
        end, kind = min(start + first + second, len(text)), "order"
        corrected = swapped(text[start:end], first)
    return Edit(start=start, end=end, original=text[start:end], corrected=corrected, score=score, kind=kind)


def _tag(step: Step) -> Tag:
    if len(step.original) > 1:
        fitting = (name for name, lengths in SWAP_LENGTHS.items() if sum(lengths) == len(step.original))
        return Tag(next(name for name in fitting if swapped(step.original, SWAP_LENGTHS[name][0]) == step.corrected))
    return Tag("append" if not step.original else "replace" if step.corrected else "delete", step.corrected)
