"""Runs the network on sentences, in the model's own precision or in half precision on a GPU."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from plome_hf.correction.workers import run_all
from plome_hf.models.modeling_plome import IMPOSSIBLE, PlomeForMaskedLM


class Query(NamedTuple):
    """Token ids, with [CLS] and [SEP], and the positions to predict."""

    ids: list[int]
    positions: list[int]


class Batch(NamedTuple):
    """The network's output at some positions. `places` numbers them across all the queries, in order.

    Args:
        features, logits: The head's features (positions, hidden) and raw logits (positions, candidates).
        middle: (positions, hidden), the layer that a grammar model's tagger reads. For other models it has no columns.
    """

    places: torch.Tensor
    features: torch.Tensor
    logits: torch.Tensor
    middle: torch.Tensor


class Runtime:
    """Batches by length and predicts only where asked. A subclass replaces `predict` to run the network another way."""

    def __init__(self, model: PlomeForMaskedLM, half: bool = False) -> None:
        self.model = model
        self.device = model.device
        self.half = half
        self.middle_layer: int | None = getattr(model.config, "middle_layer", None)
        self.batch_tokens = 768 if self.device.type == "cpu" else 16384
        self._classes: dict[int, torch.Tensor] = {}
        self._head: tuple[torch.Tensor, torch.Tensor] | None = None

    def run[Result](
        self, queries: Sequence[Query], use: Callable[[Batch], Result], batch_size: int | None = None
    ) -> list[Result]:
        """What `use` makes of each batch. On a CPU it is called from several threads."""
        starts = [0, *accumulate(len(query.positions) for query in queries)]
        order = sorted(range(len(queries)), key=lambda index: -len(queries[index].ids))
        batches = []
        while order:
            size = batch_size or max(self.batch_tokens // len(queries[order[0]].ids), 1)
            batches.append(order[:size])
            del order[:size]

        def work(chosen: list[int]) -> Result:
            places = [place for index in chosen for place in range(starts[index], starts[index + 1])]
            predicted = self.predict([queries[index] for index in chosen])
            return use(Batch(torch.tensor(places, device=self.device), *predicted))

        return run_all(work, batches) if self.device.type == "cpu" else list(map(work, batches))

    def predict(self, queries: list[Query]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Gives a `Batch`'s `features`, `logits` and `middle`."""
        ids, mask, wanted = (tensor.to(self.device) for tensor in padded(queries))
        self._head = self._head or self.model.candidate_head()
        with torch.autocast(self.device.type, torch.float16, enabled=self.half):
            encoded = self.model.encode(ids, attention_mask=mask)
            features = self.model.cls.predictions.transform(encoded.last_hidden_state.flatten(0, 1)[wanted])
            logits = functional.linear(features, *self._head)
        if "examined" in encoded:
            skipped = (~encoded.examined.flatten()[wanted]).nonzero()[:, 0]
            logits[skipped] = IMPOSSIBLE
            logits[skipped, self.model.columns(ids.flatten()[wanted][skipped])] = 0
        middle = (
            features[:, :0]
            if self.middle_layer is None
            else encoded.hidden_states[self.middle_layer].flatten(0, 1)[wanted]
        )
        return features.to(self.model.dtype), logits, middle.to(self.model.dtype)

    def classes(self, token_ids: torch.Tensor) -> torch.Tensor:
        """The model's similarity classes, (tokens, candidates), remembered by token."""
        ids = token_ids.tolist()
        if new := list(set(ids) - self._classes.keys()):
            rows = self.model.similarity(torch.tensor(new, device=self.device), self.model.candidate_ids)
            self._classes.update(zip(new, rows, strict=True))
        return torch.stack([self._classes[index] for index in ids])


def padded(queries: list[Query]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Ids and attention mask, (queries, length), and the wanted positions as indexes into their flattened form."""
    ids = pad_sequence([torch.tensor(query.ids) for query in queries], batch_first=True)
    mask = torch.arange(ids.shape[1]) < torch.tensor([len(query.ids) for query in queries])[:, None]
    wanted = [row * ids.shape[1] + position for row, query in enumerate(queries) for position in query.positions]
    return ids, mask.long(), torch.tensor(wanted)
