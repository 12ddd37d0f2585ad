"""Notices when a model's weights have changed in memory."""

import torch
from torch import nn


class Snapshot:
    """Cheap enough to check before every call.

    PyTorch counts in-place changes, but not those made through `.data`, as PEFT's merging does. So vectors are also
    compared whole, and matrices along a diagonal that crosses every row.
    """

    def __init__(self, model: nn.Module) -> None:
        self._model = model
        self._identity, self._values = self._take()

    def is_current(self) -> bool:
        identity, values = self._take()
        return identity == self._identity and values.equal(self._values)

    def _take(self) -> tuple[list[tuple[int, int]], torch.Tensor]:
        parameters = list(self._model.parameters())
        identity = [(p.data_ptr(), 0 if p.is_inference() else p._version) for p in parameters]
        samples = [p if p.dim() == 1 else _across_rows(p) for p in parameters]
        return identity, torch.cat(samples).nan_to_num()


def _across_rows(matrix: torch.Tensor) -> torch.Tensor:
    return matrix.flatten()[:: max(matrix.shape[-1] - 1, 1)]
