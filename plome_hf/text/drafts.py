"""A piece that is edited in rounds, and the way from its last state back to edits of the original text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from plome_hf.text.edits import Edit
from plome_hf.text.pieces import Piece
from plome_hf.text.scripts import HAN_CHARACTER

_RESHAPING = ("missing", "extra", "order")


class _Cell(NamedTuple):
    """A character of the draft. Slot 2i + 1 is the original's character i, and slot 2i the gap before it."""

    character: str
    slot: int
    editable: bool


class Draft:
    """Edits given to it index its own current text.

    >>> draft = Draft(Piece("去去园", [5, 6, 7], [0, 1, 2]))
    >>> draft.apply([Edit(start=1, end=2, original="去", corrected="", score=0.9, kind="extra")]), draft.piece.text
    (True, '去园')
    >>> [(edit["start"], edit["end"]) for edit in draft.edits()]
    [(6, 7)]
    """

    def __init__(self, piece: Piece) -> None:
        self._original = piece
        editable = set(piece.editable)
        self._cells = [_Cell(char, 2 * index + 1, index in editable) for index, char in enumerate(piece.text)]
        self._steps: dict[int, list[Edit]] = defaultdict(list)
        self._seen = {piece.text}
        self.piece = piece._replace(offsets=list(range(len(piece.text))))

    def allows(self, edit: Edit) -> bool:
        """Only editable characters change, none moves across markup, and an insertion needs one to attach to."""
        cells = self._cells[edit["start"] : edit["end"]]
        if not cells:
            before, after = self._cells[: edit["start"]][-1:], self._cells[edit["start"] :][:1]
            # The gap is the next character's, if that is Han, so that no two pieces can both fill it.
            return any(cell.editable for cell in (after if after and _is_han(after[0].character) else before))
        first, last = cells[0].slot, cells[-1].slot
        unbroken = self._span(last)[1] - self._span(first)[0] == (last + 1) // 2 - first // 2
        return unbroken and all(cell.editable for cell in cells)

    def apply(self, edits: Iterable[Edit]) -> bool:
        """Makes edits that are allowed and do not overlap. Returns whether the text is now one it has not been."""
        for edit in sorted(edits, key=lambda edit: (edit["start"], edit["end"]), reverse=True):
            start, end = edit["start"], edit["end"]
            previous = self._cells[start - 1].slot if start else 0
            slots = [cell.slot for cell in self._cells[start:end]] or [previous + previous % 2]
            for slot in slots:
                self._steps[slot].append(edit)
            self._cells[start:end] = [_Cell(*cell, True) for cell in zip(edit["corrected"], slots, strict=False)]
        text = "".join(cell.character for cell in self._cells)
        if text != self.piece.text:
            editable = [index for index, cell in enumerate(self._cells) if cell.editable]
            self.piece = Piece(text, list(range(len(text))), editable)
        is_new = text not in self._seen
        self._seen.add(text)
        return is_new

    def edits(self) -> list[Edit]:
        """What has changed, with offsets into the text that the piece came from. Each scores as its weakest step."""
        edits = []
        for first, last in self._stretches():
            original = self._original.text[first // 2 : (last + 1) // 2]
            corrected = "".join(cell.character for cell in self._cells if first <= cell.slot <= last)
            if original == corrected or not (corrected or self._leaves_a_neighbour(first, last)):
                continue
            steps = [step for slot in range(first, last + 1) for step in self._steps.get(slot, ())]
            edit = Edit(
                start=self._span(first)[0],
                end=self._span(last)[1],
                original=original,
                corrected=corrected,
                score=min(step["score"] for step in steps),
                kind=_kind(original, corrected, steps),
            )
            if "alternatives" in steps[0]:
                own = steps[0]["alternatives"] if len(steps) == 1 else []
                edit["alternatives"] = own or [{"corrected": corrected, "score": edit["score"]}]
            edits.append(edit)
        return edits

    def _stretches(self) -> Iterator[tuple[int, int]]:
        """Touching deletions, insertions and swaps make one edit, since half of one would be damage."""
        stretches: list[list[int]] = []
        for slot in sorted(self._steps):
            last = stretches[-1][-1] if stretches else None
            touches = last is not None and self._span(last)[1] == self._span(slot)[0]
            if touches and all(any(s["kind"] in _RESHAPING for s in self._steps[each or 0]) for each in (last, slot)):
                stretches[-1].append(slot)
            else:
                stretches.append([slot])
        return ((slots[0], slots[-1]) for slots in stretches)

    def _leaves_a_neighbour(self, first: int, last: int) -> bool:
        """A deletion with no Han character beside it would empty a pair of marks, or join two numbers."""
        text, offsets, _ = self._original
        beside = ((first // 2 - 1, self._span(first)[0] - 1), ((last + 1) // 2, self._span(last)[1]))
        return any(0 <= i < len(text) and offsets[i] == offset and _is_han(text[i]) for i, offset in beside)

    def _span(self, slot: int) -> tuple[int, int]:
        text, offsets, _ = self._original
        index = slot // 2
        if slot % 2:
            return offsets[index], offsets[index] + 1
        offset = offsets[index] if _is_han(text[index : index + 1]) else offsets[index - 1] + 1
        return offset, offset


def _kind(original: str, corrected: str, steps: list[Edit]) -> str:
    if not original or not corrected:
        return "extra" if original else "missing"
    if sorted(original) == sorted(corrected):
        return "order"
    return "other" if any(step["kind"] in _RESHAPING for step in steps) else steps[-1]["kind"]


def _is_han(character: str) -> bool:
    return HAN_CHARACTER.match(character) is not None
