import argparse
import json

import pytest

from plome_hf.cli import evaluate


@pytest.fixture
def loads(monkeypatch, tmp_path):
    """Put two pair files in the working folder and a stand-in in the corrector's place; gives its loads so far."""
    loads = []

    def load_corrector(args):
        loads.append(args)
        return lambda texts: ({"corrected_text": text.replace("家", "加")} for text in texts)

    monkeypatch.setattr(evaluate, "load_corrector", load_corrector)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.tsv").write_text("参家会议\t参加会议\n我们回家\t我们回家\n你好\t你好\n我去了了\t我去了\n", "utf-8")
    (tmp_path / "b.csv").write_text("source,target\n参家比赛,参加比赛\n我的家人很高心,我的家人很高兴\n", "utf-8")
    return loads


def run(*arguments):
    parser = argparse.ArgumentParser()
    evaluate.add_arguments(parser)
    return evaluate.run(parser.parse_args(arguments))


def test_table(loads, capsys):
    assert run("a.tsv") == 0
    assert capsys.readouterr().out.splitlines() == [
        "a.tsv: 3 sentences, and 1 of unequal length left out",
        "  strict, %              precision    recall        F1  accuracy",
        "  sentence detection          50.0     100.0      66.7      66.7",
        "  sentence correction         50.0     100.0      66.7      66.7",
        "  character detection         50.0     100.0      66.7",
        "  character correction        50.0     100.0      66.7",
        "  clean sentences changed: 50.0% of 2",
    ]


def test_several_files_get_a_mean(loads, capsys):
    run("a.tsv", "b.csv", "--format", "json")
    report = json.loads(capsys.readouterr().out)
    assert [scores["sentence_correction_f1"] for scores in report["files"].values()] == [2 / 3, 1 / 2]
    assert report["mean"]["sentence_correction_f1"] == pytest.approx(7 / 12)
    assert (report["mean"]["sentences"], report["mean"]["skipped"]) == (5, 1)
    assert report["mean"]["false_alarm_rate"] == 0.5  # b.csv has no clean sentence
    assert len(loads) == 1
    run("a.tsv", "b.csv")
    assert "\nmean: 5 sentences" in capsys.readouterr().out


def test_convention_and_encoding(loads, capsys, tmp_path):
    (tmp_path / "gbk.csv").write_bytes((tmp_path / "b.csv").read_text("utf-8").encode("gbk"))
    run("gbk.csv", "--encoding", "gbk", "--convention", "sighan", "--format", "json")
    assert json.loads(capsys.readouterr().out)["files"]["gbk.csv"]["sentence_correction_precision"] == 1


def test_output_holds_every_prediction(loads, tmp_path):
    run("a.tsv", "b.csv", "--output", "out.jsonl")
    records = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text("utf-8").splitlines()]
    assert len(records) == 6
    assert records[1] == {"file": "a.tsv", "source": "我们回家", "targets": ["我们回家"], "prediction": "我们回加"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.tsv"], "missing.tsv"),
        (["grammar.tsv"], "grammar.tsv: no target is as long"),
        (["--output", "a.tsv"], "one of the files to score"),
        (["--output", "nowhere/out.jsonl"], "a folder that exists"),
    ],
)
def test_mistakes_are_refused_before_the_model_loads(loads, tmp_path, arguments, message):
    (tmp_path / "grammar.tsv").write_text("我去了了\t我去了\n", "utf-8")
    with pytest.raises((ValueError, OSError), match=message):
        run("a.tsv", *arguments)
    assert not loads
