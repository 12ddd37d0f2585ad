import itertools

import pytest
import torch
from transformers import AutoModelForMaskedLM, pipeline

from plome_hf import DataCollatorForCorrection, SoftMaskedForMaskedLM
from plome_hf.cli.main import main
from plome_hf.models.crf import LinearChainCrf
from plome_hf.models.modeling_soft_masked import RIGHT, SHAPE_ERROR, SOUND_ERROR
from plome_hf.training.starting import load_start

EXAMPLES = [{"source": "己经参家", "target": "已经参加"}, {"source": "你好，ok", "target": "你好，ok"}]


@pytest.fixture
def soft(tiny_folder):
    return load_start(str(tiny_folder), {}, "soft-masked")[0].eval()


def always(model, tag):
    model.detector.emitter.bias.data = torch.eye(3)[tag] * 50


@torch.no_grad()
def test_the_crf_against_brute_force():
    crf = LinearChainCrf(3)
    for parameter in crf.parameters():
        parameter.normal_()
    lengths = [4, 1, 3, 2] * 3
    emissions, tags = torch.randn(12, 4, 3), torch.randint(3, (12, 4))
    mask = torch.arange(4) < torch.tensor(lengths)[:, None]
    likelihoods, best = crf(emissions, mask, tags), crf.best_path(emissions, mask)
    for row, length in enumerate(lengths):
        scores = {
            path: crf.start[path[0]]
            + crf.end[path[-1]]
            + sum(emissions[row, step, tag] for step, tag in enumerate(path))
            + sum(crf.transitions[pair] for pair in itertools.pairwise(path))
            for path in itertools.product(range(3), repeat=length)
        }
        total = torch.stack(list(scores.values())).logsumexp(0)
        torch.testing.assert_close(likelihoods[row], scores[tuple(tags[row, :length].tolist())] - total)
        assert best[row].tolist() == [*max(scores, key=scores.get), *[0] * (4 - length)]


def test_tags_come_from_the_tables(soft, tokenizer):
    batch = DataCollatorForCorrection(tokenizer)(EXAMPLES[:1])
    tags = soft.true_tags(batch["input_ids"], batch["labels"])
    assert tags.tolist() == [[RIGHT, SHAPE_ERROR, RIGHT, RIGHT, SOUND_ERROR, RIGHT]]


def test_clean_sentences_skip_the_corrector(soft, tokenizer):
    calls = []
    soft.bert.encoder.register_forward_hook(lambda *_: calls.append(1))
    inputs = tokenizer("请准时参家", return_tensors="pt")
    corrector = pipeline("text-correction", model=soft, tokenizer=tokenizer, threshold=0)
    always(soft, RIGHT)
    assert soft(**inputs).logits.argmax(-1).equal(inputs.input_ids)
    assert corrector("请准时参家")["edits"] == calls == []
    always(soft, SOUND_ERROR)
    assert len(corrector("请准时参家")["edits"]) == 5 and calls


def test_a_sentence_with_no_flag_is_skipped_only_if_likely_clean(soft, tokenizer):
    ids = tokenizer("请准时参家", return_tensors="pt").input_ids
    soft.detector.emitter.weight.data.zero_()
    soft.detector.emitter.bias.data = torch.eye(3)[RIGHT] * 4  # Seven tokens, each right with probability 0.965.
    for least, examined in ((0.0, False), (0.77, False), (0.79, True)):
        soft.config.clean_probability = least
        encoded = soft.encode(ids)
        assert not encoded.detection.tags.any()
        assert encoded.examined.tolist() == [[examined] * 7]


def test_flagged_positions_are_half_masked_and_the_input_is_added_back(soft, tokenizer):
    always(soft, SHAPE_ERROR)
    ids = tokenizer("参家", return_tensors="pt").input_ids
    summed = soft.embed_batch(ids)
    mixed = (summed + soft.embed(torch.tensor([tokenizer.mask_token_id]))) / 2
    expected = soft.bert(inputs_embeds=mixed).last_hidden_state + soft.bert.embeddings(inputs_embeds=summed)
    torch.testing.assert_close(soft.encode(ids).last_hidden_state, expected)


def test_packed_equals_padded_and_the_loss_is_weighted(soft, tokenizer):
    collator = DataCollatorForCorrection(tokenizer, pad_to_multiple_of=32)
    losses = {}
    for weight in (0.25, 0.5, 0.75):
        soft.train().config.detector_loss_weight = weight
        losses[weight] = soft(**collator(EXAMPLES)).loss
        torch.testing.assert_close(soft(**collator([EXAMPLES])).loss, losses[weight])
    torch.testing.assert_close(losses[0.25] + losses[0.75], 2 * losses[0.5])
    assert losses[0.25] != losses[0.75]


def test_plome_train_teaches_it(tiny_folder, tmp_path):
    pairs, output = tmp_path / "pairs.tsv", tmp_path / "soft"
    pairs.write_text("".join(f"{e['source']}\t{e['target']}\n" for e in EXAMPLES), "utf-8")
    options = ["--pairs-only", "--max-steps", "60", "--learning-rate", "1e-2", "--batch-size", "1"]
    command = ["train", str(pairs), "--model", str(tiny_folder), "--output", str(output), *options]
    assert main([*command, "--architecture", "soft-masked"]) == 0
    model = AutoModelForMaskedLM.from_pretrained(output)
    assert type(model) is SoftMaskedForMaskedLM
    assert {"crf.py", "modeling_plome.py", "modeling_soft_masked.py"} <= {path.name for path in output.iterdir()}
    results = pipeline("text-correction", model=str(output))([example["source"] for example in EXAMPLES])
    assert [result["corrected_text"] for result in results] == [example["target"] for example in EXAMPLES]
