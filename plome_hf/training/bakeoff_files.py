"""The SIGHAN 2014 and 2015 bake-offs' own formats: SGML for training, input and truth files for testing."""

import logging
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from plome_hf.training.pair_rows import Pair, make_pair
from plome_hf.training.text_files import UNDECODED, checked_lines, encoding_error, raw_lines

logger = logging.getLogger(__name__)

INPUT_ROW = re.compile(r"\s*\(pid=([^)]+)\)[\t ]?(.*)", re.IGNORECASE)
TRUTH_ROW = re.compile(r"\s*([A-Z]\d-\d+-\d+)\s*,\s*\d+\s*(,\s*\S\s*(,\s*\d+\s*,\s*\S\s*)*)?$")

_OPENING = re.compile(r"<(PASSAGE|MISTAKE)\b", re.IGNORECASE)
_ID = r"""\s+id\s*=\s*["'](?P<id>[^"']*)["']"""
_PASSAGE = re.compile(rf"<PASSAGE{_ID}\s*>(?P<text>(?:(?!<PASSAGE).)*?)</PASSAGE>", re.IGNORECASE | re.DOTALL)
_MISTAKE = re.compile(
    rf"""<MISTAKE{_ID}\s+location\s*=\s*["'](?P<location>\d+)["']\s*>"""
    r"\s*<WRONG>(?P<wrong>[^<]*)</WRONG>\s*<CORRECTION>(?P<correction>[^<]*)</CORRECTION>",
    re.IGNORECASE,
)


def truth_path(path: Path) -> Path | None:
    """The truth file that goes with an input file: `TestTruth.txt` for `TestInput.txt`."""
    words = {"input": "truth", "Input": "Truth", "INPUT": "TRUTH"}
    name = re.sub("|".join(words), lambda match: words[match[0]], path.name)
    return path.with_name(name) if name != path.name else None


def read_input_and_truth(lines: list[str], path: Path, encoding: str) -> Iterator[Pair]:
    """The passages of an input file, corrected as the truth file beside it says."""
    truth = truth_path(path)
    if truth is None or not truth.is_file():
        raise ValueError(
            f"{path}: the bake-off's input needs its truth file beside it; name the two like TestInput.txt and "
            "TestTruth.txt."
        )
    answers: dict[str, tuple[str, list[str]]] = {}
    for number, line in enumerate(checked_lines(raw_lines(truth, encoding), truth, encoding), 1):
        passage_id, *fields = (field.strip() for field in line.strip().rstrip(",").split(","))
        if passage_id in answers:
            raise ValueError(f"{truth}:{number}: passage {passage_id!r} has a row already; keep one.")
        if passage_id:
            answers[passage_id] = (f"{truth}:{number}", fields)
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if not (row := INPUT_ROW.match(line)):
            raise ValueError(f"{path}:{number}: cannot read {line!r:.40}; write it as (pid=ID), a tab and the passage.")
        passage_id, source = row.groups()
        if passage_id not in answers:
            raise ValueError(f"{path}:{number}: passage {passage_id!r} has no row in {truth}; add one.")
        yield make_pair(source, [_apply_truth(source, *answers[passage_id])], f"{path}:{number}")


def _apply_truth(source: str, place: str, fields: list[str]) -> str:
    if fields == ["0"]:
        return source
    positions, characters = fields[::2], fields[1::2]
    in_range = all(position.isdecimal() and 1 <= int(position) <= len(source) for position in positions)
    if not fields or not in_range or len(positions) != len(characters) or any(len(one) != 1 for one in characters):
        raise ValueError(
            f"{place}: cannot apply {', '.join(fields)!r}; after the id give 0, or positions from 1 to {len(source)}, "
            "each followed by one character."
        )
    target = list(source)
    for position, character in zip(positions, characters, strict=True):
        target[int(position) - 1] = character
    return "".join(target)


def read_sgml(lines: list[str], path: Path, encoding: str) -> list[Pair]:
    """The passages of a training file, with their mistakes corrected.

    The released files hold a few broken bytes and a few mistakes that fit no passage. Refusing those would make the
    files unreadable, so they are left out, with a warning that names their lines.
    """
    sources: dict[str, str] = {}
    targets: dict[str, list[str]] = {}
    broken: set[str] = set()
    bad_lines: list[int] = []
    elements = list(_elements(lines, path))
    for number, passage in elements:
        if passage.re is not _PASSAGE:
            continue
        if passage["id"] in sources:
            raise ValueError(f"{path}:{number}: the id {passage['id']!r} is used twice; give each passage its own.")
        sources[passage["id"]], targets[passage["id"]] = passage["text"], list(passage["text"])
        if UNDECODED.search(passage["text"]):
            broken.add(passage["id"])
            bad_lines.append(number)
    if 2 * len(broken) > len(sources):
        raise encoding_error(f"{path}:{bad_lines[0]}", encoding)
    for number, mistake in elements:
        key = mistake["id"]
        if mistake.re is _MISTAKE and not (key in sources and _apply_mistake(mistake, sources[key], targets[key])):
            broken.add(key)
            bad_lines.append(number)
    if bad_lines:
        logger.warning(
            "%s: left out %d of %d passages, for broken bytes or mistakes that fit no passage; see lines %s.",
            path,
            len(broken & sources.keys()),
            len(sources),
            ", ".join(map(str, sorted(bad_lines))),
        )
    kept = [key for key, source in sources.items() if key not in broken and source.strip()]
    return [Pair(sources[key], ("".join(targets[key]),)) for key in kept]


def _elements(lines: list[str], path: Path) -> Iterator[tuple[int, re.Match[str]]]:
    """Each passage and mistake, with its line. The files are not XML: they have no root and escape nothing."""
    text = "\n".join(lines)
    line_starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    for opening in _OPENING.finditer(text):
        number, tag = bisect_right(line_starts, opening.start()), opening[1].upper()
        element = (_PASSAGE if tag == "PASSAGE" else _MISTAKE).match(text, opening.start())
        if element is None:
            needs = "an id and an end tag" if tag == "PASSAGE" else "an id, a location, <WRONG> and <CORRECTION>"
            raise ValueError(f"{path}:{number}: cannot read this <{tag}>; it needs {needs}.")
        yield number, element


def _apply_mistake(mistake: re.Match[str], source: str, target: list[str]) -> bool:
    """Write a correction into `target`, which has one slot per source character. False if it does not fit."""
    wrong, correction = mistake["wrong"].strip(), mistake["correction"].strip()
    starts = [start for start in range(len(source)) if source.startswith(wrong, start)]
    if not wrong or not correction or not starts or UNDECODED.search(correction):
        return False
    # Some locations are a few characters off, so they only choose among the phrase's occurrences.
    location = int(mistake["location"]) - 1
    start = min(starts, key=lambda start: max(start - location, location - (start + len(wrong) - 1), 0))
    if len(wrong) != len(correction):
        target[start : start + len(wrong)] = [correction] + [""] * (len(wrong) - 1)
        return True
    # Phrases overlap, and one's context must not undo another's fix.
    for offset, character in enumerate(correction):
        if character != wrong[offset]:
            target[start + offset] = character
    return True
