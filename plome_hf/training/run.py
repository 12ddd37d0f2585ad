"""A training run on `Trainer`, whose result depends neither on interruptions nor on the number of workers."""

import json
import math
import random
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from transformers import Trainer, TrainingArguments

from plome_hf.correction import quantization
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.text.pieces import MAX_PIECE
from plome_hf.training.collators import DataCollatorForCorrection, Example
from plome_hf.training.lora import add_lora
from plome_hf.training.packing import pack

ROW_LENGTH = MAX_PIECE + 2
# The rate of Seq2Edit's first stage, and the parts that it leaves frozen.
FROZEN_RATE = 1e-3
_ENCODER = ("bert.", "cls.", "spelling")


@dataclass(frozen=True)
class Settings:
    """`batch_size` counts packed rows over all workers. A `lora_rank` of 0 trains all the weights."""

    epochs: float = 3
    max_steps: int | None = None
    batch_size: int = 8
    learning_rate: float | None = None
    lora_rank: int = 32
    save_steps: int = 100
    seed: int = 0
    frozen_epochs: float | None = None
    compile: bool = False


class _Schedule(torch.utils.data.Dataset[list[Example]]):
    """The rows of a whole run in order, each with its own seed for the collator."""

    def __init__(self, rows: list[list[Example]], length: int, seed: int) -> None:
        self.rows, self.length, self.seed = rows, length, seed

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> list[Example]:
        epoch, place = divmod(index, len(self.rows))
        row = self.rows[_order(len(self.rows), f"{self.seed} {epoch}")[place]]
        return [{**example, "seed": f"{self.seed} {index} {number}"} for number, example in enumerate(row)]


@lru_cache(maxsize=2)
def _order(count: int, seed: str) -> list[int]:
    return random.Random(seed).sample(range(count), count)


def train(
    model: PlomeForMaskedLM,
    examples: Sequence[Example],
    collator: DataCollatorForCorrection,
    settings: Settings,
    checkpoints: Path,
) -> PlomeForMaskedLM | None:
    """Returns the trained model, with any adapter merged. Under `torchrun`, only the first worker gets it.

    It resumes from what it finds in `checkpoints`.
    """
    if settings.compile and not (can_compile() and settings.lora_rank):
        raise ValueError("--compile is for LoRA on a CPU with AVX2; leave it out here.")
    # Masked characters regularise instead. Dropout would cost a CPU a third more time, and differ between workers.
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    if not torch.accelerator.is_available():
        model.set_attn_implementation("eager")  # The fused kernel's backward pass is slow on a CPU.
    rows = pack(examples, ROW_LENGTH, random.Random(settings.seed))

    if settings.frozen_epochs:
        for name, parameter in model.named_parameters():
            parameter.requires_grad = not name.startswith(_ENCODER)
        if not any(parameter.requires_grad for parameter in model.parameters()):
            raise ValueError("--frozen-epochs trains the heads that BERT lacks, and this model has none.")
        frozen = replace(settings, epochs=settings.frozen_epochs, max_steps=None, learning_rate=FROZEN_RATE)
        _run(model, rows, collator, frozen, checkpoints / "frozen")
        model.requires_grad_(True)

    torch.manual_seed(settings.seed)
    model.name_or_path = ""  # Or PEFT would fetch that model's config at each checkpoint.
    adapted = add_lora(model, settings.lora_rank) if settings.lora_rank else None
    with ExitStack() as stack:
        if settings.compile:
            from plome_hf.training.acceleration import accelerated  # It imports PEFT, which is slow.

            collator.fix_row_length(ROW_LENGTH)
            first = _Schedule(rows, settings.batch_size, settings.seed)
            stack.enter_context(accelerated(model, collator([first[row] for row in range(len(first))])))
        if not _run(adapted or model, rows, collator, settings, checkpoints):
            return None
    if adapted:
        adapted.merge_and_unload()
    # A run resumed at its last step has taken no gradient, and so has not dropped this itself.
    model.config.calibration = None
    return model.eval()


def _run(
    model: Any, rows: list[list[Example]], collator: DataCollatorForCorrection, settings: Settings, checkpoints: Path
) -> bool:
    """Trains in place, and returns whether this is the first worker."""
    steps = settings.max_steps or math.ceil(settings.epochs * len(rows) / settings.batch_size)
    arguments = TrainingArguments(
        str(checkpoints),
        max_steps=steps,
        learning_rate=settings.learning_rate or (4e-4 if settings.lora_rank else 4e-5),
        warmup_steps=min(steps // 10, 100),
        train_sampling_strategy="sequential",
        remove_unused_columns=False,
        ddp_find_unused_parameters=not (settings.lora_rank or model.config.tie_word_embeddings),
        ddp_broadcast_buffers=False,
        logging_steps=50,
        save_steps=settings.save_steps,
        save_total_limit=2,
        seed=settings.seed,
        report_to="none",
        **hardware_arguments(),
    )
    arguments.per_device_train_batch_size, spare = divmod(
        settings.batch_size, arguments.world_size * max(arguments.n_gpu, 1)
    )
    if spare:
        raise ValueError(f"A batch of {settings.batch_size} rows cannot be shared evenly; change --batch-size.")
    schedule = _Schedule(rows, steps * settings.batch_size, settings.seed)
    trainer = Trainer(model, arguments, data_collator=collator, train_dataset=schedule)
    if checkpoint := _last_checkpoint(checkpoints):
        print(f"plome: resuming from {checkpoint}", file=sys.stderr)
    trainer.train(resume_from_checkpoint=checkpoint)
    trainer.accelerator.wait_for_everyone()
    trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
    return trainer.is_world_process_zero()


def can_compile() -> bool:
    """Whether `accelerated` works on this machine."""
    return not torch.accelerator.is_available() and quantization.supported()


def hardware_arguments() -> dict[str, Any]:
    """`TrainingArguments` for this machine: bfloat16 only in hardware, since emulated it is many times slower."""
    if not torch.accelerator.is_available():
        return {"use_cpu": True, "bf16": bool(torch.cpu.get_capabilities().get("avx512_bf16"))}
    return {"bf16": torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)}


def _last_checkpoint(checkpoints: Path) -> str | None:
    """The newest that was written whole. Trainer writes its state file last."""
    states = checkpoints.glob("checkpoint-*/trainer_state.json")
    for state in sorted(states, key=lambda state: -int(state.parent.name.removeprefix("checkpoint-"))):
        try:
            json.loads(state.read_bytes())
        except ValueError:
            continue
        return str(state.parent)
    return None
