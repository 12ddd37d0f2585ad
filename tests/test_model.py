import os
import subprocess
import sys

import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer, BertForMaskedLM, pipeline

from plome_hf import DataCollatorForCorrection, PlomeConfig, PlomeForMaskedLM, from_bert
from plome_hf.characters import tables
from plome_hf.models import similarity

TEXT = "请准时参家会议，ok。"
ALL_OFF = dict.fromkeys(("use_pinyin", "use_strokes", "use_pinyin_head", "use_similarity_bonus"), False)


@pytest.fixture
def inputs(tokenizer):
    return tokenizer([TEXT, "你好"], padding=True, return_tensors="pt")


def shaken(model):
    """Much of a new model is zero, which would hide mistakes."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.1)
    return model


def test_all_off_equals_bert(tiny_bert, inputs):
    ours, _ = from_bert(tiny_bert, num_han=None, **ALL_OFF)
    bert = BertForMaskedLM.from_pretrained(tiny_bert)
    labels = inputs.input_ids.masked_fill(inputs.attention_mask == 0, -100)
    actual, expected = ours(**inputs, labels=labels), bert(**inputs, labels=labels)
    torch.testing.assert_close((actual.logits, actual.loss), (expected.logits, expected.loss))
    assert dict(ours.named_parameters()).keys() == dict(bert.named_parameters()).keys()


@pytest.mark.parametrize("switch", ALL_OFF)
def test_each_addition_can_be_left_out_and_the_rest_learn(tiny_bert, model, inputs, switch):
    smaller = shaken(from_bert(tiny_bert, pinyin_gru_size=16, stroke_gru_size=8, **{switch: False})[0])
    assert smaller.num_parameters() < model.num_parameters()
    smaller(**inputs, labels=inputs.input_ids).loss.backward()
    assert [name for name, p in smaller.named_parameters() if p.grad is None or not p.grad.any()] == []


def test_a_new_model_embeds_as_bert_does(model, inputs):
    ids = inputs.input_ids[0]
    assert model.embed(ids).equal(model.bert.embeddings.word_embeddings(ids))


@pytest.mark.parametrize(("source", "table"), [("strokes", tables.strokes), ("chaizi", tables.chaizi_strokes)])
def test_what_the_grus_read(tiny_bert, source, table):
    model, tokenizer = from_bert(tiny_bert, shape_source=source)
    index = tokenizer.convert_tokens_to_ids("河")
    assert "".join(map(str, model.spelling["strokes"].symbols[index].tolist())) == table("河").zfill(32)
    assert model.spelling["pinyin"].symbols[index].tolist() == [0, 0, 0, 0, 8, 5]


def test_joint_decoding_is_the_papers_product(model, inputs):
    output = shaken(model)(**inputs)
    indicator = torch.nn.functional.one_hot(model.syllable_ids, model.config.num_syllables).float()
    product = output.char_logits.softmax(-1) * (output.pinyin_logits.softmax(-1) @ indicator.T)
    torch.testing.assert_close(output.logits.exp(), product / product.sum(-1, keepdim=True))
    model.config.joint_decoding = False
    assert model(**inputs).logits.equal(output.char_logits)


def test_the_loss_adds_both_heads(model, inputs):
    labels = inputs.input_ids.masked_fill(~model.is_open(inputs.input_ids), -100)
    output = shaken(model)(**inputs, labels=labels)
    scored = labels != -100
    characters = torch.nn.functional.cross_entropy(output.char_logits[scored], labels[scored])
    syllables = torch.nn.functional.cross_entropy(output.pinyin_logits[scored], model.syllable_ids[labels[scored]])
    torch.testing.assert_close(output.loss, characters + syllables)


def test_what_is_not_han_comes_back(model, tokenizer):
    ids = tokenizer("a，1。😀", return_tensors="pt").input_ids
    output = shaken(model)(ids, labels=ids)
    assert output.logits.argmax(-1).equal(ids)
    assert output.loss == 0


def test_similarity_classes(model, tokenizer):
    def between(written, meant):
        written, meant = torch.tensor(tokenizer.convert_tokens_to_ids([written, meant]))[:, None]
        return model.similarity(written, meant).item()

    assert between("家", "家") == similarity.IDENTICAL
    assert between("体", "體") == similarity.VARIANT
    assert divmod(between("家", "加"), 3) == (similarity.SAME_TONE, similarity.UNLIKE)
    assert divmod(between("家", "价"), 3) == (similarity.SAME_SYLLABLE, similarity.UNLIKE)
    assert divmod(between("长", "常"), 3) == (similarity.OTHER_READING, similarity.UNLIKE)
    assert divmod(between("四", "是"), 3) == (similarity.FUZZY, similarity.UNLIKE)
    assert divmod(between("己", "已"), 3) == (similarity.NEAR, similarity.CLOSE)
    assert between("[MASK]", "家") == between("我", "天") == 0


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_packed_equals_padded(model, tokenizer, attention):
    shaken(model).set_attn_implementation(attention)
    examples = [{"source": "参家会议", "target": "参加会议"}, {"source": TEXT, "target": TEXT}]
    collator = DataCollatorForCorrection(tokenizer, pad_to_multiple_of=32)
    torch.testing.assert_close(model(**collator([examples])).loss, model(**collator(examples)).loss)


def test_saving_round_trips(model, inputs, tmp_path):
    model.config.calibration = {"first_pass": {"margin": 0.5}}
    shaken(model).save_pretrained(tmp_path)
    loaded = AutoModelForMaskedLM.from_pretrained(tmp_path)
    assert type(loaded) is PlomeForMaskedLM
    assert loaded(**inputs).logits.equal(model(**inputs).logits)
    assert loaded.config.calibration == model.config.calibration


def test_a_saved_model_loads_without_the_package(tiny_folder, model, inputs, tmp_path):
    code = f"""
import sys
sys.modules["plome_hf"] = None
from transformers import AutoModelForMaskedLM, AutoTokenizer
model = AutoModelForMaskedLM.from_pretrained(sys.argv[1], trust_remote_code=True)
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1], trust_remote_code=True)
print(model(**tokenizer({TEXT!a}, return_tensors="pt")).logits.argmax(-1)[0].tolist())
"""
    environment = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code, tiny_folder], env=environment, cwd=tmp_path)
    assert printed.decode().strip() == str(model(**inputs).logits.argmax(-1)[0].tolist())


def test_from_pretrained_on_bert_fills_the_tables(tiny_bert, model):
    started = PlomeForMaskedLM.from_pretrained(tiny_bert)
    assert started.syllable_ids.equal(model.syllable_ids)
    assert started.bonus_head.bias.equal(model.bonus_head.bias)
    assert started.candidate_ids.equal(torch.arange(model.config.vocab_size))
    assert all(parameter.abs().max() < 100 for parameter in started.parameters())


def test_a_bert_without_its_head_is_refused(tiny_bert, tmp_path):
    BertForMaskedLM.from_pretrained(tiny_bert).bert.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="lacks .* cls.predictions"):
        from_bert(tmp_path)


def test_fill_mask(tiny_folder):
    answers = pipeline("fill-mask", model=str(tiny_folder))("请准时参[MASK]会议")
    assert [answer["sequence"] for answer in answers] == [f"请准时参{answer['token_str']}会议" for answer in answers]
    assert len(answers) == 5


def test_one_token_per_character_after_reloading(tiny_folder):
    text = "Wi-Fi  İß“好”\n\u200b😀e\u0301２"
    tokenizer = AutoTokenizer.from_pretrained(tiny_folder)
    assert len(tokenizer(text).input_ids) == len(text) + 2
    assert tokenizer.tokenize("Ok 好") == ["o", "k", " ", "好"]


def test_bad_settings_are_named(tiny_bert):
    with pytest.raises(Exception, match="shape_source"):
        PlomeConfig(shape_source="wubi")
    with pytest.raises(Exception, match="upgrade"):
        PlomeConfig(format_version=99)
    with pytest.raises(ValueError, match="use_pinyn"):
        from_bert(tiny_bert, use_pinyn=False)
