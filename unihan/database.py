"""Readers for the source files that Debian packages install."""

import bz2
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

UNICODE = Path("/usr/share/unicode")
RIME = Path("/usr/share/rime-data")

# The basic block holds all but two of the Han characters in Chinese BERT vocabularies.
CHARACTERS = ["〇", "㗎", *map(chr, range(0x4E00, 0x9FA6))]


@cache
def unihan(part: str) -> dict[str, dict[str, str]]:
    """Maps field, then character, to value, for one file of the Unihan database."""
    fields: dict[str, dict[str, str]] = defaultdict(dict)
    with bz2.open(UNICODE / f"Unihan_{part}.txt.bz2", "rt", encoding="utf-8") as lines:
        for line in lines:
            if line.startswith("U+"):
                code, field, value = line.rstrip("\n").split("\t")
                fields[field][character(code)] = value
    return fields


def character(code: str) -> str:
    return chr(int(code.removeprefix("U+"), 16))


def rime_rows(name: str) -> Iterator[list[str]]:
    """The rows below the YAML header of a Rime dictionary."""
    _, body = (RIME / f"{name}.dict.yaml").read_text("utf-8").split("\n...\n")
    return (line.split("\t") for line in body.splitlines() if line and not line.startswith("#"))
