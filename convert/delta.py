"""Turns the adapter that `examples.train_default_weights` saved into a folder that holds a delta, like "plome"."""

import argparse
from pathlib import Path

from safetensors.torch import load_file

from plome_hf.pretrained.delta import BERT, SHIPPED, save_delta
from plome_hf.pretrained.from_bert import from_bert


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adapter", type=Path, help="the folder with adapter_model.safetensors")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    args = parser.parse_args()

    model, tokenizer = from_bert(BERT, pinyin_loss_weight=0.1, architectures=["PlomeForMaskedLM"])
    tokenizer.save_pretrained(args.output)
    model.config.to_json_file(args.output / "config.json")
    save_delta(args.output, load_file(args.adapter / "adapter_model.safetensors"), model)


if __name__ == "__main__":
    main()
