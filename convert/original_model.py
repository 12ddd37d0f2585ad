"""Builds the authors' network, as an ordinary `PlomeForMaskedLM`, from their variables and tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedTokenizerFast

from convert.original_tables import MAX_LETTERS, MAX_STROKES, NUM_SYLLABLES, Tables
from plome_hf import PlomeConfig, PlomeForMaskedLM
from plome_hf.pretrained.from_bert import fill_tables
from plome_hf.text.tokens import CharacterIds, character_tokenizer

# Parts of our parameters' names and the authors' words for them, replaced in this order.
_RENAMES = {
    "bert.": "bert/bert/",
    "_embeddings.weight": "_embeddings",
    "layer.": "layer_",
    "LayerNorm.weight": "LayerNorm/gamma",
    "LayerNorm.bias": "LayerNorm/beta",
    "spelling.pinyin.embedding.weight": "py_emb/zimu_emb",
    "spelling.pinyin.": "py_emb/GRU/rnn/gru_cell/",
    "spelling.strokes.embedding.weight": "sk_emb/zisk_emb",
    "spelling.strokes.": "sk_emb/GRU/rnn/gru_cell/",
    "cls.predictions.decoder.weight": "loss/output_weights",
    "cls.predictions.decoder.bias": "loss/output_bias",
    "pinyin_head.weight": "loss/output_py_weights",
    "pinyin_head.bias": "loss/output_py_bias",
    ".weight": "/kernel",
    ".": "/",
}
# BERT's, with no counterpart: the authors have no token types, and an untied decoder reads only its own bias.
_ZEROED = ("bert.embeddings.token_type_embeddings.weight", "cls.predictions.bias")

SIZES = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "max_position_embeddings",
)
_SETTINGS = (*SIZES, "hidden_act", "hidden_dropout_prob", "attention_probs_dropout_prob", "initializer_range")


@torch.no_grad()
def build(
    variables: Mapping[str, np.ndarray], bert_config: Mapping[str, Any], tables: Tables
) -> tuple[PlomeForMaskedLM, PreTrainedTokenizerFast]:
    """`variables` are a checkpoint's, by name, without the optimiser's. Any that does not fit is an error."""
    if bert_config["vocab_size"] != len(tables.vocabulary):
        raise ValueError(
            f"The vocabulary has {len(tables.vocabulary)} tokens, but vocab_size is {bert_config['vocab_size']}. "
            "Use the vocab.txt and bert_config.json that came with the pre-trained checkpoint."
        )
    has_syllable_head = any(name.startswith("loss/output_py_") for name in variables)
    model = PlomeForMaskedLM(_config(bert_config, has_syllable_head))
    parameters = {_their_name(name): weight for name, weight in model.named_parameters() if name not in _ZEROED}
    # A kernel is inputs by outputs. These are views, so writing to them fills the model.
    weights = {name: weight.T if name.endswith("/kernel") else weight for name, weight in parameters.items()}
    _check(variables, weights, _constants(tables), model.config.hidden_size)
    for name, weight in weights.items():
        weight.copy_(torch.tensor(variables[name]))
    for name in _ZEROED:
        model.get_parameter(name).zero_()

    tokenizer = _tokenizer(tables.vocabulary, model.config.max_position_embeddings)
    # The pipeline tells kinds of edit and scripts by our tables, but the network must read what it was trained on.
    fill_tables(model, CharacterIds(tokenizer).han)
    model.syllable_ids.copy_(tables.pinyin.ids)
    for name, spellings in (("pinyin", tables.pinyin), ("strokes", tables.strokes)):
        model.get_buffer(f"spelling.{name}.symbols").copy_(spellings.symbols[spellings.ids])
    return model.eval(), tokenizer


def _config(bert_config: Mapping[str, Any], has_syllable_head: bool) -> PlomeConfig:
    return PlomeConfig(
        **{name: bert_config[name] for name in _SETTINGS if name in bert_config},
        use_pinyin_head=has_syllable_head,
        use_similarity_bonus=False,
        num_han=None,
        num_syllables=NUM_SYLLABLES,
        max_letters=MAX_LETTERS,
        max_strokes=MAX_STROKES,
        pinyin_gru_size=bert_config["hidden_size"],
        stroke_gru_size=bert_config["hidden_size"],
        gru_output_scale=None,
        head_transform=False,
        pinyin_from_characters=False,
        tie_word_embeddings=False,
    )


def _their_name(name: str) -> str:
    for ours, theirs in _RENAMES.items():
        name = name.replace(ours, theirs)
    return name


def _constants(tables: Tables) -> dict[str, np.ndarray]:
    """What the authors' code derives from the tables. A checkpoint that saved them shows which tables it had."""
    return {
        "py_emb/pyid2seq_matrix": tables.pinyin.symbols.numpy(),
        "sk_emb/pyid2seq_matrix": tables.strokes.symbols.numpy(),
        "zi_py_matrix/zi_py_matrix": np.arange(NUM_SYLLABLES)[:, None] == tables.pinyin.ids.numpy(),
    }


def _check(
    variables: Mapping[str, np.ndarray],
    weights: Mapping[str, torch.Tensor],
    constants: Mapping[str, np.ndarray],
    hidden_size: int,
) -> None:
    pooler = {
        "bert/bert/pooler/dense/kernel": (hidden_size, hidden_size),
        "bert/bert/pooler/dense/bias": (hidden_size,),
    }
    shapes = {name: tuple(weight.shape) for name, weight in weights.items()} | pooler
    faults = {
        "Missing": sorted(shapes.keys() - variables.keys()),
        "Unexpected": sorted(variables.keys() - shapes.keys() - constants.keys()),
        "Misshapen": [
            f"{name} is {variables[name].shape} instead of {shape}"
            for name, shape in shapes.items()
            if name in variables and variables[name].shape != shape
        ],
    }
    if lines := [f"  {fault}: {entry}" for fault, entries in faults.items() for entry in entries]:
        heading = (
            "The checkpoint's variables do not fit. Use a PLOME checkpoint with both pinyin and strokes, "
            "and the bert_config.json that it was trained with."
        )
        raise ValueError("\n".join([heading, *lines]))
    for name, expected in constants.items():
        if name in variables and not np.array_equal(variables[name], expected):
            raise ValueError(
                f"The checkpoint's {name} {variables[name].shape} differs from what the tables give {expected.shape}. "
                "Use the tables and the vocabulary that it was trained with."
            )


def _tokenizer(vocabulary: Mapping[str, int], max_length: int) -> PreTrainedTokenizerFast:
    tokenizer = character_tokenizer(vocabulary)
    # The authors look characters up as written, so their model has only ever seen capitals and “ ” as [UNK].
    tokenizer.normalizer = None
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        model_max_length=max_length,
        **{f"{name}_token": f"[{name.upper()}]" for name in ("unk", "sep", "pad", "cls", "mask")},
    )
