"""Lines of plain or compressed text files."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

_OPENERS: dict[str, Callable[..., IO[Any]]] = {".bz2": bz2.open, ".gz": gzip.open, ".xz": lzma.open}

UNDECODED = re.compile("[\udc80-\udcff]")


def format_suffix(path: Path) -> str:
    """The suffix that names the format: ".tsv" for `Train.TSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def raw_lines(path: Path, encoding: str) -> Iterator[str]:
    """Every line, without its end. Bytes that do not decode match `UNDECODED`, so that their line can be named."""
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}; use a name such as utf-8, gb18030 or big5.") from None
    with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=codec, errors="surrogateescape") as file:
        try:
            for line in file:
                yield line.removesuffix("\n")
        except UnicodeError as error:
            raise encoding_error(str(path), encoding) from error
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"{path}: cannot be read ({error}); check that it is whole and rightly named.") from error


def checked_lines(lines: Iterable[str], path: Path, encoding: str) -> Iterator[str]:
    """The same lines, stopping at the first that did not decode."""
    for number, line in enumerate(lines, 1):
        if UNDECODED.search(line):
            raise encoding_error(f"{path}:{number}", encoding)
        yield line


def encoding_error(place: str, encoding: str) -> ValueError:
    return ValueError(
        f"{place}: not {encoding} text; name the file's encoding with --encoding (encoding= in Python), "
        "for example gb18030, big5 or utf-16."
    )
