import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import Trainer, TrainingArguments, pipeline

from plome_hf import DataCollatorForCorrection, PlomeForMaskedLM, add_lora, correction_metrics, load_pairs
from plome_hf.cli.main import main
from plome_hf.correction import quantization
from plome_hf.training.acceleration import FrozenInt8Linear

PAIRS = [
    ("请准时参家会议。", "请准时参加会议。"),
    ("我门去公园", "我们去公园"),
    ("你好", "你好"),
    ("今天天汽很好", "今天天气很好"),
]
VETO = {"first_pass": {"bias": -100.0}}


@pytest.fixture
def pairs(tmp_path):
    path = tmp_path / "pairs.tsv"
    path.write_text("".join(f"{source}\t{target}\n" for source, target in PAIRS * 4), "utf-8")
    return path


def trainer(model, tokenizer, pairs, **arguments):
    return Trainer(
        model,
        TrainingArguments(pairs.parent / "out", **arguments),
        train_dataset=load_pairs(pairs),
        eval_dataset=load_pairs(pairs),
        data_collator=DataCollatorForCorrection(tokenizer),
        compute_metrics=correction_metrics(tokenizer),
    )


def weights(folder):
    return load_file(folder / "model.safetensors")


@pytest.mark.parametrize("lora", [False, True])
def test_the_stock_trainer_teaches_the_pipeline_past_a_stale_verifier(model, tokenizer, pairs, lora):
    model.config.calibration = VETO
    model = add_lora(model) if lora else model
    run = trainer(model, tokenizer, pairs, learning_rate=1e-2, max_steps=80, save_strategy="no")
    assert run.evaluate()["eval_sentence_correction_f1"] < 0.5
    run.train()
    assert run.evaluate()["eval_sentence_correction_f1"] == 1
    corrector = pipeline("text-correction", model=model, tokenizer=tokenizer)
    assert [(source, corrector(source)["corrected_text"]) for source, _ in PAIRS] == PAIRS


def test_default_arguments_work_and_evaluation_keeps_only_ids(model, tokenizer, pairs):
    run = trainer(model, tokenizer, pairs)
    run.train()
    assert [part.shape for part in run.predict(load_pairs(pairs)).predictions] == [(16, 10), (16, 10)]
    assert pipeline("text-correction", model=str(pairs.parent / "out" / "checkpoint-6"))("abc")["edits"] == []


def test_forgetting_the_collator_is_explained(model):
    with pytest.raises(ValueError, match="DataCollatorForCorrection"):
        model(source=["参家"], target=["参加"])


def test_gradient_accumulation_changes_nothing(tiny_folder, tokenizer, pairs):
    results = []
    for size in (16, 4):
        model = PlomeForMaskedLM.from_pretrained(tiny_folder)
        options = {"per_device_train_batch_size": size, "gradient_accumulation_steps": 16 // size, "optim": "sgd"}
        run = trainer(model, tokenizer, pairs, max_steps=1, learning_rate=1.0, max_grad_norm=0, **options)
        results.append((run.train().training_loss, model.state_dict()))
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_int8_training_layer_follows_the_float_one(bfloat16):
    linear = torch.nn.Linear(64, 48).requires_grad_(False)
    inputs = (torch.randn(2, 20, 64) * torch.tensor([30.0] + [1.0] * 63)).requires_grad_()
    gradient = torch.randn(2, 20, 48)
    results = []
    for layer in (linear, FrozenInt8Linear(linear, inputs.detach().flatten(0, 1).abs().amax(0))):
        with torch.autocast("cpu", enabled=bfloat16):
            output = layer(inputs).float()
        results.append((output, *torch.autograd.grad(output, inputs, gradient)))
    for expected, actual in zip(*results, strict=True):
        assert (actual - expected).norm() < 0.02 * expected.norm()


def command(pairs, model, output, *extra):
    return ["train", str(pairs), "--model", str(model), "--output", str(output), "--max-steps", "6", *extra]


@pytest.mark.parametrize("extra", [[], ["--all-weights", "--pairs-only"]])
def test_train_writes_a_plain_model_with_a_card(tiny_folder, pairs, tmp_path, extra):
    output = tmp_path / "new"
    assert main(command(pairs, tiny_folder, output, *extra)) == 0
    before, after = weights(tiny_folder), weights(output)
    assert before.keys() == after.keys()
    assert not after["bert.encoder.layer.0.output.dense.weight"].equal(
        before["bert.encoder.layer.0.output.dense.weight"]
    )
    assert "16 sentence pairs" in (output / "README.md").read_text("utf-8")
    assert {"modeling_plome.py", "tokenizer.json"} <= set(os.listdir(output)) and not (output / "unfinished").exists()
    assert json.loads((output / "config.json").read_text())["hidden_size"] == 32
    assert len(pipeline("text-correction", model=str(output))("参家")["corrected_text"]) == 2


@pytest.mark.parametrize("masking", ["realistic", "plome"])
def test_pretrain_starts_from_bert_and_calibrates(tiny_bert, tmp_path, masking):
    text = tmp_path / "text.txt"
    text.write_text("".join(f"{target}{index}\n" for index in range(250) for _, target in PAIRS), "utf-8")
    options = ["--masking", masking, "--max-steps", "2", "--config", '{"shape_source": "chaizi"}']
    assert main(["pretrain", str(text), "--model", str(tiny_bert), "--output", str(tmp_path / "new"), *options]) == 0
    config = PlomeForMaskedLM.from_pretrained(tmp_path / "new").config
    assert config.shape_source == "chaizi" and "margin" in config.calibration["first_pass"]


@pytest.mark.skipif(not quantization.supported(), reason="--compile needs AVX2")
def test_int8_training_gives_nearly_the_same_plain_model(tiny_folder, pairs, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)  # Compiling would take a minute.
    for name, extra in (("float", []), ("int8", ["--compile"])):
        assert main(command(pairs, tiny_folder, tmp_path / name, *extra)) == 0
    name = "bert.encoder.layer.0.output.dense.weight"
    start, exact, fast = (weights(folder)[name] for folder in (tiny_folder, tmp_path / "float", tmp_path / "int8"))
    assert 0 < (fast - exact).norm() < 0.3 * (exact - start).norm()


def test_the_frozen_stage_moves_only_the_heads(tiny_folder, pairs, tmp_path):
    options = ["--frozen-epochs", "20", "--learning-rate", "1e-12"]
    assert main(command(pairs, tiny_folder, tmp_path / "new", *options)) == 0
    before, after = weights(tiny_folder), weights(tmp_path / "new")
    moved = {name.partition(".")[0] for name in before if not before[name].allclose(after[name])}
    assert moved == {"pinyin_head", "bonus_head"}


def test_a_folder_is_not_overwritten_unasked(tiny_folder, pairs, tmp_path, capsys):
    assert main(command(pairs, tiny_folder, tmp_path)) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert os.listdir(tmp_path) == ["pairs.tsv"]
    assert main(command(pairs, tiny_folder, tmp_path, "--overwrite")) == 0
    assert pairs.exists() and (tmp_path / "model.safetensors").exists()


def test_missing_starting_weights_are_an_error(tiny_folder, pairs, tmp_path, capsys):
    broken = shutil.copytree(tiny_folder, tmp_path / "broken")
    kept = {name: value for name, value in weights(tiny_folder).items() if name != "pinyin_head.weight"}
    save_file(kept, broken / "model.safetensors")
    assert main(command(pairs, broken, tmp_path / "new")) == 2
    assert "such as pinyin_head.weight" in capsys.readouterr().err


@pytest.mark.parametrize("extra", [[], ["--all-weights"], ["--frozen-epochs", "1"]])
def test_an_interrupted_run_resumes_to_the_same_weights(tiny_folder, pairs, tmp_path, monkeypatch, capsys, extra):
    whole, resumed = (command(pairs, tiny_folder, tmp_path / name, "--save-steps", "2", *extra) for name in "ab")
    assert main(whole) == 0
    step = Trainer.training_step

    def interrupted(self, *args, **kwargs):
        if self.state.global_step == 5:
            raise KeyboardInterrupt
        return step(self, *args, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "training_step", interrupted)
        assert main(resumed) == 130
    next((tmp_path / "b").rglob("checkpoint-4/trainer_state.json")).write_text('{"cut off')
    assert main([*resumed, "--seed", "1"]) == 2
    assert main(resumed) == 0
    assert "checkpoint-2" in capsys.readouterr().err
    torch.testing.assert_close(weights(tmp_path / "a"), weights(tmp_path / "b"))


def test_two_workers_give_one_workers_model(tiny_folder, pairs, tmp_path):
    assert main(command(pairs, tiny_folder, tmp_path / "one")) == 0
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    arguments = ["-m", "plome_hf.cli.main", *command(pairs, tiny_folder, tmp_path / "two")]
    subprocess.run([sys.executable, *launcher, *arguments], check=True, timeout=300)
    start, one, two = (
        torch.cat([value.flatten().float() for value in weights(folder).values()])
        for folder in (tiny_folder, tmp_path / "one", tmp_path / "two")
    )
    # bfloat16 rounds each worker's share of a gradient apart.
    assert (one - two).norm() < 0.05 * (one - start).norm()
