"""One column of CSV or TSV, found where it lies so that the rest of each row is never rewritten."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, islice
from typing import NamedTuple

from plome_hf.cli.inputs import Input
from plome_hf.cli.records import Record
from plome_hf.text.edits import Edit, apply_edits

_SEPARATORS = "\t,;|"
_SAMPLE_LINES = 50
_LONGEST_CELL = 2**24  # also bounds what an unclosed quote can swallow


class _Row(NamedTuple):
    line: int
    raw: str
    cells: list[str]
    is_csv: bool  # otherwise its quotes broke the rules, and were read as text


class _QuotedCell(Record):
    def offsets(self) -> list[int]:
        return list(accumulate((1 + (character == '"') for character in self.text or ""), initial=self.start))

    def escape(self, text: str) -> str:
        return text.replace('"', '""')


@dataclass
class _BareCell(Record):
    separator: str = ","

    def raw_edits(self, edits: list[Edit]) -> list[Edit]:
        if not any(mark in edit["corrected"] for edit in edits for mark in self.separator + '"\r\n'):
            return super().raw_edits(edits)
        text = self.text or ""
        quoted = '"' + apply_edits(text, edits).replace('"', '""') + '"'
        return super().raw_edits([edits[0] | {"start": 0, "end": len(text), "corrected": quoted}])


def table_records(document: Input, column: str, separator: str | None) -> Iterator[Record]:
    """A record per row. `column` is a number from 1, or a name in a header that a title may precede."""
    csv.field_size_limit(_LONGEST_CELL)
    sample = list(islice(document.lines, _SAMPLE_LINES))
    if not sample:
        return
    tables = {candidate: list(_rows(sample, candidate)) for candidate in separator or _SEPARATORS}
    if column.isdecimal():
        header, index = None, int(column) - 1
        separator = _steadiest(tables, document.name)
        if not any(0 <= index < len(row.cells) for row in tables[separator]):
            raise ValueError(f"{document.name} has no column {column}; count from 1, or set --separator.")
    else:
        separator, header, index = _find_header(tables, column, document.name)

    for row in _rows(chain(sample, document.lines), separator):
        place = f"{document.name}:{row.line}"
        if header and (row.line <= header.line or row.cells == header.cells):
            yield Record(row.line, row.raw)
        elif not row.is_csv and separator != "\t":  # tab-separated corpora often leave quotes as they are
            raise ValueError(f"{place}: not valid CSV; quote the whole cell, and double the quotes inside it.")
        elif header and any(map(str.strip, row.cells[len(header.cells) :])):
            raise ValueError(f"{place}: more cells than the header has; quote text that holds {separator!r}.")
        else:
            yield _cell(row, index, separator) if index < len(row.cells) else Record(row.line, row.raw)


def _rows(lines: Iterable[str], separator: str) -> Iterator[_Row]:
    lines = iter(lines)
    returned: deque[str] = deque()
    taken: list[str] = []

    def take() -> Iterator[str]:
        while line := returned.popleft() if returned else next(lines, ""):
            taken.append(line)
            yield line.removeprefix("\ufeff") if len(taken) == 1 else line

    number = 1
    while True:
        try:
            cells = next(csv.reader(take(), delimiter=separator, skipinitialspace=True, strict=True), None)
            if cells is None:
                return
            yield _Row(number, "".join(taken), cells, is_csv=True)
        except csv.Error:
            while len(taken) > 1:
                returned.appendleft(taken.pop())
            cells = taken[0].removeprefix("\ufeff").rstrip("\r\n").split(separator)
            yield _Row(number, taken[0], [cell.lstrip(" ") for cell in cells], is_csv=False)
        number += len(taken)
        taken.clear()


def _cell(row: _Row, index: int, separator: str) -> Record:
    """Walk along the row, since the `csv` module does not tell where a cell was."""
    end = int(row.raw.startswith("\ufeff")) - 1
    for text in row.cells[: index + 1]:
        start = end + 1
        while row.raw.startswith(" ", start):
            start += 1
        quoted = row.is_csv and row.raw.startswith('"', start)
        end = start + len(text) + (text.count('"') + 2 if quoted else 0)
    if quoted:
        return _QuotedCell(row.line, row.raw, text, start + 1)
    return _BareCell(row.line, row.raw, text, start, separator=separator)


def _find_header(tables: dict[str, list[_Row]], column: str, name: str) -> tuple[str, _Row, int]:
    """The separator, the header and the column's index: from the widest row that has the name."""
    wanted = column.strip().casefold()
    candidates = [
        (separator, row, matches)
        for separator, rows in tables.items()
        for row in rows
        if (matches := [index for index, cell in enumerate(row.cells) if cell.strip().casefold() == wanted])
    ]
    if not candidates:
        widest = max((row.cells for rows in tables.values() for row in rows[:5]), key=len)
        raise ValueError(f"{name} has no column {column!r}, only {widest!r:.200}; give a name or a number from 1.")
    # A header of one name fits every separator, and gets the first: the tab, which leaves commas in the text.
    separator, header, matches = max(candidates, key=lambda candidate: len(candidate[1].cells))
    exact = [index for index in matches if header.cells[index].strip() == column] or matches
    if len(exact) > 1:
        raise ValueError(f"{name}:{header.line}: {len(exact)} columns are named {column!r}; give a number from 1.")
    return separator, header, exact[0]


def _steadiest(tables: dict[str, list[_Row]], name: str) -> str:
    """The separator that gives most rows the same width. Prose has commas too, so a tab wins a tie."""
    fits = {
        separator: max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values(), default=0)
        for separator, rows in tables.items()
    }
    best, *tied = (separator for separator, fit in fits.items() if fit == max(fits.values()))
    if tied and best != "\t":
        raise ValueError(f"{name}: the separator could be {best!r} or {tied[0]!r}; choose with --separator.")
    return best
