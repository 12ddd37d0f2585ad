"""Starts a new PLOME from a BERT checkpoint and the character tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any

import torch
from transformers import AutoTokenizer, BertForMaskedLM, PreTrainedTokenizerFast

from plome_hf.characters import sounds, tables
from plome_hf.models import similarity
from plome_hf.models.configuration_plome import PlomeConfig
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.text.tokens import CharacterIds, character_tokenizer

_RELATIONS = {
    sounds.Sound.UNRELATED: similarity.UNRELATED,
    sounds.Sound.NEAR: similarity.NEAR,
    sounds.Sound.FUZZY: similarity.FUZZY,
    sounds.Sound.SAME: similarity.SAME_SYLLABLE,
}
_SCRIPTS = {"shared": similarity.SHARED, "simplified": similarity.SIMPLIFIED, "traditional": similarity.TRADITIONAL}


class _Bert(BertForMaskedLM):
    _keys_to_ignore_on_load_unexpected = ["pooler", "seq_relationship"]


def from_bert(checkpoint: str | PathLike[str], **settings: Any) -> tuple[PlomeForMaskedLM, PreTrainedTokenizerFast]:
    """An untrained PLOME and its tokenizer, from any BERT-shaped Chinese checkpoint. `settings` go to `PlomeConfig`.

    >>> model, tokenizer = from_bert("hfl/chinese-macbert-base", shape_source="chaizi")
    """
    if unknown := [name for name in settings if not hasattr(PlomeConfig(), name)]:
        raise ValueError(f"PlomeConfig has no setting named {', '.join(unknown)}.")
    bert = load_bert(checkpoint)
    tokenizer = _tokenizer(AutoTokenizer.from_pretrained(checkpoint).get_vocab(), bert.config.max_position_embeddings)
    han = CharacterIds(tokenizer).han
    if not han:
        raise ValueError(f"The vocabulary of {checkpoint} has no Han characters. Start from a Chinese checkpoint.")
    inherited = bert.config.to_diff_dict()
    for name in ("model_type", "architectures", "transformers_version"):
        inherited.pop(name, None)
    inherited.update(num_han=len(han), mask_token_id=tokenizer.mask_token_id)
    model = PlomeForMaskedLM(PlomeConfig(**inherited | settings))
    model.load_state_dict(bert.state_dict(), strict=False)
    fill_tables(model, han)
    return model.eval(), tokenizer


def load_bert(checkpoint: str | PathLike[str], **hub_options: Any) -> BertForMaskedLM:
    """Loads the encoder and its masked-LM head, or fails: neither may silently start at random."""
    loaded: Any = _Bert.from_pretrained(checkpoint, dtype=torch.float32, output_loading_info=True, **hub_options)
    bert, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise ValueError(
            f"{checkpoint} lacks {len(missing)} of BERT's weights, such as {missing[0]}. "
            "Start from a BERT-shaped checkpoint that has its masked-LM head."
        )
    return bert


@torch.no_grad()
def fill_tables(model: PlomeForMaskedLM, han: Mapping[str, int]) -> None:
    """Writes the character tables into the model's buffers. `han` maps characters to token ids."""
    ids = torch.tensor(list(han.values()))

    def fill(table: torch.Tensor, row: Callable[[str], Iterable[int]], keep_last: bool = False) -> None:
        table = table.view(len(table), -1)
        padding = [0] * table.shape[1]
        rows = [
            [*padding, *row(char)][-len(padding) :] if keep_last else [*row(char), *padding][: len(padding)]
            for char in han
        ]
        table[ids] = torch.tensor(rows, dtype=table.dtype)

    syllables = {syllable: index for index, syllable in enumerate(sounds.all_syllables(), 1)}
    if model.config.num_han:
        model.candidate_ids.copy_(ids.sort().values)
    for table in (model.syllable_ids, model.similarity.readings):
        fill(table, lambda char: map(syllables.__getitem__, tables.syllables(char)))

    if "pinyin" in model.spelling:
        letters = {char: "".join(tables.syllables(char)[:1]) for char in han}
        fill(
            model.get_buffer("spelling.pinyin.symbols"),
            lambda char: (ord(c) - ord("a") + 1 for c in letters[char]),
            True,
        )
    if "strokes" in model.spelling:
        strokes = tables.strokes if model.config.shape_source == "strokes" else tables.chaizi_strokes
        fill(model.get_buffer("spelling.strokes.symbols"), lambda char: map(int, strokes(char)), True)

    look_alikes = _mutual_look_alikes(han)
    fill(model.similarity.look_alikes, lambda char: (han[other] for other in look_alikes[char]))
    fill(model.similarity.variants, lambda char: (han[form] for form in tables.variants(char) if form in han))
    fill(model.similarity.tones, lambda char: (int(reading[-1]) for reading in tables.readings(char)))
    fill(model.similarity.scripts, lambda char: [_SCRIPTS[tables.script(char)]])
    relations = [[_RELATIONS[sounds.relation(first, second)] for second in syllables] for first in syllables]
    model.similarity.syllable_relations[1 : len(syllables) + 1, 1 : len(syllables) + 1] = torch.tensor(relations)


def _mutual_look_alikes(han: Mapping[str, int]) -> dict[str, list[str]]:
    """Orders each character's look-alikes by the better of the two ranks that a pair give each other."""
    ranks: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for char in han:
        for rank, other in enumerate(tables.similar_shapes(char)):
            if other in han:
                ranks[char].append((rank, other))
                # A common character is in the lists of many rare ones, which must not crowd out its own.
                ranks[other].append((rank + (0.5 if tables.frequency(char) > 500 else 10.5), char))
    return {char: list(dict.fromkeys(other for _, other in sorted(ranks[char]))) for char in han}


def _tokenizer(vocabulary: dict[str, int], max_length: int) -> PreTrainedTokenizerFast:
    # BERT has no token for a space, so a spare one takes that role.
    if " " not in vocabulary and "[unused1]" in vocabulary:
        vocabulary[" "] = vocabulary.pop("[unused1]")
    return PreTrainedTokenizerFast(
        tokenizer_object=character_tokenizer(vocabulary),
        model_max_length=max_length,
        **{f"{name}_token": f"[{name.upper()}]" for name in ("unk", "sep", "pad", "cls", "mask")},
    )
