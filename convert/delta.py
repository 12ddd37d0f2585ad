"""Turns the adapter that `examples.train_default_weights` saved into a folder that holds a delta, like "plome"."""

import argparse
from pathlib import Path

from safetensors.torch import load_file

from plome_hf.pretrained.delta import BERT, SHIPPED, save_delta
from plome_hf.training.starting import load_start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adapter", type=Path, help="the folder with adapter_model.safetensors")
    parser.add_argument("--output", type=Path, help="(default: the shipped model of its kind)")
    args = parser.parse_args()

    trained = load_file(args.adapter / "adapter_model.safetensors")
    is_grammar = any(".tagger." in name for name in trained)
    output = args.output or SHIPPED["plome-grammar" if is_grammar else "plome"]
    model, tokenizer = load_start(BERT, {"pinyin_loss_weight": 0.1}, "seq2edit" if is_grammar else "plome")
    model.config.architectures = [type(model).__name__]
    tokenizer.save_pretrained(output)
    model.config.to_json_file(output / "config.json")
    save_delta(output, trained, model)


if __name__ == "__main__":
    main()
