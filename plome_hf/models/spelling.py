"""The phonic and shape embeddings: a GRU over a character's letters or strokes."""

import torch
from torch import nn


class SpellingEncoder(nn.Module):
    """Reads each token's left-padded row of `symbols` and returns the last state.

    The cell is TensorFlow's, as in the authors' code: the reset gate scales the state before the recurrent matrix.
    `torch.nn.GRU` scales it afterwards, and no rearrangement of weights makes the two agree.
    """

    def __init__(self, vocab_size: int, length: int, num_symbols: int, input_size: int, state_size: int) -> None:
        super().__init__()
        self.symbols = nn.Buffer(torch.zeros(vocab_size, length, dtype=torch.uint8))
        self.embedding = nn.Embedding(num_symbols, input_size)
        self.gates = nn.Linear(input_size + state_size, 2 * state_size)
        self.candidate = nn.Linear(input_size + state_size, state_size)

    def forward(self, token_ids: torch.Tensor) -> torch.Tensor:
        """(tokens,) to (tokens, state_size)."""
        steps = self.embedding(self.symbols[token_ids].long())
        state = steps.new_zeros(steps.shape[0], self.candidate.out_features)
        for step in steps.unbind(1):
            reset, update = self.gates(torch.cat([step, state], -1)).sigmoid().chunk(2, -1)
            candidate = self.candidate(torch.cat([step, reset * state], -1)).tanh()
            state = update * state + (1 - update) * candidate
        return state
