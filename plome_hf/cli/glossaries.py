"""The files behind --protect and --replacements."""

import csv
import re
from pathlib import Path

from plome_hf.text.scripts import HAN

_BETWEEN_WORDS = re.compile(rf'[\t,;|"，；、]|(?<=[{HAN}])\s+(?=[{HAN}])')
_JIEBA_COLUMNS = re.compile(rf"(?<=[{HAN}]) +(\d+( +[a-z]+)?|n[a-z]*)$")  # a frequency, a part of speech, or both
# In order of preference.
_SEPARATORS = ("\t", ",", ";", "|", "=>", "->", "→", "=", "，", "：", ":")
_WRONG = {"wrong", "source", "original", "error", "typo", "from", "错误", "错词", "错别字", "原词", "原文"}
_RIGHT = {"right", "target", "corrected", "correct", "correction", "replacement", "to", "正确", "正词", "替换为"}


def read_protected(path: Path) -> list[str]:
    """The words in a file, one a line or parted by punctuation."""
    lines = (_JIEBA_COLUMNS.sub("", line.strip()) for line in _lines(path).values())
    return [word for line in lines for cell in _BETWEEN_WORDS.split(line) if (word := cell.strip())]


def read_replacements(path: Path) -> dict[str, str]:
    """The wrong and right forms in a file of two columns, or of more under a header that names those two."""
    lines = _lines(path)
    sample = list(lines.values())[:50]
    fits = {separator: _fit([_cells(line, separator) for line in sample]) for separator in _SEPARATORS}
    # Spaces come last, or a title of two words above a table would pass for a pair.
    separator = max(fits, key=fits.__getitem__) if any(max(fits.values())) else None
    rows = [(number, _cells(line, separator)) for number, line in lines.items()]
    columns, width = (0, 1), 2
    for index, (_, cells) in enumerate(rows[:50]):
        if named := _header(cells):
            columns, width, rows = named, len(cells), [row for row in rows[index + 1 :] if row[1] != cells]
            break

    replacements: dict[str, str] = {}
    for number, cells in rows:
        wrong, right = (cells[column] if column < len(cells) else "" for column in columns)
        # An empty cell is more often forgotten than meant, so a deletion has to be spelt out.
        if len(cells) > width or not wrong or not (right or lines[number].rstrip().endswith('""')):
            raise ValueError(
                f"{path}:{number}: {lines[number]!r:.60} is not a wrong form and a right form. Part the two with a "
                'tab or a comma, the same in every row; write "" to delete, and start a note with #.'
            )
        if replacements.setdefault(wrong, right) != right:
            raise ValueError(f"{path}:{number}: {wrong!r} is already replaced by {replacements[wrong]!r}; keep one.")
    return replacements


def _lines(path: Path) -> dict[int, str]:
    """The lines that are neither empty nor comments, by number."""
    try:
        text = path.read_text(encoding="utf-8").replace("\ufeff", "")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8; save it as UTF-8.") from None
    if "\0" in text:
        raise ValueError(f"{path} has NUL bytes, as UTF-16 does; save it as UTF-8.")
    lines = enumerate(text.split("\n"), 1)
    return {number: line for number, line in lines if line.strip().strip('\t,;|" ') and line.lstrip()[0] != "#"}


def _cells(line: str, separator: str | None) -> list[str]:
    """A line's cells, less the empty last ones. A separator of None stands for any white space."""
    if separator and len(separator) == 1 and '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = [cell.strip().removeprefix('""') for cell in line.split(separator)]
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _fit(rows: list[list[str]]) -> tuple[bool, int]:
    """How well a separator explains the rows it gave: whether one is a header, and how many are pairs."""
    return any(map(_header, rows)), sum(len(cells) == 2 for cells in rows)


def _header(cells: list[str]) -> tuple[int, int] | None:
    """The columns of the wrong and the right forms, if this row names both."""
    wrong, right = ([i for i, cell in enumerate(cells) if cell.casefold() in names] for names in (_WRONG, _RIGHT))
    return (wrong[0], right[0]) if wrong and right else None
