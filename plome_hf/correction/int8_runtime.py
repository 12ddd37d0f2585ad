"""Runs BERT's own layers with their matrices swapped for int8 ones, on sentences laid end to end without padding."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
import xxhash
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional
from transformers.models.bert.modeling_bert import BertLayer

from plome_hf.correction.quantization import (
    Int8Down,
    Int8Linear,
    Int8Up,
    State,
    has_vnni,
    quantize_feed_forward,
    quantize_linear,
)
from plome_hf.correction.runtime import Query, Runtime, padded
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.pretrained.cache import cached_folder
from plome_hf.text.tokens import CharacterIds

SAMPLE = Path(__file__).with_name("sample.txt")
# Part of the cache key: raise it when what `_build` saves changes.
_LAYOUT = 1
# oneDNN compiles a kernel for each number of rows, so few numbers are used.
_ROW_STEP = 4


class Int8Runtime(Runtime):
    """The default on x86 CPUs with AVX2. Its int8 copy of the weights is cached on disk, by their content."""

    def __init__(self, model: PlomeForMaskedLM, ids: CharacterIds, weights_digest: str) -> None:
        super().__init__(model)
        settings = (_LAYOUT, has_vnni(), weights_digest, model.config.gru_output_scale, list(model.state_dict()))
        folder = cached_folder(
            "int8",
            xxhash.xxh3_128_hexdigest(repr(settings).encode() + SAMPLE.read_bytes()),
            "preparing an int8 copy of these weights, which is done once.",
            lambda draft: save_file(_build(model, ids), draft / "int8.safetensors"),
        )
        states: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        for name, tensor in load_file(folder / "int8.safetensors").items():
            states[name.rpartition(".")[0]][name.rpartition(".")[2]] = tensor

        # A mapping of its own, of which only the rows in use are ever read in.
        self._embeddings = load_file(folder / "int8.safetensors")["embeddings.weight"]
        self._decoder = Int8Linear(states["decoder"])
        self._transform: nn.Module = nn.Identity()
        if model.config.head_transform:
            norm = model.cls.predictions.transform.LayerNorm
            self._transform = nn.Sequential(Int8Linear(states["transform"]), nn.GELU(), norm)
        self._layers = []
        for index, original in enumerate(model.bert.encoder.layer):
            with torch.device("meta"):
                layer: Any = BertLayer(model.config)
            layer.attention.self = _Attention(Int8Linear(states[f"{index}.qkv"]), model.config.num_attention_heads)
            layer.attention.output.dense = Int8Linear(states[f"{index}.attended"])
            layer.intermediate = Int8Up(states[f"{index}.up"], states[f"{index}.down"])
            layer.output.dense = Int8Down(states[f"{index}.down"])
            layer.attention.output.LayerNorm = original.attention.output.LayerNorm
            layer.output.LayerNorm = original.output.LayerNorm
            self._layers.append(layer.eval())

    def predict(self, queries: list[Query]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        ids: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        for query in queries:
            wanted += [len(ids) + position for position in query.positions]
            positions += range(len(query.ids))
            ids += query.ids
        shapes = [(len(list(group)), length) for length, group in groupby(len(query.ids) for query in queries)]

        hidden = self.model.bert.embeddings(
            inputs_embeds=self._embeddings[_filled(ids)][None], position_ids=_filled(positions)[None]
        )[0]
        rows, middle = _filled(wanted), hidden.new_empty(len(wanted), 0)
        for depth, layer in enumerate(self._layers):
            if depth == self.middle_layer:
                middle = hidden[rows[: len(wanted)]]
            attended = layer.attention.self(hidden, shapes)
            if layer is self._layers[-1]:
                attended, hidden = attended[rows], hidden[rows]
            hidden = layer.feed_forward_chunk(layer.attention.output(attended, hidden))
        features = self._transform(hidden)
        return features[: len(wanted)], self._decoder(features)[: len(wanted)], middle


class _Attention(nn.Module):
    """Attends within each sentence. Only those of one length go together: padding would change the rounding."""

    def __init__(self, projection: Int8Linear, heads: int) -> None:
        super().__init__()
        self.projection = projection
        self.heads = heads

    def forward(self, hidden: torch.Tensor, shapes: list[tuple[int, int]]) -> torch.Tensor:
        """`hidden` is (tokens, width), and `shapes` lists its runs as (sentences, length)."""
        projected = self.projection(hidden)
        result = torch.empty_like(hidden)
        start = 0
        for count, length in shapes:
            end = start + count * length
            run = projected[start:end].view(count, length, 3, self.heads, -1)
            attended = functional.scaled_dot_product_attention(*run.permute(2, 0, 3, 1, 4))
            result[start:end].view(count, length, self.heads, -1).copy_(attended.transpose(1, 2))
            start = end
        result[start:] = 0
        return result


def _filled(values: list[int]) -> torch.Tensor:
    step = _ROW_STEP if len(values) < 128 else 4 * _ROW_STEP
    return torch.tensor(values + [0] * (-len(values) % step))


def _quantize_together(linears: list[nn.Linear], inputs: torch.Tensor) -> State:
    return quantize_linear(
        torch.cat([each.weight for each in linears]), torch.cat([each.bias for each in linears]), inputs
    )


def _build(model: PlomeForMaskedLM, ids: CharacterIds) -> dict[str, torch.Tensor]:
    """Quantizes each matrix for the inputs that it meets on the sample text."""
    queries = []
    for number, line in enumerate(SAMPLE.read_text("utf-8").splitlines()):
        tokens = ids.enclose(ids.encode(line[: model.config.max_position_embeddings - 2]))
        if number % 2:
            tokens[len(tokens) // 2] = ids.mask
        queries.append(Query(tokens, list(range(1, len(tokens) - 1))))
    real = padded(queries)[1].bool()

    states: dict[str, State] = {}

    def watch(name: str, linear: nn.Linear, quantize: Callable[[torch.Tensor], State] | None = None) -> None:
        def hook(_: nn.Module, inputs: tuple[torch.Tensor]) -> None:
            seen = inputs[0][real] if inputs[0].dim() == 3 else inputs[0]  # The head never sees padding.
            states[name] = (quantize or partial(_quantize_together, [linear]))(seen)

        hooks.enter_context(linear.register_forward_pre_hook(hook))

    with ExitStack() as hooks:
        for index, layer in enumerate(model.bert.encoder.layer):
            attention, up, down = layer.attention.self, layer.intermediate.dense, layer.output.dense
            projections = [attention.query, attention.key, attention.value]
            watch(f"{index}.qkv", attention.query, partial(_quantize_together, projections))
            watch(f"{index}.attended", layer.attention.output.dense)
            watch(f"{index}.up", up)
            watch(f"{index}.down", down, partial(quantize_feed_forward, up, down))
        if model.config.head_transform:
            watch("transform", model.cls.predictions.transform.dense)
        features = Runtime(model).predict(queries)[0]
    states["decoder"] = quantize_linear(*model.candidate_head(), features)
    states["embeddings"] = {"weight": model.embed_vocabulary()}
    return {f"{name}.{key}": tensor for name, state in states.items() for key, tensor in state.items()}
