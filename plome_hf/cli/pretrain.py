"""Adapt a model to clean text or a term list, with synthesised errors."""

import argparse
import random
from pathlib import Path

from transformers import PreTrainedTokenizerBase

from plome_hf.cli.training import add_training_arguments, train_and_save
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.models.modeling_seq2edit import Seq2EditForMaskedLM
from plome_hf.text.pieces import split
from plome_hf.text.tokens import CharacterIds
from plome_hf.training.collators import (
    DataCollatorForConfusionMasking,
    DataCollatorForCorrection,
    DataCollatorForRealisticErrors,
    Example,
)
from plome_hf.training.edit_collator import DataCollatorForEdits
from plome_hf.training.masc import DataCollatorForMasc
from plome_hf.training.pair_files import read_lines
from plome_hf.training.slips import SlipGenerator
from plome_hf.training.starting import start_class
from plome_hf.training.typos import TypoGenerator

# Calibration takes a twentieth of the sentences, within these bounds, and puts errors in each several times.
MIN_HELD_OUT, MAX_HELD_OUT = 50, 1000
CALIBRATION_ROWS = 2000
CALIBRATION_ERROR_RATE = 0.02
CALIBRATION_SLIP_RATE = 0.005


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", type=Path, metavar="TEXT", help="correct text: plain, .xz, .gz or .bz2")
    parser.add_argument(
        "--masking",
        choices=("realistic", "plome", "masc"),
        default="realistic",
        help="lifelike errors (default), PLOME's confusion-set masking, or MASC's",
    )
    parser.add_argument(
        "--without",
        action="append",
        default=[],
        choices=("ngrams", "tones", "shapes", "detection"),
        help="leave a part of MASC out",
    )
    add_training_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.without and args.masking != "masc":
        raise ValueError("--without leaves out a part of MASC; add --masking masc.")
    grammar = start_class(args.model, args.architecture) is Seq2EditForMaskedLM
    if grammar and args.masking != "realistic":
        raise ValueError(f"--masking {args.masking} has no missing or extra characters for a grammar model to learn.")
    lines = read_lines(*args.text, encoding=args.encoding)
    texts = [piece.text for line in lines for piece in split(line)]
    if not texts:
        raise ValueError(f"There is no Chinese text in {', '.join(map(str, args.text))}.")
    rng = random.Random(args.seed)
    rng.shuffle(texts)
    count = min(len(texts) // 20, MAX_HELD_OUT)
    held = texts[:count] if count >= MIN_HELD_OUT else []
    examples: list[Example] = [{"text": text} for text in texts[len(held) :]]

    def make_collator(model: PlomeForMaskedLM, tokenizer: PreTrainedTokenizerBase) -> DataCollatorForCorrection:
        if args.masking == "plome":
            return DataCollatorForConfusionMasking(tokenizer)
        if args.masking == "masc":
            ngrams, tones, shapes = (part not in args.without for part in ("ngrams", "tones", "shapes"))
            return DataCollatorForMasc(tokenizer, ngrams=ngrams, tones=tones, shapes=shapes)
        kind = DataCollatorForEdits if grammar else DataCollatorForRealisticErrors
        return kind(tokenizer, meanings=model.meanings(), mask_probability=0.05)

    def held_out(tokenizer: PreTrainedTokenizerBase) -> list[tuple[str, str]]:
        typos = TypoGenerator(CharacterIds(tokenizer).han, CALIBRATION_ERROR_RATE)
        corrupt = SlipGenerator(typos, CALIBRATION_SLIP_RATE) if grammar else typos
        return [(corrupt(text, rng), text) for text in (held * 10)[:CALIBRATION_ROWS]]

    description = f"It was trained on {len(examples):,} clean sentences with {args.masking} masking"
    description += "".join(f", without {part}" for part in args.without) + "."
    detection_head = args.masking == "masc" and "detection" not in args.without
    return train_and_save(
        args, examples, make_collator, held_out, description, synthetic=True, detection_head=detection_head
    )
