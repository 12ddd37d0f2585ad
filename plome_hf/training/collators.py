"""Collators: text in, tensors out. They differ in where a sentence's errors come from."""

import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from transformers import PreTrainedTokenizerBase

from plome_hf.characters.confusion import ConfusionSets
from plome_hf.characters.sounds import Sound
from plome_hf.models.modeling_plome import IGNORED
from plome_hf.text.tokens import CharacterIds
from plome_hf.training.typos import TypoGenerator

Example = Mapping[str, Any]


def source_and_target(example: Example) -> tuple[str, str]:
    if "source" not in example or "target" not in example:
        raise ValueError(f"An example needs 'source' and 'target', as load_pairs gives; this has {list(example)}.")
    return example["source"], example["target"]


class DataCollatorForCorrection:
    """Batches {"source", "target"} pairs of equal length, scoring every Han character.

    An item may also be a list of examples, as `pack` makes, which then share a row without seeing each other.
    An example with a "seed" is always corrupted in the same way.

    >>> DataCollatorForCorrection(tokenizer)([{"source": "参家", "target": "参加"}])["labels"]
    tensor([[-100, 1346, 1217, -100]])

    Args:
        mask_probability: The share of correct characters to hide behind [MASK]. It keeps the model reading context
            instead of memorising pairs. `Trainer` evaluates through the same collator, so scores would suffer.
        pad_to_multiple_of: Rows are padded to a multiple of this.
    """

    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, *, mask_probability: float = 0.0, pad_to_multiple_of: int = 1
    ) -> None:
        if not 0 <= mask_probability < 1:
            raise ValueError(f"mask_probability must be at least 0 and below 1, not {mask_probability}.")
        self.tokenizer = tokenizer
        self.ids = CharacterIds(tokenizer)
        self.mask_probability = mask_probability
        self.pad_to_multiple_of = pad_to_multiple_of
        self._row_length: int | None = None

    def fix_row_length(self, length: int) -> None:
        """Gives every batch one shape, as compiled layers need. A packed row that errors have lengthened is cut."""
        self.pad_to_multiple_of = self._row_length = length

    def __call__(self, examples: Sequence[Example | list[Example]]) -> dict[str, torch.Tensor]:
        # Seeded from torch, whose state Trainer sets, saves and restores, in each worker too.
        rng = random.Random(int(torch.randint(2**62, ())))
        rows = [self._row(item if isinstance(item, list) else [item], rng) for item in examples]
        length = -(-max(len(ids) for ids, _, _ in rows) // self.pad_to_multiple_of) * self.pad_to_multiple_of
        batch = {
            "input_ids": [ids + [self.tokenizer.pad_token_id] * (length - len(ids)) for ids, _, _ in rows],
            "labels": [labels + [IGNORED] * (length - len(labels)) for _, labels, _ in rows],
        }
        if isinstance(examples[0], list):
            batch["position_ids"] = [[*positions, *range(length - len(positions))] for _, _, positions in rows]
        else:
            batch["attention_mask"] = [[1] * len(ids) + [0] * (length - len(ids)) for ids, _, _ in rows]
        return {name: torch.tensor(values) for name, values in batch.items()}

    def pair(self, example: Example, rng: random.Random) -> tuple[str, Sequence[str | None]]:
        """What the model reads, and for each character what it should answer, or `None` where it is not scored."""
        source, target = source_and_target(example)
        if len(source) != len(target):
            raise ValueError(
                f"PLOME replaces characters one for one, but {source!r} has {len(source)} and {target!r} has "
                f"{len(target)}. Read pairs with load_pairs, which sets such rows aside."
            )
        return source, target

    def _row(self, examples: list[Example], rng: random.Random) -> tuple[list[int], list[int], list[int]]:
        ids: list[int] = []
        labels: list[int] = []
        positions: list[int] = []
        for example in examples:
            rng = random.Random(example["seed"]) if "seed" in example else rng
            tokens, answers = self._encode(example, rng)
            if len(tokens) > self.tokenizer.model_max_length:
                raise ValueError(
                    f"The example that starts {self.tokenizer.decode(tokens[1:21])!r} has {len(tokens) - 2} "
                    f"characters, and the model reads {self.tokenizer.model_max_length - 2}. "
                    "Split it, as load_pairs does."
                )
            ids += tokens
            labels += answers
            positions += range(len(tokens))
        return ids[: self._row_length], labels[: self._row_length], positions[: self._row_length]

    def _encode(self, example: Example, rng: random.Random) -> tuple[list[int], list[int]]:
        """One example's token ids and labels, from [CLS] to [SEP]."""
        ids, labels, han = [], [], self.ids.han
        for written, meant in zip(*self.pair(example, rng), strict=True):
            scored = written in han and meant in han
            hidden = scored and written == meant and rng.random() < self.mask_probability
            ids.append(self.ids.mask if hidden else self.ids[written])
            labels.append(han[meant] if scored and meant else IGNORED)
        return self.ids.enclose(ids), [IGNORED, *labels, IGNORED]


class DataCollatorForRealisticErrors(DataCollatorForCorrection):
    """Puts lifelike errors into {"text"} examples and scores every Han character. Real pairs may be mixed in.

    Args:
        error_rate: The mean share of characters that go wrong.
        observed: Real (source, target) pairs whose confusions are imitated too.
        imitation: How many times likelier those confusions are made. Raise it to suit one kind of writer.
        meanings: `model.meanings()`, to favour homophones of like meaning.
        mistakes: Words and characters with what is often written for them, such as {"部署": ["布署", "部暑"]}.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        *,
        error_rate: float = 0.06,
        observed: Iterable[tuple[str, str]] = (),
        imitation: float = 1.0,
        meanings: torch.Tensor | None = None,
        mistakes: Mapping[str, Sequence[str]] | None = None,
        mask_probability: float = 0.05,
        pad_to_multiple_of: int = 1,
    ) -> None:
        super().__init__(tokenizer, mask_probability=mask_probability, pad_to_multiple_of=pad_to_multiple_of)
        han = self.ids.han
        vectors = None if meanings is None else dict(zip(han, meanings[list(han.values())].cpu().numpy(), strict=True))
        self.typos = TypoGenerator(han, error_rate, observed, vectors, imitation, mistakes)

    def pair(self, example: Example, rng: random.Random) -> tuple[str, Sequence[str | None]]:
        text = example.get("text")
        return super().pair(example, rng) if text is None else (self.typos(text, rng), text)


class DataCollatorForConfusionMasking(DataCollatorForCorrection):
    """The paper's pre-training on {"text"} examples.

    15% of the Han characters are chosen, and only they are scored. Of those, 60% become a character of the same or a
    similar sound, 15% one of similar shape, 10% any character, and 15% stay. Candidates are drawn uniformly.
    """

    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, *, probability: float = 0.15, pad_to_multiple_of: int = 1
    ) -> None:
        super().__init__(tokenizer, pad_to_multiple_of=pad_to_multiple_of)
        self.probability = probability
        self.confusions = ConfusionSets(self.ids.han)
        self._sounds: dict[str, list[str]] = {}

    def pair(self, example: Example, rng: random.Random) -> tuple[str, Sequence[str | None]]:
        text = example.get("text")
        if text is None:
            return super().pair(example, rng)
        chosen = [char if char in self.ids.han and rng.random() < self.probability else None for char in text]
        return "".join(self._replace(c, rng) if meant else c for c, meant in zip(text, chosen, strict=True)), chosen

    def _replace(self, char: str, rng: random.Random) -> str:
        draw = rng.random()
        if draw < 0.6:
            if char not in self._sounds:
                self._sounds[char] = self.confusions.by_sound(char) + self.confusions.by_sound(char, Sound.FUZZY)
            options = self._sounds[char]
        elif draw < 0.75:
            options = self.confusions.by_shape(char)
        else:
            options = self.confusions.characters if draw < 0.85 else []
        return rng.choice(options or [char])
