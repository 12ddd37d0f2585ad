"""A linear-chain conditional random field."""

import torch
from torch import nn


class LinearChainCrf(nn.Module):
    """Works on `emissions` (sentences, length, tags) with a `mask` (sentences, length) that is true from the start."""

    def __init__(self, num_tags: int) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(num_tags))
        self.transitions = nn.Parameter(torch.zeros(num_tags, num_tags))
        self.end = nn.Parameter(torch.zeros(num_tags))

    def forward(self, emissions: torch.Tensor, mask: torch.Tensor, tags: torch.Tensor) -> torch.Tensor:
        """(sentences,): the log-likelihood of `tags`."""
        steps = emissions.gather(2, tags[..., None])[..., 0]
        steps = steps + torch.cat([self.start[tags[:, :1]], self.transitions[tags[:, :-1], tags[:, 1:]]], 1)
        path = (steps * mask).sum(1) + self.end[tags.gather(1, mask.sum(1, keepdim=True) - 1)[:, 0]]

        totals = self.start + emissions[:, 0]
        for step in range(1, emissions.shape[1]):
            extended = (totals[..., None] + self.transitions).logsumexp(1) + emissions[:, step]
            totals = torch.where(mask[:, step, None], extended, totals)
        return path - (totals + self.end).logsumexp(1)

    @torch.no_grad()
    def best_path(self, emissions: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """(sentences, length): the likeliest tags, by Viterbi's algorithm, and 0 outside the mask."""
        best = self.start + emissions[:, 0]
        stay = torch.arange(emissions.shape[2], device=emissions.device)
        pointers = []
        for step in range(1, emissions.shape[1]):
            extended, previous = (best[..., None] + self.transitions).max(1)
            best = torch.where(mask[:, step, None], extended + emissions[:, step], best)
            pointers.append(torch.where(mask[:, step, None], previous, stay))
        path = [(best + self.end).argmax(1, keepdim=True)]
        for previous in reversed(pointers):
            path.append(previous.gather(1, path[-1]))
        return torch.cat(path[::-1], 1) * mask
