"""The grammar model's scores, beside those of "plome". Nothing here may tune it."""

import argparse
import random
from pathlib import Path

from benchmarks.timing import load_corrector
from examples.default_data import held_out_lines
from plome_hf import edit_scores, m2_scores, read_m2, read_pairs
from plome_hf.text.scripts import HAN_CHARACTER


def with_one_slip(line: str, kind: str, others: str, rng: random.Random) -> str:
    """Anywhere, names included, unlike in training. An extra character is as often a double as one from `others`."""
    places = [match.start() for match in HAN_CHARACTER.finditer(line)]
    if kind == "swapped":
        places = [i for i in places if HAN_CHARACTER.match(line, i + 1) and line[i] != line[i + 1]]
    if not places:
        return line
    i = rng.choice(places)
    if kind == "swapped":
        return line[:i] + line[i + 1] + line[i] + line[i + 2 :]
    return line[:i] + ("" if kind == "missing" else rng.choice([line[i], rng.choice(others)]) + line[i]) + line[i + 1 :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder of the model card")
    parser.add_argument("--models", nargs="+", default=["plome-grammar", "plome"])
    args = parser.parse_args()
    pairs = args.data / "pairs"

    clean, rng = held_out_lines(args.data)[:2000], random.Random(0)
    han = "".join(HAN_CHARACTER.findall("".join(clean)))
    sets = {"Edited lines": [(line, line) for line in clean]}
    for number, kind in enumerate(("missing", "extra", "swapped")):
        lines = clean[500 * number : 500 * (number + 1)]
        sets[f"One {kind} character"] = [(with_one_slip(line, kind, han, rng), line) for line in lines]
    sets["CSCD-NS dev, rows not in calibration"] = [(s, t[0]) for s, t in read_pairs(pairs / "cscd_ns/dev.tsv")][3000:]
    lemon = read_pairs(*sorted(pairs.glob("lemon/test_*.tsv")))
    sets["LEMON's rows of unequal length"] = [(s, t[0]) for s, t in lemon if len(s) != len(t[0])]
    gold = {level: read_m2(pairs / f"nlpcc2018/test.{level}.m2") for level in ("word", "char")}

    for model in args.models:
        corrector = load_corrector(model)
        print(f"{model}\n| Set | Sentence precision | Recall | F1 | Clean changed |\n|---|--:|--:|--:|--:|")
        for name, rows in sets.items():
            if model == "plome" and not name.startswith("CSCD"):
                continue  # Its scores are elsewhere, or it cannot mend these.
            sources, targets = zip(*rows, strict=True)
            scores = edit_scores(sources, [result["corrected_text"] for result in corrector(sources)], targets)
            keys = [*(f"sentence_correction_{key}" for key in ("precision", "recall", "f1")), "false_alarm_rate"]
            print(f"| {name} | {' | '.join(f'{100 * scores[key]:.1f}' for key in keys)} |", flush=True)
        texts = list({sentence.text for sentences in gold.values() for sentence in sentences})
        corrected = {text: result["corrected_text"] for text, result in zip(texts, corrector(texts), strict=True)}
        for level, prefix in (("word", "word_maxmatch"), ("char", "character_m2")):
            scores = m2_scores(gold[level], [corrected[sentence.text] for sentence in gold[level]])
            figures = (f"{100 * scores[f'{prefix}_{key}']:.1f}" for key in ("precision", "recall", "f0.5"))
            print(f"| NLPCC 2018, {prefix}, with F0.5 | {' | '.join(figures)} | |\n", flush=True)


if __name__ == "__main__":
    main()
