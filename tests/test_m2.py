import json
import os
from pathlib import Path

import evaluate
import pytest

from plome_hf import METRIC_PATH, edit_scores, load_pairs, m2_scores, read_m2, read_pairs
from plome_hf.cli.main import main
from plome_hf.evaluation.m2 import extract_spans

EXAMPLE = Path(__file__).parents[2] / "shared" / "data" / "m2-example"
WORDS = """S 我们 昨天 去 去 公园 ， 天气 很 好 。
A 3 4|||R|||-NONE-|||REQUIRED|||-NONE-|||0
A 5 5|||M|||玩||散步|||REQUIRED|||-NONE-|||0
A 2 4|||S|||去 了|||REQUIRED|||-NONE-|||1

S 它 虽然 不 大
A 0 2|||W|||虽然 它|||REQUIRED|||-NONE-|||0

S 你好 。
A -1 -1|||noop|||-NONE-|||REQUIRED|||-NONE-|||0
"""


@pytest.fixture
def words(tmp_path):
    (tmp_path / "gold.txt").write_text(WORDS, "utf-8")
    return tmp_path / "gold.txt"


def outcomes(scores, prefix):
    return [scores[f"{prefix}_{name}"] for name in ("true_positives", "false_positives", "false_negatives")]


@pytest.mark.skipif(not EXAMPLE.is_dir(), reason="ChERRANT's sample is not in the repository")
def test_cherrants_sample():
    scores = m2_scores(read_m2(EXAMPLE / "demo.ref.m2.char"), read_m2(EXAMPLE / "demo.hyp.m2.char"))
    assert outcomes(scores, "character_m2") == [8, 19, 35]
    assert round(scores["character_m2_f0.5"], 4) == 0.2649


@pytest.mark.parametrize(
    ("prediction", "expected"),
    [
        ("我们昨天去公园玩，天气很好。", [2, 0, 0]),
        ("我们昨天去公园散步，天气很好。", [2, 0, 0]),
        ("我们昨天去公园，天气很好。", [1, 0, 1]),
        ("我们昨天去了公园，天气很好。", [1, 0, 0]),
        ("我们昨天去去公园，天气很好。", [0, 0, 1]),
        # Wrong changes with at most two words between them are one edit.
        ("他们昨天去了公园，天色很坏。", [1, 2, 0]),
        ("他们昨天去去公园，天气很坏。", [0, 2, 1]),
    ],
)
def test_maxmatch(words, prediction, expected):
    assert outcomes(m2_scores(read_m2(words)[:1], [prediction]), "word_maxmatch") == expected


def test_characters_and_kinds():
    sources = ["我们去去公园", "它虽然不大", "参家会", "你好"]
    scores = edit_scores(
        sources, ["我们去公园", "虽然它不大", "参加会", "你好吗"], ["我们去公园", "虽然它不大", ["参加会议"], "你好"]
    )
    by_kind = {kind: outcomes(scores, f"character_m2_{kind}") for kind in ("missing", "extra", "replaced", "order")}
    assert by_kind == {"missing": [0, 1, 1], "extra": [1, 0, 0], "replaced": [1, 0, 0], "order": [1, 0, 0]}
    assert (scores["character_m2_f0.5"], scores["false_alarm_rate"]) == (0.75, 1)
    assert (scores["sentence_correction_precision"], scores["sentence_correction_recall"]) == (2 / 4, 2 / 3)
    assert [span[:3] for span in extract_spans("它虽然不大", "虽然它不大")] == [(0, 3, ("虽然它",))]


def test_the_metric():
    rows = {"sources": ["我们去去", "好"], "predictions": ["我们去", "好"], "references": ["我们去", ["很好", "好的"]]}
    assert evaluate.load(METRIC_PATH).compute(**rows, convention="m2")["character_m2_recall"] == 0.5


def test_long_texts_are_refused_only_if_they_are_unlike():
    text = "我们去公园。" * 500
    assert edit_scores([text[1:]], [text], [text])["character_m2_f0.5"] == 1
    with pytest.raises(ValueError, match="3,000 characters"):
        edit_scores([text], [text[:1000]], [text])


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff\n" + text.replace("\n", " \r\n")])
def test_m2_files_are_pair_files(words, saved):
    words.write_bytes(saved(WORDS).encode())
    pairs = list(read_pairs(words))
    assert pairs[0].targets == ("我们昨天去公园玩，天气很好。", "我们昨天去了公园，天气很好。")
    assert pairs[1:] == [("它虽然不大", ("虽然它不大",)), ("你好。", ("你好。",))]
    assert len(load_pairs(words, any_length=True)) == 4


def test_a_table_that_starts_like_m2_is_a_table(words):
    words.write_text("S 级车很贵|S 级车很贵\n我门走吧|我们走吧\n", "utf-8")
    assert [pair.source for pair in read_pairs(words)] == ["S 级车很贵", "我门走吧"]


@pytest.mark.parametrize("line", ["A 1|||S|||加|||REQUIRED|||-NONE-|||0", "A 0 1|||S|||加", "你好"])
def test_a_bad_line_is_named(words, line):
    words.write_text(f"S 参 家\n{line}\n", "utf-8")
    with pytest.raises(ValueError, match=r"gold\.txt:2: "):
        read_m2(words)


def test_an_edit_outside_its_sentence_is_left_out(words, caplog):
    words.write_text("S 参 家\nA 1 20|||S|||加|||REQUIRED|||-NONE-|||0\n", "utf-8")
    assert read_m2(words)[0].annotations == [[]]
    assert "gold.txt:2" in caplog.text


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs pipes with names")
def test_plome_evaluate_reads_a_file_once(monkeypatch, caplog, capsys):
    reader, writer = os.pipe()
    os.write(writer, f"{WORDS}A 1 20|||S|||加|||REQUIRED|||-NONE-|||0\n".encode())
    os.close(writer)
    monkeypatch.setattr(
        "plome_hf.cli.evaluate.load_corrector", lambda _: lambda texts: ({"corrected_text": text} for text in texts)
    )
    assert main(["evaluate", f"/dev/fd/{reader}"]) == 0
    os.close(reader)
    assert "MaxMatch by word" in capsys.readouterr().out
    assert caplog.text.count("left out the edit") == 1


def test_long_pairs_of_any_length_are_split_in_step(tmp_path):
    (tmp_path / "long.tsv").write_text("们去去公园。天很好。\t我们去公园玩。天气很好。啊\n", "utf-8")
    assert load_pairs(tmp_path / "long.tsv", max_length=6, any_length=True).to_dict() == {
        "source": ["们去去公园。", "天很好。"],
        "target": ["我们去公园玩。", "天气很好。啊"],
    }


def test_plome_evaluate_says_which_level(words, monkeypatch, capsys):
    def corrector(texts):
        return ({"corrected_text": text.replace("去去", "去")} for text in texts)

    monkeypatch.setattr("plome_hf.cli.evaluate.load_corrector", lambda _: corrector)
    assert main(["evaluate", str(words)]) == 0
    assert capsys.readouterr().out.splitlines()[1:3] == [
        "  MaxMatch by word, %    precision    recall      F0.5     right     wrong    missed",
        "  all edits                  100.0      33.3      71.4         1         0         2",
    ]
    pairs = words.with_name("pairs.tsv")
    pairs.write_text("我们去去公园\t我们去公园\n", "utf-8")
    assert main(["evaluate", str(pairs), str(words), "--format", "json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["files"][str(pairs)]["character_m2_f0.5"] == 1
    assert not any("f0.5" in key for key in report["mean"])
