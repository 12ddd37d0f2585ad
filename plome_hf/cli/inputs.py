"""Reading an input line by line, in such a way that encoding the lines gives its bytes back."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple


class Input(NamedTuple):
    """An open input. Its lines keep their ends, and the first its byte-order mark."""

    name: str
    encoding: str
    lines: Iterator[str]


@contextmanager
def open_input(source: str | bytes, encoding: str) -> Iterator[Input]:
    """Open a path, "-" for standard input, or the bytes themselves."""
    with ExitStack() as stack:
        binary: Any
        if isinstance(source, bytes):
            name, binary = "<text>", io.BufferedReader(io.BytesIO(source))
        elif source == "-":
            name, binary = "<stdin>", sys.stdin.buffer
        else:
            name, binary = source, stack.enter_context(open(source, "rb"))
        # These codecs would drop the byte-order mark and write their own. The plain ones keep it as a character.
        encoding = codecs.lookup(encoding).name.removesuffix("-sig")
        if encoding in ("utf-16", "utf-32"):
            encoding += "-be" if binary.peek(4).startswith("\ufeff".encode(f"{encoding}-be")) else "-le"
        stream = io.TextIOWrapper(binary, encoding, newline="")
        stack.callback(stream.detach)  # leaves standard input open
        yield Input(name, encoding, _lines(stream, name))


def _lines(stream: io.TextIOWrapper, name: str) -> Iterator[str]:
    number = 1
    try:
        while line := stream.readline():
            yield line
            number += 1
    except UnicodeDecodeError as error:
        number += error.object[: error.start].decode(stream.encoding, "ignore").count("\n")
        raise ValueError(
            f"{name}:{number}: not valid {stream.encoding}; name its encoding with --encoding, "
            "such as gb18030, big5 or utf-16."
        ) from None
