"""Times the pipeline beside pycorrector's MacBertCorrector, text in and edits out. Run it on an idle machine."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from pycorrector import MacBertCorrector

from benchmarks.timing import PLOME, load_corrector, sample_sentences, seconds
from plome_hf.pretrained.delta import BERT, BERT_REVISION

LINE = "请准时参家会议。"


def attempt(correct: Callable[[Any], object], inputs: object) -> object:
    """The peer raises on some sentences with digits or Latin words, after running its model. That counts as done."""
    with suppress(IndexError):
        return correct(inputs)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", type=Path, help="pair files, whose sources are sampled")
    parser.add_argument("--sentences", type=int, default=256, help="in bulk; a third as many are run one at a time")
    parser.add_argument("--rounds", type=int, default=2, help="the contenders alternate, and the best time counts")
    args = parser.parse_args()

    sentences = sample_sentences(args.pairs, args.sentences + 32)
    warm_up, bulk = sentences[:32], sentences[32:]
    singles = bulk[: len(bulk) // 3]
    # BERT has MacBERT's architecture, and so its cost.
    folder = snapshot_download(BERT, revision=BERT_REVISION, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    peer, ours = MacBertCorrector(folder), load_corrector()
    contenders: dict[str, tuple[Callable[[list[str]], object], list[str]]] = {
        "pycorrector, bulk": (
            lambda texts: [attempt(peer.correct_batch, texts[i : i + 32]) for i in range(0, len(texts), 32)],
            bulk,
        ),
        "pycorrector, one at a time": (lambda texts: [attempt(peer.correct, text) for text in texts], singles),
        "plome, bulk": (ours, bulk),
        "plome, bulk, verify=False": (partial(ours, verify=False), bulk),
        "plome, one at a time": (lambda texts: [ours(text) for text in texts], singles),
        "plome-grammar, bulk": (load_corrector(model="plome-grammar"), bulk),
    }
    rates = dict.fromkeys(contenders, 0.0)
    for run, _ in contenders.values():
        run(warm_up[:8])
    for _ in range(args.rounds):
        for name, (run, texts) in contenders.items():
            rates[name] = max(rates[name], len(texts) / seconds(partial(run, texts)))

    print(f"{len(bulk)} sentences of {sum(map(len, bulk)) / len(bulk):.1f} characters on average\n")
    print("| | Sentences a second | To the peer in bulk | To the peer one at a time |\n|---|--:|--:|--:|")
    for name, rate in rates.items():
        ratios = " | ".join(f"{rate / other:.1f}" for other in list(rates.values())[:2])
        print(f"| {name} | {rate:.1f} | {ratios} |")

    script = f"from pycorrector import MacBertCorrector; print(MacBertCorrector({folder!r}).correct({LINE!r}))"
    commands = {"pycorrector": [sys.executable, "-c", script], "plome": [PLOME, "correct", "--text", LINE]}
    for name, command in commands.items():
        best = min(seconds(partial(subprocess.run, command, check=True, capture_output=True)) for _ in range(3))
        print(f"{name}, process start to exit: {best:.2f} s")


if __name__ == "__main__":
    main()
