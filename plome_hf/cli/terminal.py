"""Making users' text safe to show."""

import re

# Control characters but the tab, line separators, marks that reorder text, and surrogates, which cannot be encoded.
_UNSAFE = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out what a terminal would obey, in a form that is also valid inside a JSON string."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
