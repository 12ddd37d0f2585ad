"""Finds the characters that are in doubt, and gathers what the model says about each in one or two passes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import torch

from plome_hf.characters import lexicon, mistakes, ngrams
from plome_hf.correction.runtime import Batch, Query, Runtime
from plome_hf.models import similarity
from plome_hf.models.modeling_plome import IMPOSSIBLE
from plome_hf.text.pieces import Piece
from plome_hf.text.tokens import CharacterIds

CANDIDATES = 10
# A position is in doubt when some candidate's logit is within this of the written character's.
DOUBT = 3.0
# The second pass reads this many characters each side of the masked one.
WINDOW = 10

_PRONOUNS = "他她它牠祂"
_PARTICLES = "的地得"
# Titles and short quotations are often names or puns.
_QUOTED = re.compile("《[^《》]*》|[“「][^“”「」]{1,6}[”」]")


@dataclass
class Rows:
    """Tensors that have a row for each of the same things."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: torch.Tensor) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def concatenate(cls, parts: Iterable[Self | None]) -> Self | None:
        """`None` if there are no rows."""
        if not (filled := [part for part in parts if part]):
            return None
        return cls(*(torch.cat([getattr(part, field.name) for part in filled]) for field in fields(cls)))


@dataclass
class Evidence(Rows):
    """A row for each position in doubt. Tensors are (doubts,), or (doubts, candidates) with the likeliest first.

    Args:
        piece, position: Which piece, and where in its text.
        margin: A candidate's log-probability less the written character's, as the model decodes.
        character_margin: The same by the character head alone.
        classes: How each candidate resembles the written character.
        pronoun, particle: Whether both are among 他她它, or among 的地得.
        meaning: The cosine of the two characters' embeddings.
        usage, usage_written: `lexicon.usage` of the candidates and of the written character, in a last dimension.
        runs, runs_written: `ngrams.measure` of them, likewise.
        precedents: `mistakes.precedents` of the candidates, likewise.
        surroundings: (doubts, 4). The piece's length, the errors expected in the rest of it and next door, and whether
            the position is in a title or a short quotation.
        masked, masked_written: The log-probabilities of the candidates and of the written character, with the
            position masked. They are zero until the second pass.
    """

    piece: torch.Tensor
    position: torch.Tensor
    candidates: torch.Tensor
    margin: torch.Tensor
    character_margin: torch.Tensor
    classes: torch.Tensor
    pronoun: torch.Tensor
    particle: torch.Tensor
    meaning: torch.Tensor
    usage: torch.Tensor
    usage_written: torch.Tensor
    runs: torch.Tensor
    runs_written: torch.Tensor
    precedents: torch.Tensor
    surroundings: torch.Tensor
    masked: torch.Tensor
    masked_written: torch.Tensor


class Examiner:
    """Questions one model. Nothing here depends on which runtime runs it."""

    def __init__(self, runtime: Runtime, ids: CharacterIds) -> None:
        self.runtime, self.model, self.ids = runtime, runtime.model, ids
        device = runtime.device
        self._columns = self.model.columns(torch.arange(self.model.config.vocab_size, device=device))
        self._pronouns, self._particles, han = (
            torch.tensor([ids.han[char] for char in group if char in ids.han], dtype=torch.long, device=device)
            for group in (_PRONOUNS, _PARTICLES, ids.han)
        )
        self._embeddings = self.model.bert.embeddings.word_embeddings.weight
        self._centre = self.model.mean_embedding()
        scripts = self.model.similarity.scripts
        leanings = (scripts == similarity.TRADITIONAL).long() - (scripts == similarity.SIMPLIFIED).long()
        self._leanings: list[int] = leanings.tolist()
        # What may never be written: row 0 in simplified text, row 1 in traditional text.
        theirs = leanings[self.model.candidate_ids]
        self._foreign = torch.stack([theirs > 0, theirs < 0]) | ~torch.isin(self.model.candidate_ids, han)

    def first_pass(self, pieces: Sequence[Piece], resemblance: str | None, batch_size: int | None) -> Evidence | None:
        """`resemblance` limits the candidates to those alike in "sound" or in "shape"."""
        queries, rows = [], []
        for number, piece in enumerate(pieces):
            ids, leaning, positions = self._read(piece)
            if positions:
                queries.append(Query(self.ids.enclose(ids), [position + 1 for position in positions]))
                rows += [(number, position, ids[position], leaning) for position in positions]
        table = torch.tensor(rows, device=self.runtime.device)
        found = self.runtime.run(
            queries, lambda batch: self._doubts(pieces, batch, table[batch.places], resemblance), batch_size
        )
        return Evidence.concatenate(found)

    def second_pass(
        self, pieces: Sequence[Piece], evidence: Evidence, rows: torch.Tensor, batch_size: int | None
    ) -> None:
        """Fills in `evidence` at `rows` by hiding each of those characters, sound and shape included."""
        places = list(zip(evidence.piece.tolist(), evidence.position.tolist(), strict=True))
        texts = {number: self.ids.encode(pieces[number].text) for number, _ in places}
        written = torch.tensor([texts[number][position] for number, position in places], device=rows.device)
        # A typo nearby would mislead, so the context is read with the first pass's fixes made.
        for (number, position), best, margin in zip(
            places, evidence.candidates[:, 0].tolist(), evidence.character_margin[:, 0].tolist(), strict=True
        ):
            if margin > 0:
                texts[number][position] = best
        queries = []
        for number, position in map(places.__getitem__, rows.tolist()):
            queries.append(self._masked(texts[number], position, position + 1))

        def record(batch: Batch) -> None:
            here = rows[batch.places]
            # [MASK] resembles nothing, so every candidate would get the same bonus.
            log_probabilities = batch.logits.float().log_softmax(-1)
            evidence.masked[here] = log_probabilities.gather(1, self._columns[evidence.candidates[here]])
            evidence.masked_written[here] = log_probabilities.gather(1, self._columns[written[here, None]])[:, 0]

        self.runtime.run(queries, record, batch_size)

    def _read(self, piece: Piece) -> tuple[list[int], int, list[int]]:
        """Its ids, how far it leans to traditional script, and the positions that the model may change."""
        ids = self.ids.encode(piece.text)
        positions = [position for position in piece.editable if piece.text[position] in self.ids.han]
        return ids, sum(map(self._leanings.__getitem__, ids)), positions

    def _masked(self, ids: list[int], start: int, end: int) -> Query:
        """Asks what belongs between `start` and `end`, from the text nearby."""
        before, after = ids[max(start - WINDOW, 0) : start], ids[end : end + WINDOW]
        return Query(self.ids.enclose([*before, self.ids.mask, *after]), [len(before) + 1])

    def _doubts(
        self, pieces: Sequence[Piece], batch: Batch, table: torch.Tensor, resemblance: str | None
    ) -> Evidence | None:
        rows = self._screen(batch, table[:, 2])
        if not len(rows):
            return None
        piece, position, written, leaning = table[rows].unbind(1)
        classes = self.runtime.classes(written)
        scores = self.model.score(batch.features[rows], batch.logits[rows], written, classes)
        own = self._columns[written[:, None]]

        banned = self._foreign[(leaning > 0).long()] | (classes == similarity.IDENTICAL)
        # Choosing the other script's form is no correction, except of a shared one (著 for 着) in simplified text.
        keeps_form = (leaning >= 0) | (self.model.similarity.scripts[written] != similarity.SHARED)
        banned |= (classes == similarity.VARIANT) & keeps_form[:, None]
        if resemblance:
            banned |= ~similarity.resembles(classes, resemblance)
        margins = (scores.characters - scores.characters.gather(1, own)).masked_fill_(banned, IMPOSSIBLE)
        decoded = self.model.decode(scores)
        decoded = (decoded - decoded.gather(1, own)).masked_fill_(banned, IMPOSSIBLE)

        doubts = (margins.amax(1).maximum(decoded.amax(1)) > -DOUBT).nonzero()[:, 0]
        if not len(doubts):
            return None
        margin, columns = decoded[doubts].topk(min(CANDIDATES, decoded.shape[1]))
        candidates, written = self.model.candidate_ids[columns], written[doubts, None]
        character_margin = margins[doubts].gather(1, columns)
        places = list(zip(piece[doubts].tolist(), position[doubts].tolist(), strict=True))
        options = [
            (pieces[number].text, index, [self.ids.characters.get(token, "") for token in tokens])
            for (number, index), tokens in zip(places, torch.cat([written, candidates], 1).tolist(), strict=True)
        ]
        usage = margin.new_tensor([lexicon.usage(*option) for option in options])
        stretches = [(text, index, index + 1, char) for text, index, chars in options for char in chars]
        runs = margin.new_tensor(ngrams.measure(stretches)).unflatten(0, usage.shape[:2])
        return Evidence(
            piece=piece[doubts],
            position=position[doubts],
            candidates=candidates,
            margin=margin,
            character_margin=character_margin,
            classes=classes[doubts].gather(1, columns),
            pronoun=torch.isin(candidates, self._pronouns) & torch.isin(written, self._pronouns),
            particle=torch.isin(candidates, self._particles) & torch.isin(written, self._particles),
            meaning=torch.cosine_similarity(
                self._embeddings[candidates] - self._centre, self._embeddings[written] - self._centre, -1
            ),
            usage=usage[:, 1:],
            usage_written=usage[:, 0],
            runs=runs[:, 1:],
            runs_written=runs[:, 0],
            precedents=margin.new_tensor([mistakes.precedents(*option) for option in options])[:, 1:],
            surroundings=margin.new_tensor(_surroundings(pieces, places, character_margin.logsumexp(1).sigmoid())),
            masked=torch.zeros_like(margin),
            masked_written=torch.zeros_like(margin[:, 0]),
        )

    def _screen(self, batch: Batch, written: torch.Tensor) -> torch.Tensor:
        """The rows that may be in doubt. Most are not, and finding those costs far less than scoring them."""
        if self.model.pinyin_head is not None and not self.model.config.pinyin_from_characters:
            # A head that stands alone can overturn any margin.
            return torch.arange(len(written), device=written.device)
        own = self._columns[written[:, None]]
        own_logits = batch.logits.gather(1, own)
        needed = own_logits[:, 0] - DOUBT
        batch.logits.scatter_(1, own, IMPOSSIBLE)
        best = batch.logits.amax(1)
        if self.model.bonus_head is None:
            rows = (best > needed).nonzero()[:, 0]
        else:
            bonus = self.model.bonus_head(batch.features)
            bonus = bonus - bonus[:, similarity.IDENTICAL, None]
            # First as if every rival had the largest bonus, and then the few that are left with their own.
            least = needed - bonus[:, : similarity.IDENTICAL].amax(1)
            rows = (best > least).nonzero()[:, 0]
            if len(rows):
                which, rivals = (batch.logits[rows] > least[rows, None]).nonzero().unbind(1)
                classes, rows = self.runtime.classes(written[rows])[which, rivals].long(), rows[which]
                rows = rows[batch.logits[rows, rivals] + bonus[rows, classes] > needed[rows]].unique()
        batch.logits.scatter_(1, own, own_logits)
        return rows


def _surroundings(pieces: Sequence[Piece], places: list[tuple[int, int]], chances: torch.Tensor) -> list[list[float]]:
    by_piece: dict[int, dict[int, float]] = defaultdict(dict)
    for (number, position), chance in zip(places, chances.tolist(), strict=True):
        by_piece[number][position] = chance
    return [
        [
            len(pieces[number].text),
            sum(by_piece[number].values()) - by_piece[number][position],
            by_piece[number].get(position - 1, 0) + by_piece[number].get(position + 1, 0),
            any(match.start() < position < match.end() for match in _QUOTED.finditer(pieces[number].text)),
        ]
        for number, position in places
    ]
