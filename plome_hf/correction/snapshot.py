"""Notices when a model's weights have changed in memory."""

import torch
from torch import nn


class Snapshot:
    """Cheap enough to check before every call.

    PyTorch counts in-place changes, but not those made through `.data`, as PEFT's merging does. So vectors are also
    compared whole, and matrices at a few hundred places.
    """

    def __init__(self, model: nn.Module) -> None:
        self._modules = list(model.modules())
        self._parameters = list(model.parameters())
        self._samples = [_sample(parameter.detach()) for parameter in self._parameters]
        self._identity, self._values = self._identify(), self._bits()

    def is_current(self) -> bool:
        return self._identify() == self._identity and self._bits().equal(self._values)

    def _identify(self) -> list[object]:
        # These dicts are private, but walking the model through its public methods takes ten times as long.
        parts = [
            id(part)
            for module in self._modules
            for own in (module._modules, module._parameters)
            for part in own.values()
        ]
        return [parts, [(p.data_ptr(), 0 if p.is_inference() else p._version) for p in self._parameters]]

    def _bits(self) -> torch.Tensor:
        return torch.cat(self._samples).float().view(torch.int32)  # NaN must equal itself.


def _sample(tensor: torch.Tensor) -> torch.Tensor:
    """A view. Its step is one short of whole rows, so that it crosses the columns too."""
    if tensor.dim() == 1:
        return tensor
    if not tensor.is_contiguous():
        return tensor.diagonal()
    return tensor.view(-1)[:: max(tensor.shape[-1] * max(len(tensor) // 256, 1) - 1, 1)]
