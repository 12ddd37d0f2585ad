"""The character tables shipped with the package. unihan/README.md says how each is built, and NOTICE its terms."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent / "tables"


@cache
def read_table(name: str) -> dict[str, list[str]]:
    """Maps each row's key to its other fields."""
    rows = (line.split("\t") for line in (FOLDER / f"{name}.tsv").read_text("utf-8").splitlines())
    return {key: fields for key, *fields in rows}


def write_table(name: str, rows: Mapping[str, Iterable[str]]) -> None:
    lines = ("\t".join([key, *fields]) + "\n" for key, fields in rows.items())
    (FOLDER / f"{name}.tsv").write_text("".join(lines), "utf-8", newline="\n")
    read_table.cache_clear()


def _field(table: str, character: str, index: int = 0) -> str:
    fields = read_table(table).get(character)
    return fields[index] if fields else ""


def readings(character: str) -> list[str]:
    """Readings with their tones, commonest first; 5 is the neutral tone and v is ü.

    >>> readings("长")
    ['zhang3', 'chang2']
    """
    return _field("readings", character).split()


def syllables(character: str) -> list[str]:
    """Distinct readings without tones, commonest first."""
    return list(dict.fromkeys(reading[:-1] for reading in readings(character)))


def strokes(character: str) -> str:
    """Strokes in writing order: 1 horizontal, 2 vertical, 3 left-falling, 4 dot or right-falling, 5 turning."""
    return _field("strokes", character)


def components(character: str) -> str:
    """The parts of Chaizi's first split."""
    return _field("components", character)


def chaizi_strokes(character: str) -> str:
    """The strokes reached by splitting the parts recursively; 6 is a part that cannot be split further."""
    return _field("components", character, 1)


def similar_shapes(character: str) -> str:
    """Characters that look like this one, most alike first."""
    return _field("shapes", character)


def script(character: str) -> str:
    """Whether the character is only "simplified", only "traditional" or "shared" by both scripts."""
    return _field("variants", character) or "shared"


def variants(character: str) -> str:
    """The forms that the character takes in the other script, commonest first. It may be one of them."""
    return _field("variants", character, 1)


@cache
def simplified(character: str) -> str:
    forms = (form for form in variants(character) if script(form) != "traditional")
    return next(forms, character) if script(character) == "traditional" else character


def traditional(character: str) -> str:
    """The commonest traditional form, where the character is not one itself."""
    return variants(character)[0] if script(character) == "simplified" else character


def frequency(text: str) -> int:
    """How common a character or a word is, in occurrences per hundred million characters."""
    return int(_field("frequencies", text) or 0)
