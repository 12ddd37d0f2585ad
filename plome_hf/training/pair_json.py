"""Pairs in JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from plome_hf.training.pair_rows import Pair, find_columns, make_pair

# Tells a list of records from a first record that is itself a list.
_OUTER_LIST = re.compile(r"\s*\[(?=\s*[\[\]{])")
_VALUE_START = re.compile(r"[^\s,]")


def read_json(lines: list[str], path: Path) -> Iterator[Pair]:
    """The pairs in one list of records, or in records that follow one another."""
    try:
        for number, record in _records("\n".join(lines)):
            yield _pair(record, f"{path}:{number}")
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{path}:{error.lineno}: not valid JSON ({error.msg}: column {error.colno}); fix that record."
        ) from None


def _records(text: str) -> Iterator[tuple[int, object]]:
    """Decode record by record, since `json.loads` does not tell which line each is on."""
    decoder = json.JSONDecoder()
    outer = _OUTER_LIST.match(text)
    position = outer.end() if outer else 0
    number, counted = 1, 0
    while start := _VALUE_START.search(text, position):
        if outer and start[0] == "]":
            if extra := _VALUE_START.search(text, start.end()):
                raise json.JSONDecodeError("Text after the list", text, extra.start())
            return
        number += text.count("\n", counted, start.start())
        counted = start.start()
        record, position = decoder.raw_decode(text, counted)
        yield number, record
    if outer:
        raise json.JSONDecodeError("The list is not closed", text, len(text))


def _pair(record: object, place: str) -> Pair:
    if isinstance(record, list) and record:
        source, *values = record
    elif isinstance(record, dict) and (columns := find_columns(list(record), place)):
        cells = list(record.values())
        source, values = cells[columns.source], [cells[index] for index in columns.targets]
    else:
        found = f"the keys {list(record)!r:.80}" if isinstance(record, dict) else f"{record!r:.40}"
        raise ValueError(f'{place}: found {found}; each record needs the keys "source" and "target".')
    targets = [target for value in values if value is not None for target in _as_list(value)]
    texts = []
    for text in (source, *targets):
        if not isinstance(text, str):
            raise ValueError(f"{place}: {text!r:.40} is not text; write sources and targets as JSON strings.")
        texts.append(text)
    return make_pair(texts[0], texts[1:], place)


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
