"""Detection and correction scores, at character and sentence level."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral

CONVENTIONS = ("strict", "sighan", "plome")
COUNT_KEYS = ("sentences", "clean_sentences", "skipped")

Sentence = str | Sequence[int]


@dataclass
class _Tally:
    """Counts of one unit: characters or sentences."""

    faulty: int = 0
    changed: int = 0
    detected: int = 0
    corrected: int = 0


def correction_scores(
    sources: Iterable[Sentence],
    predictions: Iterable[Sentence],
    references: Iterable[Sentence | Sequence[str]],
    convention: str = "strict",
) -> dict[str, float]:
    """Score predictions against references, as fractions. A ratio over nothing is 0.

    Sentences are strings or sequences of token ids, and a reference may be a list of accepted strings. A row with no
    reference as long as its source is left out and counted in `skipped`. `convention` decides what precision divides
    by: "strict" (every change), "sighan" (the bake-off's scorer) or "plome" (the authors' code).

    >>> scores = correction_scores(["参家会议", "你好"], ["参加会议", "您好"], ["参加会议", "你好"])
    >>> scores["sentence_correction_precision"], scores["sentence_correction_recall"], scores["false_alarm_rate"]
    (0.5, 1.0, 1.0)
    """
    if convention not in CONVENTIONS:
        raise ValueError(
            f"Unknown convention {convention!r}; choose one of {', '.join(CONVENTIONS)}, or edit_scores for M2."
        )
    characters, sentences = _Tally(), _Tally()
    scored = skipped = false_alarms = 0
    for source, prediction, accepted in checked_rows(sources, predictions, references):
        aligned = [reference for reference in accepted if len(reference) == len(source)]
        if not aligned:
            skipped += 1
            continue
        row = _compare(source, prediction, aligned)
        characters.faulty += row.faulty
        characters.changed += row.changed
        characters.detected += row.detected
        characters.corrected += row.corrected
        scored += 1
        false_alarms += row.changed > 0 and row.faulty == 0
        sentences.faulty += row.faulty > 0
        sentences.changed += row.changed > 0
        sentences.detected += 0 < row.faulty == row.changed == row.detected
        sentences.corrected += 0 < row.faulty == row.changed == row.corrected

    scores: dict[str, float] = {}
    clean = scored - sentences.faulty
    for task, hits in (("detection", sentences.detected), ("correction", sentences.corrected)):
        # The bake-off counts a wrong edit of a faulty sentence as a miss only, never as a false positive.
        attempts = hits + false_alarms if convention == "sighan" else sentences.changed
        scores |= precision_recall_f1(f"sentence_{task}", hits, attempts, sentences.faulty)
        scores[f"sentence_{task}_accuracy"] = ratio(hits + clean - false_alarms, scored)
    scores |= precision_recall_f1("character_detection", characters.detected, characters.changed, characters.faulty)
    # PLOME's code asks only how many of the detected characters were then put right.
    attempts = characters.detected if convention == "plome" else characters.changed
    scores |= precision_recall_f1("character_correction", characters.corrected, attempts, characters.faulty)
    scores["false_alarm_rate"] = ratio(false_alarms, clean)
    return scores | {"sentences": scored, "clean_sentences": clean, "skipped": skipped}


def checked_rows(
    sources: Iterable[Sentence], predictions: Iterable[Sentence], references: Iterable[Sentence | Sequence[str]]
) -> Iterable[tuple[Sentence, Sentence, list[Sentence]]]:
    """Check the arguments, and give each row's source, prediction and accepted references."""
    columns: list[list[object]] = []
    for name, column in (("sources", sources), ("predictions", predictions), ("references", references)):
        if isinstance(column, str):
            raise TypeError(f"{name} must be a list of sentences, not the string {column!r:.40}; put it in a list.")
        columns.append(list(column))
    if len({len(column) for column in columns}) > 1:
        sizes = "{} sources, {} predictions and {} references".format(*map(len, columns))
        raise ValueError(f"Got {sizes}; give one of each per sentence.")
    for index, (source, prediction, reference) in enumerate(zip(*columns, strict=True)):
        several = isinstance(source, str) and isinstance(reference, list | tuple) and len(reference) > 0
        accepted = reference if several and isinstance(reference, Iterable) else [reference]
        row = [_sentence(item, index) for item in (source, prediction, *accepted)]
        if len({type(item) for item in row}) > 1:
            shown = f"{source!r:.40}, {prediction!r:.40}, {reference!r:.40}"
            raise TypeError(f"Row {index} ({shown}) mixes strings and token ids; use one kind throughout.")
        yield row[0], row[1], row[2:]


def _sentence(item: object, index: int) -> Sentence:
    if hasattr(item, "tolist"):  # arrays and tensors
        item = item.tolist()
    if isinstance(item, str):
        return item
    if isinstance(item, list | tuple) and all(isinstance(token, Integral) for token in item):
        return tuple(item)
    remedy = 'pass its "corrected_text"' if isinstance(item, dict) else "pass a string or a sequence of token ids"
    raise TypeError(f"Row {index} holds {item!r:.60}; {remedy}.")


def _compare(source: Sentence, prediction: Sentence, references: list[Sentence]) -> _Tally:
    """Count one sentence's characters, against the reference closest to the prediction."""
    if len(prediction) != len(source):
        # No position can be compared, so this is one wrong change that fixes nothing.
        return _Tally(faulty=len(_differences(source, references[0])), changed=1)
    reference = min(references, key=lambda candidate: len(_differences(prediction, candidate)))
    faulty, changed = _differences(source, reference), _differences(source, prediction)
    detected = faulty & changed
    return _Tally(len(faulty), len(changed), len(detected), len(detected - _differences(prediction, reference)))


def _differences(first: Sentence, second: Sentence) -> set[int]:
    return {position for position in range(len(first)) if first[position] != second[position]}


def precision_recall_f1(prefix: str, hits: int, attempts: int, faulty: int) -> dict[str, float]:
    return {
        f"{prefix}_precision": ratio(hits, attempts),
        f"{prefix}_recall": ratio(hits, faulty),
        f"{prefix}_f1": ratio(2 * hits, attempts + faulty),
    }


def ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
