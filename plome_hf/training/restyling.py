"""Makes edited prose look like real input: fragments, missing or half-width punctuation, spaces, traditional script."""

import random
import re
from functools import cache

from opencc import OpenCC

_CLAUSE_END = re.compile("[，。；：！？]")
_PUNCTUATION = re.compile("[，。；：！？、“”‘’（）《》]+")
_LATIN = re.compile("[A-Za-z0-9][A-Za-z0-9.%-]*")
_HALF_WIDTH = str.maketrans("，；：！？（）“”", ',;:!?()""')


def restyle(text: str, rng: random.Random) -> str:
    """The same correct text, as someone else might have typed it."""
    draw = rng.random()
    if draw < 0.14:
        text = rng.choice([clause for clause in _CLAUSE_END.split(text) if len(clause) >= 4] or [text])
    elif draw < 0.17:
        text = _PUNCTUATION.sub("", text)
    elif draw < 0.2:
        text = _PUNCTUATION.sub(" ", text)
    elif draw < 0.25:
        text = text.translate(_HALF_WIDTH)
    elif draw < 0.28 and len(text) > 20:  # a line of wrapped text
        text = text[rng.randrange(8) : len(text) - rng.randrange(8)]
    if rng.random() < 0.3:
        text = text.rstrip("。")
    if rng.random() < 0.25:
        text = _LATIN.sub(r" \g<0> ", text)
    if rng.random() < 0.02:
        cut = rng.randint(0, len(text))
        text = f"{text[:cut]} {text[cut:]}"
    if rng.random() < 0.05:
        text = _to_traditional().convert(text)
    return " ".join(text.split())


@cache
def _to_traditional() -> OpenCC:
    return OpenCC("s2tw")
