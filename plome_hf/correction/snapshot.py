"""Notices when a model's weights have changed in memory."""

from weakref import WeakKeyDictionary

import torch
from torch import nn

from plome_hf.pretrained.cache import weights_digest


class Snapshot:
    """Cheap enough to check before every call.

    PyTorch counts in-place changes, but not those made through `.data`, as PEFT's merging does. So vectors are also
    compared whole, and matrices at a few hundred places.

    Args:
        digest: The weights' own, if it is known. Weights are mapped from their file, and int8 never reads BERT's 340 MB
            of matrices. So with no need to hash them, only their first rows are compared, and the rest stays on disk.
    """

    def __init__(self, model: nn.Module, digest: str | None = None) -> None:
        self._digest = digest
        self._modules = list(model.modules())
        self._parameters = list(model.parameters())
        self._samples = [_sample(p.detach(), spread=not digest) for p in self._parameters]
        self._identity, self._values = self._identify(), self._bits()

    def is_current(self) -> bool:
        return self._identify() == self._identity and self._bits().equal(self._values)

    def digest(self) -> str:
        return self._digest or weights_digest(self._modules[0].state_dict())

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


# Models that `pipeline()` has just loaded, and that nobody else has held. The pipeline takes its own out.
as_loaded: WeakKeyDictionary[nn.Module, str] = WeakKeyDictionary()


def _sample(tensor: torch.Tensor, spread: bool) -> torch.Tensor:
    """A view. Its step is one short of whole rows, so that it crosses the columns too."""
    if tensor.dim() == 1:
        return tensor
    if not spread:
        return tensor[0]
    if not tensor.is_contiguous():
        return tensor.diagonal()
    return tensor.view(-1)[:: max(tensor.shape[-1] * max(len(tensor) // 256, 1) - 1, 1)]
