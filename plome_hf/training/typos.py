"""Synthesises the errors that people, input methods and OCR make."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from plome_hf.characters import ngrams, tables
from plome_hf.characters.confusion import ConfusionSets
from plome_hf.characters.sounds import Sound, related_syllables

# What a character error is drawn from. "word" is a sound error that makes a real word with a neighbour.
KINDS = {"word": 0.33, "same": 0.355, "fuzzy": 0.06, "near": 0.09, "shape": 0.15, "any": 0.015}
# A sentence's error rate, as a multiple of the mean.
RATE_FACTORS = (0.0, 0.5, 0.5, 1.0, 1.0, 1.0, 2.0, 2.0)
WHOLE_WORD_SHARE = 0.12
ADJACENT_SHARE = 0.06
# The share of sentences whose writer catches most glaring errors. Learners, OCR and hurried queries catch none.
REREAD_SHARE = 0.5
# There, invented errors are drawn this many times too often, to make up for those that `_unnoticed` drops.
OVERDRAW = 4.8

_SOUNDS = {"same": Sound.SAME, "fuzzy": Sound.FUZZY, "near": Sound.NEAR}
_NAME_TAGS = ("nr", "ns", "nt", "nz")
_PRONOUNS = "他她它牠祂"
_GENDER_CUES = {
    "她": re.compile("[女妈媽母姐姊妹奶婆妻姨姑]|太太"),
    "他": re.compile("[男爸父哥弟爷爺叔]|先生|丈夫|[儿兒]子"),
}
# Everyone mixes up these particles, however well they spell.
_PARTICLES = {"地": Counter("的的的的的得"), "得": Counter("的的的的的地"), "的": Counter("得得地")}
_PARTICLE_RATES = {"地": 3.0, "得": 3.0, "的": 0.15}

Choices = tuple[list[str], list[float]]


class _Typo(NamedTuple):
    start: int
    written: str
    is_attested: bool = False


def is_guesswork(text: str, index: int, written: str) -> bool:
    """Whether `written` for `text[index]` swaps pronouns though nothing in the text shows which is meant."""
    if text[index] not in _PRONOUNS or written not in _PRONOUNS:
        return False
    shown = [pronoun for pronoun, cue in _GENDER_CUES.items() if cue.search(text, max(index - 40, 0), index)]
    return shown != [text[index]] or written not in _GENDER_CUES


def is_traditional(text: str) -> bool:
    scripts = Counter(map(tables.script, text))
    return scripts["traditional"] > scripts["simplified"]


def tagged_words(text: str) -> list[tuple[str, str, bool]]:
    """Each word in simplified script, its part of speech, and whether it is an unfamiliar name."""
    import rjieba  # It and pypinyin load dictionaries, which `import plome_hf` should not wait for.

    words = rjieba.tag("".join(map(tables.simplified, text)))
    return [(word, tag, tag.startswith(_NAME_TAGS) and tables.frequency(word) < 60) for word, tag in words]


class TypoGenerator:
    """Corrupts clean text one character for one, in the text's own script.

    Args:
        characters: The Han characters that may be read or written.
        rate: The mean share of characters that go wrong.
        observed: Real (source, target) pairs. Their confusions are added, in proportion to how often they occur.
        meanings: A unit vector for each character. People most often mix up homophones of like meaning (做, 作).
        imitation: How many times likelier the observed confusions are made.
        mistakes: Words and characters in simplified script, each with what is often written for it. They add to `rate`.
    """

    def __init__(
        self,
        characters: Iterable[str],
        rate: float = 0.06,
        observed: Iterable[tuple[str, str]] = (),
        meanings: Mapping[str, np.ndarray] | None = None,
        imitation: float = 1.0,
        mistakes: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.mistakes = mistakes or {}
        for meant, forms in self.mistakes.items():
            if set(map(len, forms)) != {len(meant)}:
                raise ValueError(f"The mistakes for {meant!r} must be a list of forms as long as it, not {forms!r}.")
        self.meanings = meanings
        self.known = set(characters)
        self.rate = rate
        self.confusions = ConfusionSets(char for char in self.known if tables.script(char) != "traditional")
        self._choices: dict[tuple[str, str, str], Choices] = {}
        self._pronenesses: dict[str, float] = {}
        self._habits: dict[str, Counter[str]] = defaultdict(Counter)
        seen: Counter[str] = Counter()
        for source, target in observed:
            seen.update(target)
            for written, meant in zip(source, target, strict=True):
                if written != meant and written in self.known:
                    self._habits[meant][written] += 1
        self._habit_rates = {
            meant: imitation * min(12 * habits.total() / (seen[meant] + 60), 1.5)
            for meant, habits in self._habits.items()
        }

    def __call__(self, text: str, rng: random.Random) -> str:
        rate = self.rate * rng.choice(RATE_FACTORS)
        if not rate:
            return text
        words = tagged_words(text)
        plain = "".join(word for word, _, _ in words)
        traditional = is_traditional(text)
        is_reread = rng.random() < REREAD_SHARE
        drawn = rate * OVERDRAW if is_reread else rate
        typos = []
        start = 0
        for word, _, is_obscure in words:
            # An unfamiliar name has no spelling to be recovered from its context.
            if not is_obscure:
                typo = self._attested(start, word, rate, rng) or self._invented(plain, start, word, drawn, rng)
                typos += [typo] if typo else []
            start += len(word)
        result = list(text)
        for typo in _unnoticed(plain, typos, rng) if is_reread else typos:
            for index, written in enumerate(typo.written, typo.start):
                if written == plain[index]:  # The rest of a word keeps the form that it has.
                    continue
                written = tables.traditional(written) if traditional else written
                if {written, text[index]} <= self.known and not is_guesswork(text, index, written):
                    result[index] = written
        return "".join(result)

    def _attested(self, start: int, word: str, rate: float, rng: random.Random) -> _Typo | None:
        """A slip that people are known to make."""
        if word in _PARTICLES and rng.random() < rate * _PARTICLE_RATES[word]:
            return _Typo(start, rng.choice(list(_PARTICLES[word].elements())), is_attested=True)
        if len(word) > 1 and (written := self._mistake(word, rate, rng)):
            return _Typo(start, written, is_attested=True)
        for index, char in enumerate(word, start):
            if char in self.known and (written := self._mistake(char, rate, rng)):
                return _Typo(index, written, is_attested=True)
            if rng.random() < rate * self._habit_rates.get(char, 0):
                return _Typo(index, rng.choice(list(self._habits[char].elements())), is_attested=True)
        return None

    def _invented(self, text: str, start: int, word: str, rate: float, rng: random.Random) -> _Typo | None:
        for offset, char in enumerate(word):
            index = start + offset
            if char not in self.known or rng.random() >= rate * self._proneness(char):
                continue
            syllables = _syllables_in(word)
            if offset + 1 < len(word) and rng.random() < WHOLE_WORD_SHARE * 2:
                homophones = [w for w in _words_by_sound()[syllables[offset : offset + 2]] if w not in word]
                if homophones:
                    weights = [tables.frequency(homophone) ** 0.5 for homophone in homophones]
                    return _Typo(index, rng.choices(homophones, weights)[0])
            count = 2 if offset + 1 < len(word) and rng.random() < ADJACENT_SHARE * 2 else 1
            known = [i for i in range(count) if word[offset + i] in self.known]
            return _Typo(index, "".join(self._error(text, index + i, syllables[offset + i], rng) for i in known))
        return None

    def _mistake(self, meant: str, rate: float, rng: random.Random) -> str | None:
        """A rare word goes wrong in more of its few chances."""
        if not (forms := self.mistakes.get(meant)):
            return None
        factor = 45 / (tables.frequency(meant) + 30) ** 0.5 if len(meant) > 1 else 0.4 * self._proneness(meant)
        if rng.random() >= rate * factor * len(forms) ** 0.5:
            return None
        return rng.choices(forms, [(tables.frequency(form) + 1000) ** 0.4 for form in forms])[0]

    def _error(self, text: str, index: int, syllable: str, rng: random.Random) -> str:
        char = text[index]
        kind = rng.choices(list(KINDS), list(KINDS.values()))[0]
        if kind == "word":
            if written := self._word_forming(text, index, syllable, rng):
                return written
            kind = "same"
        for attempt in (kind, "same", "near", "any"):
            key = ("", "", attempt) if attempt == "any" else (char, syllable, attempt)
            if key not in self._choices:
                self._choices[key] = self._weigh(*key)
            others, weights = self._choices[key]
            if others:
                return rng.choices(others, cum_weights=weights)[0]
        return char

    def _word_forming(self, text: str, index: int, syllable: str, rng: random.Random) -> str | None:
        """An input method offers whole words, so its wrong character usually fits one of its neighbours."""
        heard = [syllable, *related_syllables(syllable, Sound.FUZZY)]
        if rng.random() < 0.1:
            heard = related_syllables(syllable, Sound.NEAR)
        options = [
            (other, frequency**0.5 * (1 if sound == syllable else 0.2) * self._affinity(text[index], other))
            for sound in heard
            for key in ((text[index - 1 : index], sound, ""), ("", sound, text[index + 1 : index + 2]))
            for other, frequency in _word_completions().get(key, ())
            if other != text[index]
        ]
        return rng.choices([other for other, _ in options], [weight for _, weight in options])[0] if options else None

    def _affinity(self, char: str, other: str) -> float:
        """How much likelier a slip is, beyond its syllable, for being alike in tone, shape and meaning."""
        affinity = 2.0 if tables.readings(char)[:1] == tables.readings(other)[:1] else 1.0
        if other in tables.similar_shapes(char):
            affinity *= 2.5
        if self.meanings and other in self.meanings:
            affinity *= math.exp(3.5 * float(self.meanings[char] @ self.meanings[other]))
        return affinity

    def _proneness(self, char: str) -> float:
        """A character goes wrong more often if it is rare, or has a common homophone of like meaning."""
        if char not in self._pronenesses:
            proneness = 0.95 * min((100_000 / (tables.frequency(char) + 1000)) ** 0.18, 1.8)
            if self.meanings and char not in _PARTICLES:
                twins = [other for other in self.confusions.by_sound(char) if tables.frequency(other) > 1500]
                closest = max((float(self.meanings[char] @ self.meanings[other]) for other in twins), default=0)
                proneness *= 1 + 4 * max(closest - 0.25, 0)
            self._pronenesses[char] = proneness
        return self._pronenesses[char]

    def _weigh(self, char: str, syllable: str, kind: str) -> Choices:
        if kind == "shape":
            others = self.confusions.by_shape(char)
            weights = [(tables.frequency(other) + 30) ** 0.2 / (rank + 2) for rank, other in enumerate(others)]
        elif kind == "any":
            others = self.confusions.characters
            weights = [(tables.frequency(other) + 1) ** 0.6 for other in others]
        else:
            others = self.confusions.by_sound(char, _SOUNDS[kind], syllable)
            heard = related_syllables(syllable, _SOUNDS[kind])
            weights = [
                (tables.frequency(other) + 10) ** 0.75
                * self._affinity(char, other)
                * (1 if tables.syllables(other)[0] in heard else 0.25)
                * (3 if tables.syllables(other)[0][0] == syllable[:1] else 1)
                for other in others
            ]
            # A long tail of near sounds would cost memory for every character and almost never be drawn.
            best = sorted(zip(weights, others, strict=True), reverse=True)[:120]
            weights, others = [weight for weight, _ in best], [other for _, other in best]
        return others, list(accumulate(weights))


def _unnoticed(text: str, typos: list[_Typo], rng: random.Random) -> list[_Typo]:
    """Real typos mostly read well, for input methods offer what does and writers catch what does not.

    The slopes are those of a logistic regression of real against unfiltered typos, on three dev sets.
    """
    if not typos:
        return []
    spans = [(start, start + len(written), written) for start, written, _ in typos]
    stretches = [(text, start, end, put) for start, end, written in spans for put in (text[start:end], written)]
    meant, mistyped = ngrams.measure(stretches)[:, 0].reshape(-1, 2).T
    chances = np.exp(0.16 * mistyped - 0.11 * meant + 1.2).clip(min=0.1)
    return [typo for typo, chance in zip(typos, chances, strict=True) if typo.is_attested or rng.random() < chance]


@lru_cache(maxsize=200_000)
def _syllables_in(word: str) -> tuple[str, ...]:
    """Each character's syllable as it is read in this word."""
    from pypinyin import lazy_pinyin

    return tuple(lazy_pinyin(word, errors=lambda others: list(others)))


@cache
def _words_by_sound() -> dict[tuple[str, ...], list[str]]:
    words = defaultdict(list)
    for word in tables.read_table("frequencies"):
        if len(word) == 2:
            words[_syllables_in(word)].append(word)
    return words


@cache
def _word_completions() -> dict[tuple[str, str, str], list[tuple[str, int]]]:
    """(character before, syllable, character after), one side empty, to the characters that complete a word."""
    completions = defaultdict(list)
    for syllables, words in _words_by_sound().items():
        for word in words:
            completions["", syllables[0], word[1]].append((word[0], tables.frequency(word)))
            completions[word[0], syllables[1], ""].append((word[1], tables.frequency(word)))
    return completions
