"""The model as one ONNX graph: token ids in, the same `logits` out."""

from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from plome_hf.models.modeling_plome import IGNORED, IMPOSSIBLE, PlomeForMaskedLM


class _Graph(nn.Module):
    """The model's forward pass with shapes that do not depend on the text, and the GRUs run beforehand."""

    classes: torch.Tensor | None

    def __init__(self, model: PlomeForMaskedLM) -> None:
        super().__init__()
        self.model = model
        tokens = torch.arange(model.config.vocab_size)
        columns = model.columns(tokens)
        self.embeddings = nn.Buffer(model.embed_vocabulary())
        self.is_open = nn.Buffer(model.is_open(tokens))
        self.columns = nn.Buffer(columns.masked_fill(columns == IGNORED, len(model.candidate_ids)))
        self.weight, self.bias = map(nn.Buffer, model.candidate_head())
        # Every token that is no candidate resembles nothing, as [PAD] does, and shares its row.
        classes = None
        if model.bonus_head is not None:
            inputs = functional.pad(model.candidate_ids, (0, 1)).split(512)
            classes = torch.cat([model.similarity(chunk, model.candidate_ids) for chunk in inputs])
        self.register_buffer("classes", classes)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        model, ids = self.model, input_ids.flatten()
        mask = (1.0 - attention_mask[:, None, None, :].float()) * IMPOSSIBLE
        hidden = model.bert(inputs_embeds=self.embeddings[input_ids], attention_mask=mask).last_hidden_state
        features = model.cls.predictions.transform(hidden.flatten(0, 1))
        classes = None if self.classes is None else self.classes[self.columns[ids]]
        decoded = model.decode(model.score(features, functional.linear(features, self.weight, self.bias), ids, classes))
        predicted = functional.pad(decoded, (0, 1), value=IMPOSSIBLE).index_select(1, self.columns)
        copied = (ids[:, None] != torch.arange(len(self.columns))) * IMPOSSIBLE
        return torch.where(self.is_open[ids, None], predicted, copied).unflatten(0, input_ids.shape)


@torch.no_grad()
def export_onnx(model: PlomeForMaskedLM, path: Path) -> None:
    """Writes a float32 graph from `input_ids` and `attention_mask`, of any batch size and length, to `logits`."""
    model.set_attn_implementation("eager")
    example = (torch.zeros(2, 8, dtype=torch.long), torch.ones(2, 8, dtype=torch.long))
    torch.onnx.export(
        _Graph(model.float()).eval(),
        example,
        path,
        input_names=["input_ids", "attention_mask"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch", 1: "length"}, dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)),
        external_data=False,
        verbose=False,
    )
