"""Fits a shipped model's calibration and threshold on the dev sets, and writes them into its config."""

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
# The share of "clean" dev lines that may change: the aims of 1.5% and 4%, less the sampling error.
FALSE_ALARMS, GRAMMAR_FALSE_ALARMS = 0.011, 0.035
# Those lines were edited. Below this threshold, the grammar model changes too much right text that was only typed.
LEAST_PERCENT = 48


def lowest_threshold(corrector: TextCorrectionPipeline, clean: list[str], false_alarms: float) -> float:
    """In steps of 0.01, the first at which no more than that share of the lines change."""
    changed = clean
    for percent in range(LEAST_PERCENT, 100):
        results = corrector(changed, threshold=percent / 100)
        changed = [line for line, result in zip(changed, results, strict=True) if result["edits"]]
        if len(changed) <= false_alarms * len(clean):
            return percent / 100
    raise SystemExit("The model changes too many clean lines at any threshold.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="plome", help="a name or a folder, whose config.json is rewritten")
    args = parser.parse_args()

    folder = SHIPPED.get(args.model, Path(args.model))
    model, tokenizer = AutoModelForMaskedLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    sets, mixture, false_alarms = dev_sets(args.data), MIXTURE, FALSE_ALARMS
    clean = [line for line, _ in sets["clean"]]
    if isinstance(model, Seq2EditForMaskedLM):
        sets |= grammar_dev_sets(args.data, clean, CharacterIds(tokenizer).han)
        mixture, false_alarms = GRAMMAR_MIXTURE, GRAMMAR_FALSE_ALARMS
    rows = [(pair, weight) for name, (count, weight) in mixture.items() for pair in sets[name][:count]]
    corrector = TextCorrectionPipeline(model, tokenizer)
    if not calibrate(corrector, [pair for pair, _ in rows], [weight for _, weight in rows]):
        raise SystemExit("The dev sets gave too few doubtful positions to fit.")
    threshold = lowest_threshold(corrector, clean, false_alarms)
    path = folder / "config.json"
    config = json.loads(path.read_text("utf-8")) | {"calibration": model.config.calibration, "threshold": threshold}
    path.write_text(json.dumps(config, indent=2, sort_keys=True) + "\n", "utf-8")


if __name__ == "__main__":
    main()
