"""Refits a model's calibration, and with it the verifying pass, on pairs that it was not trained on."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from plome_hf.correction.calibration import fit, probabilities, signature
from plome_hf.correction.decoding import unsure_rows
from plome_hf.correction.pipeline import TextCorrectionPipeline

# With fewer positions to learn from, a fit is worse than none.
MIN_DOUBTS = 100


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
    rows = [
        (piece, target, importance[number] if importance else 1.0)
        for number, (source, target) in enumerate(pairs)
        if len(source) == len(target)
        for piece in corrector.preprocess(source)
    ]
    pieces = [piece for piece, _, _ in rows]
    with corrector.examining() as (examiner, _):
        evidence = examiner.first_pass(pieces, None, None)
    if evidence is None or len(evidence) < MIN_DOUBTS:
        return False

    found = [rows[number] for number in evidence.piece.tolist()]
    meant = [target[piece.offsets[i]] for (piece, target, _), i in zip(found, evidence.position.tolist(), strict=True)]
    answers = evidence.piece.new_tensor(examiner.ids.encode("".join(meant)))
    weights = evidence.margin.new_tensor([weight for _, _, weight in found])
    earlier = earlier or {}
    calibration = {"first_pass": fit(evidence, answers, False, weights, earlier.get("first_pass"))}

    unsure = unsure_rows(probabilities(evidence, calibration["first_pass"]))
    if len(unsure) >= (1 if "verified" in earlier else MIN_DOUBTS):
        with corrector.examining() as (examiner, _):
            examiner.second_pass(pieces, evidence, unsure, None)
        calibration["verified"] = fit(evidence[unsure], answers[unsure], True, weights[unsure], earlier.get("verified"))
    examiner.model.config.calibration = calibration | {"signature": signature(examiner.model)}
    return True
