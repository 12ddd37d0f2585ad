"""Finds where a character may be missing, extra or out of order, and gathers what a grammar model says about each."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.nn import functional

from plome_hf.correction.evidence import CANDIDATES, DOUBT, Evidence, Examiner, Rows
from plome_hf.correction.runtime import Batch, Query, Runtime
from plome_hf.models.modeling_plome import IMPOSSIBLE
from plome_hf.models.modeling_seq2edit import APPEND, DELETE, KEEP, OPERATIONS, Seq2EditForMaskedLM
from plome_hf.text.edits import apply_edits
from plome_hf.text.pieces import Piece
from plome_hf.text.tags import Tag, as_edit
from plome_hf.text.tokens import CharacterIds

# An operation is in doubt above this probability.
LEAST_CHANCE = 0.08
# The tagger's say in what to insert, beside the masked pass's 1. It knows what people drop, and BERT what fits.
_TAGGER_WEIGHT = 0.3


@dataclass
class Slips(Rows):
    """A row for each operation in doubt. Tensors are (doubts,), or (doubts, candidates) with the likeliest first.

    Args:
        piece, place: Which piece, and the tag's place in it: 0 for its start, 1 for its first character.
        odds: The operation's log-odds.
        candidates, character: What an append might write, and the log-probabilities. Other operations have one
            candidate, of log-probability 0.
        masked: The log-probability, behind a mask, of each candidate, or else of the character that was masked.
            These three are zero until `guess` or `verify` fills them in.
        state: (doubts, tagger size), from which the candidates come.
    """

    piece: torch.Tensor
    place: torch.Tensor
    operation: torch.Tensor
    odds: torch.Tensor
    candidates: torch.Tensor
    character: torch.Tensor
    masked: torch.Tensor
    state: torch.Tensor
    is_traditional: torch.Tensor


class SlipExaminer(Examiner):
    """Questions a grammar model. One run of the network serves its replacements and its other operations."""

    model: Seq2EditForMaskedLM

    def __init__(self, runtime: Runtime, ids: CharacterIds) -> None:
        super().__init__(runtime, ids)
        weight, bias = self.model.candidate_head()
        head = self.model.append_head
        self._append = weight @ head.weight, weight @ head.bias + bias

    def examine(
        self, pieces: Sequence[Piece], resemblance: str | None, batch_size: int | None
    ) -> tuple[Evidence | None, Slips | None]:
        """The first pass, over every token."""
        queries, rows = [], []
        for number, piece in enumerate(pieces):
            tokens, leaning, positions = self._read(piece)
            ids, editable = self.ids.enclose(tokens), set(positions)
            queries.append(Query(ids, list(range(len(ids)))))
            rows += [
                (number, position, token, leaning, position in editable, position < len(piece.text))
                for position, token in enumerate(ids, -1)
            ]
        table = torch.tensor(rows, device=self.runtime.device)

        def read(batch: Batch) -> tuple[Evidence | None, Slips]:
            here = table[batch.places]
            editable = here[:, 4].nonzero()[:, 0]
            spelling = Batch(*(part[editable] for part in batch))
            evidence = self._doubts(pieces, spelling, here[editable, :4], resemblance) if len(editable) else None
            return evidence, self._slips(batch, here)

        evidence, slips = zip(*self.runtime.run(queries, read, batch_size), strict=True)
        return Evidence.concatenate(evidence), Slips.concatenate(slips)

    def guess(self, slips: Slips) -> None:
        """Fills in the candidates from the tagger alone, in place of `verify`."""
        for rows in torch.arange(len(slips), device=slips.piece.device).split(self.runtime.batch_tokens):
            columns, slips.character[rows] = self._rank(self._tagged(slips.state[rows]), slips[rows])
            slips.candidates[rows] = self.model.candidate_ids[columns]

    def verify(self, pieces: Sequence[Piece], slips: Slips, batch_size: int | None) -> None:
        """Fills in `slips` by masking each gap, each character to delete, and the one that each swap puts first."""
        queries, written = [], []
        for number, place, operation in torch.stack([slips.piece, slips.place, slips.operation], 1).tolist():
            text = pieces[number].text
            ids = self.ids.encode(
                apply_edits(text, [as_edit(text, place, Tag(OPERATIONS[operation]))] * (operation > DELETE))
            )
            queries.append(self._masked(ids, place - (operation != APPEND), place))
            written.append(ids[place - 1])
        columns = self._columns[slips.piece.new_tensor(written)].clamp(min=0)

        def record(batch: Batch) -> None:
            rows, here = batch.places, slips[batch.places]
            masked = batch.logits.float().log_softmax(-1)
            chosen, slips.character[rows] = self._rank(masked + _TAGGER_WEIGHT * self._tagged(here.state), here)
            chosen = chosen.where(here.operation[:, None] == APPEND, columns[rows, None])
            slips.candidates[rows], slips.masked[rows] = self.model.candidate_ids[chosen], masked.gather(1, chosen)

        self.runtime.run(queries, record, batch_size)

    def _slips(self, batch: Batch, table: torch.Tensor) -> Slips:
        piece, position, _, leaning, editable, has_tag = table.unbind(1)
        states = self.model.gap_states(batch.features, batch.middle)
        chances = self.model.operation_head(states).float().softmax(-1)
        chances[:, KEEP] = 0
        chances[:, APPEND] *= has_tag
        chances[:, DELETE:] *= editable[:, None]
        rows, operation = (chances > LEAST_CHANCE).nonzero().unbind(1)
        nothing = chances.new_zeros(len(rows), min(CANDIDATES, len(self.model.candidate_ids)))
        return Slips(
            piece=piece[rows],
            place=position[rows] + 1,
            operation=operation,
            odds=chances[rows, operation].logit(1e-6),
            candidates=nothing.long(),
            character=nothing,
            masked=nothing,
            state=states[rows],
            is_traditional=leaning[rows] > 0,
        )

    def _tagged(self, states: torch.Tensor) -> torch.Tensor:
        return functional.linear(states, *self._append).float()

    def _rank(self, logits: torch.Tensor, slips: Slips) -> tuple[torch.Tensor, torch.Tensor]:
        """The best columns to append in each row's script, and `Slips.character`."""
        allowed = logits.masked_fill(self._foreign[slips.is_traditional.long()], 2 * IMPOSSIBLE)
        character, columns = allowed.log_softmax(-1).topk(slips.character.shape[1])
        only_first = character.new_full(character.shape[1:], IMPOSSIBLE).index_fill_(0, columns.new_zeros(1), 0)
        return columns, character.where(slips.operation[:, None] == APPEND, only_first)

    def _screen(self, batch: Batch, written: torch.Tensor) -> torch.Tensor:
        rows = super()._screen(batch, written)
        if self.model.pointer is None:
            return rows
        _, gate = self.model.pointer(batch.features, self.model.confusion_members(written))
        return torch.cat([rows, (gate[:, 0] > -DOUBT).nonzero()[:, 0]]).unique()
