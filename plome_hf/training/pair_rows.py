"""What a row of a pair file holds, and the names its columns go by."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# In order of preference, for files that have several.
_SOURCE_NAMES = (
    "source", "originaltext", "src", "original", "wrong", "input", "text",
    "原句", "原文", "错句", "错误句子", "错误文本",
)  # fmt: skip
_TARGET_NAMES = (
    "target", "correcttext", "tgt", "correctedtext", "correct", "corrected", "correction", "reference", "output",
    "正句", "正确句子", "正确文本",
)  # fmt: skip


class Pair(NamedTuple):
    """A sentence as it was written, and its accepted corrections: at least one."""

    source: str
    targets: tuple[str, ...]


class Columns(NamedTuple):
    """Where a row keeps its source and its targets."""

    source: int
    targets: tuple[int, ...]


def find_columns(names: Sequence[str], place: str) -> Columns | None:
    """The columns that a header or a record's keys name, or None if they do not name both."""
    plain = [re.sub(r"[\s_-]", "", name).casefold() for name in names]
    stems = [re.sub(r"(s|\d+)$", "", name) for name in plain]  # targets, target2
    source = next((name for name in _SOURCE_NAMES if name in plain), None)
    target = next((name for name in _TARGET_NAMES if name in stems), None)
    if source is None or target is None:
        return None
    if plain.count(source) > 1:
        raise ValueError(f"{place}: two columns are named {names[plain.index(source)]!r}; rename or remove one.")
    return Columns(plain.index(source), tuple(index for index, stem in enumerate(stems) if stem == target))


def make_pair(source: str, targets: Sequence[str], place: str) -> Pair:
    """A row's pair, less its blank targets. `place` is its `file:line`, for errors."""
    filled = tuple(target for target in targets if target.strip())
    if not source.strip():
        raise ValueError(f"{place}: the source is empty; fill it in or remove the row.")
    if not filled:
        raise ValueError(
            f"{place}: {source!r:.40} has no target; give each row a source and a target, the same if it is clean."
        )
    return Pair(source, filled)
