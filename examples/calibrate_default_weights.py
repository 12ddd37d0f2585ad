"""Fits the default weights' calibration on the dev sets, and writes it into their config."""

import argparse
import json
from pathlib import Path

from transformers import AutoModelForMaskedLM, AutoTokenizer

from examples.default_data import dev_sets
from plome_hf import TextCorrectionPipeline
from plome_hf.pretrained.delta import SHIPPED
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
# The lowest, in steps of 0.05, at which no more than 1.5% of the "clean" dev lines change.
THRESHOLD = 0.55


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--model", type=Path, default=SHIPPED["plome"], help="the folder whose config.json is rewritten"
    )
    args = parser.parse_args()

    sets = dev_sets(args.data)
    rows = [(pair, weight) for name, (count, weight) in MIXTURE.items() for pair in sets[name][:count]]
    model = AutoModelForMaskedLM.from_pretrained(args.model)
    corrector = TextCorrectionPipeline(model, AutoTokenizer.from_pretrained(args.model))
    if not calibrate(corrector, [pair for pair, _ in rows], [weight for _, weight in rows]):
        raise SystemExit("The dev sets gave too few doubtful positions to fit.")
    path = args.model / "config.json"
    config = json.loads(path.read_text("utf-8")) | {"calibration": model.config.calibration, "threshold": THRESHOLD}
    path.write_text(json.dumps(config, indent=2, sort_keys=True) + "\n", "utf-8")


if __name__ == "__main__":
    main()
