"""Fits a shipped model's calibration on the dev sets, and writes it into its config."""

import argparse
import json
from pathlib import Path

from transformers import AutoModelForMaskedLM, AutoTokenizer

from examples.default_data import dev_sets, grammar_dev_sets
from plome_hf import Seq2EditForMaskedLM, TextCorrectionPipeline
from plome_hf.pretrained.delta import SHIPPED
from plome_hf.text.tokens import CharacterIds
from plome_hf.training.refitting import calibrate

# How many rows of each set are used, and how much each counts. Most real text is clean, and few errors are OCR's.
MIXTURE = {
    "cscd_ns": (3000, 0.8),
    "mcscset": (1000, 0.25),
    "faspell_ocr": (500, 0.3),
    "sighan": (1000, 0.6),
    "nlpcc2023": (1000, 1.0),
    "clean": (2200, 1.5),
}
GRAMMAR_MIXTURE = {name: (count // 2, weight) for name, (count, weight) in MIXTURE.items()}
GRAMMAR_MIXTURE |= {"slips": (1100, 1.5), "cged": (700, 0.6), "grammargpt": (100, 0.5)}
# The lowest, in steps of 0.05, at which no more than 1.5% of the "clean" dev lines change, or 3.5% with grammar.
THRESHOLD, GRAMMAR_THRESHOLD = 0.55, 0.45


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="plome", help="a name or a folder, whose config.json is rewritten")
    args = parser.parse_args()

    folder = SHIPPED.get(args.model, Path(args.model))
    model, tokenizer = AutoModelForMaskedLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    sets, mixture, threshold = dev_sets(args.data), MIXTURE, THRESHOLD
    if isinstance(model, Seq2EditForMaskedLM):
        sets |= grammar_dev_sets(args.data, [line for line, _ in sets["clean"]], CharacterIds(tokenizer).han)
        mixture, threshold = GRAMMAR_MIXTURE, GRAMMAR_THRESHOLD
    rows = [(pair, weight) for name, (count, weight) in mixture.items() for pair in sets[name][:count]]
    if not calibrate(TextCorrectionPipeline(model, tokenizer), [pair for pair, _ in rows], [w for _, w in rows]):
        raise SystemExit("The dev sets gave too few doubtful positions to fit.")
    path = folder / "config.json"
    config = json.loads(path.read_text("utf-8")) | {"calibration": model.config.calibration, "threshold": threshold}
    path.write_text(json.dumps(config, indent=2, sort_keys=True) + "\n", "utf-8")


if __name__ == "__main__":
    main()
