"""Counts the runs of characters in the default weights' training text, for calibration. Refit that afterwards."""

import argparse
from pathlib import Path

import numpy as np

from examples.default_data import is_held_out
from plome_hf.characters import ngrams
from plome_hf.training.pair_files import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    lines = read_lines(*sorted(parser.parse_args().data.glob("corpus/*.txt.xz")))
    np.save(ngrams.PATH, ngrams.count(line for line in lines if not is_held_out(line)))


if __name__ == "__main__":
    main()
