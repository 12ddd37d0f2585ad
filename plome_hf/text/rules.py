"""The user's say over the model: words that never change, and replacements that always happen."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType

from plome_hf.text.edits import Edit
from plome_hf.text.verbatim import verbatim_spans
from plome_hf.text.view import read


class Rules:
    """Protected words and forced replacements. Build it once: its size barely affects the cost of `merge`.

    >>> rules = Rules(protect=["帐号通"], replacements={"帐号": "账号"})
    >>> [(edit["start"], edit["corrected"]) for edit in rules.merge("帐号通的帐号", [])]
    [(4, '账号')]
    """

    def __init__(self, protect: Iterable[str] = (), replacements: Mapping[str, str] = MappingProxyType({})) -> None:
        if isinstance(protect, str | bytes) or not isinstance(protect, Iterable):
            raise TypeError(f"protect must be a list of words, not {protect!r}. For one word, pass ['word'].")
        if not isinstance(replacements, Mapping):
            raise TypeError(f"replacements must be a dict of wrong to right, not a {type(replacements).__name__}.")
        for wrong, right in replacements.items():
            if not isinstance(right, str):
                raise TypeError(f"replacements maps {wrong!r} to {right!r}. Give a string, or '' to delete it.")
        self._replacements = dict(replacements)
        self._protected = _Words(protect, "protect")
        self._wrong = _Words(replacements, "replacements")
        self._right = _Words(filter(None, replacements.values()), "replacements")

    def merge(self, text: str, model_edits: Iterable[Edit]) -> list[Edit]:
        """The forced replacements in `text` and the model's edits that no rule overrides, sorted by start."""
        model_edits = list(model_edits)
        matches = sorted(self._wrong.find(text), key=lambda span: (span[0] - span[1], span[0]))
        if not model_edits and not matches:
            return []

        taken = _Mask(len(text))
        taken.add(verbatim_spans(text))
        taken.add(self._protected.find_as_read(text))
        edits = []
        for start, end in matches:
            if taken.overlaps(start, end):
                continue
            taken.add([(start, end)])
            wrong = text[start:end]
            right = self._replacements[wrong]
            if not _already_right(text, start, wrong, right):
                edits.append(Edit(start=start, end=end, original=wrong, corrected=right, score=1.0, kind="replacement"))
        if model_edits:
            taken.add(self._right.find_as_read(text))
            edits += [edit for edit in model_edits if not taken.overlaps(edit["start"], edit["end"])]
        return sorted(edits, key=lambda edit: (edit["start"], edit["end"]))


def _already_right(text: str, start: int, wrong: str, right: str) -> bool:
    """Whether `wrong` at `start` is only a part of `right`, as 北大 is of 北大荒."""
    shift = right.find(wrong)
    while 0 <= shift <= start:
        if text.startswith(right, start - shift):
            return True
        shift = right.find(wrong, shift + 1)
    return False


class _Words:
    """Finds every occurrence of many words, trying at each position only the lengths its character can start."""

    def __init__(self, words: Iterable[str], option: str) -> None:
        self._words: set[str] = set()
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for word in words:
            if not isinstance(word, str):
                raise TypeError(f"{option} has {word!r}, which is not a string. Convert it or remove it.")
            if not word:
                raise ValueError(f"{option} has an empty string, which would match everywhere. Remove it.")
            self._words.add(word)
            self._lengths[word[0]].add(len(word))

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        if not self._words:
            return
        for start, character in enumerate(text):
            for length in self._lengths.get(character, ()):
                if text[start : start + length] in self._words and start + length <= len(text):
                    yield start, start + length

    def find_as_read(self, text: str) -> Iterator[tuple[int, int]]:
        """Also find words broken up by markup or invisible characters, which the model reads straight through."""
        yield from self.find(text)
        if self._words and (view := read(text)).text != text:
            yield from ((view.offsets[start], view.offsets[end - 1] + 1) for start, end in self.find(view.text))


class _Mask:
    """A set of positions in a text."""

    def __init__(self, length: int) -> None:
        self._flags = bytearray(length)

    def add(self, spans: Iterable[tuple[int, int]]) -> None:
        for start, end in spans:
            self._flags[start:end] = b"\1" * (end - start)

    def overlaps(self, start: int, end: int) -> bool:
        """An insertion counts if it touches the set, since it could extend a protected word or an address."""
        return self._flags.find(1, max(start - (start == end), 0), end + (start == end)) >= 0
