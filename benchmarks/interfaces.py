"""Times every interface on a small and a large input. Run it on an idle machine."""

import argparse
import random
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import datasets
import evaluate
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer, Trainer, TrainingArguments

import plome_hf
from benchmarks.timing import PLOME, load_corrector, sample_sentences, seconds

Case = tuple[str, tuple[int, int], Callable[[list[str]], object]]


def cases(folder: str) -> list[Case]:
    """Each is a name, how many sentences are small and large for it, and what to time."""
    corrector = load_corrector()
    model, tokenizer = AutoModelForMaskedLM.from_pretrained("plome"), AutoTokenizer.from_pretrained("plome")
    rng = random.Random(0)
    han = [chr(code) for code in range(0x4E00, 0x5C00)]
    protected = load_corrector(protect=["".join(rng.choices(han, k=rng.randint(2, 6))) for _ in range(100_000)])
    metric = evaluate.load(plome_hf.METRIC_PATH)
    pair_collator = plome_hf.DataCollatorForCorrection(tokenizer)
    realistic = plome_hf.DataCollatorForRealisticErrors(tokenizer, meanings=model.meanings())
    confusion = plome_hf.DataCollatorForConfusionMasking(tokenizer)

    def pairs(texts: list[str]) -> list[dict[str, str]]:
        return [{"source": text, "target": text} for text in texts]

    def step(texts: list[str]) -> None:
        size = len(texts)
        arguments = TrainingArguments(folder, max_steps=1, per_device_train_batch_size=size, save_strategy="no")
        Trainer(model, arguments, data_collator=pair_collator, train_dataset=pairs(texts)).train()

    def command(texts: list[str]) -> None:
        subprocess.run([PLOME, "correct"], input="\n".join(texts).encode(), capture_output=True, check=True)

    call = torch.inference_mode()(lambda texts: model(**tokenizer(texts, padding=True, return_tensors="pt")))
    grammar, edit_collator = load_corrector("plome-grammar"), plome_hf.DataCollatorForEdits(tokenizer)

    def score_edits(texts: list[str]) -> None:
        metric.compute(sources=[text[1:] for text in texts], predictions=texts, references=texts, convention="m2")

    return [
        ("model call, float32", (1, 16), call),
        ("pipeline, one string", (1, 400), lambda texts: corrector("\n".join(texts))),
        ("pipeline, list", (4, 400), corrector),
        ("pipeline, list, 100,000 protected words", (4, 400), protected),
        ("pipeline, generator", (4, 400), lambda texts: list(corrector(iter(texts)))),
        ("pipeline, dataset", (4, 400), lambda texts: list(corrector(datasets.Dataset.from_dict({"a": texts})["a"]))),
        ("pipeline, list, plome-grammar", (4, 400), grammar),
        ("plome correct, with start-up", (1, 400), command),
        ("collator, pairs", (8, 2000), lambda texts: pair_collator(pairs(texts))),
        ("collator, realistic errors", (8, 2000), lambda texts: realistic([{"text": text} for text in texts])),
        ("collator, confusion masking", (8, 2000), lambda texts: confusion([{"text": text} for text in texts])),
        ("collator, edits", (8, 2000), lambda texts: edit_collator([{"text": text} for text in texts])),
        ("metric, M2", (8, 4000), score_edits),
        ("metric", (8, 4000), lambda texts: metric.compute(sources=texts, predictions=texts, references=texts)),
        ("Trainer step, all weights, float32", (2, 16), step),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", type=Path, help="pair files of 4,000 rows or more in all")
    sentences = sample_sentences(parser.parse_args().pairs, 4000)
    rows = ["| Interface | Small: sentences, ms | Large: sentences, a second |", "|---|--:|--:|"]
    with tempfile.TemporaryDirectory() as folder:
        for name, (small, large), run in cases(folder):
            run(sentences[-small:])
            quick, bulk = (seconds(partial(run, sentences[:count])) for count in (small, large))
            rows.append(f"| {name} | {small}, {quick * 1000:,.1f} | {large:,}, {large / bulk:,.0f} |")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
