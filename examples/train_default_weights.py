"""One stage of training the default weights. The model card gives the commands; each stage continues a delta."""

import argparse
import random
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from peft import get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file
from transformers import Trainer, TrainingArguments, set_seed
from transformers.trainer_utils import get_last_checkpoint

from examples.default_data import HELD_OUT, corpus_sample, grammar_pairs, labelled_pairs, rare_word_sample
from plome_hf.characters.mistakes import common_mistakes
from plome_hf.pretrained.delta import BERT
from plome_hf.text.pieces import MAX_PIECE
from plome_hf.training.acceleration import accelerated
from plome_hf.training.collators import DataCollatorForRealisticErrors, Example
from plome_hf.training.edit_collator import DataCollatorForEdits
from plome_hf.training.lora import add_lora
from plome_hf.training.packing import pack
from plome_hf.training.run import ROW_LENGTH, can_compile, hardware_arguments
from plome_hf.training.starting import load_start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", required=True)
    parser.add_argument("--grammar", action="store_true", help="train plome-grammar instead")
    parser.add_argument("--start", help="the delta or adapter weights to continue from (default: BERT alone)")
    parser.add_argument("--characters", type=int, default=3_000_000, help="how much of the corpus to draw")
    parser.add_argument("--pair-epochs", type=int, default=1)
    parser.add_argument("--batch-size", type=int, default=16, help="rows of 128 tokens")
    parser.add_argument("--learning-rate", type=float, default=6e-4)
    parser.add_argument("--decay", type=float, default=0.5, help="the share of steps over which the rate falls to 0")
    parser.add_argument("--frozen-layers", type=int, default=0, help="keep this many lowest layers as they are")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    set_seed(args.seed)
    rng = random.Random(args.seed)

    pairs = [pair for name in HELD_OUT for pair in labelled_pairs(args.data, name)]
    traditional = [pair for year in (13, 14, 15) for pair in labelled_pairs(args.data, f"sighan{year}_trad")]
    examples: list[Example] = list(corpus_sample(args.data, args.characters, rng))
    mistakes = common_mistakes()
    if not args.grammar:
        examples += list(rare_word_sample(args.data, mistakes, examples, rng))
    for _ in range(args.pair_epochs):
        drawn = pairs + rng.sample(traditional, 600)
        if args.grammar:  # It starts from weights that know the spelling pairs well.
            drawn = rng.sample(drawn, len(drawn) // 4) + grammar_pairs(args.data)
        examples += [{"source": source, "target": target} for source, target in drawn]
    examples += [{"text": target} for _, target in rng.sample(pairs, len(pairs) // 2)]
    rows = pack((e for e in examples if len(e.get("text") or e["source"]) <= MAX_PIECE), ROW_LENGTH, rng)

    settings = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0, "pinyin_loss_weight": 0.1}
    plome, tokenizer = load_start(BERT, settings, "seq2edit" if args.grammar else "plome")
    plome.set_attn_implementation("eager")  # The fused kernel's backward pass is slow on a CPU.
    model = add_lora(plome)
    if args.start:
        weights = {name.removeprefix("base_model.model."): value for name, value in load_file(args.start).items()}
        weights = {f"base_model.model.{name}": value for name, value in weights.items()}
        set_peft_model_state_dict(model, get_peft_model_state_dict(model) | weights)
    if args.frozen_layers:  # The backward pass then stops above them.
        embeddings: list[Any] = [plome.spelling, plome.spelling_projection, plome.bert.embeddings]
        for part in (*embeddings, *plome.bert.encoder.layer[: args.frozen_layers]):
            part.requires_grad_(False)
    options: dict[str, Any] = {"observed": pairs, "meanings": plome.meanings()}
    collator = (
        DataCollatorForEdits(tokenizer, error_rate=0.04, slip_rate=0.05, mask_probability=0.06, **options)
        if args.grammar
        else DataCollatorForRealisticErrors(
            tokenizer, error_rate=0.05, mistakes=mistakes, mask_probability=0.08, **options
        )
    )
    collator.fix_row_length(ROW_LENGTH)

    batch_size = args.batch_size
    arguments = TrainingArguments(
        args.output,
        num_train_epochs=1,
        per_device_train_batch_size=batch_size,
        dataloader_drop_last=True,
        learning_rate=args.learning_rate,
        adam_beta2=0.98,
        lr_scheduler_type="warmup_stable_decay",
        lr_scheduler_kwargs={"num_decay_steps": int(len(rows) // batch_size * args.decay), "decay_type": "linear"},
        warmup_steps=40,
        remove_unused_columns=False,
        logging_steps=50,
        save_steps=100,
        save_total_limit=3,
        disable_tqdm=True,
        seed=args.seed,
        **hardware_arguments(),
    )
    print(f"{len(rows) // batch_size} steps of {batch_size * ROW_LENGTH} tokens", flush=True)
    trainer = Trainer(model, arguments, data_collator=collator, train_dataset=rows)
    with accelerated(plome, collator(rows[:batch_size])) if can_compile() else nullcontext():
        trainer.train(resume_from_checkpoint=get_last_checkpoint(args.output))
    trainer.save_model()


if __name__ == "__main__":
    main()
