"""Fine-tunes "plome" on SIGHAN with the stock Trainer, choosing the checkpoint on held-out train rows.

    python examples/finetune_sighan.py sighan1?/train.tsv --output plome-sighan --text everyday.txt

Add Wang271K with --extra if you have it. Then score with `plome evaluate sighan15/test.tsv --model plome-sighan`.
"""

import argparse
import random
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer, Trainer, TrainingArguments, set_seed

import plome_hf
from plome_hf.training.packing import pack
from plome_hf.training.pair_files import read_lines
from plome_hf.training.run import has_bf16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", nargs="+", type=Path, help="SIGHAN train files; each one's last twentieth is held out")
    parser.add_argument("--extra", nargs="+", type=Path, default=[], help="more pairs, such as Wang271K")
    parser.add_argument("--text", nargs="+", type=Path, default=[], help="everyday text to put learners' errors in")
    parser.add_argument("--text-lines", type=int, default=8000)
    parser.add_argument("--model", default="plome")
    parser.add_argument("--output", required=True)
    parser.add_argument("--epochs", type=int, default=2)
    args = parser.parse_args()
    set_seed(0)
    rng = random.Random(0)

    train: list[dict[str, Any]] = []
    dev: list[dict[str, Any]] = []
    for path in args.pairs:
        rows = plome_hf.load_pairs(path).to_list()
        cut = len(rows) - max(len(rows) // 20, 1)
        train, dev = train + rows[:cut], dev + rows[cut:]
    learners = [(row["source"], row["target"]) for row in train]
    if args.extra:
        train += plome_hf.load_pairs(*args.extra).to_list()
    if args.text:
        lines = [line for line in read_lines(*args.text) if len(line) <= 126]
        train += [{"text": line} for line in rng.sample(lines, min(args.text_lines, len(lines)))]
    # Nearly every train row is faulty, unlike the tests and real text.
    dev += [{"source": row["target"], "target": row["target"]} for row in dev]

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    plome = AutoModelForMaskedLM.from_pretrained(
        args.model, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0, attn_implementation="eager"
    )
    collator = plome_hf.DataCollatorForRealisticErrors(
        tokenizer, observed=learners, error_rate=0.04, mask_probability=0.0, pad_to_multiple_of=128
    )
    earlier, on_cpu = plome.config.calibration, not torch.accelerator.is_available()
    model = plome_hf.add_lora(plome)
    trainer = Trainer(
        model,
        TrainingArguments(
            Path(args.output, "checkpoints").as_posix(),
            num_train_epochs=args.epochs,
            learning_rate=3e-4,
            warmup_steps=20,
            use_cpu=on_cpu,
            bf16=has_bf16(on_cpu),
            eval_strategy="epoch",
            save_strategy="epoch",
            load_best_model_at_end=True,
            metric_for_best_model="sentence_correction_f1",
            remove_unused_columns=False,
        ),
        train_dataset=pack(train, 128, rng),
        eval_dataset=pack(dev, 128, rng),
        data_collator=collator,
        compute_metrics=plome_hf.correction_metrics(tokenizer),
    )
    trainer.train()

    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False).merge_and_unload()
    plome_hf.calibrate(
        plome_hf.TextCorrectionPipeline(plome, tokenizer), [(r["source"], r["target"]) for r in dev], earlier=earlier
    )
    plome.save_pretrained(args.output)
    tokenizer.save_pretrained(args.output)


if __name__ == "__main__":
    main()
