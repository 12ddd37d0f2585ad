"""Text that is not prose and so never changes: URLs, e-mail addresses and Markdown code."""

import re
from collections.abc import Iterator

from plome_hf.text.scripts import HAN

# Chinese puts no space after a URL, so Han characters belong to one only where its own punctuation calls for them.
_URL = rf"""
    (?<![A-Za-z0-9])
    (?: [A-Za-z][A-Za-z0-9+]{{1,15}}:// | www\. | [A-Za-z0-9]{{1,63}}+\.(?:com|org|net|edu|gov|cn|io)/ )
    (?: [-A-Za-z0-9._~:/?\#@!$&+,;=%()]
      | (?: (?<=[-/=\#&_+]) | (?<=_\() | (?<=%20) | (?<=www\.) | (?<=Category:) ) \w[\w·]*+
      | [{HAN}][{HAN}0-9_-]*+ (?= [/=] | \.[A-Za-z] )
      | (?<=[{HAN}]\.) (?:中国|中國|公司|网络)
    )*+
"""
# Where a name in Han characters starts cannot be told, so the longest usual name is taken.
_EMAIL = rf"""
    (?: (?<![-A-Za-z0-9._%+]) [-A-Za-z0-9._%+]++ | [{HAN}]{{1,4}} )
    @ (?: [-A-Za-z0-9]++ (?:\.[-A-Za-z0-9]++)++ | [{HAN}]++ \. (?:[A-Za-z]++|中国|中國|公司|网络) )
"""
# A run of backticks can go unclosed only once a line for each length, so bounding the length keeps this linear.
_CODE = r"(?<!`) (`{1,16}+) (?!`) [^\r\n]*? (?<!`) \1 (?!`) | <code>[^<]*+</code>"
_INLINE = [re.compile(pattern, re.VERBOSE) for pattern in (_URL, _EMAIL, _CODE)]

_LINE = re.compile(r"[^\r\n]+")
# Longer rows of tildes, and tildes before Chinese, are far more often decoration than code.
_OPENING = re.compile(r"[\ufeff \t>]*+(?:(?:[-*+]|\d++[.)]) ++)?(?:(`{3,}+)[^`]*+|(~{3,4}+)[ -}]*+\s*+)")


class CodeFences:
    """Follows fenced code through a document, one line at a time.

    >>> fences = CodeFences()
    >>> [fences.covers(line) for line in ["前", "```", "码", "```", "后"]]
    [False, True, True, True, False]
    """

    def __init__(self) -> None:
        self._fence = ""

    def covers(self, line: str) -> bool:
        """Whether the document's next line is a fence or lies between two."""
        if self._fence:
            mark = line.lstrip(" \t>").rstrip()
            if mark.startswith(self._fence) and not mark.strip(self._fence[0]):
                self._fence = ""
            return True
        if opening := _OPENING.fullmatch(line):
            self._fence = opening[1] or opening[2]
        return opening is not None


def verbatim_spans(text: str) -> Iterator[tuple[int, int]]:
    """The spans of URLs, e-mail addresses and code, unordered and perhaps overlapping."""
    for pattern in _INLINE:
        yield from (match.span() for match in pattern.finditer(text))
    fences = CodeFences()
    yield from (line.span() for line in _LINE.finditer(text) if fences.covers(line[0]))
