"""Counts the runs of characters in the default weights' training text, for calibration. Refit that afterwards."""

import argparse
from pathlib import Path

import numpy as np

from examples.default_data import corpus_lines
from plome_hf.characters import ngrams


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    np.save(ngrams.PATH, ngrams.count(corpus_lines(parser.parse_args().data)))


if __name__ == "__main__":
    main()
