"""What the default precision costs against float32, on dev files."""

import argparse
import random
from pathlib import Path

from benchmarks.timing import load_corrector
from plome_hf import correction_scores, read_pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=3000, help="drawn from all the files together")
    args = parser.parse_args()
    sources, targets = zip(*random.Random(0).sample(list(read_pairs(*args.pairs)), args.rows), strict=True)
    answers = []
    for dtype in ("auto", "float32"):
        answers.append([result["corrected_text"] for result in load_corrector(dtype=dtype)(sources)])
        print(f"{dtype}: F1 {100 * correction_scores(sources, answers[-1], targets)['sentence_correction_f1']:.2f}")
    same = [a == b for source, accepted, a, b in zip(sources, targets, *answers, strict=True) if source in accepted]
    print(f"Of {len(same)} clean sentences, {sum(same) / len(same):.2%} get the same answer.")


if __name__ == "__main__":
    main()
