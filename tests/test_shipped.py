"""The shipped weights, through each interface. The cases are model-written and model-labelled."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from transformers import AutoModelForMaskedLM, AutoTokenizer, pipeline

from plome_hf.cli.main import main

ROOT = Path(__file__).parents[1]
CASES = [json.loads(line) for line in (ROOT / "tests/cases.jsonl").read_text("utf-8").split("\n") if line]
PLOME = str(Path(sys.executable).with_name("plome"))

pytestmark = pytest.mark.weights


@pytest.fixture(scope="module")
def corrector():
    return pipeline("text-correction")


@pytest.fixture(scope="module")
def results(corrector):
    return corrector([case["text"] for case in CASES])


@pytest.mark.parametrize("index", range(len(CASES)), ids=[case["kind"] for case in CASES])
def test_no_case_is_damaged(results, index):
    case = CASES[index]
    for written, meant, got in zip(case["text"], case["expected"], results[index]["corrected_text"], strict=True):
        assert got in (written, meant)


def test_nine_cases_in_ten_come_out_right(results):
    wrong = [case for case, result in zip(CASES, results, strict=True) if result["corrected_text"] != case["expected"]]
    assert len(wrong) <= len(CASES) / 10, wrong


def test_alone_and_in_a_batch_agree(corrector, results):
    assert [corrector(case["text"])["corrected_text"] for case in CASES] == [r["corrected_text"] for r in results]


@pytest.mark.parametrize("filler", ["\u200b", "\u2060", "\ufeff", "\u00ad", "</b>"])
def test_invisible_characters_do_not_hide_a_typo(corrector, filler):
    assert corrector(f"请准时参{filler}家会议。")["corrected_text"] == f"请准时参{filler}加会议。"


def test_a_threshold_only_filters(corrector):
    texts = [case["text"] for case in CASES] + ["这个问提得答按很间单", "我门明添一其去公圆玩"]
    low = [result["edits"] for result in corrector(texts, threshold=0.01)]
    for threshold in (0.3, 0.7, 0.9):
        expected = [[edit for edit in edits if edit["score"] > threshold] for edits in low]
        assert [result["edits"] for result in corrector(texts, threshold=threshold)] == expected


def test_float32_and_the_first_pass_alone_correct_too():
    corrector = pipeline("text-correction", model="plome", dtype="float32", verify=False)
    (edit,) = corrector("我们己经完成了全部测试。")["edits"]
    assert edit == {"start": 2, "end": 3, "original": "己", "corrected": "已", "score": edit["score"], "kind": "shape"}


def test_the_model_alone_and_fill_mask():
    model, tokenizer = AutoModelForMaskedLM.from_pretrained("plome"), AutoTokenizer.from_pretrained("plome")
    ids = model(**tokenizer("请准时参家会议，ok。", return_tensors="pt")).logits.argmax(-1)
    assert tokenizer.decode(ids[0], skip_special_tokens=True) == "请准时参加会议，ok。"
    assert pipeline("fill-mask", model=model, tokenizer=tokenizer)("中国的首都是北[MASK]。")[0]["token_str"] == "京"


def test_the_command_fixes_a_file_byte_for_byte(tmp_path):
    path = tmp_path / "notes.md"
    text = "\ufeff# 通知\r\n\r\n请准时参家会议。\r\n`请准时参家会议`"
    path.write_bytes(text.encode())
    subprocess.run([PLOME, "correct", "--in-place", path], check=True, cwd=tmp_path)
    assert path.read_bytes() == text.replace("参家", "参加", 1).encode()


@pytest.fixture(scope="module")
def grammar():
    return pipeline("text-correction", model="plome-grammar")


def test_the_grammar_model_mends_each_kind(grammar):
    cases = [
        ("<b>我们</b>去去公园。", "<b>我们</b>去公园。", "extra"),
        ("请准时参会议。", "请准时参加会议。", "missing"),
        ("我们明天去园公玩。", "我们明天去公园玩。", "order"),
        ("请准时参家会议。", "请准时参加会议。", "sound"),
    ]
    for (_, expected, kind), result in zip(cases, grammar([text for text, _, _ in cases]), strict=True):
        assert (result["corrected_text"], [edit["kind"] for edit in result["edits"]]) == (expected, [kind])


def test_the_grammar_model_leaves_right_text_alone_and_in_a_batch(grammar):
    texts = [case["expected"] for case in CASES] + ["我们看看再说吧。", "大家高高兴兴地回家了。"]
    corrected = [result["corrected_text"] for result in grammar(texts)]
    assert corrected == [grammar(text)["corrected_text"] for text in texts]
    changed = [new for old, new in zip(texts, corrected, strict=True) if old != new]
    assert len(changed) <= 0.04 * len(texts), changed


def test_the_command_reshapes_one_cell(tmp_path):
    path = tmp_path / "notes.csv"
    path.write_bytes('id,text\r\n去去,"请准时参会议，我们去去公园。"\r\n'.encode())
    assert main(["correct", str(path), "--in-place", "--column", "text", "--model", "plome-grammar"]) == 0
    assert path.read_bytes() == 'id,text\r\n去去,"请准时参加会议，我们去公园。"\r\n'.encode()


def blocks(name, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / name).read_text("utf-8"), re.S)


def test_the_readmes_python_examples(tmp_path, monkeypatch, capsys):
    """Each `print(...)  # output` must print that output."""
    monkeypatch.chdir(tmp_path)
    Path("train.tsv").write_text("请准时参家会议。\t请准时参加会议。\n", "utf-8")
    Path("dev.tsv").write_text("我门走吧\t我们走吧\n", "utf-8")
    examples = blocks("README.md", "python")
    assert examples == blocks("README.zh.md", "python")
    code = "".join(examples + blocks("docs/grammar.md", "python"))
    exec(code, {})
    expected = re.findall(r"print\(.*\)  # (.*)", code)
    assert expected and set(expected) <= set(capsys.readouterr().out.splitlines())
    assert (tmp_path / "my-plome" / "model.safetensors").exists()


def test_the_readmes_first_command():
    command = shlex.split(blocks("README.md", "sh")[0].split("&&")[-1], comments=True)
    assert command[0] == ".venv/bin/plome"
    done = subprocess.run([PLOME, *command[1:]], env=os.environ | {"PYTHONUTF8": "1"}, capture_output=True, check=True)
    assert done.stdout.decode().strip() == "请准时参加会议。"
    assert b"leaked" not in done.stderr
