"""Han characters, and telling Japanese from Chinese."""

import re
from collections.abc import Iterator
from functools import cache

# The inside of a character class: 〇, the unified and compatibility ideographs, and the two ideographic planes.
HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
HAN_CHARACTER = re.compile(f"[{HAN}]")

# Without the middle dot and the length mark, which Chinese borrows as punctuation.
_KANA = re.compile("[ぁ-ゖァ-ヺｦ-ｯｱ-ﾝ][ぁ-ゖァ-ヺーｦ-ﾝ]*")
_HIRAGANA = re.compile("[ぁ-ねは-ゖ]")  # all but の, which Chinese uses for 的
# Chinese function words that Japanese can also encode, less their usual Japanese uses.
_CHINESE_WORD = re.compile("(?<!目)的(?![ぁ-ゖ])|是(?![非正])|(?<![終完修魅])了(?![解承])|[這們很嗎呢]")
_QUOTATION = re.compile('「[^」]*」?|『[^』]*』?|“[^”]*”?|‘[^’]*’?|《[^》]*》?|（[^）]*）?|\\([^)]*\\)?|"[^"]*"?')
_CLAUSE = re.compile('[^，,：:「」『』“”‘’《》（）()"]+')


def has_kana(text: str) -> bool:
    """Whether `text` has any hiragana or katakana."""
    return _KANA.search(text) is not None


def is_japanese(text: str) -> bool:
    """Whether `text` has kana, and more signs of Japanese than of Chinese.

    >>> is_japanese("図書館で勉強します"), is_japanese("日语里的ありがとう是谢谢"), is_japanese("奈雪の茶")
    (True, False, False)
    """
    runs = _KANA.findall(text)
    if not runs:
        return False
    han = HAN_CHARACTER.findall(text)
    leanings = list(map(_leaning, han))
    if _HIRAGANA.search(text):
        signs = len(runs)
    else:  # A katakana name or one の proves little, unless there is not much else.
        signs = len(runs) - 1 + (runs != ["の"] and 2 * sum(map(len, runs)) >= len(han))
    return signs + sum(leanings) > len(_CHINESE_WORD.findall(text))


def japanese_spans(sentence: str) -> Iterator[tuple[int, int]]:
    """The Japanese parts of a sentence, which may overlap: all of it, or some quotations and clauses."""
    if is_japanese(_QUOTATION.sub(" ", sentence)):
        yield 0, len(sentence)
        return
    for pattern in (_QUOTATION, _CLAUSE):
        yield from (match.span() for match in pattern.finditer(sentence) if is_japanese(match[0]))


@cache
def _leaning(character: str) -> int:
    """1 for a form that only Japanese has (図), -1 for one that only Chinese has (图), otherwise 0."""
    japanese = bool(character.encode("shift_jis", "ignore"))
    chinese = bool(character.encode("gb2312", "ignore") or character.encode("big5", "ignore"))
    return japanese - chinese
