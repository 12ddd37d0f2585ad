"""How `plome evaluate` prints one file's scores."""

from plome_hf.evaluation.edit_scores import OUTCOMES
from plome_hf.evaluation.m2 import KINDS

Scores = dict[str, float]

_GROUPS = ("sentence_detection", "sentence_correction", "character_detection", "character_correction")
_LEVELS = {"character_m2": "M2 by character", "word_maxmatch": "MaxMatch by word"}


def table(name: str, scores: Scores, convention: str) -> str:
    title = f"{name}: {scores['sentences']:,} sentences"
    if scores.get("skipped"):
        title += f", and {scores['skipped']:,} of unequal length left out"
    lines = [title]
    for level, label in _LEVELS.items():
        if f"{level}_f0.5" in scores:
            lines.append(_row(f"{label}, %", "precision", "recall", "F0.5", "right", "wrong", "missed"))
            for kind, prefix in {"all edits": level, **{kind: f"{level}_{kind}" for kind in KINDS.values()}}.items():
                counts = (f"{scores[f'{prefix}_{outcome}']:,}" for outcome in OUTCOMES)
                lines.append(_row(kind, *_percents(scores, prefix, "precision", "recall", "f0.5"), *counts))
    lines.append(_row(f"{convention}, %", "precision", "recall", "F1", *["accuracy"] * (convention != "m2")))
    for group in _GROUPS:
        if figures := _percents(scores, group, "precision", "recall", "f1", "accuracy"):
            lines.append(_row(group.replace("_", " "), *figures))
    if scores["clean_sentences"]:
        lines.append(f"  clean sentences changed: {scores['false_alarm_rate']:.1%} of {scores['clean_sentences']:,}")
    return "\n".join(lines)


def _percents(scores: Scores, prefix: str, *measures: str) -> list[str]:
    return [f"{100 * scores[key]:.1f}" for measure in measures if (key := f"{prefix}_{measure}") in scores]


def _row(label: str, *cells: str) -> str:
    return f"  {label:<22}" + "".join(f"{cell:>10}" for cell in cells)
