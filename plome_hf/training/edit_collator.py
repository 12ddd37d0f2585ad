"""The collator of the grammar model: pairs of any lengths, or clean text, to edit tags."""

import random
from collections.abc import Iterable
from typing import Any

import torch
from transformers import PreTrainedTokenizerBase

from plome_hf.models.modeling_plome import IGNORED
from plome_hf.models.modeling_seq2edit import OPERATIONS
from plome_hf.text.tags import KEEP, Tag, as_edit, extract_tags
from plome_hf.training.collators import DataCollatorForRealisticErrors, Example, source_and_target
from plome_hf.training.slips import SlipGenerator


class DataCollatorForEdits(DataCollatorForRealisticErrors):
    """Batches {"source", "target"} pairs of any lengths for `Seq2EditForMaskedLM`, and corrupts {"text"} examples.

    The labels are one round's tags. An edit of anything but Han characters is not scored.

    >>> Trainer(model, args, train_dataset=load_pairs("train.tsv", any_length=True), data_collator=collator)

    Args:
        guided: Align with confusable characters cheap to replace, as the paper does.
        error_rate, slip_rate: In clean text, the typos, and the dropped, extra or swapped characters, a character.
        observed, meanings, options: As for `DataCollatorForRealisticErrors`.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        *,
        guided: bool = True,
        error_rate: float = 0.025,
        slip_rate: float = 0.06,
        observed: Iterable[tuple[str, str]] = (),
        meanings: torch.Tensor | None = None,
        mask_probability: float = 0.0,
        **options: Any,
    ) -> None:
        # In a pair of equal lengths that differs in many places, the characters may only have shifted.
        typos = [
            (s, t)
            for s, t in observed
            if len(s) == len(t) and sum(map(str.__ne__, s, t, strict=True)) <= 2 + len(s) // 20
        ]
        options |= {"error_rate": error_rate, "meanings": meanings, "mask_probability": mask_probability}
        super().__init__(tokenizer, observed=typos, **options)
        self.guided = guided
        self.slips = SlipGenerator(self.typos, slip_rate)
        self._vocab_size = len(tokenizer)

    def _encode(self, example: Example, rng: random.Random) -> tuple[list[int], list[int]]:
        text = example.get("text")
        source, target = source_and_target(example) if text is None else (self.slips(text, rng), text)
        ids = self.ids.enclose(self.ids.encode(source))
        labels = []
        for place, tag in enumerate(extract_tags(source, target, self.guided)):
            labels.append(ids[place] if tag == KEEP else self._label(source, place, tag))
            if tag == KEEP and ids[place] in self.ids.characters and rng.random() < self.mask_probability:
                ids[place] = self.ids.mask
        return ids, [*labels, IGNORED]

    def _label(self, source: str, place: int, tag: Tag) -> int:
        edit = as_edit(source, place, tag)
        if not all(char in self.ids.han for char in edit["original"] + edit["corrected"]):
            return IGNORED
        operation = OPERATIONS.index("keep" if tag.operation == "replace" else tag.operation)
        return operation * self._vocab_size + self.ids.han.get(tag.character, 0)
