"""The data behind the default weights, and what is held out of it.

The data folder holds `corpus/DOMAIN-NAME.txt.xz` and `pairs/NAME/{train,dev}.tsv`; the model card lists the sources.
"""

import random
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import rjieba

from plome_hf.training.collators import Example
from plome_hf.training.pair_files import read_lines, read_pairs
from plome_hf.training.restyling import restyle
from plome_hf.training.slips import SlipGenerator
from plome_hf.training.typos import TypoGenerator, is_guesswork

# The corpus is over half news and law; users' text is not.
DOMAIN_SHARES = {
    "news": 30,
    "encyclopedia": 17,
    "dialogue": 9,
    "fiction": 8,
    "law": 8,
    "medical": 8,
    "science": 7,
    "tech": 7,
    "everyday": 4,
    "essay": 1,
    "government": 1,
}
# The share of each train file, from its end, that is kept for calibration and for choosing between runs.
HELD_OUT = {"sighan13": 0.1, "sighan14": 0.1, "sighan15": 0.15, "nlpcc2023_csc": 0.4}

# How often a stage should meet each commonly mistaken word, and each that the corpus lacks.
MEETINGS, BARE_MEETINGS = 8, 4


def is_held_out(line: str) -> bool:
    return zlib.crc32(line.encode()) % 200 == 0


def corpus_lines(data: Path, held_out: bool = False) -> list[str]:
    """One side of the whole corpus's split."""
    return [line for line in read_lines(*sorted(data.glob("corpus/*.txt.xz"))) if is_held_out(line) == held_out]


def corpus_sample(data: Path, characters: int, rng: random.Random) -> Iterator[Example]:
    """About that many characters. Within a domain, small files count for more than their size."""
    for domain, share in DOMAIN_SHARES.items():
        files = {path: path.stat().st_size ** 0.6 for path in sorted(data.glob(f"corpus/{domain}-*.txt.xz"))}
        for path, weight in files.items():
            lines = [line for line in read_lines(path) if not is_held_out(line)]
            wanted = characters * share / 100 * weight / sum(files.values())
            count = round(wanted * len(lines) / sum(map(len, lines)))
            for line in lines * (count // len(lines)) + rng.sample(lines, count % len(lines)):
                yield {"text": restyle(line, rng)}


def rare_word_sample(data: Path, words: Iterable[str], drawn: list[Example], rng: random.Random) -> Iterator[Example]:
    """Clauses for those words that `drawn` has too seldom."""
    wanted = Counter({word: MEETINGS for word in words if len(word) > 1})
    wanted -= Counter(word for example in drawn for word in rjieba.cut(example["text"]))
    clauses = list(
        dict.fromkeys(clause for line in corpus_lines(data) for clause in re.findall(".{12,}?[，。；！？]", line))
    )
    rng.shuffle(clauses)
    for clause in clauses:
        if met := [word for word in rjieba.cut(clause) if wanted[word] > 0]:
            wanted.subtract(met)
            yield {"text": restyle(clause.rstrip("，"), rng)}
    for word, count in wanted.items():
        if len(word) > 2:  # A shorter one says too little alone.
            yield from [{"text": word}] * (count - MEETINGS + BARE_MEETINGS)


def labelled_pairs(data: Path, name: str, held_out: bool = False) -> list[tuple[str, str]]:
    """One side of a train file's split. Pronoun fixes that the text gives no evidence for are not taught."""
    rows = [(source, targets[0]) for source, targets in read_pairs(data / "pairs" / name / "train.tsv")]
    cut = round(len(rows) * (1 - HELD_OUT[name.removesuffix("_trad")]))
    if held_out:
        return rows[cut:]
    return [
        ("".join(target[i] if is_guesswork(target, i, char) else char for i, char in enumerate(source)), target)
        for source, target in rows[:cut]
        if len(source) == len(target)
    ]


def grammar_pairs(data: Path, held_out: bool = False) -> list[tuple[str, str]]:
    """GrammarGPT's pairs, each with its target as a clean one. Every tenth is held out."""
    rows = list(read_pairs(data / "pairs" / "grammargpt" / "train.tsv"))
    chosen = [row for number, row in enumerate(rows) if (number % 10 == 0) == held_out]
    return [(text, targets[0]) for source, targets in chosen for text in (source, targets[0])]


def held_out_lines(data: Path) -> list[str]:
    """Corpus lines that no stage trains on, shuffled. The first 2,000 are for reporting, the rest for calibration."""
    lines = corpus_lines(data, held_out=True)
    random.Random(0).shuffle(lines)
    return lines


def dev_sets(data: Path) -> dict[str, list[tuple[str, str]]]:
    """Everything that choices and calibration may look at."""
    sets = {
        name: [(source, targets[0]) for source, targets in read_pairs(data / "pairs" / name / "dev.tsv")]
        for name in ("cscd_ns", "mcscset", "faspell_ocr")
    }
    sets["sighan"] = [pair for year in (13, 14, 15) for pair in labelled_pairs(data, f"sighan{year}", held_out=True)]
    sets["nlpcc2023"] = labelled_pairs(data, "nlpcc2023_csc", held_out=True)
    sets["clean"] = [(line, line) for line in held_out_lines(data)[2000:]]
    return sets


def grammar_dev_sets(data: Path, clean: list[str], characters: Iterable[str]) -> dict[str, list[tuple[str, str]]]:
    """What the grammar model's calibration may look at besides."""
    slips, rng = SlipGenerator(TypoGenerator(characters, 0.003), 0.02), random.Random(0)
    return {
        "slips": [(slips(line, rng), line) for line in clean],
        "cged": [(source, targets[0]) for source, targets in read_pairs(data / "pairs" / "cged" / "dev.tsv")],
        "grammargpt": grammar_pairs(data, held_out=True),
    }
