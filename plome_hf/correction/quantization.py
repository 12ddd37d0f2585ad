"""Static int8 for a linear layer. The scales are fixed, so a token's result does not depend on its batch."""

from collections.abc import Mapping

import torch
from torch import nn

_ZERO_POINT = 128
# Room for inputs beyond those in the sample text.
_HEADROOM = 1.15


def supported() -> bool:
    """Without VNNI, int8 products are slower and can overflow."""
    features = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and bool(features.get("avx512_vnni") or features.get("avx_vnni"))


def quantize(weight: torch.Tensor, bias: torch.Tensor, inputs: torch.Tensor) -> dict[str, torch.Tensor]:
    """The state of an `Int8Linear`, from float weights and typical `inputs` (tokens, in_features).

    BERT has a few huge input channels. Each channel gets its own scale, part of which is folded into the weights
    (SmoothQuant), so that those few do not use up the precision of the rest.
    """
    low, high = inputs.aminmax(dim=0)
    spread = high - low
    # A channel that stayed quiet in the sample may still fire on other text.
    floor = spread.quantile(0.9)
    balance = (spread.clamp(min=floor) / floor).sqrt()
    step = balance * (spread / balance).max().clamp(min=1e-6) * _HEADROOM / 255
    centre = (low + high) / 2
    folded = weight * step
    scale = folded.abs().amax(1).clamp(min=1e-12) / 127
    rounded = (folded / scale[:, None]).round()
    # The bias takes up the mean of the error that rounding the weights makes.
    mean = inputs.mean(0)
    return {
        "weight": rounded.to(torch.int8),
        "scale": scale,
        "bias": bias + weight @ mean - rounded @ ((mean - centre) / step) * scale,
        "factor": 1 / step,
        # The half makes truncation round to nearest.
        "offset": _ZERO_POINT + 0.5 - centre / step,
    }


class Int8Linear(nn.Module):
    """Floats in and out, through oneDNN's int8 product."""

    def __init__(self, state: Mapping[str, torch.Tensor], gelu: bool = False) -> None:
        super().__init__()
        self.packed = torch.ops.onednn.qlinear_prepack(state["weight"], None)
        self.scale, self.bias, self.factor, self.offset = (state[key] for key in ("scale", "bias", "factor", "offset"))
        self.zeros = torch.zeros(len(self.scale), dtype=torch.int32)
        self.activation = ("gelu", [], "none") if gelu else ("none", [], "")

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        quantized = torch.addcmul(self.offset, inputs, self.factor).clamp_(0, 255).to(torch.uint8)
        weights = (self.packed, self.scale, self.zeros, self.bias)
        return torch.ops.onednn.qlinear_pointwise.default(
            quantized, 1.0, _ZERO_POINT, *weights, 1.0, 0, torch.float32, *self.activation
        )
