"""Builds the tables of components and similar shapes: `python -m chaizi.build`, after `unihan.build`."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from chaizi.components import decompose, split
from chaizi.shapes import similar_shapes
from plome_hf.characters.tables import write_table
from unihan.database import CHARACTERS


def main() -> None:
    tokens = set(Path(hf_hub_download("google-bert/bert-base-chinese", "vocab.txt")).read_text("utf-8").split("\n"))
    write_table("components", {char: ["".join(split(char)), decompose(char)] for char in CHARACTERS if split(char)})
    write_table("shapes", similar_shapes([char for char in CHARACTERS if char in tokens]))


if __name__ == "__main__":
    main()
