import itertools
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import datasets
import pytest
import torch
from transformers import BertForMaskedLM, pipeline

from plome_hf import add_lora, apply_edits
from plome_hf.characters import tables
from plome_hf.correction import decoding, quantization
from plome_hf.correction import pipeline as pipeline_module
from plome_hf.correction.calibration import signature
from plome_hf.correction.int8_runtime import Int8Runtime
from plome_hf.correction.runtime import Query, Runtime
from plome_hf.correction.snapshot import Snapshot
from plome_hf.correction.workers import run_all
from plome_hf.text.tokens import CharacterIds

TEXTS = ["请准时参家会议。", "", "  ", "Hello", "今天天气很好，我们一起去公园。", "你好"]
needs_int8 = pytest.mark.skipif(not quantization.supported(), reason="int8 needs AVX2")


@pytest.fixture
def corrector(model, tokenizer):
    """An untrained model at threshold 0 changes every character that it may, so any damage shows."""
    return pipeline("text-correction", model=model, tokenizer=tokenizer, threshold=0)


def changed(result):
    return [edit["start"] for edit in result["edits"]]


def test_containers(corrector):
    expected = [corrector(text) for text in TEXTS]
    assert [changed(result) for result in expected[:4]] == [list(range(7)), [], [], []]
    assert [result["corrected_text"] for result in expected[1:4]] == TEXTS[1:4]
    assert corrector(TEXTS) == corrector(tuple(TEXTS)) == corrector(TEXTS, batch_size=2) == expected
    assert list(corrector(datasets.Dataset.from_dict({"text": TEXTS})["text"])) == expected
    assert list(corrector(iter(TEXTS))) == expected
    assert corrector([]) == []


@pytest.mark.parametrize("text", ["你好", "", "Hello"])
def test_an_endless_generator_is_read_lazily(corrector, text):
    assert next(corrector(text for _ in itertools.count())) == corrector(text)


@pytest.mark.parametrize("bad", [None, 3, b"abc", {"text": "你好"}, ["你好", None], [["你好"]]])
def test_non_strings_are_refused(corrector, bad):
    with pytest.raises(TypeError, match="string"):
        corrector(bad)


@pytest.mark.parametrize(
    "options", [{"threshold": 2}, {"top_k": 0}, {"similarity": "look"}, {"verify": "no"}, {"treshold": 1}]
)
def test_bad_options_are_named(corrector, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        corrector("你好", **options)


def test_other_models_are_refused(tiny_bert, tokenizer):
    with pytest.raises(TypeError, match="needs a PLOME"):
        pipeline("text-correction", model=BertForMaskedLM.from_pretrained(tiny_bert), tokenizer=tokenizer)


def test_titles_and_short_quotations_are_marked(corrector):
    text = "他说《新的一天》和“大家”，“我们今天一起去公园”"
    with corrector.examining() as (examiner, _):
        evidence = examiner.first_pass(list(corrector.preprocess(text)), None, None)
    assert "".join(text[i] for i in evidence.position[evidence.surroundings[:, 3] > 0]) == "新的一天大家"


def test_only_han_moves_in_arbitrary_unicode(corrector):
    rng = random.Random(0)
    parts = ["参家", "会议", "。", "[MASK]", "[SEP]", " ", "\r\n", "\u200b", "\ufeff", "İ", "𠮷", "\ud800", "\0", "Ab"]
    texts = [
        "".join(
            rng.choice(parts) if rng.random() < 0.8 else chr(rng.randrange(0x3000)) for _ in range(rng.randrange(90))
        )
        for _ in range(100)
    ]
    results = corrector(texts)
    assert sum(len(result["edits"]) for result in results) > 500
    for text, result in zip(texts, results, strict=True):
        assert apply_edits(text, result["edits"]) == result["corrected_text"]
        moved = [i for i, (a, b) in enumerate(zip(text, result["corrected_text"], strict=True)) if a != b]
        assert moved == changed(result)
        assert all(text[i] in "参家会议" and "一" <= result["corrected_text"][i] <= "鿿" for i in moved)


def test_long_text_has_each_character_examined_once(corrector, monkeypatch):
    monkeypatch.setattr(pipeline_module, "READ_AHEAD", 300)
    text = "我们今天去公园" * 100 + "。ok\n" + "你好。" * 200
    first, long, last = corrector(["你好", text, "你好"])
    assert changed(long) == [index for index, char in enumerate(text) if char in "我们今天去公园你好"]
    assert first == last == corrector("你好")


def test_the_script_is_kept(corrector):
    for text, foreign in (("這們會議學題說體", "simplified"), ("这们会议学题说体", "traditional")):
        edits = corrector(text, top_k=10)["edits"]
        offered = [(edit["original"], other["corrected"]) for edit in edits for other in edit["alternatives"]]
        assert len(offered) == 80
        assert all(tables.script(new) != foreign and new not in tables.variants(old) for old, new in offered)


def test_options_per_call_do_not_stick(corrector):
    text = TEXTS[0]
    assert changed(corrector(text, threshold=1)) == []
    assert changed(corrector(text, protect=["准时"])) == [0, 3, 4, 5, 6]
    assert corrector(text, threshold=1, replacements={"参家": "出席了"})["corrected_text"] == "请准时出席了会议。"
    assert changed(corrector(text)) == list(range(7))


def test_a_glossary_changed_between_calls_is_noticed(corrector):
    words = ["准时"]
    corrector(TEXTS[0], protect=words)
    words.append("会议")
    assert changed(corrector(TEXTS[0], protect=words)) == [0, 3, 4]


def test_similarity_and_alternatives(corrector):
    (edit,) = corrector("己", similarity="shape", top_k=3)["edits"]
    ranked = edit["alternatives"]
    assert len(ranked) == 3 and ranked[0] == {"corrected": edit["corrected"], "score": edit["score"]}
    assert ranked == sorted(ranked, key=lambda other: -other["score"])
    for other in ranked:
        assert other["corrected"] in tables.similar_shapes("己") or "己" in tables.similar_shapes(other["corrected"])
    (edit,) = corrector("家", similarity="sound")["edits"]
    assert edit["kind"] == "sound" and "jia" in tables.syllables(edit["corrected"])


def test_the_verifier_decides_unless_switched_off(corrector, monkeypatch):
    monkeypatch.setattr(decoding, "UNSURE", (0, 1))
    corrector.model.config.calibration = {"first_pass": {"bias": 0.0}, "verified": {"bias": -9.0, "masked": 0.0}}
    assert changed(corrector("你好", threshold=0.05)) == []
    assert changed(corrector("你好", threshold=0.05, verify=False)) == [0, 1]


def test_calibration_survives_half_precision_but_not_an_adapter(corrector):
    model = corrector.model
    model.config.calibration = {"first_pass": {"bias": -50.0}, "signature": signature(model)}
    model.bfloat16().float()
    assert changed(corrector("你好", threshold=1e-9)) == []
    adapted = add_lora(model)
    assert changed(corrector("你好", threshold=1e-9)) == [0, 1]
    for name, parameter in adapted.named_parameters():
        if "lora_B" in name:
            parameter.data += 0.001
    adapted.merge_and_unload()
    assert changed(corrector("你好", threshold=1e-9)) == [0, 1]


def test_pipelines_save_and_pickle(corrector, tmp_path):
    expected = corrector(TEXTS)
    corrector.save_pretrained(tmp_path)
    assert pipeline("text-correction", model=str(tmp_path), threshold=0)(TEXTS) == expected
    assert pickle.loads(pickle.dumps(corrector))(TEXTS) == expected


def test_a_model_object_finds_its_tokenizer_and_dtype_is_obeyed(model):
    corrector = pipeline("text-correction", model=model, dtype="bfloat16", device="cpu", threshold=0)
    assert model.dtype == torch.bfloat16 and changed(corrector("你好")) == [0, 1]


@pytest.mark.parametrize("int8", [False, pytest.param(True, marks=needs_int8)])
def test_weights_changed_in_memory_are_used(corrector, tokenizer, private_cache, monkeypatch, int8):
    monkeypatch.setattr(pipeline_module, "_MIN_INT8_WIDTH", 0 if int8 else 256)
    assert corrector("你")["corrected_text"] != "天"
    corrector.model.cls.predictions.bias.data[tokenizer.convert_tokens_to_ids("天")] += 50
    assert corrector("你")["corrected_text"] == "天"
    assert len(list(private_cache.glob("int8/*/int8.safetensors"))) == 2 * int8


def test_without_avx2_the_model_runs_as_it_is(corrector, monkeypatch):
    monkeypatch.setattr(pipeline_module, "_MIN_INT8_WIDTH", 0)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"neon": True})
    with corrector.examining() as (examiner, _):
        assert type(examiner.runtime) is Runtime


@needs_int8
@torch.inference_mode()
def test_int8_follows_float_and_ignores_its_batch(model, tokenizer, private_cache):
    ids = CharacterIds(tokenizer)
    queries = [Query(ids.enclose(ids.encode(text)), [1, 2]) for text in TEXTS[4:] + TEXTS[:1] * 2]
    runtime = Int8Runtime(model, ids, Snapshot(model).digest())
    expected, actual = Runtime(model).predict(queries)[1], runtime.predict(queries)[1]
    assert (actual - expected).norm() < 0.05 * expected.norm()
    torch.testing.assert_close(torch.cat([runtime.predict([query])[1] for query in queries]), actual)


def test_datasets_map_forks_safely_after_use_and_keeps_its_fingerprint(tiny_folder):
    code = """
import sys, datasets, torch, plome_hf
from datasets.fingerprint import Hasher
from transformers import pipeline
torch.set_num_threads(2)
corrector = pipeline("text-correction", model=sys.argv[1], threshold=0)
texts = ["\\u4f60\\u597d, " * count for count in range(40)]
before = Hasher.hash(corrector)
expected = [result["corrected_text"] for result in corrector(texts)]
assert Hasher.hash(corrector) == before
fix = lambda batch: {"text": [result["corrected_text"] for result in corrector(batch["text"])]}
assert list(datasets.Dataset.from_dict({"text": texts}).map(fix, batched=True, num_proc=2)["text"]) == expected != texts
"""
    subprocess.run([sys.executable, "-c", code, tiny_folder], check=True, timeout=200)


def test_worker_threads_change_neither_results_nor_the_callers_threads(corrector, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(1)
    expected = corrector(TEXTS, batch_size=1)
    torch.set_num_threads(2)
    assert corrector(TEXTS, batch_size=1) == expected
    assert run_all(lambda _: torch.get_num_threads(), range(4)) == [1] * 4
    with ThreadPoolExecutor(1) as pool:
        assert torch.get_num_threads() == pool.submit(torch.get_num_threads).result() == 2
