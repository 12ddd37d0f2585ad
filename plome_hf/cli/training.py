"""What `plome train` and `plome pretrain` share: their options, and the way from examples to a saved model."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import xxhash
from transformers import PreTrainedTokenizerBase, set_seed

from plome_hf.cli.numbers import positive
from plome_hf.correction.pipeline import TextCorrectionPipeline
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.training.collators import DataCollatorForCorrection, Example
from plome_hf.training.output_folder import OutputFolder
from plome_hf.training.refitting import calibrate
from plome_hf.training.run import Settings, train
from plome_hf.training.starting import ARCHITECTURES, load_start

SYNTHETIC_IMPORTANCE = 0.02

MakeCollator = Callable[[PlomeForMaskedLM, PreTrainedTokenizerBase], DataCollatorForCorrection]


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", type=Path, required=True, metavar="DIR", help="where the model goes; rerun a command to resume it")
    add("--overwrite", action="store_true", help="replace the model files in a folder that is not empty")
    add("--model", default="plome", help="a PLOME, or any BERT-shaped Chinese checkpoint (default: plome)")
    add("--architecture", choices=ARCHITECTURES, help="(default: that of --model)")
    add("--config", type=_json_object, default={}, metavar="JSON", help="the config's settings, for a new model")
    add("--encoding", default="utf-8", help="of the input files (default: utf-8)")
    add("--epochs", type=positive(float), default=Settings.epochs, help="(default: %(default)s)")
    add("--max-steps", type=positive(int), help="train for this many steps instead")
    add("--batch-size", type=positive(int), default=Settings.batch_size, help="rows of 128 tokens (default: 8)")
    add("--learning-rate", type=positive(float), help="(default: 4e-4 with LoRA, 4e-5 with all weights)")
    add("--lora-rank", type=positive(int), default=Settings.lora_rank, help="(default: %(default)s)")
    add("--all-weights", dest="lora_rank", action="store_const", const=0, help="train every weight, without LoRA")
    add("--frozen-epochs", type=positive(float), help="first train only the heads, at rate 1e-3")
    add("--compile", action="store_true", help="train faster on a CPU, in int8; needs a C++ compiler")
    add("--save-steps", type=positive(int), default=Settings.save_steps, help="between checkpoints (default: 100)")
    add("--seed", type=int, default=Settings.seed)


def train_and_save(
    args: argparse.Namespace,
    examples: Sequence[Example],
    make_collator: MakeCollator,
    held_out: Callable[[PreTrainedTokenizerBase], Sequence[tuple[str, str]]],
    description: str,
    *,
    synthetic: bool = False,
    detection_head: bool = False,
) -> int:
    """`held_out` gives the pairs on which to refit the verifying pass, and `synthetic` says whether they are."""
    settings = Settings(**{field.name: getattr(args, field.name) for field in fields(Settings)})
    digest = xxhash.xxh3_64(ascii((args.model, args.config, args.architecture, settings, description)).encode())
    for example in examples:
        digest.update(ascii(example).encode())
    folder = OutputFolder(args.output, digest.hexdigest(), args.overwrite)

    set_seed(args.seed)
    model, tokenizer = load_start(args.model, args.config, args.architecture, detection_head)
    earlier = model.config.calibration
    trained = train(model, examples, make_collator(model, tokenizer), settings, folder.checkpoints)
    if trained is None:
        return 0
    # Merging an adapter leaves BERT's own weights marked as frozen.
    trained.requires_grad_(True)
    pairs = held_out(tokenizer)
    # Synthetic errors say little about how people err, so they only nudge a calibration that was fitted on real ones.
    importance = [SYNTHETIC_IMPORTANCE if earlier and synthetic else 1.0] * len(pairs)
    calibrated = bool(pairs) and calibrate(TextCorrectionPipeline(trained, tokenizer), pairs, importance, earlier)
    folder.finish(trained, tokenizer, f"It started from `{Path(args.model).name}`. {description}")
    state = "recalibrated" if calibrated else "the model's own, with no verifying pass (too little was held out)"
    print(f"plome: saved {args.output}; its scores are {state}.", file=sys.stderr)
    return 0


def _json_object(value: str) -> dict[str, Any]:
    try:
        return dict(json.loads(value).items())
    except ValueError, AttributeError:
        raise argparse.ArgumentTypeError(f'{value!r} is not like {{"shape_source": "chaizi"}}') from None
