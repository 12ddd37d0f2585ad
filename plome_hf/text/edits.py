"""Edits to a text, and the result that carries them."""

from collections.abc import Iterable, Iterator
from html import escape
from typing import Any, NotRequired, Self, TypedDict


class Alternative(TypedDict):
    """One candidate for an edited position."""

    corrected: str
    score: float


class Edit(TypedDict):
    """Replaces `text[start:end]`, which is `original`, with `corrected`."""

    start: int
    end: int
    original: str
    corrected: str
    score: float
    kind: str
    alternatives: NotRequired[list[Alternative]]


def segments(text: str, edits: Iterable[Edit]) -> Iterator[str | Edit]:
    """Walk through `text`, giving in turn an unchanged stretch and the edit after it."""
    position = 0
    for edit in sorted(edits, key=lambda edit: (edit["start"], edit["end"])):
        start, end = edit["start"], edit["end"]
        if not 0 <= start <= end <= len(text) or text[start:end] != edit["original"]:
            raise ValueError(
                f"The edit at {start}:{end} expects {edit['original']!r}, but the text has {text[start:end]!r}. "
                "Apply edits to the text they were made for."
            )
        if start < position:
            raise ValueError(f"The edit at {start}:{end} overlaps the one ending at {position}. Keep one of the two.")
        yield text[position:start]
        yield edit
        position = end
    yield text[position:]


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits, in any order, to the text they were made for.

    >>> apply_edits("参家", [Edit(start=1, end=2, original="家", corrected="加", score=0.99, kind="sound")])
    '参加'
    """
    return "".join(part if isinstance(part, str) else part["corrected"] for part in segments(text, edits))


class Correction(dict[str, Any]):
    """A dict of `corrected_text` and `edits` that a notebook shows as highlighted text.

    >>> Correction.from_edits("你好", [])
    {'corrected_text': '你好', 'edits': []}
    """

    _text: str | None = None

    @classmethod
    def from_edits(cls, text: str, edits: Iterable[Edit]) -> Self:
        """The result of applying `edits` to `text`."""
        edits = list(edits)
        correction = cls(corrected_text=apply_edits(text, edits), edits=edits)
        correction._text = text
        return correction

    def __reduce__(self) -> tuple[Any, ...]:
        # A plain dict, so that whoever loads the pickle does not need this package.
        return dict, (dict(self),)

    def _repr_html_(self) -> str | None:
        if self._text is None:
            return None
        parts = segments(self._text, self["edits"])
        body = "".join(escape(part) if isinstance(part, str) else _highlight(part) for part in parts)
        # The classes stop Jupyter and MathJax from typesetting what lies between dollar signs.
        return f'<div lang="zh" class="tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap">{body}</div>'


def _highlight(edit: Edit) -> str:
    title = escape(f"{edit['kind']}, {edit['score']:.2f}")
    return (
        f'<del style="background:#ffd7d5;color:#82071e" title="{title}">{escape(edit["original"])}</del>'
        f'<ins style="background:#ccffd8;color:#055d20" title="{title}">{escape(edit["corrected"])}</ins>'
    )
