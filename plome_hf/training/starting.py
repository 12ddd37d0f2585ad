"""Loads the model that a training run starts from."""

from typing import Any

from transformers import AutoConfig, AutoTokenizer, PreTrainedTokenizerBase

from plome_hf.models.configuration_plome import PlomeConfig
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.pretrained.from_bert import from_bert


def load_start(name: str, **settings: Any) -> tuple[PlomeForMaskedLM, PreTrainedTokenizerBase]:
    """A PLOME as it was saved, or a new one from a BERT with these `settings`. Missing weights are an error."""
    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if not isinstance(config, PlomeConfig):
        return from_bert(name, **settings)
    if settings:
        raise ValueError(f"{name} is a PLOME already; {', '.join(settings)} can only be set when starting from a BERT.")

    # The authors' release has no syllable head. Like their code, fine-tuning adds one.
    gains_head = not config.use_pinyin_head and not config.pinyin_from_characters
    config.use_pinyin_head |= gains_head
    loaded: Any = PlomeForMaskedLM.from_pretrained(name, config=config, output_loading_info=True)
    model, report = loaded
    if missing := sorted(key for key in report["missing_keys"] if not (gains_head and key.startswith("pinyin_head."))):
        raise ValueError(f"{name} lacks {len(missing)} weights, such as {missing[0]}; they would start at random.")
    return model.float(), AutoTokenizer.from_pretrained(name)
