"""LoRA for PLOME: low-rank updates to BERT's matrices, with the small parts trained whole."""

from typing import TYPE_CHECKING

from plome_hf.models.modeling_plome import PlomeForMaskedLM

if TYPE_CHECKING:
    from peft import PeftModel


def add_lora(model: PlomeForMaskedLM, rank: int = 32) -> "PeftModel":
    """Wraps a model for `Trainer`. Afterwards, `merge_and_unload()` gives a plain model again.

    >>> model = add_lora(AutoModelForMaskedLM.from_pretrained("plome"))
    """
    from peft import LoraConfig, PeftModel, get_peft_model  # Slow to import, and correcting never needs it.

    small_parts = [f"spelling.{name}" for name in model.spelling]
    small_parts += [name for name, _ in model.named_children() if name not in ("bert", "cls", "spelling", "similarity")]
    config = LoraConfig(
        r=rank,
        lora_alpha=rank,
        target_modules=["query", "key", "value", "dense"],
        modules_to_save=["LayerNorm", *small_parts],
    )
    wrapped = get_peft_model(model, config)
    assert isinstance(wrapped, PeftModel)
    return wrapped
