"""One token per character, so that a source and its target always align."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from plome_hf.text.scripts import HAN

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

_ONE_HAN = re.compile(f"[{HAN}]")
# Chinese BERT's vocabulary lacks these marks. İ is the one letter whose lower case is two characters.
_STAND_INS = {"“": "「", "”": "」", "‘": "『", "’": "』", "—": "─", "–": "-", "…": "⋯", "İ": "i"}


def character_tokenizer(vocabulary: Mapping[str, int]) -> Tokenizer:
    """A tokenizer over a BERT vocabulary that needs no custom code to load."""
    tokenizer = Tokenizer(models.WordLevel(dict(vocabulary), unk_token="[UNK]"))
    steps: list[normalizers.Normalizer] = [
        normalizers.Replace(mark, stand_in)
        for mark, stand_in in _STAND_INS.items()
        if mark not in vocabulary and stand_in in vocabulary
    ]
    if "A" not in vocabulary:
        steps.append(normalizers.Lowercase())
    tokenizer.normalizer = normalizers.Sequence([*steps, normalizers.Replace(Regex(r"\s"), " ")])
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", vocabulary["[SEP]"]), ("[CLS]", vocabulary["[CLS]"]))
    tokenizer.decoder = decoders.Fuse()
    return tokenizer


class CharacterIds(dict[str, int]):
    """Looks characters up one at a time, so that a literal "[SEP]" is five ordinary characters."""

    def __init__(self, tokenizer: "PreTrainedTokenizerBase") -> None:
        self.tokenizer = tokenizer
        self.han = {token: index for token, index in tokenizer.get_vocab().items() if _ONE_HAN.fullmatch(token)}
        self.characters = {index: token for token, index in self.han.items()}
        self.mask = tokenizer.mask_token_id
        self._first, self._last = tokenizer.cls_token_id, tokenizer.sep_token_id
        super().__init__(self.han)

    def __missing__(self, character: str) -> int:
        lone_surrogate = "\ud800" <= character <= "\udfff"
        ids = [] if lone_surrogate else self.tokenizer.encode(character, add_special_tokens=False)
        self[character] = ids[0] if len(ids) == 1 else self.tokenizer.unk_token_id
        return self[character]

    def encode(self, text: str) -> list[int]:
        return list(map(self.__getitem__, text))

    def enclose(self, ids: list[int]) -> list[int]:
        return [self._first, *ids, self._last]
