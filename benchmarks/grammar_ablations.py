"""Seq2Edit's four ablations, from the same start for the same steps. Finished runs in --output are reused."""

import argparse
import json
from pathlib import Path

from benchmarks.systems import run
from benchmarks.timing import load_corrector
from plome_hf import m2_scores, read_m2

# Whether the alignment is guided, and whether there is a pointer.
VARIANTS = {"tagger": (False, False), "guided": (True, False), "pointer": (False, True), "both": (True, True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--train", nargs="+", type=Path, required=True, help="such as CGED's pairs")
    add("--test", type=Path, required=True, help="an M2 file cut into words, such as NLPCC 2018's")
    add("--output", type=Path, required=True)
    add("--model", default="plome-grammar")
    add("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    add("--steps", type=int, default=200)
    add("--threshold", type=float, default=0.5)
    add("--compile", action="store_true", help="as in plome train")
    args = parser.parse_args()

    gold = read_m2(args.test)
    rows = ["| | MaxMatch precision | Recall | F0.5 |", "|---|--:|--:|--:|"]
    for name in args.variants:
        guided, pointer = VARIANTS[name]
        options = ["--architecture", "seq2edit", "--config", json.dumps({"use_pointer": pointer}), "--pairs-only"]
        options += ["--unguided"] * (not guided) + ["--compile"] * args.compile
        run(args.output / name, "train", *args.train, "--model", args.model, "--max-steps", args.steps, *options)
        results = load_corrector(str(args.output / name))(
            [sentence.text for sentence in gold], threshold=args.threshold
        )
        scores = m2_scores(gold, [result["corrected_text"] for result in results])
        figures = (f"{100 * scores[f'word_maxmatch_{key}']:.1f}" for key in ("precision", "recall", "f0.5"))
        rows.append(f"| {name} | {' | '.join(figures)} |")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
