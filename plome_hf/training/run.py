"""A training run on `Trainer`, whose result depends neither on interruptions nor on the number of workers."""

import math
import random
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch
from transformers import Trainer, TrainingArguments

from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.training.collators import DataCollatorForCorrection, Example
from plome_hf.training.lora import add_lora
from plome_hf.training.packing import pack

ROW_LENGTH = 128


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
    resume_from: str | None = None,
) -> PlomeForMaskedLM | None:
    """Returns the trained model, with any adapter merged. Under `torchrun`, only the first worker gets it."""
    rows = pack(examples, ROW_LENGTH, random.Random(settings.seed))
    steps = settings.max_steps or math.ceil(settings.epochs * len(rows) / settings.batch_size)
    on_cpu = not torch.accelerator.is_available()
    cpu = torch.cpu.get_capabilities()
    if settings.compile and not (on_cpu and cpu.get("avx512_bf16") and settings.lora_rank):
        raise ValueError("--compile is for LoRA on a CPU with AVX-512 bf16; leave it out here.")
    arguments = TrainingArguments(
        str(checkpoints),
        max_steps=steps,
        learning_rate=settings.learning_rate or (4e-4 if settings.lora_rank else 4e-5),
        warmup_steps=min(steps // 10, 100),
        use_cpu=on_cpu,
        bf16=bool(cpu.get("avx512_bf16")) if on_cpu else torch.cuda.is_available() and torch.cuda.is_bf16_supported(),
        train_sampling_strategy="sequential",
        remove_unused_columns=False,
        ddp_find_unused_parameters=not (settings.lora_rank or model.config.tie_word_embeddings),
        ddp_broadcast_buffers=False,
        logging_steps=50,
        save_steps=settings.save_steps,
        save_total_limit=2,
        seed=settings.seed,
        report_to="none",
    )
    arguments.per_device_train_batch_size, spare = divmod(
        settings.batch_size, arguments.world_size * max(arguments.n_gpu, 1)
    )
    if spare:
        raise ValueError(f"A batch of {settings.batch_size} rows cannot be shared evenly; change --batch-size.")

    # Masked characters regularise instead. Dropout would cost a CPU a third more time, and differ between workers.
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    if on_cpu:
        model.set_attn_implementation("eager")  # The fused kernel's backward pass is slow on a CPU.
    torch.manual_seed(settings.seed)
    adapted = add_lora(model, settings.lora_rank) if settings.lora_rank else None
    schedule = _Schedule(rows, steps * settings.batch_size, settings.seed)
    trainer = Trainer(adapted or model, arguments, data_collator=collator, train_dataset=schedule)
    with ExitStack() as stack:
        if settings.compile:
            from plome_hf.training.acceleration import accelerated  # It imports PEFT, which is slow.

            collator.pad_to_multiple_of = ROW_LENGTH
            stack.enter_context(accelerated(model, collator([schedule[row] for row in range(settings.batch_size)])))
        trainer.train(resume_from_checkpoint=resume_from)
    trainer.accelerator.wait_for_everyone()
    if not trainer.is_world_process_zero():
        return None
    trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
    if adapted:
        adapted.merge_and_unload()
    # A run resumed at its last step has taken no gradient, and so has not dropped this itself.
    model.config.calibration = None
    return model.eval()
