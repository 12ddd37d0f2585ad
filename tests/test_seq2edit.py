import random

import pytest
import torch
from transformers import AutoModelForMaskedLM, Trainer, TrainingArguments, pipeline

from plome_hf import DataCollatorForEdits, Seq2EditForMaskedLM, apply_edits, calibrate, correction_metrics
from plome_hf.cli.main import main
from plome_hf.correction import quantization
from plome_hf.correction.int8_runtime import Int8Runtime
from plome_hf.correction.runtime import Query, Runtime
from plome_hf.models.modeling_plome import IGNORED
from plome_hf.models.modeling_seq2edit import APPEND, DELETE, OPERATIONS
from plome_hf.text.scripts import HAN_CHARACTER
from plome_hf.text.tokens import CharacterIds
from plome_hf.training.starting import load_start

PAIRS = {
    "们要去去公园": "我们要去公园",
    "请时准参家会。": "请准时参加会议。",
    "天气好": "天气非常好",
    "你好，ok": "你好，ok",
}
EXAMPLES = [{"source": source, "target": target} for source, target in PAIRS.items()]
SENTENCE = "我们明天下午3点在学校的东门见面，然后一起去参加会议。"


@pytest.fixture
def tagger(tiny_folder):
    return load_start(str(tiny_folder), {"tagger_size": 16, "pointer_size": 8}, "seq2edit")[0].eval()


@pytest.fixture
def restless(tagger):
    """Proposes every operation somewhere."""
    with torch.no_grad():
        tagger.tagger.weight.normal_(std=0.3)
        tagger.operation_head.weight.normal_()
        tagger.operation_head.bias.zero_()
        tagger.append_head.weight.normal_(std=20)
    return tagger


def test_a_new_model_corrects_as_its_plome_did(tagger, model, tokenizer):
    tagger.pointer.gate.bias.data.fill_(-30)
    inputs = tokenizer(SENTENCE, return_tensors="pt")
    output = tagger(**inputs)
    torch.testing.assert_close(output.logits, model(**inputs).logits)
    assert not output.operation_logits.argmax(-1).any()


@torch.no_grad()
def test_the_gate_mixes_the_pointer_with_the_tagger(tagger, model, tokenizer):
    pointer = tagger.pointer
    for parameter in pointer.parameters():
        parameter.normal_(std=0.4)
    inputs = tokenizer("参家", return_tensors="pt")
    members = tagger.confusion_members(inputs.input_ids[0, 2:3])[0]
    members = members[members >= 0]
    tokens = tagger.candidate_ids[members]
    assert "加" in tokenizer.decode(tokens) and not {"家", "我"} & set(tokenizer.decode(tokens))

    features = tagger.cls.predictions.transform(tagger.encode(inputs.input_ids).last_hidden_state)[0, 2]
    embedded = pointer.embedding(members)
    attention = (pointer.to_key(embedded) @ pointer.to_query(features)).softmax(0)
    gate = pointer.gate(attention @ pointer.to_value(embedded)).sigmoid()
    expected = ((1 - gate) * model(**inputs).char_logits[0, 2].softmax(0)).index_add(0, tokens, gate * attention)
    torch.testing.assert_close(tagger(**inputs).char_logits[0, 2].softmax(0), expected)


def test_labels_are_tags(tokenizer):
    rows = [{"source": "们要去去公园时准，家", "target": "我们要去公园准时加"}, {"source": "好", "target": "好！"}]
    first, second = DataCollatorForEdits(tokenizer)(rows)["labels"].tolist()
    ids, size = tokenizer.convert_tokens_to_ids, len(tokenizer)
    swap = OPERATIONS.index("swap-1-1")
    expected = [APPEND * size + ids("我"), *map(ids, "们要去"), DELETE * size, *map(ids, "公园"), swap * size]
    assert first == [*expected, ids("准"), IGNORED, ids("加"), IGNORED]
    assert second[:2] == [tokenizer.cls_token_id, IGNORED]


def test_packed_equals_padded(restless, tokenizer):
    collator = DataCollatorForEdits(tokenizer, pad_to_multiple_of=32)
    torch.testing.assert_close(restless(**collator([EXAMPLES])).loss, restless(**collator(EXAMPLES)).loss)


def test_slips_touch_han_characters_alone(tokenizer):
    slips, rng = DataCollatorForEdits(tokenizer).slips, random.Random(0)
    made = [slips(SENTENCE, rng) for _ in range(300)]
    assert {HAN_CHARACTER.sub("", text) for text in made} == {"3，。"}
    assert {-1, 0, 1, 2} <= {len(text) - len(SENTENCE) for text in made}
    assert any(text != SENTENCE and sorted(text) == sorted(SENTENCE) for text in made)


@pytest.mark.parametrize("verify", [True, False])
def test_no_model_can_damage_a_document(restless, tokenizer, verify):
    corrector = pipeline("text-correction", model=restless, tokenizer=tokenizer, threshold=0.05, verify=verify)
    texts = [
        SENTENCE * 9,
        "<b>我们</b>去 https://a.cn/公园 和`学校`\r\n\r\n图書館で勉強します",
        "我",
        "",
        "ok",
        "用东门会议",
    ]
    results = corrector(texts, protect=["东门"], top_k=2)
    for text, result in zip(texts, results, strict=True):
        assert apply_edits(text, result["edits"]) == result["corrected_text"]
        assert HAN_CHARACTER.sub("", result["corrected_text"]) == HAN_CHARACTER.sub("", text)
        assert all(edit["alternatives"][0]["corrected"] == edit["corrected"] for edit in result["edits"])
        for kept in ("https://a.cn/公园 ", "`学校`", "\n图書館で勉強します", "东门"):
            assert result["corrected_text"].count(kept) >= text.count(kept)
    assert any(len(edit["original"]) != len(edit["corrected"]) for edit in results[0]["edits"])


def test_only_changed_sentences_are_read_again(restless, tokenizer):
    restless.config.max_rounds = 3
    restless.operation_head.weight.data.zero_()
    restless.operation_head.bias.data[APPEND] = 20
    sizes = []
    restless.bert.encoder.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    corrector = pipeline("text-correction", model=restless, tokenizer=tokenizer, threshold=0.01, verify=False)
    corrector(["我们"], similarity="shape")
    assert sizes == [1, 1, 1]
    sizes.clear()
    corrector(["我们", "你们"], threshold=1)
    assert sizes == [2]


def test_calibration_learns_that_clean_text_stays(restless, tokenizer):
    corrector = pipeline("text-correction", model=restless, tokenizer=tokenizer, threshold=0.1)
    assert corrector(SENTENCE)["edits"]
    assert calibrate(corrector, [(SENTENCE[cut:], SENTENCE[cut:]) for cut in range(12)])
    assert not corrector(SENTENCE)["edits"]


@pytest.mark.skipif(not quantization.supported(), reason="int8 needs AVX2")
@torch.inference_mode()
def test_int8_gives_the_tagger_the_same_layer(tagger, tokenizer, private_cache):
    ids = CharacterIds(tokenizer)
    queries = [Query(ids.enclose(ids.encode(text)), [0, 2, 3]) for text in PAIRS]
    tagger.bert.encoder.layer[0].output.LayerNorm.bias += 1  # An untrained layer hardly changes its input.
    expected, actual = (
        runtime.predict(queries)[2] for runtime in (Runtime(tagger), Int8Runtime(tagger, ids, "tagger"))
    )
    assert (actual - expected).norm() < 0.05 * expected.norm()


def test_the_stock_trainer(tagger, tokenizer, tmp_path):
    arguments = TrainingArguments(tmp_path, max_steps=2, save_strategy="no", use_cpu=True)
    options = {"data_collator": DataCollatorForEdits(tokenizer), "compute_metrics": correction_metrics(tokenizer)}
    trainer = Trainer(tagger, arguments, train_dataset=EXAMPLES, eval_dataset=EXAMPLES, **options)
    trainer.train()
    scores = trainer.evaluate()
    assert (scores["eval_sentences"], scores["eval_clean_sentences"]) == (4, 1)


@pytest.mark.parametrize("options", [[], ["--unguided", "--config", '{"use_pointer": false}', "--frozen-epochs", "2"]])
def test_plome_train_teaches_it(tiny_folder, tmp_path, options):
    pairs, output = tmp_path / "pairs.tsv", tmp_path / "grammar"
    # Each state on the way is a source, since only a first round is learnt from a pair. Edits that are
    # close together take turns, in either order.
    halfway = {"天气非好": "天气非常好"} | dict.fromkeys(["请准时参家会议。", "请时准参加会。"], "请准时参加会议。")
    rows = PAIRS | halfway | {target: target for target in PAIRS.values()}
    pairs.write_text("".join(f"{source}\t{target}\n" for source, target in rows.items()), "utf-8")
    command = ["train", str(pairs), "--model", str(tiny_folder), "--output", str(output), "--architecture", "seq2edit"]
    assert (
        main([*command, "--pairs-only", "--max-steps", "150", "--learning-rate", "1e-2", "--batch-size", "1", *options])
        == 0
    )
    model = AutoModelForMaskedLM.from_pretrained(output)
    assert type(model) is Seq2EditForMaskedLM and (model.pointer is None) == bool(options)
    results = pipeline("text-correction", model=str(output), verify=False, threshold=0.3)(list(PAIRS))
    assert [result["corrected_text"] for result in results] == list(PAIRS.values())
    assert [(edit["start"], edit["end"], edit["corrected"]) for edit in results[2]["edits"]] == [(2, 2, "非常")]
