import json
import random
from collections import Counter

import pytest
import torch

from plome_hf import DataCollatorForMasc, PlomeForMaskedLM, from_bert
from plome_hf.characters import tables
from plome_hf.cli.main import main


def draws(collator, text, count):
    rng = random.Random(0)
    return [collator.pair({"text": text}, rng) for _ in range(count)]


def kind(written):
    reading = tables.readings(written)[0]
    if written == "是" or reading[:-1] not in ("shi", "si"):
        return "kept" if written == "是" else "shape"
    return reading[:-1], reading[-1] == "4"


@pytest.mark.parametrize(
    ("switches", "expected"),
    [({}, [0.4, 0.15, 0.15, 0.1, 0.1, 0.1]), ({"shapes": False}, [0.45, 0.169, 0.169, 0.112, 0, 0.1])],
)
def test_replacement_rates(tokenizer, switches, expected):
    pairs = draws(DataCollatorForMasc(tokenizer, **switches), "是" * 100, 500)
    kinds = Counter(kind(char) for pair in pairs for char, meant in zip(*pair, strict=True) if meant)
    assert kinds.total() / 50_000 == pytest.approx(0.15, abs=0.005)
    order = [("shi", True), ("shi", False), ("si", True), ("si", False), "shape", "kept"]
    assert [kinds[name] / kinds.total() for name in order] == pytest.approx(expected, abs=0.02)


def test_without_tones_each_homophone_is_equally_likely(tokenizer):
    pairs = draws(DataCollatorForMasc(tokenizer, tones=False, shapes=False), "是" * 100, 1000)
    counts = Counter(char for source, _ in pairs for char in source if kind(char)[0] == "shi")
    assert max(counts.values()) < 1.35 * min(counts.values())


@pytest.mark.parametrize(
    ("text", "switches", "together"),
    [
        ("我的", {}, 0.1 / 2),
        ("政府", {}, 0.15 + 0.85 * 0.1 / 2),
        ("政府", {"ngrams": False}, 0),
    ],
)
def test_pairs_and_whole_words(tokenizer, text, switches, together):
    pairs = draws(DataCollatorForMasc(tokenizer, probability=0.5, **switches), text, 4000)
    assert sum(all(meant) for _, meant in pairs) / 4000 == pytest.approx(together, abs=0.015)


def test_detection_is_scored_on_every_character(tiny_bert):
    model, tokenizer = from_bert(tiny_bert, use_detection_head=True, use_pinyin_head=False)
    ids = tokenizer("参家会议。", return_tensors="pt").input_ids
    labels = torch.full_like(ids, -100)
    labels[0, 2] = tokenizer.convert_tokens_to_ids("加")
    output = model(ids, labels=labels)
    detection = torch.nn.BCEWithLogitsLoss(reduction="sum")(output.detection_logits[0, 1:5], torch.eye(4)[1])
    torch.testing.assert_close(output.loss, detection - output.char_logits[0, 2].log_softmax(0)[labels[0, 2]])


def test_the_head_is_added_to_plain_bert_and_carries_on(tiny_bert, tmp_path):
    text, pairs, first, second = (tmp_path / name for name in ("text.txt", "pairs.tsv", "first", "second"))
    text.write_text("请准时参加会议。\n", "utf-8")
    pairs.write_text("参家会议\t参加会议\n", "utf-8")
    plain = json.dumps(dict.fromkeys(("use_pinyin", "use_strokes", "use_pinyin_head", "use_similarity_bonus"), False))
    options = ["--masking", "masc", "--model", str(tiny_bert), "--config", plain, "--max-steps", "2"]
    assert main(["pretrain", str(text), "--output", str(first), *options]) == 0
    assert main(["train", str(pairs), "--model", str(first), "--output", str(second), "--max-steps", "2"]) == 0
    before, after = (PlomeForMaskedLM.from_pretrained(folder).detection_head.weight for folder in (first, second))
    assert 0 < (after - before).abs().max() < 0.005
    assert main(["pretrain", str(text), "--output", str(tmp_path / "third"), *options, "--without", "detection"]) == 0
    assert PlomeForMaskedLM.from_pretrained(tmp_path / "third").detection_head is None
