"""M2 scores: precision, recall and F0.5 over edits of any length."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate

from plome_hf.evaluation.m2 import KINDS, Annotated, Span, extract_spans, is_word_level
from plome_hf.evaluation.maxmatch import best_reading
from plome_hf.evaluation.scores import checked_rows, precision_recall_f1, ratio

OUTCOMES = ("true_positives", "false_positives", "false_negatives")

# Edits, by outcome and kind.
Counts = Counter[tuple[str, str]]


def edit_scores(
    sources: Iterable[str], predictions: Iterable[str], references: Iterable[str | Sequence[str]]
) -> dict[str, float]:
    """Character-level M2 scores against corrected texts of any length. A reference may be a list of accepted ones.

    >>> edit_scores(["我们去去公园"], ["我们去公园"], ["我们去公园"])["character_m2_f0.5"]
    1.0
    """
    sentences, predicted = [], []
    for source, prediction, accepted in checked_rows(sources, predictions, references):
        if not isinstance(source, str):
            raise TypeError("M2 scores need strings, not token ids.")
        sentences.append(Annotated(source, [extract_spans(source, str(target)) for target in accepted]))
        predicted.append(str(prediction))
    return m2_scores(sentences, predicted)


def m2_scores(sentences: Sequence[Annotated], predictions: Sequence[str | Annotated]) -> dict[str, float]:
    """Scores against an M2 file: word-level MaxMatch if it is cut into words, and otherwise ChERRANT's, by character.

    The keys say which. A prediction is a corrected text, or a sentence of another M2 file, whose edits are taken as
    they stand. Of several annotators, each sentence takes the one that is best for the running total.

    >>> gold = read_m2("test.word.m2")
    >>> results = corrector([sentence.text for sentence in gold])
    >>> m2_scores(gold, [result["corrected_text"] for result in results])["word_maxmatch_f0.5"]
    """
    if len(sentences) != len(predictions):
        raise ValueError(f"Got {len(sentences)} sentences and {len(predictions)} predictions; give one for each.")
    by_word = is_word_level(sentences)
    total: Counts = Counter()
    faulty = changed = corrected = false_alarms = 0
    for sentence, prediction in zip(sentences, predictions, strict=True):
        text = prediction if isinstance(prediction, str) else prediction.targets()[0]
        if isinstance(prediction, Annotated):
            readings = prediction.annotations[:1] * len(sentence.annotations)
        elif by_word:
            readings = [best_reading(sentence.tokens, text, gold) for gold in sentence.annotations]
        else:
            readings = _by_character(sentence, text)
        best = max(map(_count, readings, sentence.annotations, strict=True), key=partial(_merit, total))
        total += best

        targets = sentence.targets()
        is_faulty = sentence.text not in targets or (text != sentence.text and text in targets)
        faulty += is_faulty
        changed += text != sentence.text
        corrected += is_faulty and text in targets
        false_alarms += not is_faulty and text != sentence.text

    level = "word_maxmatch" if by_word else "character_m2"
    scores = _summary(level, total)
    for kind in KINDS.values():
        scores |= _summary(f"{level}_{kind}", Counter({key: count for key, count in total.items() if key[1] == kind}))
    clean = len(sentences) - faulty
    scores |= precision_recall_f1("sentence_correction", corrected, changed, faulty)
    return scores | {
        "false_alarm_rate": ratio(false_alarms, clean),
        "sentences": len(sentences),
        "clean_sentences": clean,
    }


def _by_character(sentence: Annotated, prediction: str) -> list[list[Span]]:
    """The prediction's edits, once for each annotator. An annotator's own text is read as that annotator's edits."""
    # Even a file of characters has a few longer tokens, such as numbers.
    places = {offset: place for place, offset in enumerate([0, *accumulate(map(len, sentence.tokens))])}
    spans = [
        span._replace(start=places.get(span.start, -1), end=places.get(span.end, -1))
        for span in extract_spans(sentence.text, prediction)
    ]
    return [
        gold if target == prediction else spans
        for gold, target in zip(sentence.annotations, sentence.targets(), strict=True)
    ]


def _count(predicted: list[Span], gold: list[Span]) -> Counts:
    counts: Counts = Counter()
    missed = list(gold)
    for span in predicted:
        match = next((g for g in missed if g[:2] == span[:2] and span.corrections[0] in g.corrections), None)
        if match:
            missed.remove(match)
        counts[("true_positives", match.kind) if match else ("false_positives", span.kind)] += 1
    return counts + Counter(("false_negatives", span.kind) for span in missed)


def _outcomes(counts: Counts) -> list[int]:
    return [sum(counts[outcome, kind] for kind in KINDS.values()) for outcome in OUTCOMES]


def _f_half(hits: int, wrong: int, missed: int) -> float:
    return ratio(5 * hits, 5 * hits + 4 * wrong + missed)


def _merit(total: Counts, counts: Counts) -> tuple[float, int, int, int]:
    hits, wrong, missed = _outcomes(counts)
    return round(_f_half(*_outcomes(total + counts)), 4), hits, -wrong, -missed


def _summary(prefix: str, counts: Counts) -> dict[str, float]:
    hits, wrong, missed = _outcomes(counts)
    figures = {"precision": ratio(hits, hits + wrong), "recall": ratio(hits, hits + missed)}
    figures |= {"f0.5": _f_half(hits, wrong, missed), **dict(zip(OUTCOMES, (hits, wrong, missed), strict=True))}
    return {f"{prefix}_{name}": value for name, value in figures.items()}
