"""Fine-tune a model on sentence pairs."""

import argparse
from functools import partial
from pathlib import Path

from transformers import PreTrainedTokenizerBase

from plome_hf.cli.training import add_training_arguments, train_and_save
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.models.modeling_seq2edit import Seq2EditForMaskedLM
from plome_hf.training.collators import DataCollatorForCorrection, DataCollatorForRealisticErrors, Example
from plome_hf.training.edit_collator import DataCollatorForEdits
from plome_hf.training.pair_files import load_pairs
from plome_hf.training.starting import start_class

MASK_PROBABILITY = 0.1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pairs", nargs="+", type=Path, metavar="PAIRS", help="files of faulty and correct sentences")
    add("--dev", action="append", type=Path, default=[], metavar="FILE", help="other pairs, to refit verification on")
    add("--pairs-only", action="store_true", help="as in the paper: no synthetic errors in the targets, and no masks")
    add("--unguided", action="store_true", help="for seq2edit: align pairs without the confusion sets")
    add_training_arguments(parser)


def run(args: argparse.Namespace) -> int:
    grammar = start_class(args.model, args.architecture) is Seq2EditForMaskedLM
    if args.unguided and not grammar:
        raise ValueError("--unguided is about a grammar model's alignment; add --architecture seq2edit.")
    pairs, dev = (_read(paths, args.encoding, grammar) for paths in (args.pairs, args.dev))
    examples: list[Example] = [{"source": source, "target": target} for source, target in pairs]
    description = f"It was fine-tuned on {len(pairs):,} sentence pairs"
    if args.unguided:
        description += ", aligned without confusion sets"
    if not args.pairs_only:
        # Fresh errors in the same sentences teach the domain's words, and not only the errors that were listed.
        examples += [{"text": target} for target in dict.fromkeys(target for _, target in pairs)]
        description += ", and on synthetic errors in their targets"

    def make_collator(model: PlomeForMaskedLM, tokenizer: PreTrainedTokenizerBase) -> DataCollatorForCorrection:
        if args.pairs_only and not grammar:
            return DataCollatorForCorrection(tokenizer)
        kind = partial(DataCollatorForEdits, guided=not args.unguided) if grammar else DataCollatorForRealisticErrors
        masked = 0.0 if args.pairs_only else MASK_PROBABILITY
        return kind(tokenizer, observed=pairs, meanings=model.meanings(), mask_probability=masked)

    return train_and_save(args, examples, make_collator, lambda _: dev, f"{description}.")


def _read(paths: list[Path], encoding: str, any_length: bool) -> list[tuple[str, str]]:
    if not paths:
        return []
    columns = load_pairs(*paths, encoding=encoding, any_length=any_length).to_dict()
    return list(zip(columns["source"], columns["target"], strict=True))
