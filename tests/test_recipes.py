"""The long training scripts, run for a few steps on the tiny model."""

import lzma
import random
import sys

import pytest

from benchmarks import grammar_ablations, systems
from examples import default_data, finetune_sighan
from plome_hf import PlomeForMaskedLM


@pytest.fixture
def files(tmp_path):
    (tmp_path / "pairs.tsv").write_text("请准时参家会议。\t请准时参加会议。\n你好\t你好\n" * 150, "utf-8")
    (tmp_path / "text.txt").write_text("今天天气很好。\n" * 20, "utf-8")
    return str(tmp_path / "pairs.tsv"), str(tmp_path / "text.txt")


def test_sighan_fine_tuning(tiny_folder, model, files, tmp_path, monkeypatch):
    pairs, text = files
    monkeypatch.setattr(sys, "argv", ["", pairs, "--text", text, f"--model={tiny_folder}", f"--output={tmp_path}/new"])
    finetune_sighan.main()
    assert not PlomeForMaskedLM.from_pretrained(tmp_path / "new").pinyin_head.weight.equal(model.pinyin_head.weight)


def test_the_comparison_has_a_row_for_every_system(tiny_bert, files, tmp_path, monkeypatch, capsys):
    pairs, text = files
    data = [f"--{name}={pairs}" for name in ("train", "dev", "test", "unseen")]
    options = [f"--text={text}", f"--bert={tiny_bert}", f"--output={tmp_path}/runs", "--unseen-rows=2"]
    monkeypatch.setattr(sys, "argv", ["", *data, *options, "--pretrain-steps=1", "--train-steps=1"])
    systems.main()
    names = {line.split("|")[1].strip() for line in capsys.readouterr().out.splitlines() if line.startswith("| ")}
    assert names == {"System", *systems.SYSTEMS, "plome, character head alone"}


def test_the_grammar_ablation_has_four_rows(tiny_folder, files, tmp_path, monkeypatch, capsys):
    (tmp_path / "test.m2").write_text("S 参家 会议\nA 0 1|||S|||参加|||REQUIRED|||-NONE-|||0\n", "utf-8")
    options = [f"--train={files[0]}", f"--test={tmp_path}/test.m2", f"--model={tiny_folder}", "--steps=1"]
    monkeypatch.setattr(sys, "argv", ["", *options, f"--output={tmp_path}/runs"])
    grammar_ablations.main()
    rows = [line.split("|")[1].strip() for line in capsys.readouterr().out.splitlines()[-4:]]
    assert rows == list(grammar_ablations.VARIANTS)


def test_rare_words_are_topped_up_from_lines_that_are_not_held_out(tmp_path):
    lines = [f"第{number}个小组的同学们都按部就班地完成了任务。" for number in range(300)]
    held_out = [
        line for number in range(2000) if default_data.is_held_out(line := f"{number}位专家对这个问题也一筹莫展。")
    ]
    assert held_out
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/news-a.txt.xz").write_bytes(lzma.compress("\n".join(lines + held_out).encode()))
    drawn = [{"text": "按部就班"}] * 3
    sample = default_data.rare_word_sample(tmp_path, ["按部就班", "一筹莫展", "寒暄", "的"], drawn, random.Random(0))
    texts = [example["text"] for example in sample]
    assert texts[default_data.MEETINGS - 3 :] == ["一筹莫展"] * default_data.BARE_MEETINGS
