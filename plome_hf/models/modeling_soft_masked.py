"""Detect, then correct (Chen and Cao): a BiLSTM-CRF flags characters, and BERT corrects them behind a soft mask."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.utils import rnn
from transformers import initialization
from transformers.modeling_outputs import BaseModelOutput

from .configuration_soft_masked import SoftMaskedConfig
from .crf import LinearChainCrf
from .modeling_plome import IGNORED, PlomeForMaskedLM, Scores
from .similarity import is_shape_error

# The paper's O, R and V.
RIGHT, SHAPE_ERROR, SOUND_ERROR = range(3)


class Detection(NamedTuple):
    """The detector's work on a batch, whose rows may hold several sentences.

    Args:
        real: (batch, length), false on padding.
        emissions, mask: One sentence a row. `mask` selects the same tokens as `real`, in the same order.
        tags: (batch, length), the best path.
        suspect: (batch, length), true throughout each sentence that is flagged, or unlikely to be clean.
    """

    real: torch.Tensor
    emissions: torch.Tensor
    mask: torch.Tensor
    tags: torch.Tensor
    suspect: torch.Tensor


@dataclass
class _Encoded(BaseModelOutput):
    detection: Any = None
    examined: torch.Tensor | None = None


class Detector(nn.Module):
    def __init__(self, config: SoftMaskedConfig) -> None:
        super().__init__()
        self.lstm = nn.LSTM(config.hidden_size, config.detector_size, config.detector_layers, bidirectional=True)
        self.emitter = nn.Linear(2 * config.detector_size, 3)
        self.crf = LinearChainCrf(3)

    def forward(self, tokens: torch.Tensor, lengths: list[int]) -> torch.Tensor:
        """Embeddings of sentences laid end to end (tokens, hidden) to emissions (sentences, longest, 3)."""
        with torch.autocast(tokens.device.type, enabled=False):
            sentences = tokens.to(self.emitter.weight.dtype).split(lengths)
            states, _ = self.lstm(rnn.pack_sequence(list(sentences), enforce_sorted=False))
            return self.emitter(rnn.pad_packed_sequence(states, batch_first=True)[0]).float()


class SoftMaskedForMaskedLM(PlomeForMaskedLM):
    """Called like `PlomeForMaskedLM`. In evaluation mode, sentences found clean never reach BERT's layers.

    >>> pipeline("text-correction", model="folder-from-plome-train-with-architecture-soft-masked")
    """

    config: SoftMaskedConfig
    config_class = SoftMaskedConfig

    def __init__(self, config: SoftMaskedConfig) -> None:
        super().__init__(config)
        self.detector = Detector(config)
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, LinearChainCrf):
            for parameter in module.parameters():
                initialization.zeros_(parameter)

    def encode(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor | None = None,
        position_ids: torch.Tensor | None = None,
        **inputs: Any,
    ) -> _Encoded:
        if position_ids is None:
            positions = torch.arange(input_ids.shape[1], device=input_ids.device).expand_as(input_ids)
        else:
            positions = position_ids.expand_as(input_ids)
        summed = self.embed_batch(input_ids)
        embedded = self.bert.embeddings(inputs_embeds=summed, position_ids=positions)
        detection = self._detect(input_ids, embedded, positions)

        weight = (detection.tags != RIGHT)[..., None] * self.config.soft_mask_weight
        masked = self.embed(input_ids.new_tensor([self.config.mask_token_id]))
        softened = summed + (masked - summed) * weight.to(summed.dtype)
        examined = torch.ones_like(detection.real) if self.training else detection.suspect
        rows = examined.any(1)
        hidden = embedded
        if rows.any():
            inputs |= {"attention_mask": attention_mask, "position_ids": None if position_ids is None else positions}
            inputs = {name: value[rows] if torch.is_tensor(value) else value for name, value in inputs.items()}
            corrected = self.bert(inputs_embeds=softened[rows], return_dict=True, **inputs).last_hidden_state
            hidden = embedded.index_put((rows,), corrected.to(embedded.dtype), accumulate=True)
        return _Encoded(last_hidden_state=hidden, detection=detection, examined=examined)

    def true_tags(self, input_ids: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """(batch, length). An error that is not one of shape counts as one of sound."""
        wrong = (labels != IGNORED) & (labels != input_ids)
        classes = self.similarity(input_ids[wrong], labels[wrong]).diagonal()
        return torch.zeros_like(labels).masked_scatter(
            wrong, torch.where(is_shape_error(classes), SHAPE_ERROR, SOUND_ERROR)
        )

    def _detect(self, input_ids: torch.Tensor, embedded: torch.Tensor, positions: torch.Tensor) -> Detection:
        real = input_ids.ne(self.config.pad_token_id or 0)
        sentence = (positions[real] == 0).cumsum(0)
        lengths = sentence.unique_consecutive(return_counts=True)[1]
        emissions = self.detector(embedded[real], lengths.tolist())
        mask = torch.arange(emissions.shape[1], device=real.device) < lengths[:, None]
        tags = self.detector.crf.best_path(emissions, mask)
        # A [MASK] asks for a prediction, whatever the detector thinks.
        asked = torch.zeros_like(mask).masked_scatter(mask, input_ids[real].eq(self.config.mask_token_id or IGNORED))
        clean = self.detector.crf(emissions.detach(), mask, torch.full_like(tags, RIGHT)).exp()
        doubted = clean[:, None] < self.config.clean_probability
        suspect = ((tags != RIGHT) | asked | doubted).any(1, keepdim=True).expand_as(mask)
        return Detection(
            real,
            emissions,
            mask,
            torch.zeros_like(input_ids).masked_scatter(real, tags[mask]),
            torch.zeros_like(real).masked_scatter(real, suspect[mask]),
        )

    def _summed_loss(
        self, encoded: Any, scores: Scores, input_ids: torch.Tensor, labels: torch.Tensor, active: torch.Tensor
    ) -> torch.Tensor:
        real, emissions, mask, *_ = encoded.detection
        tags = torch.zeros_like(mask, dtype=torch.long).masked_scatter(mask, self.true_tags(input_ids, labels)[real])
        weight = self.config.detector_loss_weight
        correction = super()._summed_loss(encoded, scores, input_ids, labels, active)
        return (1 - weight) * correction - weight * self.detector.crf(emissions, mask, tags).sum()
