"""PLOME (Liu et al., ACL 2021): BERT with phonic and shape embeddings, a pinyin head and joint decoding."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional
from transformers import initialization
from transformers.models.bert.modeling_bert import BertModel, BertOnlyMLMHead, BertPreTrainedModel
from transformers.utils import ModelOutput

from .configuration_plome import PlomeConfig
from .similarity import NUM_CLASSES, SimilarityTables, initial_bonus
from .spelling import SpellingEncoder

IGNORED = -100
# The logit of what cannot be predicted. It is finite, and small enough for float16 even when added to itself.
IMPOSSIBLE = -1e4


@dataclass
class PlomeOutput(ModelOutput):
    """What `PlomeForMaskedLM` returns. A `Trainer` training step gets the loss alone.

    Args:
        logits: (batch, length, vocabulary). The joint log-probabilities, or `char_logits` without joint decoding.
        char_logits: (batch, length, vocabulary).
        pinyin_logits: (batch, length, syllables).
        detection_logits: (batch, length). With a detection head, the log-odds that a character is wrong.
        predicted_ids: (batch, length). `logits.argmax(-1)`, given labels: all that evaluation needs to keep.
        source_ids: (batch, length). The input, given labels.
    """

    loss: torch.Tensor | None = None
    logits: torch.Tensor | None = None
    char_logits: torch.Tensor | None = None
    pinyin_logits: torch.Tensor | None = None
    detection_logits: torch.Tensor | None = None
    predicted_ids: torch.Tensor | None = None
    source_ids: torch.Tensor | None = None
    hidden_states: tuple[torch.Tensor, ...] | None = None
    attentions: tuple[torch.Tensor, ...] | None = None


class Scores(NamedTuple):
    """Both heads' logits at some positions: (positions, candidates) and (positions, syllables)."""

    characters: torch.Tensor
    syllables: torch.Tensor | None


class PlomeForMaskedLM(BertPreTrainedModel):
    """Predicts the true character, and its syllable, at every position.

    >>> model = AutoModelForMaskedLM.from_pretrained("plome")
    >>> tokenizer = AutoTokenizer.from_pretrained("plome")
    >>> ids = model(**tokenizer("请准时参家会议。", return_tensors="pt")).logits.argmax(-1)
    >>> tokenizer.decode(ids[0], skip_special_tokens=True)
    '请准时参加会议。'
    """

    config: PlomeConfig
    config_class = PlomeConfig
    _output_class = PlomeOutput
    _tied_weights_keys = {
        "cls.predictions.decoder.weight": "bert.embeddings.word_embeddings.weight",
        "cls.predictions.decoder.bias": "cls.predictions.bias",
    }

    def __init__(self, config: PlomeConfig) -> None:
        super().__init__(config)
        self.bert = BertModel(config, add_pooling_layer=False)
        self.cls = BertOnlyMLMHead(config)
        if not config.head_transform:
            self.cls.predictions.add_module("transform", nn.Identity())

        self.spelling = nn.ModuleDict()
        width = 0
        for name, used, length, symbols, size in (
            ("pinyin", config.use_pinyin, config.max_letters, config.num_letters, config.pinyin_gru_size),
            ("strokes", config.use_strokes, config.max_strokes, config.num_stroke_types, config.stroke_gru_size),
        ):
            if used:
                self.spelling[name] = SpellingEncoder(config.vocab_size, length, symbols, config.gru_input_size, size)
                width += size
        projected = width and config.gru_output_scale is not None
        self.spelling_projection = nn.Linear(width, config.hidden_size, bias=False) if projected else None
        self.pinyin_head = nn.Linear(config.hidden_size, config.num_syllables) if config.use_pinyin_head else None
        self.detection_head = nn.Linear(config.hidden_size, 1) if config.use_detection_head else None
        self.bonus_head = nn.Linear(config.hidden_size, NUM_CLASSES) if config.use_similarity_bonus else None

        self.similarity = SimilarityTables(config.vocab_size, config.num_syllables)
        self.candidate_ids = nn.Buffer(torch.arange(config.num_han or config.vocab_size))
        # The paper's indicator matrix, stored as the column of each token's 1.
        self.syllable_ids = nn.Buffer(torch.zeros(config.vocab_size, dtype=torch.long))
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        """What PLOME adds starts with no effect, or a helpful one, so that training begins where BERT is."""
        super()._init_weights(module)
        if isinstance(module, SpellingEncoder | SimilarityTables):
            for table in module.buffers():
                initialization.zeros_(table)
            if isinstance(module, SpellingEncoder):
                # TensorFlow's defaults. Children are initialised before their parent, so these prevail.
                initialization.normal_(module.embedding.weight)
                initialization.xavier_uniform_(module.gates.weight)
                initialization.xavier_uniform_(module.candidate.weight)
                initialization.ones_(module.gates.bias)
        elif module is self:
            initialization.copy_(self.candidate_ids, torch.arange(len(self.candidate_ids)))
            initialization.zeros_(self.syllable_ids)
        elif isinstance(module, nn.Linear):
            if module in (self.spelling_projection, self.bonus_head) or (
                module is self.pinyin_head and self.config.pinyin_from_characters
            ):
                initialization.zeros_(module.weight)
            if module is self.bonus_head:
                initialization.copy_(module.bias, initial_bonus())

    def get_output_embeddings(self) -> nn.Linear:
        return self.cls.predictions.decoder

    def embed(self, token_ids: torch.Tensor) -> torch.Tensor:
        """(tokens,) to (tokens, hidden): the character, phonic and shape embeddings, summed."""
        embeddings = self.bert.embeddings.word_embeddings(token_ids)
        states = [encoder(token_ids) for encoder in self.spelling.values()]
        if self.spelling_projection is None:
            return sum(states, embeddings)
        return embeddings + self.spelling_projection(torch.cat(states, -1)) * self.config.gru_output_scale

    def embed_batch(self, input_ids: torch.Tensor) -> torch.Tensor:
        """(batch, length) to (batch, length, hidden). The GRUs run once for each distinct token."""
        distinct, inverse = input_ids.unique(return_inverse=True)
        return functional.embedding(inverse, self.embed(distinct))

    def embed_vocabulary(self) -> torch.Tensor:
        """(vocabulary, hidden): `embed` of every token, for runtimes that look embeddings up."""
        tokens = torch.arange(self.config.vocab_size, device=self.device)
        return torch.cat([self.embed(chunk) for chunk in tokens.split(1024)])

    def encode(self, input_ids: torch.Tensor, **inputs: Any) -> Any:
        """`BertModel`'s output. A subclass that skips some positions adds `examined`, (batch, length), to it."""
        return self.bert(inputs_embeds=self.embed_batch(input_ids), return_dict=True, **inputs)

    def columns(self, token_ids: torch.Tensor) -> torch.Tensor:
        """Each token's place among the candidates, or `IGNORED`."""
        places = torch.full_like(self.syllable_ids, IGNORED)
        places[self.candidate_ids] = torch.arange(self.candidate_ids.shape[0], device=places.device)
        return places[token_ids]

    def is_open(self, token_ids: torch.Tensor) -> torch.Tensor:
        """Whether the model predicts at a position with this input. Elsewhere it copies."""
        return (self.columns(token_ids) != IGNORED) | (token_ids == (self.config.mask_token_id or IGNORED))

    def meanings(self) -> torch.Tensor:
        """(vocabulary, hidden) unit vectors, whose products tell how alike two characters are in use."""
        return functional.normalize(self.bert.embeddings.word_embeddings.weight.detach() - self.mean_embedding())

    def mean_embedding(self) -> torch.Tensor:
        """(hidden,): what the candidates' embeddings have in common."""
        return self.bert.embeddings.word_embeddings.weight.detach()[self.candidate_ids].float().mean(0)

    def candidate_head(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The character head's weight (candidates, hidden) and bias (candidates,)."""
        decoder = self.get_output_embeddings()
        return decoder.weight[self.candidate_ids], decoder.bias[self.candidate_ids]

    def score(
        self, features: torch.Tensor, logits: torch.Tensor, token_ids: torch.Tensor, classes: torch.Tensor | None = None
    ) -> Scores:
        """Completes both heads.

        Args:
            features: (positions, hidden), after the head's transform.
            logits: (positions, candidates), from `candidate_head`.
            token_ids: (positions,), the input there.
            classes: (positions, candidates), from `similarity`, if the caller has them already.
        """
        characters = self._score_characters(features, logits, token_ids, classes)
        if self.pinyin_head is None:
            return Scores(characters, None)
        syllables = self.pinyin_head(features).float()
        if self.config.pinyin_from_characters:
            index = self.syllable_ids[self.candidate_ids].expand_as(characters)
            summed = torch.zeros_like(syllables).scatter_add(1, index, characters.detach().softmax(-1))
            syllables = syllables + (summed + 1e-20).log()
        return Scores(characters, syllables)

    def decode(self, scores: Scores) -> torch.Tensor:
        """(positions, candidates): the log of `p_char * (p_pinyin @ I.T)`, normalised, under joint decoding."""
        if scores.syllables is None or not self.config.joint_decoding:
            return scores.characters
        index = self.syllable_ids[self.candidate_ids].expand_as(scores.characters)
        return (scores.characters + scores.syllables.gather(1, index)).log_softmax(-1)

    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        token_type_ids: torch.Tensor | None = None,
        position_ids: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        num_items_in_batch: torch.Tensor | int | None = None,
        source: None = None,
        target: None = None,
        text: None = None,
        **kwargs: Any,
    ) -> PlomeOutput | tuple[torch.Tensor, ...]:
        """Runs on ids of shape (batch, length).

        Args:
            position_ids: To pack sentences into a row, restart these at 0 for each and pass no `attention_mask`.
            labels: The true token ids, -100 where unscored. Syllable targets are looked up from them.
            num_items_in_batch: What to divide the summed loss by. `Trainer` passes it, for gradient accumulation.
            source, target, text: Never pass these. `Trainer` drops the dataset columns that are not named here
                before its collator sees them.
            kwargs: Passed to `BertModel`.
        """
        if input_ids is None or any(raw is not None for raw in (source, target, text)):
            raise ValueError(
                "PLOME reads input_ids, not raw text or embeddings. "
                "With Trainer, pass data_collator=plome_hf.DataCollatorForCorrection(tokenizer)."
            )
        with_states = kwargs.get("output_hidden_states", self.config.output_hidden_states)
        as_tuple = kwargs.pop("return_dict", self.config.return_dict) is False
        kwargs.pop("inputs_embeds", None)  # PEFT always passes it, as None.
        encoded = self.encode(
            input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids, position_ids=position_ids, **kwargs
        )

        active = self.is_open(input_ids) & encoded.get("examined", True)
        loss_only = self.training and num_items_in_batch is not None
        if labels is not None and loss_only:
            active &= labels != IGNORED
        features = self.cls.predictions.transform(encoded.last_hidden_state[active])
        scores = self.score(features, functional.linear(features, *self.candidate_head()), input_ids[active])
        if self.config.calibration and scores.characters.requires_grad:
            scores.characters.register_hook(self._discard_calibration)

        outputs = {}
        if labels is not None:
            count = self._count_labels(labels, active) if num_items_in_batch is None else num_items_in_batch
            summed = self._summed_loss(encoded, scores, input_ids, labels, active)
            outputs["loss"] = summed / torch.as_tensor(count).clamp(min=1)
        if labels is None or not loss_only:
            outputs |= self._outputs(encoded, scores, input_ids, active)
            if labels is not None:
                outputs |= {"predicted_ids": self._predicted_ids(outputs), "source_ids": input_ids}
        states = encoded.hidden_states if with_states else None  # A subclass may have asked for them itself.
        output = self._output_class(**outputs, hidden_states=states, attentions=encoded.attentions)
        return output.to_tuple() if as_tuple else output

    def _discard_calibration(self, _gradient: torch.Tensor) -> None:
        """It was fitted to weights that are about to change, and would veto what they are being taught."""
        self.config.calibration = None

    def _score_characters(
        self, features: torch.Tensor, logits: torch.Tensor, token_ids: torch.Tensor, classes: torch.Tensor | None
    ) -> torch.Tensor:
        if self.bonus_head is None:
            return logits.float()
        if classes is None:
            distinct, inverse = token_ids.unique(return_inverse=True)
            classes = self.similarity(distinct, self.candidate_ids)[inverse]
        return logits.float() + self.bonus_head(features).float().gather(1, classes.long())

    def _count_labels(self, labels: torch.Tensor, active: torch.Tensor) -> torch.Tensor:
        return (self._label_columns(labels[active]) != IGNORED).sum()

    def _predicted_ids(self, outputs: dict[str, torch.Tensor]) -> torch.Tensor:
        return outputs["logits"].argmax(-1)

    def _summed_loss(
        self, encoded: Any, scores: Scores, input_ids: torch.Tensor, labels: torch.Tensor, active: torch.Tensor
    ) -> torch.Tensor:
        columns = self._label_columns(labels[active])
        loss = functional.cross_entropy(scores.characters, columns, reduction="sum")
        if scores.syllables is not None:
            syllables = self.syllable_ids[labels[active].clamp(min=0)].masked_fill(columns == IGNORED, IGNORED)
            pinyin_loss = functional.cross_entropy(scores.syllables, syllables, reduction="sum")
            loss = loss + self.config.pinyin_loss_weight * pinyin_loss
        if self.detection_head is not None:
            # Unscored characters count too, as correct ones.
            judged = (self.columns(input_ids) != IGNORED) & (input_ids != self.config.pad_token_id)
            wrong = ((labels != IGNORED) & (labels != input_ids))[judged].float()
            logits = self.detection_head(encoded.last_hidden_state[judged])[:, 0].float()
            loss = loss + functional.binary_cross_entropy_with_logits(logits, wrong, reduction="sum")
        return loss

    def _label_columns(self, labels: torch.Tensor) -> torch.Tensor:
        return self.columns(labels.clamp(min=0)).masked_fill(labels == IGNORED, IGNORED)

    def _outputs(
        self, encoded: Any, scores: Scores, input_ids: torch.Tensor, active: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        """Lays the scores out over all positions and the whole vocabulary. Other positions copy their input."""
        rows = active.flatten().nonzero()

        def spread(values: torch.Tensor, columns: torch.Tensor, copied: torch.Tensor, width: int) -> torch.Tensor:
            full = values.new_full((input_ids.numel(), width), IMPOSSIBLE)
            full.scatter_(1, copied.reshape(-1, 1), (active.reshape(-1, 1) * IMPOSSIBLE).to(full.dtype))
            full[rows, columns] = values
            return full.view(*input_ids.shape, width)

        characters = spread(scores.characters, self.candidate_ids, input_ids, self.config.vocab_size)
        outputs = {"logits": characters, "char_logits": characters}
        if scores.syllables is not None:
            every = torch.arange(self.config.num_syllables, device=input_ids.device)
            outputs["pinyin_logits"] = spread(scores.syllables, every, self.syllable_ids[input_ids], len(every))
            if self.config.joint_decoding:
                outputs["logits"] = spread(self.decode(scores), self.candidate_ids, input_ids, self.config.vocab_size)
        if self.detection_head is not None:
            outputs["detection_logits"] = self.detection_head(encoded.last_hidden_state)[..., 0]
        return outputs
