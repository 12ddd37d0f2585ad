"""Seq2Edit with a confusion-set pointer (Li, Shen, Gong, Li and Zhang): PLOME that also deletes, inserts and swaps."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from transformers import initialization

from . import similarity
from .configuration_seq2edit import Seq2EditConfig
from .modeling_plome import IGNORED, IMPOSSIBLE, PlomeForMaskedLM, PlomeOutput, Scores
from .pointer import NO_MEMBER, ConfusionPointer

# A tag's id is `operation * vocab_size + token`. The token is the right character for "keep", so that this covers
# replacing too, the new one for "append", and 0 otherwise.
OPERATIONS = ("keep", "append", "delete", "swap-1-1", "swap-1-2", "swap-2-1", "swap-2-2")
KEEP, APPEND, DELETE = range(3)

_INITIAL_ODDS = -6.0


@dataclass
class Seq2EditOutput(PlomeOutput):
    """`logits` says what to replace each character by, and `predicted_ids` holds tag ids.

    Args:
        operation_logits: (batch, length, operations), in the order of `OPERATIONS`.
        append_logits: (batch, length, vocabulary). What would go after each position, [CLS] included.
    """

    operation_logits: torch.Tensor | None = None
    append_logits: torch.Tensor | None = None


class Seq2EditForMaskedLM(PlomeForMaskedLM):
    """Tags each character with an edit. It is called like `PlomeForMaskedLM`, with tag ids as `labels`.

    A tag's probability is its operation's times its character's. Characters come from BERT's tied head, so that every
    Han character can be written, where the paper learns a weight vector for each frequent edit.

    >>> pipeline("text-correction", model="plome-grammar")("我们去去公园。")["corrected_text"]
    '我们去公园。'
    """

    config: Seq2EditConfig
    config_class = Seq2EditConfig
    _output_class = Seq2EditOutput

    def __init__(self, config: Seq2EditConfig) -> None:
        super().__init__(config)
        hidden, count = config.hidden_size, len(self.candidate_ids)
        self.tagger = nn.Linear(4 * hidden, config.tagger_size)
        self.operation_head = nn.Linear(config.tagger_size, len(OPERATIONS))
        self.append_head = nn.Linear(config.tagger_size, hidden)
        self.pointer = ConfusionPointer(count, hidden, config.pointer_size) if config.use_pointer else None
        if config.use_pointer:
            size = min(config.confusion_set_size, count)
            self.confusion_sets = nn.Buffer(torch.full((count, size), NO_MEMBER, dtype=torch.int16))
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        """A new model keeps every character in place, and so corrects as the PLOME that it came from."""
        super()._init_weights(module)
        if module is getattr(self, "operation_head", None):
            initialization.zeros_(self.operation_head.weight)
            initialization.copy_(self.operation_head.bias, (torch.arange(len(OPERATIONS)) != KEEP) * _INITIAL_ODDS)
        elif isinstance(module, ConfusionPointer):
            initialization.constant_(module.gate.bias, _INITIAL_ODDS)
        elif module is self and hasattr(self, "confusion_sets"):
            initialization.constant_(self.confusion_sets, NO_MEMBER)

    @torch.no_grad()
    def start_pointer(self) -> None:
        """Fills the confusion sets from the similarity tables, and has the pointer rank them as BERT would."""
        if self.pointer is None:
            return
        weight, bias = self.candidate_head()
        # By resemblance first. The head's bias stands in for how common a character is.
        closeness = similarity.initial_bonus().to(bias)
        for sets, tokens in zip(self.confusion_sets.split(512), self.candidate_ids.split(512), strict=True):
            classes = self.similarity(tokens, self.candidate_ids)
            ranks = (closeness[classes.long()] + bias).masked_fill(~similarity.is_confusable(classes), -torch.inf)
            values, members = ranks.topk(sets.shape[1])
            sets.copy_(members.masked_fill(values.isinf(), NO_MEMBER))
        centred = (weight - weight.mean(0)).float()
        axes = torch.linalg.eigh(centred.T @ centred).eigenvectors.flip(1)[:, : self.config.pointer_size]
        self.pointer.embedding.weight[:, : axes.shape[1]] = centred @ axes
        self.pointer.to_query.weight[: axes.shape[1]] = axes.T
        nn.init.eye_(self.pointer.to_key.weight)

    def encode(self, input_ids: torch.Tensor, **inputs: Any) -> Any:
        return super().encode(input_ids, **inputs | {"output_hidden_states": True})

    def gap_states(self, features: torch.Tensor, middle: torch.Tensor) -> torch.Tensor:
        """The head's features and the middle layer, (..., tokens, hidden), to (..., tokens, tagger size).

        Each token is read together with the next.
        """
        both = torch.cat([features, middle], -1)
        return functional.gelu(self.tagger(torch.cat([both, both.roll(-1, -2)], -1)))

    def confusion_members(self, token_ids: torch.Tensor) -> torch.Tensor:
        """(tokens,) to places among the candidates (tokens, set size). [MASK] has none."""
        columns = self.columns(token_ids)
        return self.confusion_sets[columns.clamp(min=0)].long().masked_fill(columns[:, None] == IGNORED, NO_MEMBER)

    def _score_characters(
        self, features: torch.Tensor, logits: torch.Tensor, token_ids: torch.Tensor, classes: torch.Tensor | None
    ) -> torch.Tensor:
        characters = super()._score_characters(features, logits, token_ids, classes)
        if self.pointer is None:
            return characters
        members = self.confusion_members(token_ids)
        pointed, gate = self.pointer(features, members)
        # In proportion to gate * pointer + (1 - gate) * tagger, touching only the members' columns.
        places, tagged = members.clamp(min=0), characters.gather(1, members.clamp(min=0))
        mixed = torch.logaddexp(tagged, pointed + gate + characters.logsumexp(1, keepdim=True))
        return characters.scatter_add(1, places, (mixed - tagged).masked_fill(members == NO_MEMBER, 0))

    def _count_labels(self, labels: torch.Tensor, active: torch.Tensor) -> torch.Tensor:
        return (labels != IGNORED).sum()

    def _summed_loss(
        self, encoded: Any, scores: Scores, input_ids: torch.Tensor, labels: torch.Tensor, active: torch.Tensor
    ) -> torch.Tensor:
        operations = (labels // self.config.vocab_size).masked_fill(labels == IGNORED, IGNORED)
        states = self._states(encoded)
        loss = super()._summed_loss(encoded, scores, input_ids, labels.where(operations <= KEEP, input_ids), active)
        predicted = self.operation_head(states).float().flatten(0, 1)
        operation_loss = functional.cross_entropy(predicted, operations.flatten(), reduction="sum")
        loss = loss + self.config.operation_loss_weight * operation_loss
        appended = functional.linear(self.append_head(states[operations == APPEND]), *self.candidate_head())
        columns = self.columns(labels[operations == APPEND] % self.config.vocab_size)
        return loss + functional.cross_entropy(appended.float(), columns, reduction="sum")

    def _outputs(
        self, encoded: Any, scores: Scores, input_ids: torch.Tensor, active: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        outputs = super()._outputs(encoded, scores, input_ids, active)
        states = self._states(encoded)
        appended = torch.full_like(outputs["logits"], IMPOSSIBLE)
        appended[..., self.candidate_ids] = functional.linear(self.append_head(states), *self.candidate_head()).float()
        return outputs | {"operation_logits": self.operation_head(states).float(), "append_logits": appended}

    def _predicted_ids(self, outputs: dict[str, torch.Tensor]) -> torch.Tensor:
        operations = outputs["operation_logits"].argmax(-1)
        tokens = super()._predicted_ids(outputs).where(operations == KEEP, outputs["append_logits"].argmax(-1))
        return operations * self.config.vocab_size + tokens * (operations <= APPEND)

    def _states(self, encoded: Any) -> torch.Tensor:
        features = self.cls.predictions.transform(encoded.last_hidden_state)
        return self.gap_states(features, encoded.hidden_states[self.config.middle_layer])
