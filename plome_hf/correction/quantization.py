"""Static int8 for BERT's matrices. The scales are fixed, so a token's result does not depend on its batch."""

from collections.abc import Mapping

import torch
from torch import nn
from torch.nn import functional

State = Mapping[str, torch.Tensor]

MIDDLE = 128
_AS_FLOAT: tuple[object, ...] = (1.0, 0, torch.float32, "none", [], "")
# Room for inputs beyond those in the sample text.
_HEADROOM, _GELU_HEADROOM = 1.2, 1.4
_GELU_MINIMUM = -0.17
# A few feed-forward neurons fire ten times harder than the rest. In int8 they would double the error.
_FLOAT_NEURONS = 32


def supported() -> bool:
    """Whether int8 products are known to beat float32 here."""
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx2"))


def has_vnni() -> bool:
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_vnni") or features.get("avx_vnni"))


def quantize_linear(weight: torch.Tensor, bias: torch.Tensor, inputs: torch.Tensor) -> State:
    """The state of an `Int8Linear`, from float weights and typical `inputs` (tokens, in_features).

    BERT has a few huge input channels. Each channel gets its own step, which is folded into the weights
    (SmoothQuant), so that those few do not use up the precision of the rest.
    """
    low, high = inputs.aminmax(dim=0)
    spread = (high - low).clamp(min=1e-6)
    balance = spread.clamp(min=spread.quantile(0.9)) ** 0.6
    step = balance * (spread / balance).max() * _HEADROOM / 255
    centre = (low + high) / 2
    state = _round_weights(weight * step, bias + weight @ centre, (inputs.mean(0) - centre) / step)
    # The half makes truncation round to nearest.
    return state | {"factor": 1 / step, "offset": MIDDLE + 0.5 - centre / step}


def quantize_feed_forward(up: nn.Linear, down: nn.Linear, activations: torch.Tensor) -> State:
    """What `Int8Up` and `Int8Down` need beyond the first matrix, from typical `activations` (tokens, neurons)."""
    loud = activations.amax(0).topk(min(_FLOAT_NEURONS, up.out_features // 2)).indices
    quiet = activations.index_fill(1, loud, 0)
    step = (quiet.max().clamp(min=0.1) * _GELU_HEADROOM - _GELU_MINIMUM) / 255
    return _round_weights(down.weight.index_fill(1, loud, 0) * step, down.bias, quiet.mean(0) / step) | {
        "step": step,
        "zero_point": (-_GELU_MINIMUM / step).ceil(),
        "loud_up": up.weight[loud],
        "loud_bias": up.bias[loud],
        "loud_down": down.weight[:, loud].T.contiguous(),
    }


def round_rows(weight: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """A matrix in int8 that this CPU multiplies exactly, and each row's scale."""
    largest = weight.abs().amax(1)
    if not has_vnni():
        # oneDNN then adds each two neighbouring products in 16 bits, so two weights may come to 128 at most.
        pairs = functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2)).sum(2)
        largest = largest.maximum(pairs.abs().amax(1))
    scale = largest.clamp(min=1e-12) / 127
    return (weight / scale[:, None]).round().to(torch.int8), scale


def _round_weights(weight: torch.Tensor, bias: torch.Tensor, mean_input: torch.Tensor) -> dict[str, torch.Tensor]:
    """The bias takes up the mean of the rounding error."""
    rounded, scale = round_rows(weight)
    error = weight - rounded * scale[:, None]
    return {"weight": rounded, "scale": scale, "bias": bias + error @ mean_input}


class _Product(nn.Module):
    def __init__(self, state: State) -> None:
        super().__init__()
        # Copies, so that nothing keeps the file that `state` is mapped from in memory.
        self.state = {name: tensor.clone() for name, tensor in state.items() if name != "weight"}
        packed = torch.ops.onednn.qlinear_prepack(state["weight"], None)
        self._weights = (
            packed,
            self.state["scale"],
            torch.zeros(len(state["scale"]), dtype=torch.int32),
            self.state["bias"],
        )

    def multiply(self, quantized: torch.Tensor, zero_point: int, *output: object) -> torch.Tensor:
        """`output` is the result's step, zero point and dtype, then oneDNN's activation, its arguments and form."""
        return torch.ops.onednn.qlinear_pointwise.default(quantized, 1.0, zero_point, *self._weights, *output)

    def quantize(self, inputs: torch.Tensor) -> torch.Tensor:
        scaled = torch.addcmul(self.state["offset"], inputs, self.state["factor"]).clamp_(0, 255)
        return scaled.int().byte()  # Twice as fast as converting in one step.


class Int8Linear(_Product):
    """Floats in and out."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.multiply(self.quantize(inputs), MIDDLE, *_AS_FLOAT)


class Int8Up(_Product):
    """A feed-forward block's first matrix and GELU. Gives `Int8Down` the neurons in int8, and the loud ones apart."""

    def __init__(self, state: State, down: State) -> None:
        super().__init__(state)
        self._output: tuple[object, ...] = (down["step"].item(), int(down["zero_point"]), None, "gelu", [], "none")
        self._loud = (torch.ops.mkldnn._reorder_linear_weight(down["loud_up"]), down["loud_bias"].clone())

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        loud = torch.ops.mkldnn._linear_pointwise.default(inputs, *self._loud, "gelu", [], "none")
        return self.multiply(self.quantize(inputs), MIDDLE, *self._output), loud


class Int8Down(_Product):
    """A feed-forward block's second matrix."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._zero_point = int(state["zero_point"])

    def forward(self, neurons: tuple[torch.Tensor, torch.Tensor]) -> torch.Tensor:
        quantized, loud = neurons
        product = self.multiply(quantized, self._zero_point, *_AS_FLOAT)
        return product.addmm_(loud, self.state["loud_down"])
