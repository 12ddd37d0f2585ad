import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer, PreTrainedTokenizerFast, pipeline

from convert import tensorflow_checkpoint
from convert.tensorflow_checkpoint import convert, main, read_variables
from plome_hf import DataCollatorForCorrection, PlomeForMaskedLM
from plome_hf.cli.main import main as plome
from plome_hf.models import similarity

ORIGINAL = Path(__file__).resolve().parents[2] / "shared" / "original-plome"
TOLERANCE = 1e-4


@pytest.fixture(scope="module")
def original():
    if not ORIGINAL.is_dir():
        pytest.skip("../shared/original-plome, with the original program's checkpoints and outputs, is absent")
    pytest.importorskip("tensorflow", reason="reading a checkpoint needs the convert extra")
    return ORIGINAL


@pytest.fixture(scope="module")
def converted(original, tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    for kind in ("finetuned", "pretrained"):
        main([str(original / kind), "--tables", str(original / "tables"), "--output", str(folder / kind)])
    return folder


def expected(kind):
    return json.loads((ORIGINAL / kind / "expected.json").read_text(encoding="utf-8"))


def assert_top_five(logits, sentence, head):
    values, ids = logits[: len(sentence["input_ids"])].log_softmax(-1).topk(5)
    assert ids.tolist() == sentence[f"{head}_top5_ids"]
    torch.testing.assert_close(values, torch.tensor(sentence[f"{head}_top5_logprobs"]), atol=TOLERANCE, rtol=0)


@pytest.mark.parametrize("kind", ["finetuned", "pretrained"])
def test_outputs_are_the_original_programs(converted, kind):
    model, report = AutoModelForMaskedLM.from_pretrained(converted / kind, output_loading_info=True)
    assert type(model) is PlomeForMaskedLM and not any(report.values())
    sentences = expected(kind)
    tokenizer = AutoTokenizer.from_pretrained(converted / kind)
    inputs = tokenizer([sentence["text"] for sentence in sentences], padding=True, return_tensors="pt")
    with torch.no_grad():
        output = model(**inputs)
    for row, sentence in enumerate(sentences):
        real = inputs["attention_mask"][row].bool()
        assert inputs["input_ids"][row, real].tolist() == sentence["input_ids"]
        assert_top_five(output.char_logits[row], sentence, "char")
        if kind == "finetuned":
            assert_top_five(output.pinyin_logits[row], sentence, "syllable")
            assert output.logits[row, real].argmax(-1).tolist() == sentence["joint_ids"]
    if kind == "pretrained":
        assert model.pinyin_head is None and output.pinyin_logits is None
        assert torch.equal(output.logits, output.char_logits)


def test_characters_are_looked_up_as_written(converted):
    tokenizer = AutoTokenizer.from_pretrained(converted / "pretrained")
    assert tokenizer.encode("aA“ İ…锭\u2028") == [101, 143, 100, 100, 100, 100, 100, 7240, 343, 102]
    assert (tokenizer.convert_ids_to_tokens(1), len(tokenizer), tokenizer.model_max_length) == ("UNK", 21128, 64)


def test_the_network_reads_the_authors_tables_and_the_pipeline_ours(converted):
    model = PlomeForMaskedLM.from_pretrained(converted / "pretrained")
    ids = AutoTokenizer.from_pretrained(converted / "pretrained").convert_tokens_to_ids
    assert model.syllable_ids[ids([*"一张绿，"])].tolist() == [117, 18, 269, 1]
    assert model.spelling["pinyin"].symbols[ids([*"一张，"])].tolist() == [[0, 0, 25, 9], [10, 2, 16, 7], [0] * 4]
    assert model.spelling["strokes"].symbols[ids("锭")].tolist() == [1, 5, 4, 4, 5, 1, 2, 1, 3, 4]
    classes = model.similarity(torch.tensor([ids("家")]), torch.tensor(ids([*"加绿"])))[0]
    assert similarity.resembles(classes, "sound").tolist() == [True, False]
    assert model.similarity.scripts[ids([*"这這"])].tolist() == [similarity.SIMPLIFIED, similarity.TRADITIONAL]


@pytest.mark.parametrize("kind", ["finetuned", "pretrained"])
def test_the_pipeline_makes_the_original_choices_among_han_characters(converted, kind):
    corrector = pipeline("text-correction", model=str(converted / kind), threshold=0.0)
    sentence = expected(kind)[0]
    best = sentence.get("joint_ids") or [ids[0] for ids in sentence["char_top5_ids"]]
    tokens = corrector.tokenizer.convert_ids_to_tokens(best[1:-1])
    corrected = corrector(sentence["text"])["corrected_text"]
    compared = 0
    for written, theirs, ours in zip(sentence["text"], tokens, corrected, strict=True):
        if written in "，。":
            assert ours == written
        elif len(theirs) == 1 and theirs.isalpha() and len(theirs.encode("gb2312", "ignore")) == 2:
            assert ours == theirs
            compared += 1
    assert compared


def test_a_checkpoint_without_a_syllable_head_gains_one_that_trains(converted):
    folder = converted / "pretrained"
    before = PlomeForMaskedLM.from_pretrained(folder).state_dict()
    model, report = PlomeForMaskedLM.from_pretrained(folder, use_pinyin_head=True, output_loading_info=True)
    assert set(report["missing_keys"]) == {"pinyin_head.weight", "pinyin_head.bias"}
    after = model.state_dict()
    assert [name for name in before if not torch.equal(before[name], after[name])] == []
    assert model.pinyin_head.weight.std().item() == pytest.approx(0.02, rel=0.1)
    assert not model.pinyin_head.bias.any()

    batch = DataCollatorForCorrection(AutoTokenizer.from_pretrained(folder))([{"source": "一章纸", "target": "一张纸"}])
    optimizer = torch.optim.Adam(model.train().parameters(), lr=0.02)
    for _ in range(20):
        optimizer.zero_grad()
        model(**batch, num_items_in_batch=3).loss.backward()
        optimizer.step()
    output, targets = model.eval()(**batch), batch["labels"][0, 1:-1]
    assert torch.equal(output.pinyin_logits[0, 1:-1].argmax(-1), model.syllable_ids[targets])
    assert torch.equal(output.predicted_ids[0, 1:-1], targets)


def test_plome_train_takes_a_converted_folder(converted, tmp_path):
    (tmp_path / "pairs.tsv").write_text("一章纸\t一张纸\n", "utf-8")
    options = ["--pairs-only", "--all-weights", "--max-steps=30", "--learning-rate=0.02", "--batch-size=1"]
    assert (
        plome(
            ["train", f"{tmp_path}/pairs.tsv", f"--model={converted}/pretrained", f"--output={tmp_path}/new", *options]
        )
        == 0
    )
    corrector = pipeline("text-correction", model=f"{tmp_path}/new")
    assert corrector.model.pinyin_head is not None and corrector("一章纸")["corrected_text"] == "一张纸"


@pytest.mark.parametrize("damage", ["no data", "short data", "short index"])
def test_a_damaged_checkpoint_is_refused(original, tmp_path, damage):
    index, data = (tmp_path / f"best.ckpt.{suffix}" for suffix in ("index", "data-00000-of-00001"))
    for file, short in ((index, damage == "short index"), (data, damage == "short data")):
        file.write_bytes((original / "finetuned" / file.name).read_bytes()[: 1000 if short else None])
    if damage == "no data":
        data.unlink()
    with pytest.raises(ValueError, match=r"Cannot read .*best\.ckpt"):
        read_variables(tmp_path / "best.ckpt")


# The rest needs neither TensorFlow nor the authors' files.

TOKENS = ["[PAD]", "UNK", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "一", "中"]
CONFIG = {
    "vocab_size": 8,
    "hidden_size": 4,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 6,
    "max_position_embeddings": 10,
}


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A working folder with a checkpoint's companions and the tables, laid out as the authors have them."""
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "run/best.ckpt.index": "",
        "run/bert_config.json": json.dumps(CONFIG),
        "run/vocab.txt": "\n".join(TOKENS) + "\n",
        "src/pinyin_data/zi_py.txt": "一\tyi\n中\tzhong\n",
        "src/pinyin_data/py_vocab.txt": "zhong\nyi\n",
        "src/stroke_data/zi_sk.txt": "一\t1\n中\t2512\n",
        "src/stroke_data/sk_vocab.txt": "1\n2512\n",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    return tmp_path


@pytest.fixture
def variables(files, monkeypatch):
    """What the checkpoint is taken to hold. Tests edit it."""
    layer = "bert/bert/encoder/layer_0"
    shapes = {
        "bert/bert/embeddings/word_embeddings": (8, 4),
        "bert/bert/embeddings/position_embeddings": (10, 4),
        "py_emb/zimu_emb": (30, 32),
        "sk_emb/zisk_emb": (7, 32),
        "loss/output_weights": (8, 4),
        "loss/output_bias": (8,),
        "loss/output_py_weights": (430, 4),
        "loss/output_py_bias": (430,),
    }
    for scope, shape in {
        **{f"{layer}/attention/{part}": (4, 4) for part in ("self/query", "self/key", "self/value", "output/dense")},
        **{f"{table}_emb/GRU/rnn/gru_cell/gates": (36, 8) for table in ("py", "sk")},
        **{f"{table}_emb/GRU/rnn/gru_cell/candidate": (36, 4) for table in ("py", "sk")},
        f"{layer}/intermediate/dense": (4, 6),
        f"{layer}/output/dense": (6, 4),
        "bert/bert/pooler/dense": (4, 4),
    }.items():
        shapes |= {f"{scope}/kernel": shape, f"{scope}/bias": shape[1:]}
    for scope in ("bert/bert/embeddings", f"{layer}/attention/output", f"{layer}/output"):
        shapes |= {f"{scope}/LayerNorm/gamma": (4,), f"{scope}/LayerNorm/beta": (4,)}
    values = {name: torch.randn(shape).numpy() for name, shape in shapes.items()}
    monkeypatch.setattr(tensorflow_checkpoint, "read_variables", {Path("run/best.ckpt"): values}.__getitem__)
    # Relating every pair of syllables is slow, and is tested above.
    monkeypatch.setattr("convert.original_model.fill_tables", lambda model, han: None)
    return values


def run(checkpoint="run", output="out", **options):
    return convert(Path(checkpoint), Path("src"), Path(output), **options)


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize("checkpoint", ["run", "run/best.ckpt", "run/best.ckpt.index", "run/best.ckpt.data-0-of-1"])
def test_a_checkpoint_is_found_by_folder_prefix_or_file(variables, checkpoint):
    run(checkpoint, "models/out")
    # No output depends on a key's bias, so the comparison with the original cannot test it.
    bias = PlomeForMaskedLM.from_pretrained("models/out").bert.encoder.layer[0].attention.self.key.bias
    assert bias.tolist() == variables["bert/bert/encoder/layer_0/attention/self/key/bias"].tolist()
    assert names("models") == ["out"]


def test_no_checkpoint_and_several_are_refused(files):
    for checkpoint in ("src", "run/other.ckpt"):
        with pytest.raises(ValueError, match="There is no checkpoint at"):
            run(checkpoint)
    Path("run/last.ckpt.index").touch()
    with pytest.raises(ValueError, match="one of best.ckpt, last.ckpt"):
        run()


def test_the_config_and_vocabulary_may_be_elsewhere(variables, capsys):
    arguments = ["run", "--tables", "src", "--output", "out"]
    for option, name in (("--config", "bert_config.json"), ("--vocab", "vocab.txt")):
        shutil.move(f"run/{name}", name)
        with pytest.raises(SystemExit, match="1"):
            main(arguments)
        assert option in capsys.readouterr().err
        arguments += [option, name]
    main(arguments)
    assert "Wrote out. It decodes jointly" in capsys.readouterr().out


@pytest.mark.parametrize(
    "name, shape, message",
    [
        ("sk_emb/zisk_emb", None, "Missing: sk_emb/zisk_emb"),
        ("loss/output_py_weights", None, "Missing: loss/output_py_weights"),
        ("GRU/rnn/gru_cell/gates/bias", (8,), "Unexpected: GRU/rnn/gru_cell/gates/bias"),
        ("loss/output_bias", (1,), r"loss/output_bias is \(1,\) instead of \(8,\)"),
        ("py_emb/GRU/rnn/gru_cell/gates/kernel", (8, 36), r"gates/kernel is \(8, 36\) instead of \(36, 8\)"),
        ("py_emb/pyid2seq_matrix", (4, 4), "py_emb/pyid2seq_matrix .* differs from what the tables give"),
        ("sk_emb/pyid2seq_matrix", (5, 10), r"sk_emb/pyid2seq_matrix \(5, 10\) differs .* \(4, 10\)"),
        ("zi_py_matrix/zi_py_matrix", (430, 8), "zi_py_matrix .* differs from what the tables give"),
    ],
)
def test_a_variable_that_does_not_fit_is_named(variables, name, shape, message):
    if shape is None:
        del variables[name]
    else:
        variables[name] = np.zeros(shape, np.float32)
    with pytest.raises(ValueError, match=message):
        run()
    assert names(".") == ["run", "src"]


def test_a_saved_syllable_matrix_that_agrees_with_the_tables_is_accepted(variables):
    syllables = [1, 1, 1, 1, 1, 1, 3, 2]
    variables["zi_py_matrix/zi_py_matrix"] = np.eye(430, dtype=np.float32)[:, syllables]
    assert run().syllable_ids.tolist() == syllables


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("run/bert_config.json", "{", "bert_config.json is not JSON"),
        ("run/bert_config.json", json.dumps(CONFIG | {"hidden_size": "4"}), "hidden_size .* not '4'"),
        ("run/vocab.txt", "\n".join(TOKENS[:-1]), "has 7 tokens, but vocab_size is 8"),
        ("run/vocab.txt", "\n".join([*TOKENS, "一"]), "lists '一' twice"),
        ("run/vocab.txt", "\n".join(TOKENS[1:]), r"lacks \[PAD\]"),
        ("src/pinyin_data/py_vocab.txt", None, "src has no py_vocab.txt"),
        ("src/pinyin_data/py_vocab.txt", "zhong\nyī\n", "Line 2 of .*py_vocab.txt, 'yī'"),
        ("src/pinyin_data/zi_py.txt", "一 yi\n", "Line 1 of .*zi_py.txt, '一 yi'"),
        ("src/pinyin_data/zi_py.txt", "中\tzhong\n".encode("gbk"), "zi_py.txt is not UTF-8"),
        ("src/stroke_data/zi_sk.txt", "一\t1\n", "zi_sk.txt lacks 1 .* such as 中"),
    ],
)
def test_a_bad_companion_file_is_named(variables, name, content, message):
    if content is None:
        Path(name).unlink()
    else:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ValueError, match=message):
        run()


def test_without_tensorflow_the_error_says_what_to_install(files, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(SystemExit, match="1"):
        main(["run", "--tables", "src", "--output", "out"])
    assert "pip install -e '.[convert]'" in capsys.readouterr().err


def test_a_model_is_replaced_only_when_asked(variables):
    Path("out").mkdir()
    run()
    Path("out/stale").touch()
    with pytest.raises(ValueError, match="--overwrite"):
        run()
    assert "stale" in names("out")
    run(overwrite=True)
    assert "stale" not in names("out") and "model.safetensors" in names("out")
    assert names(".") == ["out", "run", "src"]


def test_overwriting_spares_other_folders_and_the_inputs(variables):
    for output in ("src", "run/vocab.txt"):
        with pytest.raises(ValueError, match="is not a model's folder"):
            run(output=output, overwrite=True)
    Path("run/config.json").touch()
    with pytest.raises(ValueError, match="would delete run.best.ckpt"):
        run(output="run", overwrite=True)


def test_a_failed_write_leaves_things_as_they_were(variables, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    Path("old").mkdir()
    Path("old/config.json").touch()
    monkeypatch.setattr(PreTrainedTokenizerFast, "save_pretrained", fail)
    for output in ("new", "old"):
        with pytest.raises(OSError, match="No space"):
            run(output=output, overwrite=True)
    assert (names("."), names("old")) == (["old", "run", "src"], ["config.json"])
