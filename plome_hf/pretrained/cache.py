"""Folders that are built once from some weights, and then shared by every process."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
import xxhash
from filelock import FileLock
from huggingface_hub import cached_assets_path

KEPT = 4


def weights_digest(weights: Mapping[str, torch.Tensor]) -> str:
    """A hash of a state dict. Tied tensors count once, as in a saved file."""
    digest = xxhash.xxh3_128()
    for tensor in {weights[name].data_ptr(): weights[name] for name in sorted(weights)}.values():
        digest.update(tensor.detach().contiguous().numpy().data)
    return digest.hexdigest()


def cached_folder(kind: str, key: str, message: str, build: Callable[[Path], None], root: Path | None = None) -> Path:
    """The folder for `key`, which `build` fills the first time. It appears whole or not at all.

    Each is large, so only the most recently built few of a kind are kept. `root` replaces the Hugging Face cache.
    """
    parent = cached_assets_path("plome_hf", kind, "", assets_dir=root)
    folder = parent / key
    if folder.is_dir():
        return folder
    with FileLock(parent / "build.lock"):
        if not folder.is_dir():
            print(f"plome_hf: {message}", file=sys.stderr)
            draft = parent / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            build(draft)
            for file in draft.iterdir():
                with file.open("rb+") as stream:
                    os.fsync(stream.fileno())
            draft.rename(folder)
            for old in sorted(filter(Path.is_dir, parent.iterdir()), key=os.path.getmtime)[:-KEPT]:
                # Renamed first, so that a kill halfway cannot leave part of a folder under a valid key.
                shutil.rmtree(old.rename(draft))
    return folder
