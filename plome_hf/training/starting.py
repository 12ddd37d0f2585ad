"""Loads the model that a training run starts from."""

from typing import Any

from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer, PreTrainedTokenizerBase

from plome_hf.models.configuration_plome import PlomeConfig
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.models.modeling_seq2edit import Seq2EditForMaskedLM
from plome_hf.models.modeling_soft_masked import SoftMaskedForMaskedLM
from plome_hf.pretrained.from_bert import from_bert

ARCHITECTURES: dict[str, type[PlomeForMaskedLM]] = {
    "plome": PlomeForMaskedLM,
    "soft-masked": SoftMaskedForMaskedLM,
    "seq2edit": Seq2EditForMaskedLM,
}


def start_class(name: str, architecture: str | None) -> type[PlomeForMaskedLM]:
    """What `load_start` will give, without loading any weights."""
    if architecture:
        return ARCHITECTURES[architecture]
    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    return next((model for model in ARCHITECTURES.values() if model.config_class is type(config)), PlomeForMaskedLM)


def load_start(
    name: str, settings: dict[str, Any], architecture: str | None = None, detection_head: bool = False
) -> tuple[PlomeForMaskedLM, PreTrainedTokenizerBase]:
    """One of our models as it was saved, or a new one from a BERT with these `settings`. Missing weights are an error.

    Another `architecture`, or a `detection_head`, keeps all that fits and starts only the new parts afresh. Settings
    that are the architecture's own may be given with any model.
    """
    wanted = start_class(name, architecture)
    own = wanted.config_class().to_dict().keys() - PlomeConfig().to_dict().keys()
    model, tokenizer = _load(name, {key: value for key, value in settings.items() if key not in own})
    additions = {key: value for key, value in settings.items() if key in own}
    if detection_head and not model.config.use_detection_head:
        additions["use_detection_head"] = True
    if not model.config.use_pinyin_head and not model.config.pinyin_from_characters:
        additions["use_pinyin_head"] = True  # The authors' release has none. Like their code, fine-tuning adds one.
    if wanted is type(model) and not additions:
        return model, tokenizer
    if not issubclass(wanted, type(model)):
        raise ValueError(f"{name} is a {type(model).__name__}, which cannot become a {wanted.__name__}.")
    inherited = model.config.to_dict()
    for key in ("model_type", "architectures", "auto_map"):
        inherited.pop(key, None)
    extended = wanted(wanted.config_class(**inherited | additions))
    fresh, kept = extended.state_dict(), model.state_dict()
    if resized := [key for key in fresh.keys() & kept.keys() if fresh[key].shape != kept[key].shape]:
        raise ValueError(f"{name} has a trained {min(resized)}, whose size these settings would change.")
    extended.load_state_dict(kept, strict=False)
    if isinstance(extended, Seq2EditForMaskedLM) and "confusion_sets" not in kept:
        extended.start_pointer()
    return extended, tokenizer


def _load(name: str, settings: dict[str, Any]) -> tuple[PlomeForMaskedLM, PreTrainedTokenizerBase]:
    if not isinstance(AutoConfig.from_pretrained(name, trust_remote_code=False), PlomeConfig):
        return from_bert(name, **settings)
    if settings:
        raise ValueError(f"{name} is a PLOME already; {', '.join(settings)} can only be set when starting from a BERT.")
    model, report = AutoModelForMaskedLM.from_pretrained(name, output_loading_info=True)
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"{name} lacks {len(missing)} weights, such as {missing[0]}; they would start at random.")
    return model.float(), AutoTokenizer.from_pretrained(name)
