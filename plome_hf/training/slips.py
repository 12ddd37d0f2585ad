"""Synthesises the slips that change a text's length or order: dropped, doubled, stray and swapped characters."""

import random
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import accumulate

from plome_hf.characters import tables
from plome_hf.training.typos import RATE_FACTORS, TypoGenerator, is_traditional, tagged_words

# Little words, as often as they are dropped or put in by mistake.
FUNCTION_WORDS = {"的": 12, "了": 7, "是": 5, "在": 4, "有": 2, "一": 2, "个": 2} | dict.fromkeys(
    "会就都也要和对得地着到为能中上里很被把不来去所而与于以人我这他们过将从", 1
)
_FUNCTION_TAGS = ("u", "p", "c", "d", "f", "q", "k", "y")

# A sentence's words as they will be written, the place of one, and the generator. Changes the words in place.
Slip = Callable[[list[str], int, random.Random], None]


class SlipGenerator:
    """Corrupts clean text with `typos`, and then with slips. Only Han characters are touched.

    Args:
        rate: The mean number of slips a character.
    """

    def __init__(self, typos: TypoGenerator, rate: float = 0.06) -> None:
        self.typos, self.rate = typos, rate
        common = typos.confusions.characters
        self._common = common, list(accumulate((tables.frequency(char) + 1) ** 0.8 for char in common))
        self._kinds: dict[Slip, int] = {
            self._drop_character: 46,
            self._double_character: 9,
            self._double_word: 6,
            self._add_function_word: 9,
            self._add_completion: 6,
            self._add_homophone: 4,
            self._add_character: 9,
            self._add_related_word: 2,
            self._swap_characters: 24,
            self._swap_words: 6,
        }

    def __call__(self, text: str, rng: random.Random) -> str:
        source = self.typos(text, rng)
        rate = self.rate * rng.choice(RATE_FACTORS)
        if not rate:
            return source
        tagged = tagged_words(text)
        ends = list(accumulate(len(word) for word, _, _ in tagged))
        words = [source[end - len(word) : end] for (word, _, _), end in zip(tagged, ends, strict=True)]
        for place, (word, tag, is_obscure) in enumerate(tagged):
            # Nothing in the context shows how an unfamiliar name goes.
            if is_obscure or not words[place] or not self._is_known(words[place]):
                continue
            little = word in FUNCTION_WORDS or (len(word) == 1 and tag.startswith(_FUNCTION_TAGS))
            if little and rng.random() < rate * 0.45:
                words[place] = ""
            elif rng.random() < rate * len(word) * 0.9:
                rng.choices(list(self._kinds), list(self._kinds.values()))[0](words, place, rng)
        result = "".join(words)
        if is_traditional(text):
            result = "".join(char if char in source else self._traditional(char) for char in result)
        return result or source

    def _drop_character(self, words: list[str], place: int, rng: random.Random) -> None:
        word, index = words[place], rng.randrange(len(words[place]))
        # 看看 less one is still right, and a line may have been cut anywhere.
        is_last = place == len(words) - 1 and index == len(word) - 1
        if not is_last and (len(word) == 1 or len(set(word)) > 1):
            words[place] = word[:index] + word[index + 1 :]

    def _double_character(self, words: list[str], place: int, rng: random.Random) -> None:
        word, index = words[place], rng.randrange(len(words[place]))
        words[place] = word[: index + 1] + word[index:]

    def _double_word(self, words: list[str], place: int, rng: random.Random) -> None:
        """Typed or said again, from its start or the word before's, perhaps before it was finished."""
        before = words[place - 1] if place and rng.random() < 0.35 and self._is_known(words[place - 1]) else ""
        begun = words[place] if rng.random() < 0.75 else words[place][:1]
        words[place] = begun + before + words[place]

    def _add_function_word(self, words: list[str], place: int, rng: random.Random) -> None:
        extra = rng.choices(list(FUNCTION_WORDS), list(FUNCTION_WORDS.values()))[0]
        self._insert(words, place, len(words[place]) if extra in "的了地得着们中上里" else 0, extra)

    def _add_completion(self, words: list[str], place: int, rng: random.Random) -> None:
        """An input method offers a longer word than was wanted, or half of an abandoned one stays."""
        side = rng.randrange(2)
        if options := _words_with().get((words[place][-side], 1 - side)):
            self._insert(words, place, side * len(words[place]), _draw(options, rng)[side])

    def _add_homophone(self, words: list[str], place: int, rng: random.Random) -> None:
        """A typo that was put right, but not erased."""
        index = rng.randrange(len(words[place]))
        if options := self.typos.confusions.by_sound(words[place][index]):
            self._insert(words, place, index + rng.randrange(2), _draw(options, rng))

    def _add_character(self, words: list[str], place: int, rng: random.Random) -> None:
        characters, weights = self._common
        self._insert(words, place, rng.randint(0, len(words[place])), rng.choices(characters, cum_weights=weights)[0])

    def _add_related_word(self, words: list[str], place: int, rng: random.Random) -> None:
        """One word was changed for a like one, and both stayed."""
        side = rng.randrange(2)
        if len(words[place]) == 2 and (options := _words_with().get((words[place][side], side))):
            self._insert(words, place, 2 * rng.randrange(2), _draw(options, rng))

    def _swap_characters(self, words: list[str], place: int, rng: random.Random) -> None:
        word, index = words[place], rng.randrange(len(words[place]))
        following = words[place + 1] if place + 1 < len(words) else ""
        if index + 1 < len(word):
            words[place] = word[:index] + word[index + 1] + word[index] + word[index + 2 :]
        elif following and self._is_known(following):
            words[place : place + 2] = word[:-1] + following[0], word[-1] + following[1:]

    def _swap_words(self, words: list[str], place: int, _: random.Random) -> None:
        pair = words[place : place + 2]
        if all(0 < len(word) <= 2 and self._is_known(word) for word in pair):
            words[place : place + 2] = pair[::-1]

    def _insert(self, words: list[str], place: int, index: int, extra: str) -> None:
        if self._is_known(extra):
            words[place] = words[place][:index] + extra + words[place][index:]

    def _is_known(self, word: str) -> bool:
        return self.typos.known.issuperset(word)

    def _traditional(self, char: str) -> str:
        return tables.traditional(char) if tables.traditional(char) in self.typos.known else char


def _draw(options: list[str], rng: random.Random) -> str:
    return rng.choices(options, [(tables.frequency(option) + 1) ** 0.7 for option in options])[0]


@cache
def _words_with() -> dict[tuple[str, int], list[str]]:
    """A character and its place in a word of two, to the commonest such words."""
    words = defaultdict(list)
    for word in sorted((word for word in tables.read_table("frequencies") if len(word) == 2), key=tables.frequency)[
        ::-1
    ]:
        for side, char in enumerate(word):
            words[char, side].append(word)
    return {key: found[:30] for key, found in words.items()}
