"""The authors' vocabulary and their pinyin and stroke tables, with the ids that their weights were trained on."""

from pathlib import Path
from typing import NamedTuple

import torch

MAX_LETTERS = 4
MAX_STROKES = 10
NUM_SYLLABLES = 430

# A symbol's id is its place here, from 1. The letters really are in this order; the colon is that of "version:",
# a header line that the authors' list takes for a syllable.
_LETTERS = ":acbedgfihkjmlonqpsrutwvyxz"
_STROKES = "12345"
# Id 0 pads, id 1 is for a token with no entry, and the listed spellings follow.
_NO_ENTRY, _FIRST = 1, 2
_REMEDY = "Use the unchanged files of pinyin_data and stroke_data in the authors' repository."


class Spellings(NamedTuple):
    """`ids` (vocabulary,) gives each token's row of `symbols` (spellings, length): its letters, or its strokes."""

    ids: torch.Tensor
    symbols: torch.Tensor


class Tables(NamedTuple):
    """What a checkpoint needs beside it to make sense of a token."""

    vocabulary: dict[str, int]
    pinyin: Spellings
    strokes: Spellings


def read_tables(vocabulary_file: Path, folder: Path) -> Tables:
    """`folder` holds the four table files, itself or in `pinyin_data` and `stroke_data` as the authors keep them."""
    tokens = _lines(vocabulary_file)
    vocabulary = {token: index for index, token in enumerate(tokens)}
    remedy = "Use the vocab.txt that came with the pre-trained checkpoint."
    if repeated := [token for index, token in enumerate(tokens) if vocabulary[token] != index]:
        raise ValueError(f"{vocabulary_file} lists {repeated[0]!r} twice. {remedy}")
    if absent := [token for token in ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]") if token not in vocabulary]:
        raise ValueError(f"{vocabulary_file} lacks {', '.join(absent)}. {remedy}")
    pinyin = (_find(folder, "pinyin_data", name) for name in ("zi_py.txt", "py_vocab.txt"))
    strokes = (_find(folder, "stroke_data", name) for name in ("zi_sk.txt", "sk_vocab.txt"))
    return Tables(
        vocabulary,
        _spellings(tokens, *pinyin, alphabet=_LETTERS, length=MAX_LETTERS),
        _spellings(tokens, *strokes, alphabet=_STROKES, length=MAX_STROKES),
    )


def _spellings(tokens: list[str], table_file: Path, list_file: Path, *, alphabet: str, length: int) -> Spellings:
    ids, rows = {}, [[0] * length] * _FIRST
    for number, spelling in enumerate(_lines(list_file), 1):
        if not spelling or set(spelling) - set(alphabet):
            raise ValueError(f"Line {number} of {list_file}, {spelling!r}, is not spelt with {alphabet!r}. {_REMEDY}")
        ids[spelling] = len(rows)
        rows.append(([0] * length + [alphabet.index(symbol) + 1 for symbol in spelling])[-length:])

    entries = {}
    for number, line in enumerate(_lines(table_file), 1):
        character, _, spelling = line.partition("\t")
        if spelling not in ids:
            raise ValueError(
                f"Line {number} of {table_file}, {line!r}, is not a character, a tab and a line of {list_file.name}. "
                + _REMEDY
            )
        entries[character] = ids[spelling]
    # The authors' tables cover this whole block, and nothing in a checkpoint would expose one that was cut short.
    if absent := [
        token for token in tokens if len(token) == 1 and "\u4e00" <= token <= "\u9fff" and token not in entries
    ]:
        raise ValueError(
            f"{table_file} lacks {len(absent)} of the vocabulary's characters, such as {absent[0]}. {_REMEDY}"
        )
    return Spellings(torch.tensor([entries.get(token, _NO_ENTRY) for token in tokens]), torch.tensor(rows))


def _find(folder: Path, subfolder: str, name: str) -> Path:
    for path in (folder / name, folder / subfolder / name):
        if path.is_file():
            return path
    raise ValueError(f"{folder} has no {name}. For --tables, name pre_train_src in the authors' repository.")


def _lines(path: Path) -> list[str]:
    try:
        # Not splitlines(): two of the vocabulary's tokens contain U+2028.
        return path.read_text(encoding="utf-8-sig").rstrip("\n").split("\n")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8. Use the authors' file unchanged.") from None
