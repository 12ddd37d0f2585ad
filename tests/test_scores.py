import random
from pathlib import Path

import numpy as np
import pytest

from plome_hf.evaluation.scores import CONVENTIONS, COUNT_KEYS, correction_scores

PAIRS = Path(__file__).resolve().parents[2] / "shared" / "data" / "pairs"

# Source, prediction, reference.
ROWS = [
    ("参家会议", "参加会议", "参加会议"),  # fixed
    ("我很高心", "我很高新", "我很高兴"),  # found, but fixed wrongly
    ("跳无唱哥", "跳舞唱哥", "跳舞唱歌"),  # half fixed
    ("对不气", "对不气", "对不起"),  # missed
    ("你好", "您好", "你好"),  # false alarm
    ("谢谢", "谢谢", "谢谢"),
]


def score(rows, convention="strict"):
    return correction_scores(*zip(*rows, strict=True), convention=convention)


def precision_and_recall(scores, group):
    return scores[f"{group}_precision"], scores[f"{group}_recall"]


def random_rows(seed):
    rng = random.Random(seed)
    references = ["".join(rng.choices("甲乙丙", k=rng.randint(1, 6))) for _ in range(30)]

    def noisy(text):
        return "".join(rng.choice("甲乙丙") if rng.random() < 0.25 else character for character in text)

    return [(noisy(reference), noisy(reference), reference) for reference in references]


def test_strict_scores():
    scores = score(ROWS)
    assert precision_and_recall(scores, "sentence_detection") == (2 / 4, 2 / 4)
    assert precision_and_recall(scores, "sentence_correction") == (1 / 4, 1 / 4)
    assert precision_and_recall(scores, "character_detection") == (3 / 4, 3 / 5)
    assert precision_and_recall(scores, "character_correction") == (2 / 4, 2 / 5)
    assert scores["character_correction_f1"] == pytest.approx(2 * 0.5 * 0.4 / 0.9)
    assert scores["false_alarm_rate"] == 1 / 2
    assert [scores[key] for key in COUNT_KEYS] == [6, 2, 0]


def test_plome_divides_character_corrections_by_detections():
    differences = dict(score(ROWS, "plome").items() - score(ROWS).items())
    assert differences == {"character_correction_precision": 2 / 3, "character_correction_f1": 1 / 2}


def test_sighan_counts_only_clean_sentences_as_false_positives():
    scores = score(ROWS, "sighan")
    assert precision_and_recall(scores, "sentence_detection") == (2 / 3, 2 / 4)
    assert precision_and_recall(scores, "sentence_correction") == (1 / 2, 1 / 4)


@pytest.mark.skipif(not PAIRS.is_dir(), reason="the SIGHAN release is not in ../shared")
def test_sighan_reproduces_the_bakeoff_toy_example():
    def sentences(name):
        for line in (PAIRS / "sighan15/release/Tool" / name).read_text("utf-8").splitlines():
            fields = [field.strip() for field in line.split(",")[1:]]
            edits = dict(zip(fields[::2], fields[1::2], strict=False))
            yield "".join(edits.get(str(position), "口") for position in range(1, 61))

    results, truths = sentences("SIGHAN15_Toy_Result.txt"), sentences("SIGHAN15_Toy_Truth.txt")
    scores = correction_scores(["口" * 60] * 10, results, truths, "sighan")
    measures = ("accuracy", "precision", "recall", "f1")
    assert [round(scores[f"sentence_detection_{key}"], 4) for key in measures] == [0.6, 0.8, 0.5714, 0.6667]
    assert [round(scores[f"sentence_correction_{key}"], 4) for key in measures] == [0.5, 0.75, 0.4286, 0.5455]
    assert round(scores["false_alarm_rate"], 4) == 0.3333


def test_a_reference_of_another_length_is_left_out():
    assert score([*ROWS, ("我去了了", "我去了啦", "我去了")]) == score(ROWS) | {"skipped": 1}


def test_a_prediction_of_another_length_is_a_wrong_change():
    scores = score([ROWS[0], ("对不气", "对不起啊", "对不起"), ("你好", "你", "你好")])
    assert precision_and_recall(scores, "sentence_detection") == (1 / 3, 1 / 2)
    assert precision_and_recall(scores, "character_correction") == (1 / 3, 1 / 2)
    assert scores["false_alarm_rate"] == 1


def test_any_accepted_reference_counts():
    scores = score([("它来了", "她来了", ["它来", "他来了", "她来了"]), ("他好", "他好", ["她好", "他好"])])
    assert scores["sentence_correction_f1"] == scores["sentence_correction_accuracy"] == 1


def test_nothing_to_score_gives_zeros():
    assert set(correction_scores([], [], []).values()) == {0}


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((["甲"], ["甲"], ["甲"], "loose"), ValueError, "'loose'.*strict, sighan, plome"),
        ((["甲"], [], ["甲"]), ValueError, "1 sources, 0 predictions and 1 references"),
        (("甲", "甲", "甲"), TypeError, "sources must be a list"),
        ((["甲"], [{"corrected_text": "甲"}], ["甲"]), TypeError, 'pass its "corrected_text"'),
        ((["甲"], [[1]], ["甲"]), TypeError, "mixes strings and token ids"),
        ((["甲"], ["甲"], [None]), TypeError, "Row 0 holds None"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        correction_scores(*arguments)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_properties(seed, convention):
    rows = random_rows(seed)
    scores = score(rows, convention)
    assert scores == score(rows[::-1], convention)
    assert scores == score([[np.array([ord(one) for one in text]) for text in row] for row in rows], convention)
    for key, value in scores.items():
        assert key in COUNT_KEYS or score(rows)[key] <= value <= 1
    for level in ("sentence", "character"):
        assert scores[f"{level}_correction_recall"] <= scores[f"{level}_detection_recall"]
        assert score([(source, right, right) for source, _, right in rows], convention)[f"{level}_correction_f1"] == 1
        assert score([(source, source, right) for source, _, right in rows], convention)[f"{level}_detection_f1"] == 0
