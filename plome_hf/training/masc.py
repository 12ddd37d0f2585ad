"""MASC (Su, Yu and Hong): pre-training that corrupts n-grams and whole words, with tone-aware confusions."""

import random
from collections.abc import Sequence

from transformers import PreTrainedTokenizerBase

from plome_hf.characters import tables
from plome_hf.characters.confusion import ConfusionSets
from plome_hf.characters.sounds import Sound, relation
from plome_hf.training.collators import DataCollatorForCorrection, Example

# Sound kinds are (relation of the syllables, whether the tones agree). The paper's "near" is our fuzzy.
SOUND_SHARES = {
    (Sound.SAME, True): 0.4,
    (Sound.SAME, False): 0.15,
    (Sound.FUZZY, True): 0.15,
    (Sound.FUZZY, False): 0.1,
}
SHAPE_SHARE = UNCHANGED_SHARE = 0.1
PAIR_SHARE = 0.1
WHOLE_WORD_SHARE = 0.15


class DataCollatorForMasc(DataCollatorForCorrection):
    """Corrupts {"text"} examples and scores the chosen characters. Use it with `use_detection_head=True`.

    Args:
        ngrams: Sometimes choose two characters in a row, or the rest of a word. Otherwise each is chosen alone.
        tones: Tell sounds apart by tone. Otherwise the same shares are drawn whatever the tone.
        shapes: Use look-alikes. Otherwise their share goes to the sounds.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        *,
        probability: float = 0.15,
        ngrams: bool = True,
        tones: bool = True,
        shapes: bool = True,
        pad_to_multiple_of: int = 1,
    ) -> None:
        super().__init__(tokenizer, pad_to_multiple_of=pad_to_multiple_of)
        self.probability, self.ngrams, self.tones, self.shapes = probability, ngrams, tones, shapes
        self.confusions = ConfusionSets(self.ids.han)
        self._sounds: dict[tuple[str, Sound, bool], list[str]] = {}

    def pair(self, example: Example, rng: random.Random) -> tuple[str, Sequence[str | None]]:
        text = example.get("text")
        if text is None:
            return super().pair(example, rng)
        chosen = self._choose(text, rng)
        source = "".join(self._replace(char, rng) if index in chosen else char for index, char in enumerate(text))
        return source, [char if index in chosen else None for index, char in enumerate(text)]

    def _choose(self, text: str, rng: random.Random) -> set[int]:
        import rjieba  # It loads a dictionary, which `import plome_hf` should not wait for.

        eligible = [index for index, char in enumerate(text) if char in self.ids.han]
        words = {index: range(start, end) for _, start, end in rjieba.tokenize(text) for index in range(start, end)}
        wanted = int(len(eligible) * self.probability + rng.random())
        chosen: set[int] = set()
        for index in rng.sample(eligible, len(eligible)):
            if len(chosen) >= wanted:
                break
            span = {index, index + 1} if self.ngrams and rng.random() < PAIR_SHARE else {index}
            if self.ngrams and rng.random() < WHOLE_WORD_SHARE:
                span.update(words.get(index, ()))
            chosen |= span.intersection(eligible)
        return chosen

    def _replace(self, char: str, rng: random.Random) -> str:
        draw = rng.random()
        if draw < UNCHANGED_SHARE:
            return char
        if self.shapes and draw < UNCHANGED_SHARE + SHAPE_SHARE:
            return rng.choice(self.confusions.by_shape(char) or [char])
        sound, same_tone = rng.choices(list(SOUND_SHARES), list(SOUND_SHARES.values()))[0]
        # Many syllables have no fuzzy neighbour, or none in that tone.
        return rng.choice(self._by_sound(char, sound, same_tone) or self.confusions.by_sound(char) or [char])

    def _by_sound(self, char: str, sound: Sound, same_tone: bool) -> list[str]:
        key = (char, sound, same_tone)
        if key not in self._sounds:
            self._sounds[key] = [
                other
                for own in tables.readings(char)[:1]
                for other in self.confusions.by_sound(char, sound, own[:-1])
                if relation((theirs := tables.readings(other)[0])[:-1], own[:-1]) == sound
                and (not self.tones or (theirs[-1] == own[-1]) == same_tone)
            ]
        return self._sounds[key]
