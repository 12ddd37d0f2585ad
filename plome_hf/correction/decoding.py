"""Decides the edits for some pieces of text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from plome_hf.correction.calibration import probabilities
from plome_hf.correction.evidence import Evidence, Examiner
from plome_hf.correction.features import UNCALIBRATED, replacement_choices
from plome_hf.correction.second_look import FAINT, second_look
from plome_hf.models import similarity
from plome_hf.text.edits import Alternative, Edit
from plome_hf.text.pieces import Piece

# Outside these first-pass scores a second pass seldom changes the decision, and it is the costly part.
UNSURE = (0.15, 0.93)


class Decoding(NamedTuple):
    """The pipeline's options that bear on the model."""

    threshold: float | None = None
    verify: bool = True
    similarity: str | None = None
    top_k: int | None = None
    batch_size: int | None = None

    def threshold_for(self, examiner: Examiner) -> float:
        return examiner.model.config.threshold if self.threshold is None else self.threshold


def decide(
    examiner: Examiner, pieces: Sequence[Piece], options: Decoding, calibration: Mapping[str, Any]
) -> list[list[Edit]]:
    """The edits for each piece, with offsets into the text that it came from. No score depends on the threshold."""
    threshold = options.threshold_for(examiner)

    def read(pieces: Sequence[Piece]) -> list[list[Edit]]:
        evidence = examiner.first_pass(pieces, options.similarity, options.batch_size)
        return replacements(examiner, pieces, evidence, options._replace(threshold=min(threshold, FAINT)), calibration)

    edits = read(pieces)
    if options.verify:
        second_look(read, pieces, edits)
    return [[edit for edit in found if edit["score"] > threshold] for found in edits]


def replacements(
    examiner: Examiner,
    pieces: Sequence[Piece],
    evidence: Evidence | None,
    options: Decoding,
    calibration: Mapping[str, Any],
) -> list[list[Edit]]:
    """The one-for-one edits that a first pass leads to."""
    edits: list[list[Edit]] = [[] for _ in pieces]
    if evidence is None:
        return edits
    scores = probabilities(replacement_choices(evidence, False), calibration.get("first_pass", UNCALIBRATED))
    if options.verify and "verified" in calibration:
        rows = unsure_rows(scores)
        if len(rows):
            examiner.second_pass(pieces, evidence, rows, options.batch_size)
            scores[rows] = probabilities(replacement_choices(evidence[rows], True), calibration["verified"])

    accepted = scores.amax(1) > options.threshold_for(examiner)
    scores, order = scores[accepted].sort(descending=True, stable=True)
    evidence = evidence[accepted]
    for number, position, candidates, chances, kind in zip(
        evidence.piece.tolist(),
        evidence.position.tolist(),
        evidence.candidates.gather(1, order).tolist(),
        scores.tolist(),
        _kinds(evidence.classes.gather(1, order[:, :1])[:, 0]),
        strict=True,
    ):
        ranked = [
            Alternative(corrected=examiner.ids.characters[candidate], score=round(chance, 4))
            for candidate, chance in zip(candidates[: options.top_k or 1], chances, strict=False)
            if chance > 0
        ]
        start = pieces[number].offsets[position]
        edit = Edit(
            start=start,
            end=start + 1,
            original=pieces[number].text[position],
            corrected=ranked[0]["corrected"],
            score=ranked[0]["score"],
            kind=options.similarity or kind,
        )
        if options.top_k:
            edit["alternatives"] = ranked
        edits[number].append(edit)
    return edits


def unsure_rows(scores: torch.Tensor) -> torch.Tensor:
    best = scores.amax(1)
    return ((best > UNSURE[0]) & (best < UNSURE[1])).nonzero()[:, 0]


def _kinds(classes: torch.Tensor) -> list[str]:
    pairs = zip(
        similarity.is_shape_error(classes).tolist(), similarity.resembles(classes, "sound").tolist(), strict=True
    )
    return ["shape" if shape else "sound" if sound else "other" for shape, sound in pairs]
