"""Pairs in TSV and CSV, with or without a header, and in PLOME's space-separated files."""

import csv
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from plome_hf.training.pair_rows import Columns, Pair, find_columns, make_pair

_SEPARATORS = "\t,;|"
_SAMPLE_ROWS = 50
_HAN = re.compile("[\u3400-\u9fff]")
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?![^\t\n])')
_SPACED = re.compile(r"[^ ]( [^ ])*")
_ADD_HEADER = "name the columns in a header line, as source and target"


class _Row(NamedTuple):
    place: str
    cells: list[str]


def read_table(lines: list[str], path: Path, usual_separator: str) -> list[Pair]:
    """The pairs in a table, whichever separator it has."""
    candidates = dict.fromkeys(usual_separator + _SEPARATORS)
    separator = max(candidates, key=lambda candidate: _fit(lines, path, candidate))
    rows = list(_rows(lines, path, separator, padded=_is_padded(lines, separator)))
    header = _find_header(rows)
    return _join_spaced(list(_named_pairs(rows, *header) if header else _unnamed_pairs(rows)))


def _fit(lines: list[str], path: Path, separator: str) -> tuple[bool, int]:
    """How well a separator explains the first rows: whether it gives a header, and how many pairs."""
    rows = list(islice(_rows(lines[: 10 * _SAMPLE_ROWS], path, separator, strict=False), _SAMPLE_ROWS))
    return _find_header(rows) is not None, sum(_is_pair(row.cells) for row in rows)


def _rows(lines: list[str], path: Path, separator: str, *, padded: bool = False, strict: bool = True) -> Iterator[_Row]:
    """The rows that are not empty, less their empty last cells."""
    quote = None if separator == "\t" and not _has_quoted_cells(lines) else '"'
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, quotechar=quote, skipinitialspace=padded, strict=strict)
    number = 1
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield _Row(f"{path}:{number}", cells)
            number = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise ValueError(
                f"{path}:{number}: not valid CSV ({error}); quote the whole cell and double the quotes inside it, "
                "or use JSON Lines."
            ) from None


def _has_quoted_cells(lines: list[str]) -> bool:
    """Whether a TSV file's quotes are a spreadsheet's. In the field's own files they belong to the sentences."""
    text = "\n".join(lines)
    cells, rest = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    if not cells or '"' in rest:
        return False
    return not _HAN.search(rest) or any(re.search('["\t\n]', cell) for cell in cells)


def _is_padded(lines: list[str], separator: str) -> bool:
    """Whether a space follows the separator in most Chinese rows, and so is layout rather than text."""
    rows = [line for line in lines if separator in line and _HAN.search(line)]
    if separator == "\t" or any(row.startswith(" ") for row in rows):
        return False
    return 2 * sum(f"{separator} " in row for row in rows) > len(rows)


def _find_header(rows: list[_Row]) -> tuple[int, Columns] | None:
    """The header's index and columns. A title may stand above it, but no pair."""
    for index, row in enumerate(rows[:_SAMPLE_ROWS]):
        if columns := find_columns(row.cells, row.place):
            return index, columns
        if _is_pair(row.cells) and _HAN.search("".join(row.cells)):
            break
    return None


def _named_pairs(rows: list[_Row], header_index: int, columns: Columns) -> Iterator[tuple[str, Pair]]:
    header = rows[header_index].cells
    for place, cells in rows[header_index + 1 :]:
        if cells == header:  # files joined with `cat`
            continue
        if len(cells) > len(header):
            raise ValueError(
                f"{place}: {len(cells)} cells under {len(header)} names; quote text that holds the separator, "
                "or name further targets target2, target3."
            )
        cells = cells + [""] * (len(header) - len(cells))
        yield place, make_pair(cells[columns.source], [cells[index] for index in columns.targets], place)


def _unnamed_pairs(rows: list[_Row]) -> Iterator[tuple[str, Pair]]:
    """Read a source and then its targets, refusing columns that are plainly something else."""
    if not rows:
        return
    if all(len(cells) > 2 and cells[0].strip().isdigit() for _, cells in rows):  # row numbers, or 0/1 labels
        rows = [_Row(place, cells[1:]) for place, cells in rows]
    # A short sentence may be rewritten whole, but most of a file cannot be.
    mostly_pairs = 2 * sum(_is_pair(row.cells) for row in rows) >= len(rows)
    first = rows[0]
    latin_first = not _HAN.search("".join(first.cells)) and any(_HAN.search("".join(row.cells)) for row in rows)
    if len(set(first.cells)) > 1 and (latin_first or (mostly_pairs and not _is_pair(first.cells))):
        raise ValueError(f"{first.place}: {first.cells!r:.80} looks like a header with unknown names; {_ADD_HEADER}.")
    for place, (source, *targets) in rows:
        pair = make_pair(source, targets, place)
        for target in pair.targets:
            if not _alike(source, target) and (len(pair.targets) > 1 or not mostly_pairs):
                raise ValueError(
                    f"{place}: {target!r:.40} does not look like a correction of {source!r:.40}; "
                    f"quote text that holds the separator, or {_ADD_HEADER}."
                )
        yield place, pair


def _is_pair(cells: list[str]) -> bool:
    return any(_alike(first, second) for first, second in pairwise(cells) if first.strip())


def _alike(first: str, second: str) -> bool:
    """Whether two cells share a third of their characters."""
    one, other = set(first.strip()), set(second.strip())
    return 3 * len(one & other) >= max(len(one), len(other))


def _join_spaced(placed: list[tuple[str, Pair]]) -> list[Pair]:
    """Take out the spaces that PLOME's files put between characters. Other files keep theirs."""
    pairs = [pair for _, pair in placed]
    chinese = [source.strip(" ") for source, _ in pairs if len(source) > 1 and _HAN.search(source)]
    if 2 * sum(_SPACED.fullmatch(source) is not None for source in chinese) <= len(chinese):
        return pairs
    joined = []
    for place, pair in placed:
        texts = [text.strip(" ") for text in (pair.source, *pair.targets)]
        for text in texts:
            if not _SPACED.fullmatch(text):
                raise ValueError(
                    f"{place}: most rows have one space between characters, but {text!r:.40} does not; "
                    "write every row the same way."
                )
        joined.append(Pair(texts[0][::2], tuple(text[::2] for text in texts[1:])))
    return joined
