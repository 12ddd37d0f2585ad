"""Faster LoRA training on a CPU: the frozen matrices multiply in int8, and each layer is compiled."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from torch import nn
from torch.utils.weak import WeakTensorKeyDictionary

from plome_hf.correction.quantization import MIDDLE, round_rows
from plome_hf.models.modeling_plome import PlomeForMaskedLM

_packed = WeakTensorKeyDictionary()


# An operator of our own, because the compiler cannot trace a packed matrix. `torch._int_mm` is slow without VNNI.
@torch.library.custom_op("plome::int8_product", mutates_args=())
def _int8_product(
    quantized: torch.Tensor, matrix: torch.Tensor, scale: torch.Tensor, dtype: torch.dtype
) -> torch.Tensor:
    if matrix not in _packed:
        _packed[matrix] = torch.ops.onednn.qlinear_prepack(matrix, None)
    weights = (_packed[matrix], scale, torch.zeros_like(scale, dtype=torch.int32), None)
    return torch.ops.onednn.qlinear_pointwise.default(
        quantized.contiguous(), 1.0, MIDDLE, *weights, 1.0, 0, dtype, "none", [], ""
    )


@_int8_product.register_fake
def _product_shape(
    quantized: torch.Tensor, matrix: torch.Tensor, scale: torch.Tensor, dtype: torch.dtype
) -> torch.Tensor:
    return scale.new_empty(quantized.shape[0], matrix.shape[0], dtype=dtype)


def _multiply(values: torch.Tensor, matrix: torch.Tensor, scale: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Each row of `values` gets its own step."""
    step = values.abs().amax(-1, keepdim=True).clamp(min=1e-20) / 127
    return _int8_product((values * step.reciprocal() + (MIDDLE + 0.5)).to(torch.uint8), matrix, scale, dtype) * step


class _Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, layer: FrozenInt8Linear) -> torch.Tensor:
        context.layer, context.dtype = layer, inputs.dtype
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
        outputs = _multiply(inputs.float() * layer.input_factor, layer.ahead, layer.ahead_scale, dtype)
        return (outputs + layer.bias).to(dtype)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        layer = context.layer
        return _multiply(gradient.float(), layer.back, layer.back_scale, gradient.dtype).to(context.dtype), None


class FrozenInt8Linear(nn.Module):
    """Stands in for a frozen `nn.Linear`, forward and backward, and keeps its weights for saving and merging.

    Args:
        input_range: (in_features,) the largest inputs seen. BERT has a few huge channels; moving part of their
            range into the weights (SmoothQuant) leaves precision for the rest.
    """

    ahead: torch.Tensor
    ahead_scale: torch.Tensor

    def __init__(self, linear: nn.Linear, input_range: torch.Tensor) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias
        smoothing = (input_range.clamp(min=0.1) / linear.weight.abs().amax(0).clamp(min=1e-3)).sqrt()
        self.input_factor = nn.Buffer(1 / smoothing, persistent=False)
        for name, matrix in (("ahead", linear.weight * smoothing), ("back", linear.weight.T)):
            quantized, scale = round_rows(matrix.contiguous())
            self.register_buffer(name, quantized, persistent=False)
            self.register_buffer(f"{name}_scale", scale, persistent=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return _Int8Product.apply(inputs.flatten(0, -2), self).unflatten(0, inputs.shape[:-1])


@contextmanager
def accelerated(model: PlomeForMaskedLM, batch: dict[str, torch.Tensor]) -> Iterator[None]:
    """Speeds up a model that has LoRA layers, for batches of the shape of `batch`. Compiling needs a C++ compiler."""
    layers: list[Any] = [module for module in model.bert.modules() if isinstance(module, LoraLayer)]
    ranges = {}

    def record(layer: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        ranges[layer] = inputs[0].flatten(0, -2).abs().amax(0)

    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    with torch.no_grad():
        model.train()(**batch)
    originals = [layer.base_layer for layer in layers]
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        layer.base_layer = FrozenInt8Linear(layer.base_layer, ranges[layer])
        layer.cast_input_dtype_enabled = False
    for block in model.bert.encoder.layer:
        block.forward = torch.compile(block.forward, dynamic=False)
    try:
        yield
    finally:
        for block in model.bert.encoder.layer:
            del block.forward
        for layer, original in zip(layers, originals, strict=True):
            layer.base_layer, layer.cast_input_dtype_enabled = original, True
