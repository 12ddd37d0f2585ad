import os

import pytest
import torch
from transformers import AutoTokenizer, BertConfig, BertForMaskedLM, BertTokenizer

import plome_hf
from plome_hf.characters import tables

TRADITIONAL = "這們會議參請準時學題說體發後"


def pytest_collection_modifyitems(items):
    """Tests of the shipped weights go last, so that quick failures show first."""
    items.sort(key=lambda item: item.get_closest_marker("weights") is not None)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setitem(os.environ, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets" / "plome_hf"


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a random two-layer BERT over the 1,200 commonest characters."""
    folder = tmp_path_factory.mktemp("bert")
    common = [text for text in tables.read_table("frequencies") if len(text) == 1][:1200]
    special = ["[PAD]", "[unused1]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = dict.fromkeys(
        [*special, *"，。！？「」,.[]abcdefghijklmnopqrstuvwxyz0123456789", *common, *TRADITIONAL, "##s"]
    )
    BertTokenizer({token: index for index, token in enumerate(tokens)}).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=128,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    torch.manual_seed(0)
    BertForMaskedLM(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_folder(tiny_bert, tmp_path_factory):
    """The folder of an untrained PLOME made from `tiny_bert`. It changes most characters, at a low threshold."""
    folder = tmp_path_factory.mktemp("plome")
    torch.manual_seed(0)
    for part in plome_hf.from_bert(tiny_bert, pinyin_gru_size=16, stroke_gru_size=8):
        part.save_pretrained(folder)
    return folder


@pytest.fixture
def model(tiny_folder):
    return plome_hf.PlomeForMaskedLM.from_pretrained(tiny_folder)


@pytest.fixture(scope="session")
def tokenizer(tiny_folder):
    return AutoTokenizer.from_pretrained(tiny_folder)
