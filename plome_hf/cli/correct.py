"""Correct the spelling of files, standard input or a string, leaving all else byte for byte."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import tee
from pathlib import Path
from typing import Any, BinaryIO

from tqdm import tqdm

from plome_hf.cli.atomic import check_replaceable, replacing
from plome_hf.cli.corrector import add_corrector_arguments, load_corrector
from plome_hf.cli.formats import FORMATS, Format
from plome_hf.cli.inputs import Input, open_input
from plome_hf.cli.json_records import json_records
from plome_hf.cli.records import Record, text_records
from plome_hf.cli.table_records import table_records
from plome_hf.text.edits import Edit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="files to correct; - or none for standard input")
    add("--text", help="correct this string instead")
    add("--encoding", type=_encoding, default="utf-8", help="of the input, and so of corrected text (default: utf-8)")
    add("--format", choices=FORMATS, help="what to print (default: text; report with --check)")
    add("--check", action="store_true", help="exit with 1 if there are typos")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--output", type=Path, metavar="FILE", help="write here instead of to standard output")
    add("--in-place", action="store_true", help="rewrite each file that has typos")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--column", help="correct only this column of CSV or TSV: a name, or a number from 1")
    add("--field", help="correct only this field of JSON Lines")
    parser.add_argument("--separator", type=_separator, help="for --column: one character, or tab (default: detected)")
    add_corrector_arguments(parser)


def run(args: argparse.Namespace) -> int:
    args.format = args.format or ("report" if args.check else "text")
    sources = _sources(args)
    _check_destinations(args)
    # Reading costs next to nothing beside correcting, so find a bad byte or row before anything is loaded or written.
    sizes = [_measure(source, args) for source in sources]
    corrector = load_corrector(args)

    with ExitStack() as stack:
        output = stack.enter_context(replacing(args.output)) if args.output else sys.stdout.buffer
        progress = stack.enter_context(_progress(sizes, hidden=any(map(_is_interactive, sources))))
        counts = [_correct(source, corrector, output, progress, args) for source in sources]
        if args.text is not None and args.format == "text" and not args.output and args.encoding == "utf-8":
            output.write(b"" if args.text.endswith("\n") else b"\n")
    if any(counts) and (args.check or args.in_place):
        summary = f"{_plural(sum(counts), 'typo')} in {_plural(sum(map(bool, counts)), 'file')}"
        sys.stdout.flush()
        print(f"{'Fixed' if args.in_place else 'Found'} {summary}.", file=sys.stderr)
    return int(args.check and any(counts))


def _sources(args: argparse.Namespace) -> list[str | bytes]:
    if args.separator and args.column is None:
        raise ValueError("--separator needs --column.")
    if args.text is None:
        return args.files or ["-"]
    if args.files:
        raise ValueError(f"Give --text or files, not both: got {args.files[0]!r} too. Quote text that has spaces.")
    return [_encode(args.text, args.encoding, "--text")]


def _check_destinations(args: argparse.Namespace) -> None:
    paths = [Path(name) for name in args.files if name != "-"]
    for path in paths:
        if path.is_dir():
            raise ValueError(f"{path} is a folder; name the files in it, as in {path / '*.txt'}.")
        path.stat()
    if args.in_place:
        if not paths or len(paths) < len(args.files) or not all(path.is_file() for path in paths):
            raise ValueError("--in-place needs ordinary files; for a string or a pipe, use --output.")
        for path in paths:
            check_replaceable(path)
    if args.output:
        check_replaceable(args.output)
        if args.format == "text" and len(args.files) > 1:
            raise ValueError(
                f"--output takes one file's text, not {len(args.files)}; use --in-place, or one at a time."
            )
        if args.format != "text" and args.output.exists() and any(map(args.output.samefile, paths)):
            raise ValueError(f"--output {args.output} would replace an input with its {args.format}; rename it.")


def _measure(source: str | bytes, args: argparse.Namespace) -> int | None:
    """The number of characters in a source, or None if it can be read only once."""
    if isinstance(source, str) and (source == "-" or not os.path.isfile(source)):
        return None
    with open_input(source, args.encoding) as document:
        return sum(len(record.raw) for record in _records(document, args))


def _records(document: Input, args: argparse.Namespace) -> Iterator[Record]:
    if args.column is not None:
        return table_records(document, args.column, args.separator)
    return text_records(document) if args.field is None else json_records(document, args.field)


def _correct(source: str | bytes, corrector: Any, output: BinaryIO, progress: Any, args: argparse.Namespace) -> int:
    """Correct one source, write what was asked for, and return the number of edits."""
    count, terminal, interactive = 0, output.isatty(), _is_interactive(source)
    with ExitStack() as stack:
        # Entered first so that the input is closed by the time it is replaced, as Windows requires.
        rewritten = stack.enter_context(replacing(Path(os.fsdecode(source)))) if args.in_place else None
        document = stack.enter_context(open_input(source, args.encoding))
        text = Format(document.name)
        printed = FORMATS[args.format](document.name, colour=terminal and not os.environ.get("NO_COLOR"))
        encoding = document.encoding if args.format == "text" and not terminal else "utf-8"
        for record, edits in _with_edits(_records(document, args), corrector, interactive):
            place = f"{document.name}:{record.line}"
            if rewritten:
                rewritten.write(_encode(text.render(record, edits), document.encoding, place))
            if not (rewritten and args.format == "text") and (shown := printed.render(record, edits)):
                if terminal:
                    progress.clear()
                output.write(_encode(shown, encoding, place))
                if terminal or interactive:
                    output.flush()
            count += len(edits)
            progress.update(len(record.raw))
    return count


def _with_edits(records: Iterator[Record], corrector: Any, interactive: bool) -> Iterator[tuple[Record, list[Edit]]]:
    records, ahead = tee(records)
    # The corrector reads ahead by characters, so a space stands in for no text and keeps the backlog short.
    texts = (record.text if record.text and not record.is_code else " " for record in ahead)
    results = map(corrector, texts) if interactive else corrector(texts)
    for result, record in zip(results, records, strict=True):
        yield record, result["edits"] if record.text and not record.is_code else []


def _is_interactive(source: str | bytes) -> bool:
    return source == "-" and sys.stdin.isatty()


def _progress(sizes: list[int | None], *, hidden: bool) -> Any:
    """A bar that short work never shows, and that a log gets only now and then."""
    total = None if None in sizes else sum(filter(None, sizes))
    delay, interval = (1, 0.2) if sys.stderr.isatty() else (10, 10)
    pace = {"delay": delay, "mininterval": interval, "miniters": 1}
    return tqdm(total=total, unit=" characters", unit_scale=True, leave=False, disable=hidden, **pace)


def _encode(text: str, encoding: str, place: str) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{place}: {encoding} cannot hold {text[error.start]!r}; convert the input to UTF-8."
        ) from None


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"unknown encoding {name!r}; try utf-8, gb18030, big5 or utf-16") from None
    return name


def _separator(value: str) -> str:
    separator = "\t" if value in ("tab", "\\t") else value
    if len(separator) != 1 or separator in ' "\r\n':
        raise argparse.ArgumentTypeError(f"{value!r} cannot part cells; give one character such as ';', or tab")
    return separator
