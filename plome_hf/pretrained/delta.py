"""The shipped weights: a delta from `bert-base-chinese`, merged into an ordinary checkpoint on first use."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import xxhash
from huggingface_hub import constants
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from transformers import BertForMaskedLM

from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.pretrained.cache import cached_folder, weights_digest
from plome_hf.pretrained.from_bert import load_bert

SHIPPED = {name: Path(__file__).parent / name for name in ("plome", "plome-grammar")}
DELTA = "delta.safetensors"
DIGEST = "weights.xxh3"
BERT = "google-bert/bert-base-chinese"
BERT_REVISION = "8f23c25b06e129b6c986331a13d8d025a92cf0ea"
BERT_VARIABLE = "PLOME_BERT"


def assembled(folder: Path, **hub_options: Any) -> Path:
    """The cached checkpoint for a folder that holds a delta. `hub_options` are for downloading BERT."""
    local = os.environ.get(BERT_VARIABLE)
    digest = xxhash.xxh3_128((folder / DELTA).read_bytes())
    digest.update((folder / "config.json").read_bytes())

    def build(draft: Path) -> None:
        try:
            with _without_telemetry():
                bert = load_bert(local) if local else load_bert(BERT, revision=BERT_REVISION, **hub_options)
        except OSError as error:
            raise OSError(
                f"PLOME's weights are built on {BERT} (412 MB), which could not be loaded from "
                f"{local or 'the Hugging Face Hub or its cache'}. Set HF_ENDPOINT to a mirror, or download config.json "
                f"and model.safetensors from https://huggingface.co/{BERT} and set {BERT_VARIABLE} to their folder."
            ) from error
        with safe_open(folder / DELTA, "pt") as file:
            if file.metadata()["base"] != _identify(bert):
                raise OSError(f"{local or BERT} does not hold the weights of {BERT} that PLOME was trained on.")
        weights = merge(bert.state_dict(), load_file(folder / DELTA))
        for tied in PlomeForMaskedLM._tied_weights_keys:
            del weights[tied]
        save_file(weights, draft / "model.safetensors", {"format": "pt"})
        (draft / DIGEST).write_text(weights_digest(weights))
        shutil.copyfile(folder / "config.json", draft / "config.json")

    cache_dir = hub_options.get("cache_dir")
    message = f"building the model from {BERT}, which is done once."
    return cached_folder("models", digest.hexdigest(), message, build, Path(cache_dir) if cache_dir else None)


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """The hub's client describes its caller's environment with each request. This download is ours, so it does not."""
    before, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before


def merge(bert: dict[str, torch.Tensor], delta: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """A delta holds LoRA pairs of scale 1, which are added to BERT's matrices, and whole tensors."""
    delta = {name: value.float() if value.is_floating_point() else value for name, value in delta.items()}
    weights = bert | {name: value for name, value in delta.items() if ".lora_" not in name}
    for name, down in delta.items():
        if ".lora_A." in name:
            target = name.replace(".lora_A.", ".")
            weights[target] = bert[target] + delta[name.replace(".lora_A.", ".lora_B.")] @ down
    return weights


def save_delta(folder: Path, trained: dict[str, torch.Tensor], model: PlomeForMaskedLM) -> None:
    """Writes a PEFT adapter's tensors, with the tables of the model that it was trained on."""
    persistent = model.state_dict()
    delta = {name: table for name, table in model.named_buffers() if name in persistent}
    for name, value in trained.items():
        delta[name.removeprefix("base_model.model.")] = value.half() if value.is_floating_point() else value
    save_file(delta, folder / DELTA, {"base": _identify(model)})
    shutil.copymode(folder / "config.json", folder / DELTA)  # safetensors makes files that only their owner can read


def _identify(model: BertForMaskedLM | PlomeForMaskedLM) -> str:
    """Tells BERT from its look-alikes, on which a delta would give nonsense, by a matrix that no delta changes."""
    return xxhash.xxh3_64_hexdigest(model.bert.embeddings.word_embeddings.weight.detach().numpy().data)
