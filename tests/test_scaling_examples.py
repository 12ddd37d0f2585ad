import json
import os
import random
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from transformers import pipeline

from examples import correct_with_datasets, correct_with_ray

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="ray is not installed")


@pytest.fixture(scope="module")
def eager_folder(tiny_folder, tmp_path_factory):
    """The tiny model, saved with a threshold at which it makes edits."""
    folder = shutil.copytree(tiny_folder, tmp_path_factory.mktemp("eager") / "model")
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"threshold": 0.0}))
    return folder


@pytest.fixture(scope="module")
def texts():
    """A first batch without edits, then lines that a careless reader would drop, split or trim."""
    rng = random.Random(0)
    lines = [f"line {number}" for number in range(100)] + ["", " 会议\t", "今天\u2028天气\x0c很好", "null", ""]
    return lines + ["".join(rng.choices("请准时参家会议今天气很好，", k=rng.randint(1, 30))) for _ in range(400)]


@pytest.fixture(scope="module")
def one_workers_rows(eager_folder, texts):
    corrector = pipeline("text-correction", model=str(eager_folder), device="cpu")
    batches = [texts[start : start + 100] for start in range(0, len(texts), 100)]
    results = [result for batch in batches for result in corrector(batch)]
    assert sum(bool(result["edits"]) for result in results) > 100
    return [{"text": text, **result} for text, result in zip(texts, results, strict=True)]


@pytest.mark.parametrize(
    ("example", "workers"),
    [(correct_with_datasets, 1), (correct_with_datasets, 2), pytest.param(correct_with_ray, 2, marks=needs_ray)],
    ids=["datasets-1", "datasets-2", "ray-2"],
)
def test_workers_give_exactly_one_workers_results(example, workers, eager_folder, texts, one_workers_rows, tmp_path):
    corpus, output = tmp_path / "corpus.txt", tmp_path / "output.jsonl"
    corpus.write_text("\n".join(texts), "utf-8-sig", newline="\r\n")
    options = ["--output", output, "--model", eager_folder, "--workers", str(workers)]
    subprocess.run([sys.executable, example.__file__, corpus, *options], check=True, cwd=tmp_path)
    with output.open(encoding="utf-8") as lines:
        assert [json.loads(line) for line in lines] == one_workers_rows
    assert sorted(tmp_path.iterdir()) == [corpus, output]


@pytest.mark.parametrize("example", [correct_with_datasets, correct_with_ray], ids=["datasets", "ray"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("corpus.txt --output new.jsonl --workers 0", "at least 1"),
        ("absent.txt --output new.jsonl", "absent.txt is missing"),
        ("corpus.txt --output corpus.txt", "must be a new file"),
    ],
)
def test_bad_arguments_are_refused(example, arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("corpus.txt").write_text("text")
    monkeypatch.setattr(sys, "argv", ["example", *arguments.split()])
    with pytest.raises(SystemExit):
        example.main()
    assert message in capsys.readouterr().err
    assert os.listdir() == ["corpus.txt"] and Path("corpus.txt").read_text() == "text"
