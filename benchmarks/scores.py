"""The default weights' scores on whole test files, and how well `score` is calibrated. Nothing here may tune them."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.timing import load_corrector
from examples.default_data import held_out_lines
from plome_hf import apply_edits, correction_scores, read_pairs

SETS = {
    "LEMON": "lemon/test_*.tsv",
    "CSCD-NS": "cscd_ns/test.tsv",
    "ECSpell": "ecspell_*/test.tsv",
    "SIGHAN15": "sighan15/test.tsv",
    "SIGHAN14": "sighan14/test.tsv",
    "SIGHAN13": "sighan13/test.tsv",
    "SIGHAN15, traditional": "sighan15_trad/test.tsv",
    "FASPell OCR dev": "faspell_ocr/dev.tsv",
}
KEYS = ("sentence_correction_precision", "sentence_correction_recall", "sentence_correction_f1", "false_alarm_rate")
THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# Source, target, and the edits above a low threshold, from which those of any higher one follow.
Rows = list[tuple[str, str, list[Any]]]


def score(files: list[Rows], threshold: float) -> str:
    scores = [
        correction_scores(
            [source for source, _, _ in rows],
            [apply_edits(source, [edit for edit in edits if edit["score"] > threshold]) for source, _, edits in rows],
            [target for _, target, _ in rows],
        )
        for rows in files
    ]
    return " | ".join(f"{100 * mean(each[key] for each in scores):.1f}" for key in KEYS)


def plot_reliability(results: dict[str, list[Rows]], path: Path) -> None:
    figure = Figure((4.6, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name in list(SETS)[:4]:
        edits = [
            (edit["score"], target[edit["start"]] == edit["corrected"])
            for rows in results[name]
            for _, target, found in rows
            for edit in found
        ]
        scores, right = np.array(edits).T
        bins = np.minimum(scores * 10, 9).astype(int)
        axes.plot(*([each[bins == b].mean() for b in np.unique(bins)] for each in (scores, right)), "o-", label=name)
    axes.set(xlabel="score", ylabel="share of edits that match the label")
    axes.legend()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder of the model card")
    parser.add_argument("--plot", type=Path, default=Path("docs/images/reliability.png"))
    args = parser.parse_args()
    corrector = load_corrector(threshold=0.1)
    default = corrector.model.config.threshold

    def correct(pairs: list[tuple[str, str]]) -> Rows:
        found = corrector([source for source, _ in pairs])
        return [(*pair, result["edits"]) for pair, result in zip(pairs, found, strict=True)]

    results: dict[str, list[Rows]] = defaultdict(list)
    print("| Set | Precision | Recall | F1 | Clean changed |\n|---|--:|--:|--:|--:|")
    for name, pattern in SETS.items():
        paths = sorted((args.data / "pairs").glob(pattern))
        for path in paths:
            results[name].append(correct([(s, t) for s, (t, *_) in read_pairs(path) if len(s) == len(t)]))
            if len(paths) > 1:
                print(f"| {path.parent.name}/{path.stem} | {score(results[name][-1:], default)} |")
        print(f"| {name} | {score(results[name], default)} |", flush=True)
    clean = [correct([(line, line) for line in held_out_lines(args.data)[:2000]])]
    print(f"| Edited text | {score(clean, default)} |\n")
    for threshold in THRESHOLDS:
        print(f"| {threshold} | {score(results['LEMON'], threshold)} | {score(results['CSCD-NS'], threshold)} |")
    plot_reliability(results, args.plot)


if __name__ == "__main__":
    main()
