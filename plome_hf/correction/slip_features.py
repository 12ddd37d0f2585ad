"""The named features of an insertion, a deletion or a swap, which a calibration weighs."""

from collections.abc import Sequence
from math import log
from typing import Any

import torch

from plome_hf.characters import lexicon, ngrams
from plome_hf.correction.calibration import Choices
from plome_hf.correction.features import FLOOR, run_features
from plome_hf.correction.slip_evidence import Slips
from plome_hf.models.modeling_plome import IMPOSSIBLE
from plome_hf.models.modeling_seq2edit import APPEND, DELETE, OPERATIONS
from plome_hf.text.edits import Edit
from plome_hf.text.pieces import Piece
from plome_hf.text.tags import Tag, as_edit
from plome_hf.text.tokens import CharacterIds

# Without calibration, a score is the operation's probability times the character's.
UNCALIBRATED = dict.fromkeys(("append_odds", "append_character", "delete_odds", "swap_odds"), 1.0)
_LEAST_CHARACTER = -7.0
_MEASURES = ("short_word_written", "long_word_written", "short_word", "long_word", "length", "repeats", "particle")


def slip_edits(pieces: Sequence[Piece], slips: Slips, ids: CharacterIds) -> list[list[Edit]]:
    """What each row's candidates would do to its piece's text, as far as they have any chance."""
    counts = (slips.character > _LEAST_CHARACTER).sum(1).clamp(min=1)
    columns = (slips.piece, slips.place, slips.operation, slips.candidates, counts)
    return [
        [
            as_edit(
                pieces[number].text,
                place,
                Tag(OPERATIONS[operation], ids.characters.get(token, "") * (operation == APPEND)),
            )
            for token in tokens[:count]
        ]
        for number, place, operation, tokens, count in zip(*(column.tolist() for column in columns), strict=True)
    ]


def slip_choices(pieces: Sequence[Piece], slips: Slips, edits: list[list[Edit]], verified: bool) -> Choices:
    """Appending, deleting and swapping each have their own weights."""
    width = slips.candidates.shape[1]
    counts = slips.piece.new_tensor(list(map(len, edits)))
    listed = torch.arange(width, device=counts.device) < counts[:, None]
    found = [(pieces[n].text, edit) for n, row in zip(slips.piece.tolist(), edits, strict=True) for edit in row]

    def spread(rows: Any) -> torch.Tensor:
        values = slips.odds.new_tensor(rows)
        return values.new_zeros(*listed.shape, values.shape[1]).index_put_((listed,), values)

    edited, written = (
        spread(ngrams.measure([(text, edit["start"], edit["end"], edit["corrected"]) for text, edit in found])),
        spread(ngrams.measure([(text, edit["start"], edit["end"], edit["original"]) for text, edit in found])),
    )
    shared = {"bias": torch.ones_like(slips.character), "odds": slips.odds[:, None]}
    shared |= dict(zip(_MEASURES, spread([_measure(*each) for each in found]).unbind(-1), strict=True))
    shared |= run_features(edited, written)
    masked = {"masked": slips.masked.clamp(min=-FLOOR), "masked_probability": slips.masked.exp()} if verified else {}
    groups = (
        ("append", slips.operation == APPEND, masked | {"character": slips.character.clamp(min=-FLOOR)}),
        ("delete", slips.operation == DELETE, masked),
        ("swap", slips.operation > DELETE, masked | {"words": slips.operation[:, None] > DELETE + 1}),
    )
    named = {
        f"{group}_{name}": value * rows[:, None]
        for group, rows, own in groups
        for name, value in (shared | own).items()
    }
    return Choices(named, listed & (slips.character > IMPOSSIBLE))


def _measure(text: str, edit: Edit) -> list[float]:
    start, end, moved = edit["start"], edit["end"], edit["original"] or edit["corrected"]
    edited = text[:start] + edit["corrected"] + text[end:]
    return [
        *lexicon.words_over(text, start, end),
        *lexicon.words_over(edited, start, start + len(edit["corrected"])),
        log(min(max(len(text), 8), 80)),
        moved in text[max(start - 2, 0) : start] or moved in text[end : end + 2],
        moved in "的了",
    ]
