"""Decides a grammar model's edits, in rounds: each sentence that changed is read again."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch

from plome_hf.correction.calibration import probabilities
from plome_hf.correction.decoding import Decoding, replacements
from plome_hf.correction.slip_evidence import SlipExaminer, Slips
from plome_hf.correction.slip_features import UNCALIBRATED, slip_choices, slip_edits
from plome_hf.text.drafts import Draft
from plome_hf.text.edits import Alternative, Edit
from plome_hf.text.pieces import Piece


def revise(
    examiner: SlipExaminer, pieces: Sequence[Piece], options: Decoding, calibration: Mapping[str, Any]
) -> list[list[Edit]]:
    """The edits for each piece, with offsets into the text that it came from."""
    config = examiner.model.config
    drafts = changing = [Draft(piece) for piece in pieces]
    for _ in range(config.max_rounds):
        current = [draft.piece for draft in changing]
        evidence, slips = examiner.examine(current, options.similarity, options.batch_size)
        found = replacements(examiner, current, evidence, options, calibration)
        for number, edit in _accepted(examiner, current, slips, options, calibration) if slips else ():
            found[number].append(edit)
        changing = [
            draft
            for draft, edits in zip(changing, found, strict=True)
            if edits
            and draft.apply(_compatible(filter(draft.allows, edits)))
            and draft.piece.editable
            and len(draft.piece.text) + 2 <= config.max_position_embeddings
        ]
        if not changing:
            break
    return [draft.edits() for draft in drafts]


def _accepted(
    examiner: SlipExaminer, pieces: Sequence[Piece], slips: Slips, options: Decoding, calibration: Mapping[str, Any]
) -> Iterable[tuple[int, Edit]]:
    """Each insertion, deletion and swap that scores enough, with its piece's number."""
    if options.verify:
        examiner.verify(pieces, slips, options.batch_size)
    else:
        examiner.guess(slips)
    edits = slip_edits(pieces, slips, examiner.ids)
    weights = calibration.get("slips_verified" if options.verify else "slips_first_pass", UNCALIBRATED)
    scores: torch.Tensor = probabilities(slip_choices(pieces, slips, edits, options.verify), weights)
    for number, row, chances in zip(slips.piece.tolist(), edits, scores.tolist(), strict=True):
        ranked = sorted(zip(chances, row, strict=False), key=lambda pair: -pair[0])
        chance, edit = ranked[0]
        if chance > options.threshold_for(examiner):
            edit["score"] = round(chance, 4)
            if options.top_k:
                edit["alternatives"] = [
                    Alternative(corrected=other["corrected"], score=round(score, 4))
                    for score, other in ranked[: options.top_k]
                ]
            yield number, edit


def _compatible(edits: Iterable[Edit]) -> list[Edit]:
    """Edits side by side may be two cures for one fault, so the weaker waits to be judged again in the next round."""
    chosen: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (-edit["score"], edit["start"], edit["end"])):
        if not any(_clash(edit, other) for other in chosen):
            chosen.append(edit)
    return chosen


def _clash(first: Edit, second: Edit) -> bool:
    between = max(first["start"], second["start"]) - min(first["end"], second["end"])
    # Two replacements mend a word together, and two deletions remove one.
    lengths = {(len(edit["original"]), len(edit["corrected"])) for edit in (first, second)}
    return between < (0 if lengths in ({(1, 1)}, {(1, 0)}) else 2)
