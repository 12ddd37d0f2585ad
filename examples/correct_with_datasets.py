"""Corrects a corpus with `datasets.map`, in several processes: lines of text in, JSON Lines out, in the same order."""

import argparse
import json
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from datasets import Dataset, Features, List, Value

import plome_hf  # noqa: F401  # registers "text-correction"

BATCH_LINES = 100

TEXT = Value("string")
EDIT = {
    "start": Value("int64"),
    "end": Value("int64"),
    "original": TEXT,
    "corrected": TEXT,
    "score": Value("float64"),
    "kind": TEXT,
}
# Arrow takes its types from the first batch unless told, and a batch without edits does not show them.
FEATURES = Features({"text": TEXT, "corrected_text": TEXT, "edits": List(EDIT)})


class Worker:
    """Loads the model on first use, so that the parent neither copies the weights nor starts threads before a fork."""

    def __init__(self, model: str, threads: int) -> None:
        self.model = model
        self.threads = threads

    @cached_property
    def corrector(self) -> Any:
        torch.set_num_threads(self.threads)
        pipeline: Any = transformers.pipeline  # its annotations know only the built-in tasks
        return pipeline("text-correction", model=self.model, device="cpu")

    def __call__(self, batches: dict[str, list[list[str]]]) -> dict[str, list[Any]]:
        (texts,) = batches["text"]
        results = self.corrector(texts)
        return {"text": texts} | {name: [result[name] for result in results] for name in ("corrected_text", "edits")}


def correct(corpus: Dataset, model: str, workers: int) -> Dataset:
    """The "text" column, with "corrected_text" and "edits" beside it."""
    worker = Worker(model, threads=max(torch.get_num_threads() // workers, 1))
    # Batches are cut before they are shared out, so that the number of workers cannot change how scores round.
    batches = corpus.select_columns("text").batch(BATCH_LINES)
    # A cached result would be keyed by the model's name, and outlive a change of its weights.
    return batches.map(
        worker, batched=True, batch_size=1, num_proc=workers, features=FEATURES, load_from_cache_file=False
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a UTF-8 file, one text a line")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--model", default="plome", help="a folder or a hub name (default: plome)")
    parser.add_argument("--workers", type=int, default=2, help="default: 2")
    args = parser.parse_args()
    if args.workers < 1:
        parser.error(f"--workers must be at least 1, not {args.workers}.")
    if not args.corpus.is_file() or not args.corpus.stat().st_size:
        parser.error(f"{args.corpus} is missing or empty; name a file of text.")
    if args.output.exists() or not args.output.parent.is_dir():
        parser.error(f"--output must be a new file in a folder that exists, not {args.output}.")

    with TemporaryDirectory(dir=args.output.parent, ignore_cleanup_errors=True) as cache:
        # Unlike load_dataset("text"), this reports no download to the Hub's counter.
        corpus = Dataset.from_text(str(args.corpus), cache_dir=cache, encoding="utf-8-sig")
        rows = correct(corpus, args.model, args.workers)
        with args.output.open("x", encoding="utf-8") as output:
            output.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


if __name__ == "__main__":
    main()
