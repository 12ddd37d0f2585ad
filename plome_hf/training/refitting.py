"""Refits a model's calibration, and with it the verifying pass, on pairs that it was not trained on."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import torch

from plome_hf.correction import slip_features
from plome_hf.correction.calibration import Choices, fit, probabilities, signature
from plome_hf.correction.decoding import unsure_rows
from plome_hf.correction.evidence import Evidence, Examiner
from plome_hf.correction.features import replacement_choices
from plome_hf.correction.pipeline import TextCorrectionPipeline
from plome_hf.correction.slip_evidence import SlipExaminer, Slips
from plome_hf.models.modeling_seq2edit import Seq2EditForMaskedLM
from plome_hf.text.alignment import distance
from plome_hf.text.edits import Edit
from plome_hf.text.pieces import Piece
from plome_hf.text.tags import extract_tags

# With fewer positions to learn from, a fit is worse than none.
MIN_DOUBTS = 100
# What a fit is drawn toward, with no earlier one: the model's own probabilities.
_PRIOR = {"character_margin": 1.0} | slip_features.UNCALIBRATED


class _Row(NamedTuple):
    piece: Piece
    source: str
    target: str
    importance: float


class _Problem(NamedTuple):
    """The first arguments of `fit`."""

    choices: Choices
    right: torch.Tensor
    importance: torch.Tensor


def calibrate(
    corrector: TextCorrectionPipeline,
    pairs: Iterable[tuple[str, str]],
    importance: Sequence[float] | None = None,
    earlier: Mapping[str, Any] | None = None,
) -> bool:
    """Sets `corrector.model.config.calibration` from (source, target) pairs. Returns whether there were enough.

    Scores will suit text about as faulty as the pairs, so include clean ones. `importance` weighs each pair.
    `earlier` is the calibration from before training. Starting from it keeps what it learnt of real errors.

    >>> calibrate(corrector, [(row["source"], row["target"]) for row in load_pairs("dev.tsv")])
    True
    """
    earlier = earlier or {}
    calibration: dict[str, Any] = {}

    def solve(name: str, problem: _Problem) -> None:
        calibration[name] = fit(*problem, earlier.get(name, _PRIOR), pull=10 if name in earlier else 1)

    with corrector.examining() as (examiner, _):
        rows = [
            _Row(piece, source, target, importance[number] if importance else 1.0)
            for number, (source, target) in enumerate(pairs)
            if len(source) == len(target) or isinstance(examiner, SlipExaminer)
            for piece in corrector.preprocess(source)
        ]
        pieces = [row.piece for row in rows]
        if isinstance(examiner, SlipExaminer) and pieces:
            evidence, slips = examiner.examine(pieces, None, None)
            if slips and len(slips) >= MIN_DOUBTS:
                examiner.guess(slips)
                solve("slips_first_pass", _slip_problem(examiner, rows, slips, False))
                examiner.verify(pieces, slips, None)
                solve("slips_verified", _slip_problem(examiner, rows, slips, True))
        else:
            evidence = examiner.first_pass(pieces, None, None)

        if evidence is not None and len(evidence) >= MIN_DOUBTS:
            problem = _replacement_problem(examiner, rows, evidence, False)
            solve("first_pass", problem)
            unsure = unsure_rows(probabilities(problem.choices, calibration["first_pass"]))
            if len(unsure) >= (1 if "verified" in earlier else MIN_DOUBTS):
                examiner.second_pass(pieces, evidence, unsure, None)
                solve("verified", _replacement_problem(examiner, rows, evidence[unsure], True))
    if calibration:
        examiner.model.config.calibration = calibration | {"signature": signature(examiner.model)}
    return bool(calibration)


def _replacement_problem(examiner: Examiner, rows: list[_Row], evidence: Evidence, verified: bool) -> _Problem:
    @cache
    def aligned(source: str, target: str) -> str:
        if not isinstance(examiner.model, Seq2EditForMaskedLM):
            return target
        tags = extract_tags(source, target)[1:]
        return "".join(
            tag.character if tag.operation == "replace" else own for tag, own in zip(tags, source, strict=True)
        )

    found = [rows[number] for number in evidence.piece.tolist()]
    meant = [
        aligned(row.source, row.target)[row.piece.offsets[position]]
        for row, position in zip(found, evidence.position.tolist(), strict=True)
    ]
    answers = evidence.piece.new_tensor(examiner.ids.encode("".join(meant)))
    weights = evidence.margin.new_tensor([row.importance for row in found])
    return _Problem(replacement_choices(evidence, verified), evidence.candidates == answers[:, None], weights)


def _slip_problem(examiner: Examiner, rows: list[_Row], slips: Slips, verified: bool) -> _Problem:
    pieces, found = [row.piece for row in rows], [rows[number] for number in slips.piece.tolist()]
    edits = slip_features.slip_edits(pieces, slips, examiner.ids)
    width = slips.candidates.shape[1]
    right = [
        [_helps(edit, row) for edit in options] + [False] * (width - len(options))
        for row, options in zip(found, edits, strict=True)
    ]
    return _Problem(
        slip_features.slip_choices(pieces, slips, edits, verified),
        slips.piece.new_tensor(right).bool(),
        slips.odds.new_tensor([row.importance for row in found]),
    )


def _helps(edit: Edit, row: _Row) -> bool:
    """Judged by its effect, since several edits can have the same one: either of two doubled characters may go."""
    if row.source == row.target or not set(edit["corrected"]) <= set(row.target):
        return False
    offsets = [*row.piece.offsets, row.piece.offsets[-1] + 1]
    edited = row.source[: offsets[edit["start"]]] + edit["corrected"] + row.source[offsets[edit["end"]] :]
    return distance(edited, row.target, swaps=True) <= distance(row.source, row.target, swaps=True) - 1
