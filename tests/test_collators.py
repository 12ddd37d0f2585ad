import pickle
import random
from collections import Counter
from importlib.resources import files

import pytest

from plome_hf import DataCollatorForConfusionMasking, DataCollatorForCorrection, DataCollatorForRealisticErrors
from plome_hf.characters import ngrams, tables
from plome_hf.characters.sounds import Sound, relation
from plome_hf.training.packing import pack
from plome_hf.training.restyling import restyle
from plome_hf.training.typos import TypoGenerator, is_guesswork

SENTENCE = "政府有关部门正在研究新的发展计划，希望提高全国人民的生活水平。"


def test_pairs_align_and_only_han_is_scored(tokenizer):
    batch = DataCollatorForCorrection(tokenizer)([{"source": "A 参家[SEP]", "target": "A 参加[SEP]"}])
    assert tokenizer.convert_ids_to_tokens(batch["input_ids"][0]) == ["[CLS]", *"a 参家[sep]", "[SEP]"]
    assert batch["labels"][0].tolist() == [-100] * 3 + tokenizer.convert_tokens_to_ids(["参", "加"]) + [-100] * 6


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ({"source": "去去", "target": "去"}, "one for one"),
        ({"wrong": "去"}, "needs 'source'"),
        ({"source": "去" * 200, "target": "去" * 200}, "Split it"),
    ],
)
def test_bad_examples_are_explained(tokenizer, example, message):
    with pytest.raises(ValueError, match=message):
        DataCollatorForCorrection(tokenizer)([example])


def test_masks_hide_only_correct_characters(tokenizer):
    ids = DataCollatorForCorrection(tokenizer, mask_probability=0.3)([{"source": "参家", "target": "参加"}] * 2000)
    rates = (ids["input_ids"] == tokenizer.mask_token_id).float().mean(0).tolist()
    assert rates == pytest.approx([0, 0.3, 0, 0], abs=0.03)


def test_the_papers_rates(tokenizer):
    collator = DataCollatorForConfusionMasking(tokenizer)
    sound = set(collator.confusions.by_sound("时") + collator.confusions.by_sound("时", Sound.FUZZY))
    shape = set(collator.confusions.by_shape("时"))
    assert shape and not sound & shape
    batch = collator([{"text": "时" * 100}] * 600)
    chosen = batch["labels"] != -100
    assert chosen.sum() / 60_000 == pytest.approx(0.15, abs=0.006)
    assert set(tokenizer.convert_ids_to_tokens(batch["input_ids"][~chosen].unique())) == {"时", "[CLS]", "[SEP]"}
    written = tokenizer.convert_ids_to_tokens(batch["input_ids"][chosen])
    kinds = Counter("sound" if c in sound else "shape" if c in shape else c == "时" for c in written)
    shares = [kinds[kind] / len(written) for kind in ("sound", "shape", True, False)]
    assert shares == pytest.approx([0.6, 0.15, 0.15, 0.1], abs=0.015)


def test_realistic_errors_are_mostly_homophones(tokenizer, model):
    typos = DataCollatorForRealisticErrors(tokenizer, meanings=model.meanings()).typos
    rng = random.Random(0)
    corrupted = [typos(SENTENCE, rng) for _ in range(1000)]
    errors = [(a, b) for text in corrupted for a, b in zip(text, SENTENCE, strict=True) if a != b]
    assert sum(bool(set(tables.syllables(a)) & set(tables.syllables(b))) for a, b in errors) > 0.6 * len(errors)
    assert any(relation(tables.syllables(a)[0], tables.syllables(b)[0]) == Sound.FUZZY for a, b in errors)
    assert 100 < corrupted.count(SENTENCE) < 600


def test_varied_text_gets_typos_at_about_the_rate():
    typos, rng = TypoGenerator(tables.read_table("shapes"), 0.06), random.Random(0)
    lines = files("plome_hf").joinpath("correction/sample.txt").read_text("utf-8").splitlines() * 10
    wrong = [a != b for line in lines for a, b in zip(typos(line, rng), line, strict=True) if b in typos.known]
    assert 0.048 < sum(wrong) / len(wrong) < 0.075


def test_typos_read_better_where_the_writer_rereads(monkeypatch):
    generator, rng = TypoGenerator(tables.read_table("shapes")), random.Random(0)

    def mean_likelihood(share):
        monkeypatch.setattr("plome_hf.training.typos.REREAD_SHARE", share)
        texts = [generator(SENTENCE, rng) for _ in range(300)]
        places = [(i, char) for text in texts for i, char in enumerate(text) if char != SENTENCE[i]]
        return ngrams.measure([(SENTENCE, i, i + 1, char) for i, char in places])[:, 0].mean()

    assert mean_likelihood(1) > mean_likelihood(0) + 1.5


def test_typos_touch_only_han_and_keep_the_script():
    typos = TypoGenerator(tables.read_table("shapes"), rate=0.3)
    rng = random.Random(1)
    for _ in range(200):
        text = "".join(rng.choices(["這個問題", "學習", "a", " ", "\n", "😀", "𠮷", "\u200b", "，", "12"], k=12))
        changes = [(a, b) for a, b in zip(typos("體" + text, rng)[1:], text, strict=True) if a != b]
        assert all(b in "這個問題學習" and tables.script(a) != "simplified" for a, b in changes)


@pytest.mark.parametrize(("imitation", "least", "most"), [(1, 20, 70), (4, 120, 230)])
def test_observed_confusions_are_imitated(tokenizer, imitation, least, most):
    typos = DataCollatorForRealisticErrors(tokenizer, observed=[("政天", "政府")] * 50, imitation=imitation).typos
    rng = random.Random(0)
    assert least < sum(typos(SENTENCE, rng).startswith("政天") for _ in range(500)) < most


@pytest.mark.parametrize(
    ("mistakes", "text", "written"),
    [
        ({"按部就班": ["按天就班"]}, "他们按部就班", "他们按天就班"),
        ({"发展": ["发天"]}, "國家發展", "國家發天"),
        ({"头发": ["天发"]}, "這個頭髮", "這個天髮"),
        ({"府": ["天"]}, "政府", "政天"),
    ],
)
def test_listed_mistakes_are_made_in_the_texts_script(mistakes, text, written):
    rng = random.Random(0)
    counts = []
    for listed in (None, mistakes):
        typos = TypoGenerator(tables.read_table("shapes"), 0.1, mistakes=listed)
        counts.append([typos(text, rng) for _ in range(1000)].count(written))
    assert counts[0] <= 1 and 10 < counts[1] < 400


@pytest.mark.parametrize("forms", [["布"], "布署", []])
def test_a_mistake_of_another_length_is_refused(tokenizer, forms):
    with pytest.raises(ValueError, match="部署"):
        DataCollatorForRealisticErrors(tokenizer, mistakes={"部署": forms})


def test_pronouns_need_evidence():
    assert is_guesswork("我认识她", 3, "他")
    assert not is_guesswork("妈妈说她", 3, "他")
    assert not is_guesswork("参加", 1, "家")


def test_a_seed_fixes_the_errors(tokenizer):
    collator = DataCollatorForRealisticErrors(tokenizer, error_rate=0.3)
    seeded, free = ([{"text": SENTENCE} | extra] * 4 for extra in ({"seed": 1}, {}))
    assert collator(seeded)["input_ids"].equal(collator(seeded)["input_ids"])
    assert not collator(free)["input_ids"].equal(collator(free)["input_ids"])


def test_a_collator_survives_the_pickling_that_starts_a_loaders_workers(tokenizer, model):
    collator = DataCollatorForRealisticErrors(
        tokenizer, error_rate=0.3, observed=[("政付", "政府")], meanings=model.meanings()
    )
    rows = [{"text": SENTENCE, "seed": seed} for seed in range(4)]
    assert collator(rows)["input_ids"].equal(pickle.loads(pickle.dumps(collator))(rows)["input_ids"])


def test_packing_keeps_every_example_and_fills_rows():
    rng = random.Random(0)
    examples = [{"text": "字" * rng.randint(1, 60), "id": index} for index in range(500)]
    rows = pack(examples, 128, rng)
    sizes = [sum(len(example["text"]) + 2 for example in row) for row in rows]
    assert sorted(example["id"] for row in rows for example in row) == list(range(500))
    assert max(sizes) <= 128 and sum(sizes) > 0.93 * 128 * len(rows)


def test_restyling_gives_each_kind_of_input():
    rng = random.Random(0)
    styles = {restyle("我们用GPU训练，效果很好。", rng) for _ in range(2000)}
    assert {"效果很好", "我们用GPU训练效果很好", "我们用 GPU 训练，效果很好。", "我們用GPU訓練，效果很好。"} <= styles
