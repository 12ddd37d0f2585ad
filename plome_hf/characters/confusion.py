"""Confusion sets: the characters that may be written in place of a given one."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from plome_hf.characters import tables
from plome_hf.characters.sounds import Sound, related_syllables


def are_confusable(written: str, meant: str) -> bool:
    """Whether two characters have the same or a fuzzy sound in some reading, or look alike."""
    return not _heard_as(written).isdisjoint(tables.syllables(meant)) or written in tables.similar_shapes(meant)


@cache
def _heard_as(character: str) -> frozenset[str]:
    own = tables.syllables(character)
    return frozenset(own).union(*(related_syllables(syllable, Sound.FUZZY) for syllable in own))


class ConfusionSets:
    """Sound and shape confusions among a vocabulary's characters. Other-script forms are not confusions.

    >>> ConfusionSets("己已记几机").by_shape("己")
    ['已', '记']
    """

    def __init__(self, characters: Iterable[str]) -> None:
        self.characters = sorted(characters, key=lambda character: (-tables.frequency(character), character))
        self._known = set(self.characters)
        self._readers: dict[str, list[str]] = defaultdict(list)
        for character in self.characters:
            for syllable in tables.syllables(character):
                self._readers[syllable].append(character)

    def by_sound(self, character: str, sound: Sound = Sound.SAME, syllable: str | None = None) -> list[str]:
        """Characters with a reading in that relation to `syllable`, or else to any of this character's readings."""
        return self._others(
            character,
            (
                other
                for own in ([syllable] if syllable else tables.syllables(character))
                for related in related_syllables(own, sound)
                for other in self._readers[related]
            ),
        )

    def by_shape(self, character: str) -> list[str]:
        """Look-alikes, most alike first."""
        return self._others(character, tables.similar_shapes(character))

    def _others(self, character: str, found: Iterable[str]) -> list[str]:
        itself = character + tables.variants(character)
        return [other for other in dict.fromkeys(found) if other in self._known and other not in itself]
