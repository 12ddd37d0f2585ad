"""Fine-tunes "plome" on SIGHAN with the stock Trainer, choosing the checkpoint and threshold on held-out train rows.

    python examples/finetune_sighan.py sighan1?/train.tsv --output plome-sighan --text everyday.txt

Add Wang271K with --extra if you have it. Then score with `plome evaluate sighan15/test.tsv --model plome-sighan`.
"""

import argparse
import random
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from transformers import AutoModelForMaskedLM, AutoTokenizer, Trainer, TrainingArguments, set_seed

import plome_hf
from plome_hf.text.pieces import MAX_PIECE
from plome_hf.training.acceleration import accelerated
from plome_hf.training.packing import pack
from plome_hf.training.pair_files import read_lines
from plome_hf.training.run import ROW_LENGTH, can_compile, hardware_arguments

THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("pairs", nargs="+", type=Path, help="SIGHAN train files; each one's last tenth is held out")
    add("--extra", nargs="+", type=Path, default=[], help="more pairs, such as Wang271K")
    add("--text", nargs="+", type=Path, default=[], help="everyday text to put learners' errors in")
    add("--text-lines", type=int, default=14_000, help="how many of its lines to draw")
    add("--model", default="plome")
    add("--output", required=True)
    add("--epochs", type=int, default=2, help="over the pairs; each line of text is read once")
    add("--compile", action="store_true", help="train faster on a CPU, in int8; needs a C++ compiler")
    args = parser.parse_args()
    if args.compile and not can_compile():
        parser.error("--compile is for a CPU with AVX2; leave it out here.")
    return args


def best_threshold(corrector: plome_hf.TextCorrectionPipeline, pairs: list[tuple[str, str]]) -> float:
    sources, targets = zip(*pairs, strict=True)
    results = corrector(sources, threshold=min(THRESHOLDS))
    scores = {}
    for threshold in THRESHOLDS:
        kept = ([edit for edit in result["edits"] if edit["score"] > threshold] for result in results)
        predictions = list(map(plome_hf.apply_edits, sources, kept, strict=True))
        scores[threshold] = plome_hf.correction_scores(sources, predictions, targets)["sentence_correction_f1"]
        print(f"Held-out F1 at threshold {threshold}: {scores[threshold]:.1%}")
    return max(scores, key=scores.__getitem__)


def main() -> None:
    args = parse_arguments()
    set_seed(0)
    rng = random.Random(0)

    learners: list[tuple[str, str]] = []
    held_out: list[tuple[str, str]] = []
    for path in args.pairs:
        pairs = [(row["source"], row["target"]) for row in plome_hf.load_pairs(path)]
        cut = len(pairs) - max(len(pairs) // 10, 1)
        learners, held_out = learners + pairs[:cut], held_out + pairs[cut:]
    # Nearly every train row is faulty, unlike the tests and real text.
    held_out += [(target, target) for _, target in held_out]

    train: list[dict[str, Any]] = [{"source": source, "target": target} for source, target in learners]
    train += [{"text": target} for _, target in learners]
    if args.extra:
        train += plome_hf.load_pairs(*args.extra).to_list()
    train *= args.epochs
    if args.text:
        lines = [line for line in read_lines(*args.text) if len(line) <= MAX_PIECE]
        train += [{"text": line} for line in rng.sample(lines, min(args.text_lines, len(lines)))]
    rows = pack(train, ROW_LENGTH, rng)
    dev = [{"source": source, "target": target, "held_out": True} for source, target in held_out]

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    plome = AutoModelForMaskedLM.from_pretrained(
        args.model, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0, attn_implementation="eager"
    )
    noisy = plome_hf.DataCollatorForRealisticErrors(
        tokenizer,
        error_rate=0.025,
        observed=learners,
        imitation=4,
        meanings=plome.meanings(),
        mask_probability=0.1,
        pad_to_multiple_of=ROW_LENGTH,
    )
    plain = plome_hf.DataCollatorForCorrection(tokenizer, pad_to_multiple_of=ROW_LENGTH)
    earlier = plome.config.calibration
    model = plome_hf.add_lora(plome)
    trainer = Trainer(
        model,
        TrainingArguments(
            Path(args.output, "checkpoints").as_posix(),
            num_train_epochs=1,
            learning_rate=3e-4,
            warmup_steps=20,
            eval_strategy="steps",
            eval_steps=1 / 3,
            save_steps=1 / 3,
            load_best_model_at_end=True,
            metric_for_best_model="sentence_correction_f1",
            remove_unused_columns=False,
            **hardware_arguments(),
        ),
        train_dataset=rows,
        eval_dataset=pack(dev, ROW_LENGTH, rng),
        # Trainer has one collator for both, and masks would spoil the scores.
        data_collator=lambda batch: (plain if "held_out" in batch[0][0] else noisy)(batch),
        compute_metrics=plome_hf.correction_metrics(tokenizer),
    )
    with accelerated(plome, noisy(rows[:8])) if args.compile else nullcontext():
        trainer.train()

    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False).merge_and_unload()
    corrector = plome_hf.TextCorrectionPipeline(plome, tokenizer)
    plome_hf.calibrate(corrector, held_out, earlier=earlier)
    plome.config.threshold = best_threshold(corrector, held_out)
    plome.save_pretrained(args.output)
    tokenizer.save_pretrained(args.output)


if __name__ == "__main__":
    main()
