import evaluate
import numpy as np
import pytest

import plome_hf
from plome_hf.evaluation.scores import CONVENTIONS, correction_scores

TEXTS = {
    "sources": ["参家会议", "它来了", "我很高心", "你好"],
    "predictions": ["参加会议", "她来了", "我很高新", "您好"],
    "references": ["参加会议", ["他来了", "她来了"], "我很高兴", "你好"],
}


@pytest.fixture
def metric(tmp_path):
    return evaluate.load(plome_hf.METRIC_PATH, cache_dir=str(tmp_path))


def test_every_convention_matches_the_function(metric):
    for convention in CONVENTIONS:
        assert metric.compute(**TEXTS, convention=convention) == correction_scores(**TEXTS, convention=convention)


def test_token_ids(metric):
    ids = {"sources": [[1, 2], [3, 4]], "predictions": [[1, 5], [3, 6]], "references": [[1, 5], [3, 4]]}
    assert metric.compute(**ids) == correction_scores(**ids)
    assert metric.compute(**{name: np.array(rows) for name, rows in ids.items()}) == correction_scores(**ids)


def test_sentences_added_one_at_a_time(metric):
    for source, prediction, reference in zip(*TEXTS.values(), strict=True):
        metric.add(sources=source, prediction=prediction, reference=reference)
    assert metric.compute() == correction_scores(**TEXTS)


def test_bad_calls_are_refused(metric):
    with pytest.raises(ValueError, match="sources"):
        metric.compute(predictions=["甲"], references=["甲"])
    with pytest.raises(TypeError, match="corrected_text"):
        metric.compute(sources=["甲"], predictions=[{"corrected_text": "甲"}], references=["甲"])
    with pytest.raises(TypeError, match="average"):
        metric.compute(**TEXTS, average="macro")
