"""One typo hides another, so doubtful characters near a sure fix are read again with that fix made."""

from collections.abc import Callable, Sequence

from plome_hf.text.edits import Edit
from plome_hf.text.pieces import Piece

# A character is read again if it scores between these, and one within REACH of it scores above them.
FAINT, SURE = 0.03, 0.6
REACH = 3


def second_look(
    read: Callable[[Sequence[Piece]], list[list[Edit]]], pieces: Sequence[Piece], edits: list[list[Edit]]
) -> None:
    """Revises `edits`, which are what `read` gave for `pieces`, down to a score of `FAINT`."""
    reopened = [
        (piece, found, ceilings)
        for piece, found in zip(pieces, edits, strict=True)
        if (ceilings := _ceilings(piece, found))
    ]
    if not reopened:
        return
    for (_, found, ceilings), revised in zip(reopened, read([_mended(*each) for each in reopened]), strict=True):
        for edit in revised:
            for scored in (edit, *edit.get("alternatives", ())):
                scored["score"] = min(scored["score"], ceilings[edit["start"]])
        found[:] = [edit for edit in found if edit["start"] not in ceilings] + revised


def _ceilings(piece: Piece, edits: list[Edit]) -> dict[int, float]:
    """The offsets to read again, each with the best score near it.

    An edit may score no more than the fix that revealed it, or a threshold between the two would keep only the edit.
    """
    scores = {piece.offsets.index(edit["start"]): edit["score"] for edit in edits}
    return {
        piece.offsets[position]: best
        for position, score in scores.items()
        if FAINT < score <= SURE
        and (best := max(scores.get(position + step, 0) for step in range(-REACH, REACH + 1))) > SURE
    }


def _mended(piece: Piece, edits: list[Edit], ceilings: dict[int, float]) -> Piece:
    """All of the piece, since a part of it might not show which script it is in."""
    fixes = {edit["start"]: edit["corrected"] for edit in edits if edit["score"] > SURE}
    text = "".join(map(fixes.get, piece.offsets, piece.text, strict=True))
    return Piece(text, piece.offsets, [position for position in piece.editable if piece.offsets[position] in ceilings])
