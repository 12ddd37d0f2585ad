"""Trains the published systems and the paper's ablations on the same data for the same steps, and prints one table.

Finished runs are kept in --output and reused, and an interrupted one resumes.
"""

import argparse
import json
from pathlib import Path
from statistics import mean
from time import perf_counter
from typing import Any, NamedTuple

from transformers import AutoModelForMaskedLM

from plome_hf import TextCorrectionPipeline, calibrate, correction_scores, read_pairs
from plome_hf.cli.main import main as plome
from plome_hf.pretrained.delta import BERT

PLAIN = dict.fromkeys(("use_pinyin", "use_strokes", "use_pinyin_head", "use_similarity_bonus"), False)
PAPER: dict[str, Any] = {"use_similarity_bonus": False}


class System(NamedTuple):
    """Without `masking` there is no pre-training, and its steps go to fine-tuning."""

    config: dict[str, Any]
    masking: str | None
    architecture: str = "plome"


SYSTEMS = {
    "bert": System(PLAIN, None),
    "cbert": System(PLAIN, "plome"),
    "plome": System(PAPER, "plome"),
    "plome-chaizi": System(PAPER | {"shape_source": "chaizi"}, "plome"),
    "plome-realistic": System(PAPER, "realistic"),
    "plome-realistic-bonus": System({}, "realistic"),
    "masc": System(PLAIN, "masc"),
    "soft-masked": System(PAPER | {"use_pinyin_head": False}, "plome", "soft-masked"),
}


def train(name: str, args: argparse.Namespace) -> Path:
    system = SYSTEMS[name]
    start = ["--model", args.bert, "--config", json.dumps(system.config), "--architecture", system.architecture]
    steps = args.pretrain_steps + args.train_steps
    options = ["--compile"] if args.compile else []
    if system.masking:
        folder = args.output / f"{name}-pretrained"
        start += [*options, "--masking", system.masking]
        run(folder, "pretrain", *args.text, *start, "--max-steps", args.pretrain_steps)
        start, steps = ["--model", folder], args.train_steps
    run(args.output / name, "train", *args.train, *start, *options, "--pairs-only", "--max-steps", steps)
    return args.output / name


def run(folder: Path, *arguments: object) -> None:
    finished = (folder / "config.json").exists() and not (folder / "unfinished").exists()
    if not finished and (status := plome([*map(str, arguments), "--output", str(folder)])):
        raise SystemExit(status)


def measure(corrector: TextCorrectionPipeline, args: argparse.Namespace) -> tuple[list[float], float]:
    """The test's detection F1, correction F1 and false alarms, and the unseen files' F1. Then sentences a second."""
    files = [list(read_pairs(args.test)), *(list(read_pairs(path))[: args.unseen_rows] for path in args.unseen)]
    corrector("你好")
    scores, start = [], perf_counter()
    for pairs in files:
        sources, targets = zip(*pairs, strict=True)
        scores.append(correction_scores(sources, [result["corrected_text"] for result in corrector(sources)], targets))
    figures = [scores[0][key] for key in ("sentence_detection_f1", "sentence_correction_f1", "false_alarm_rate")]
    figures.append(mean(score["sentence_correction_f1"] for score in scores[1:]))
    return figures, sum(map(len, files)) / (perf_counter() - start)


def row(name: str, folder: Path, args: argparse.Namespace, joint: bool = True) -> str:
    model = AutoModelForMaskedLM.from_pretrained(folder, joint_decoding=joint, calibration=None)
    corrector = TextCorrectionPipeline(model)
    figures, rate = measure(corrector, args)
    calibrate(corrector, [(source, targets[0]) for source, targets in read_pairs(args.dev)])
    figures += measure(corrector, args)[0][1:]
    return f"| {name} | {rate:.0f} | {' | '.join(f'{100 * figure:.1f}' for figure in figures)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--text", nargs="+", type=Path, required=True, help="clean text to pre-train on")
    add("--train", nargs="+", type=Path, required=True, help="pairs to fine-tune on")
    add("--dev", type=Path, required=True, help="pairs to fit the verifying pass on")
    add("--test", type=Path, required=True, help="such as SIGHAN15")
    add("--unseen", nargs="+", type=Path, required=True, help="such as LEMON's files")
    add("--output", type=Path, required=True)
    add("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    add("--bert", default=BERT)
    add("--pretrain-steps", type=int, default=600)
    add("--train-steps", type=int, default=900)
    add("--compile", action="store_true", help="as in plome train")
    add("--unseen-rows", type=int, help="score only the first rows of each of those files")
    args = parser.parse_args()

    columns = ["Sentences a second", "Detection F1", "Correction F1", "Clean changed", "Unseen F1"]
    columns += [f"{column}, verified" for column in columns[2:]]
    rows = [f"| System | {' | '.join(columns)} |", "|---|" + "--:|" * len(columns)]
    for name in args.systems:
        folder = train(name, args)
        rows.append(row(name, folder, args))
        if name == "plome":
            rows.append(row("plome, character head alone", folder, args, joint=False))
    print("\n".join(rows))


if __name__ == "__main__":
    main()
