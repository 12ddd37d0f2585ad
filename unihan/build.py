"""Builds the tables of readings, strokes, variants and frequencies: `python -m unihan.build`."""

import re
from collections import Counter
from importlib.resources import files

from pypinyin import Style, pinyin
from pypinyin.contrib.tone_convert import to_tone3

from plome_hf.characters.tables import write_table
from unihan.database import CHARACTERS, character, rime_rows, unihan

WORDS = 90_000


def readings() -> dict[str, list[str]]:
    """Unihan's customary reading, then those of two modern dictionaries. pypinyin fills the gaps."""
    fields = unihan("Readings")
    table = {}
    for char in CHARACTERS:
        found = fields["kMandarin"].get(char, "").split()
        for entry in (fields["kTGHZ2013"].get(char) or fields["kXHC1983"].get(char, "")).split():
            found += entry.split(":")[1].split(",")
        found = found or [reading for group in pinyin(char, Style.TONE, errors="ignore") for reading in group]
        numbered = dict.fromkeys(to_tone3(reading, neutral_tone_with_five=True) for reading in found)
        if usable := [reading for reading in numbered if re.fullmatch("[a-z]+[1-5]", reading)]:
            table[char] = [" ".join(usable)]
    return table


def strokes() -> dict[str, list[str]]:
    """Rime lists several orders for many characters. The last is the mainland's."""
    codes = {char: code for char, code, *_ in rime_rows("stroke")}
    return {char: [codes[char].translate(str.maketrans("hspnz", "12345"))] for char in CHARACTERS if char in codes}


def frequencies() -> dict[str, int]:
    """The mean of an input method's counts (everyday typing) and a segmenter's (edited prose)."""
    typed: Counter[str] = Counter()
    for word, _, weight in rime_rows("pinyin_simp"):
        typed[word] += int(weight)
    rows = map(str.split, files("jieba").joinpath("dict.txt").read_text("utf-8").splitlines())
    printed = Counter({word: int(count) for word, count, _ in rows})

    known = set(CHARACTERS)
    words: Counter[str] = Counter()
    characters: Counter[str] = Counter()
    for counts in (typed, printed):
        total = sum(len(word) * count for word, count in counts.items())
        for word, count in counts.items():
            if known.issuperset(word):
                share = round(count * 5e7 / total)
                words[word] += share * (2 <= len(word) <= 4)
                for char in word:
                    characters[char] += share
    return dict((+characters).most_common() + words.most_common(WORDS))


def variants(counts: dict[str, int]) -> dict[str, list[str]]:
    """Each character's script and its forms in the other one. 后 and 里 have other forms yet belong to both."""
    fields = unihan("Variants")
    standard = unihan("OtherMappings")["kTGH"]
    taiwanese = unihan("OtherMappings")["kBigFive"]
    table = {}
    for char in CHARACTERS:
        forms = [
            character(code)
            for field in ("kSimplifiedVariant", "kTraditionalVariant")
            for code in fields[field].get(char, "").split()
        ]
        forms = [form for form in dict.fromkeys(forms) if "一" <= form <= "龥"]
        forms.sort(
            key=lambda form: (form not in taiwanese and form not in standard, form == char, -counts.get(form, 0))
        )
        if set(forms) - {char}:
            # Big5's first level holds the characters in everyday traditional use.
            everyday = taiwanese.get(char, "F") <= "C67E"
            if char in standard:
                script = "shared" if everyday else "simplified"
            else:
                script = "traditional" if char in fields["kSimplifiedVariant"] else "simplified"
            table[char] = [script, "".join(forms)]
    return table


def main() -> None:
    counts = frequencies()
    write_table("readings", readings())
    write_table("strokes", strokes())
    write_table("variants", variants(counts))
    write_table("frequencies", {text: [str(count)] for text, count in counts.items()})


if __name__ == "__main__":
    main()
