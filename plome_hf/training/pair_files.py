"""Reading your own data: sentence pairs in the field's usual formats, and clean text."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import TYPE_CHECKING

from plome_hf.evaluation.m2 import Annotated, parse_m2
from plome_hf.text.alignment import align
from plome_hf.text.pieces import MAX_PIECE
from plome_hf.training.bakeoff_files import INPUT_ROW, TRUTH_ROW, read_input_and_truth, read_sgml, truth_path
from plome_hf.training.pair_json import read_json
from plome_hf.training.pair_rows import Pair
from plome_hf.training.pair_tables import read_table
from plome_hf.training.text_files import checked_lines, format_suffix, raw_lines

if TYPE_CHECKING:
    import datasets

__all__ = ["Pair", "load_pairs", "pair_paths", "read_file", "read_lines", "read_m2", "read_pairs"]

logger = logging.getLogger(__name__)

StrPath = str | os.PathLike[str]

_M2_EDIT = re.compile(r"A -?\d+ -?\d+\|\|\||T0(-A\d+ | 没有错误)")
# Best first: after a sentence and its closing quotes, then after a clause.
_CUT_POINTS = (re.compile(r"[。！？!?…\n]+[”’」』）)]*"), re.compile(r"[，,；;：:、\s]+"))


def read_pairs(*paths: StrPath, encoding: str = "utf-8") -> Iterator[Pair]:
    """Every pair in the files, with its text as written. A bad row raises `ValueError`, naming its file and line.

    Reads TSV, CSV, JSON, JSON Lines, M2, PLOME's space-separated files and the SIGHAN bake-off's files.

    >>> next(read_pairs("train.tsv"))
    Pair(source='请准时参家会议。', targets=('请准时参加会议。',))
    """
    for path in pair_paths(paths):
        yield from read_file(path, encoding)[0]


def read_file(path: Path, encoding: str) -> tuple[list[Pair], list[Annotated]]:
    """One file's pairs, and its annotated sentences if it is M2. It is opened once, and so may be a pipe."""
    suffix = format_suffix(path)
    if suffix in (".xls", ".xlsx", ".ods", ".parquet", ".zip"):
        raise ValueError(f"{path}: cannot read {suffix} files; save the pairs as CSV, TSV or JSON Lines.")
    lines = list(raw_lines(path, encoding))
    if suffix == ".m2" or _is_m2(lines):
        sentences = parse_m2(checked_lines(lines, path, encoding), str(path))
        return [Pair(sentence.text, sentence.targets()) for sentence in sentences], sentences
    if not (pairs := list(_parse_pairs(lines, path, encoding))):
        raise ValueError(f"{path}: holds no pairs; write one source and its target per row.")
    return pairs, []


def load_pairs(
    *paths: StrPath, encoding: str = "utf-8", max_length: int = MAX_PIECE, any_length: bool = False
) -> "datasets.Dataset":
    """The files' pairs for training: columns `source` and `target`, equally long and at most `max_length` characters.

    Longer rows are split. Rows with no target as long as their source are left out, with a warning that counts them.
    With `any_length`, for a grammar model, none is left out, and each of a row's targets makes a pair.

    >>> load_pairs("train.tsv")[0]
    {'source': '请准时参家会议。', 'target': '请准时参加会议。'}
    """
    import datasets

    if max_length < 1:
        raise ValueError(f"max_length is {max_length}; it must be at least 1.")
    columns: dict[str, list[str]] = {"source": [], "target": []}
    for path in pair_paths(paths):
        pairs, _ = read_file(path, encoding)
        unequal = []
        for source, targets in pairs:
            usable = dict.fromkeys(targets) if any_length else [t for t in targets if len(t) == len(source)][:1]
            if not usable:
                unequal.append(source)
            for target in usable:
                may_shift = any_length and len(source) > max_length
                places = _places(source, target) if may_shift else [*range(len(source)), len(target)]
                for start, end in _pieces(source, max_length):
                    columns["source"].append(source[start:end])
                    columns["target"].append(target[places[start] if start else 0 : places[end]])
        if unequal:
            message = "%s: left out %d of %d rows whose source and target differ in length; the first is %.40r."
            logger.warning(message, path, len(unequal), len(pairs), unequal[0])
    if not columns["source"]:
        names = ", ".join(map(str, paths))
        raise ValueError(
            f"{names}: no target is as long as its source; corrections must swap characters one for one, "
            "except for a grammar model (--architecture seq2edit, or any_length=True)."
        )
    return datasets.Dataset.from_dict(columns)


def read_m2(path: StrPath, encoding: str = "utf-8") -> list[Annotated]:
    """An M2 file's sentences, with each annotator's edits, for `m2_scores`."""
    return parse_m2(checked_lines(raw_lines(Path(path), encoding), Path(path), encoding), str(path))


def read_lines(*paths: StrPath, encoding: str = "utf-8") -> Iterator[str]:
    """Stream the lines of clean text that are not blank, from plain, .xz, .gz or .bz2 files.

    >>> next(read_lines("news.txt.xz"))
    '请准时参加会议。'
    """
    for path in _as_paths(paths):
        yield from (line for line in checked_lines(raw_lines(path, encoding), path, encoding) if line.strip())


def pair_paths(paths: Iterable[StrPath]) -> list[Path]:
    """One path per set of pairs: a bake-off truth file named along with its input is read through that input."""
    files = _as_paths(paths)
    truths = {truth.resolve() for path in files if (truth := truth_path(path)) and path.is_file() and _is_input(path)}
    return [path for path in files if path.resolve() not in truths]


def _as_paths(paths: Iterable[StrPath]) -> list[Path]:
    files = []
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"Expected a path but got {path!r:.60}; pass each file as its own argument.")
        files.append(Path(path))
    if not files:
        raise ValueError("No file was given; pass at least one path.")
    return files


def _is_input(path: Path) -> bool:
    # The marker is ASCII, so any encoding that extends ASCII shows it.
    return INPUT_ROW.match(_first_line(raw_lines(path, "utf-8"))) is not None


def _first_line(lines: Iterable[str]) -> str:
    return next((line.strip() for line in lines if line.strip()), "")


def _is_m2(lines: Iterable[str]) -> bool:
    """Such files go by many names. They start with sentences, and then an edit."""
    rest = dropwhile(lambda line: line.startswith("S "), filter(None, map(str.strip, lines)))
    return _M2_EDIT.match(next(rest, "")) is not None


def _parse_pairs(lines: list[str], path: Path, encoding: str) -> Iterable[Pair]:
    suffix, first = format_suffix(path), _first_line(lines)
    if suffix == ".sgml" or first.upper().startswith("<ESSAY"):
        return read_sgml(lines, path, encoding)
    lines = list(checked_lines(lines, path, encoding))
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\[?\s*\{\s*"', first):
        return read_json(lines, path)
    if INPUT_ROW.match(first):
        return read_input_and_truth(lines, path, encoding)
    if TRUTH_ROW.match(first):
        raise ValueError(f"{path}: a bake-off truth file holds no sentences; give the input file that goes with it.")
    return read_table(lines, path, "," if suffix == ".csv" else "\t")


def _places(source: str, target: str) -> list[int]:
    """Where in the target each place in the source falls, its end included."""
    places, seen = [], 0
    for step in align(source, target):
        places += [seen] * len(step.original)
        seen += len(step.corrected)
    return [0, *places[1:], seen]


def _pieces(text: str, max_length: int) -> Iterator[tuple[int, int]]:
    """Spans that cover the text, each ending at the last good cut point that fits."""
    start = 0
    while len(text) - start > max_length:
        limit = start + max_length
        ends = ([match.end() for match in pattern.finditer(text, start, limit)] for pattern in _CUT_POINTS)
        end = next((found[-1] for found in ends if found), limit)
        yield start, end
        start = end
    yield start, len(text)
