"""The confusion-set pointer: attention over the characters that the input is easily written for, and its gate."""

import torch
from torch import nn
from torch.nn import functional

NO_MEMBER = -1


class ConfusionPointer(nn.Module):
    def __init__(self, num_candidates: int, hidden_size: int, size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(num_candidates, size)
        self.to_query = nn.Linear(hidden_size, size, bias=False)
        self.to_key = nn.Linear(size, size, bias=False)
        self.to_value = nn.Linear(size, size, bias=False)
        self.gate = nn.Linear(size, 1)

    def forward(self, features: torch.Tensor, members: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Gives log-probabilities (positions, set size), and the log-odds (positions, 1) of the pointer's share.

        Args:
            features: (positions, hidden).
            members: (positions, set size) places among the candidates, padded with `NO_MEMBER`.
        """
        absent = members == NO_MEMBER
        # The projections are linear, so they are applied once a position and not once a member.
        query = functional.linear(self.to_query(features), self.to_key.weight.T)
        gating = (self.gate.weight @ self.to_value.weight).expand_as(query)
        embedded = functional.embedding(members.clamp(min=0), self.embedding.weight.to(query.dtype))
        scores, gates = (torch.stack([query, gating], 1) @ embedded.mT).float().unbind(1)
        attention = scores.masked_fill(absent, -1e4).log_softmax(-1)
        gate = (attention.exp() * gates).sum(1, keepdim=True) + self.gate.bias
        return attention, gate.masked_fill(absent[:, :1], -1e4)
