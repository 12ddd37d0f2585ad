"""A text as a reader sees it, without invisible characters and markup, and the way back to the original."""

from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from plome_hf.text.scripts import HAN

# Every pattern is possessive and stops at its own opening mark, so that unclosed markup costs linear time.
_INVISIBLE = regex.compile(r"[[\p{Cf}\p{Mn}\p{Me}\p{Cc}\p{Cs}\p{Default_Ignorable_Code_Point}]--\s]+", regex.V1)
_ATTRIBUTES = r"""(?:\s++[A-Za-z_:@][-A-Za-z0-9_:.]*+(?:=(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?+)*+\s*+/?>"""
# These part words as a space does: tags that end a line or a cell, and the breaks of ASS subtitles.
_BREAK = regex.compile(rf"</?(?i:br|p|div|li|t[dhr]|h[1-6r]){_ATTRIBUTES}|\\[Nnh](?![a-z])|&nbsp;|[^\S ]")
_TAG = regex.compile(
    rf"</?[A-Za-z][-A-Za-z0-9_:.]*+{_ATTRIBUTES}"
    r"|<v [^<>]*+>|<\d[\d:.]++>"  # WebVTT speakers and timings
    r"|\{\\[^{}]*+\}"
)
# Only marks in pairs: a lone star or a row of underscores stands for something left out.
_EMPHASIS = regex.compile(r"((?<!\*)\*{1,3}+|(?<!_)_{1,2}+|~~)[^\s*_~][^*_~]*+(\1)")
_LINK = regex.compile(r"(!?\[)[^\[\]]++(\]\([^\s()\[]*+\))")
_EXTRA_SPACE = regex.compile(r"^ +| \K +")
_WIDE = f"[{HAN}，。、！？；：“”‘’（）《》]"
_SPACED_OUT = regex.compile(f"(?<![{HAN}]){_WIDE}(?:( ){_WIDE}(?![{HAN}])){{2,}}+")


class View(NamedTuple):
    """Some characters of a text, and the index in that text of each."""

    text: str
    offsets: Sequence[int]

    def without(self, spans: Iterable[tuple[int, int]]) -> View:
        """Leave out the given spans, which must be ascending and disjoint."""
        parts: list[str] = []
        offsets = array("q")  # a fifth the size of a list, which matters for a book on one line
        position = 0
        for start, end in spans:
            parts.append(self.text[position:start])
            offsets.extend(self.offsets[position:start])
            position = end
        if not parts:
            return self
        offsets.extend(self.offsets[position:])
        return View("".join(parts) + self.text[position:], offsets)


def read(text: str) -> View:
    """Drop invisible characters, inline markup and needless white space.

    >>> view = read("<i>参</i>\\u200b加")
    >>> view.text, list(view.offsets)
    ('参加', [3, 9])
    """
    view = _drop(_INVISIBLE, View(text, range(len(text))))
    view = View(_BREAK.sub(lambda match: " " * len(match[0]), view.text), view.offsets)
    # Emphasis comes twice because it nests.
    for pattern in (_TAG, _LINK, _EMPHASIS, _EMPHASIS, _EXTRA_SPACE, _SPACED_OUT):
        view = _drop(pattern, view)
    return view


def _drop(pattern: regex.Pattern[str], view: View) -> View:
    """Leave out what the pattern's groups capture, or its whole matches if it has no groups."""
    groups = range(1, pattern.groups + 1) or [0]
    matches = pattern.finditer(view.text)
    return view.without(span for match in matches for group in groups for span in match.spans(group))
