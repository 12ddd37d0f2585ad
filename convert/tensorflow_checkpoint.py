"""Converts a TensorFlow checkpoint of the authors' PLOME into a Hugging Face model folder."""

import argparse
import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from convert.original_model import SIZES, build
from convert.original_tables import read_tables
from plome_hf import PlomeForMaskedLM

# Adam's moments, and the step counter.
_OPTIMISER_STATE = re.compile(r".*/adam_[mv]|Variable")
_CHECKPOINT_SUFFIX = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")


def convert(
    checkpoint: Path,
    tables: Path,
    output: Path,
    *,
    config: Path | None = None,
    vocab: Path | None = None,
    overwrite: bool = False,
) -> PlomeForMaskedLM:
    """Writes the model and its tokenizer to `output`. `config` and `vocab` default to the files beside the checkpoint.

    >>> convert(Path("pretrained_plome"), Path("PLOME/pre_train_src"), Path("plome-original"))
    """
    prefix = _find_prefix(checkpoint)
    config, vocab = config or prefix.with_name("bert_config.json"), vocab or prefix.with_name("vocab.txt")
    for path, option in ((config, "--config"), (vocab, "--vocab")):
        if not path.is_file():
            raise ValueError(f"There is no file {path}. Name the pre-trained checkpoint's with {option}.")
    _check_output(output, overwrite, inputs=(prefix, tables, config, vocab))
    settings, their_tables = _read_config(config), read_tables(vocab, tables)
    model, tokenizer = build(read_variables(prefix), settings, their_tables)
    with _whole_folder(output, overwrite) as draft:
        model.save_pretrained(draft)
        tokenizer.save_pretrained(draft)
    return model


def read_variables(prefix: Path) -> dict[str, np.ndarray]:
    """The variables of the checkpoint whose files start with `prefix`, without the optimiser's."""
    try:
        import tensorflow
    except ImportError as error:
        raise ImportError(f"Reading {prefix} needs TensorFlow ({error}). Run: pip install -e '.[convert]'") from error
    try:
        reader = tensorflow.train.load_checkpoint(str(prefix))
        names = [name for name in reader.get_variable_to_shape_map() if not _OPTIMISER_STATE.fullmatch(name)]
        return {name: np.asarray(reader.get_tensor(name)) for name in names}
    # The reader raises built-in errors for the faults that it has no class for, such as a short file.
    except (tensorflow.errors.OpError, IndexError, RuntimeError) as error:
        raise ValueError(f"Cannot read {prefix} ({error}). Copy its .index and .data files again, whole.") from error


def _find_prefix(checkpoint: Path) -> Path:
    """TensorFlow names a checkpoint by what its files' names start with; people name a file, or the folder."""
    if checkpoint.is_dir():
        found = sorted(index.stem for index in checkpoint.glob("*.index"))
        if len(found) > 1:
            raise ValueError(f"{checkpoint} holds several checkpoints. Name one of {', '.join(found)}.")
        if found:
            return checkpoint / found[0]
    elif Path(f"{(prefix := _CHECKPOINT_SUFFIX.sub('', str(checkpoint)))}.index").is_file():
        return Path(prefix)
    raise ValueError(f"There is no checkpoint at {checkpoint}. Name one's .index file, or the folder that holds it.")


def _read_config(path: Path) -> dict[str, Any]:
    remedy = "Use the bert_config.json that came with the pre-trained checkpoint."
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON ({error}). {remedy}") from None
    for name in SIZES:
        size = config.get(name) if isinstance(config, dict) else None
        if type(size) is not int or size < 1:
            raise ValueError(f"{name} in {path} must be a positive whole number, not {size!r}. {remedy}")
    return config


def _check_output(output: Path, overwrite: bool, inputs: Sequence[Path]) -> None:
    if not output.exists() or (output.is_dir() and not any(output.iterdir())):
        return
    if not (output / "config.json").is_file():
        raise ValueError(f"{output} exists and is not a model's folder. Name a new or empty one.")
    if held := [path for path in inputs if path.resolve().is_relative_to(output.resolve())]:
        raise ValueError(f"Replacing {output} would delete {held[0]}. Name another folder.")
    if not overwrite:
        raise ValueError(f"{output} already holds a model. Name another folder, or pass --overwrite to replace it.")


@contextmanager
def _whole_folder(output: Path, overwrite: bool) -> Iterator[Path]:
    """A draft beside `output` that takes its place on success, so that a failure or a kill leaves no half model."""
    output = output.resolve()
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".plome-", dir=output.parent) as scratch:
        draft, old = Path(scratch, "new"), Path(scratch, "old")
        draft.mkdir()
        yield draft
        for file in draft.iterdir():
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
        try:
            if output.exists() and overwrite:
                output.rename(old)
            elif output.exists():
                output.rmdir()  # It fails if anything was put there meanwhile.
            draft.rename(output)
        finally:
            if old.exists() and not output.exists():
                old.rename(output)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m convert.tensorflow_checkpoint", description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="its prefix (bert_model.ckpt), one of its files, or its folder")
    parser.add_argument("--tables", type=Path, required=True, metavar="DIR", help="the authors' pre_train_src folder")
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--config", type=Path, metavar="FILE", help="bert_config.json, if not beside the checkpoint")
    parser.add_argument("--vocab", type=Path, metavar="FILE", help="vocab.txt, if not beside the checkpoint")
    parser.add_argument("--overwrite", action="store_true", help="replace a model's folder, with all that it holds")
    args = parser.parse_args(arguments)
    try:
        model = convert(**vars(args))
    except (ValueError, OSError, ImportError) as error:
        parser.exit(1, f"error: {error}\n")
    if model.config.use_pinyin_head:
        print(f"Wrote {args.output}. It decodes jointly, by the character and syllable heads.")
    else:
        print(f"Wrote {args.output}. It has no syllable head, so it decodes by the character head alone.")


if __name__ == "__main__":
    main()
