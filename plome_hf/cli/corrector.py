"""The options that choose and tune the corrector, shared by the commands that run one."""

import argparse
from pathlib import Path
from typing import Any

from plome_hf.cli.glossaries import read_protected, read_replacements
from plome_hf.cli.numbers import positive, probability

_OPTIONS = ("threshold", "verify", "protect", "replacements", "similarity", "top_k", "device", "dtype")


def add_corrector_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `load_corrector` reads."""
    add = parser.add_argument_group("corrector").add_argument
    add("--model", default="plome", help="plome (the default), plome-grammar, a folder or a hub name")
    add("--threshold", type=probability, metavar="P", help="lowest score of an edit (default: the model's own)")
    add("--no-verify", dest="verify", action="store_false", default=None, help="skip the second pass, for speed")
    add("--protect", type=Path, metavar="FILE", help="words that never change, one a line")
    add("--replacements", type=Path, metavar="FILE", help="forced replacements, a wrong and a right form a line")
    add("--similarity", choices=("sound", "shape"), help="sound for speech transcripts, shape for OCR")
    add("--top-k", type=positive(int), metavar="K", help="list K alternatives with each edit")
    add("--device", type=_device, help="cpu, cuda, cuda:1, mps, ...")
    add("--dtype", choices=("auto", "float32", "bfloat16", "float16"), help="precision of the weights")


def load_corrector(args: argparse.Namespace) -> Any:
    """The text-correction pipeline. Options that were not given keep the pipeline's defaults."""
    options = {name: value for name in _OPTIONS if (value := getattr(args, name)) is not None}
    if args.protect:
        options["protect"] = read_protected(args.protect)
    if args.replacements:
        options["replacements"] = read_replacements(args.replacements)
    if args.device is not None:
        _check_device(args.device)

    import transformers

    # Unlike `disable_progress_bar`, a hook keeps the hub's bar for the first download.
    previous = transformers.logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        build: Any = transformers.pipeline  # its annotations know only the built-in tasks
        return build("text-correction", model=args.model, **options)
    finally:
        transformers.logging.set_tqdm_hook(previous)


def _check_device(device: str) -> None:
    import torch

    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:  # which one depends on the missing backend
        raise ValueError(f"--device {device} is not available here; try --device cpu.") from error


def _device(value: str) -> str:
    return f"cuda:{value}" if value.isdecimal() else value
