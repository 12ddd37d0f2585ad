"""The configuration of the grammar model."""

from huggingface_hub.dataclasses import strict

from .configuration_plome import PlomeConfig


@strict
class Seq2EditConfig(PlomeConfig):
    """PLOME's settings, plus the edit tagger's and the pointer's.

    Args:
        tagger_size: The width of the layer that reads a character together with the next.
        use_pointer: Mix in a distribution over the input character's confusion set.
        confusion_set_size: How many members of each set the pointer sees.
        max_rounds: How many times the pipeline may edit a sentence and read it again.
    """

    model_type = "plome-seq2edit"
    keys_to_ignore_at_inference = [*PlomeConfig.keys_to_ignore_at_inference, "operation_logits", "append_logits"]

    tagger_size: int = 384
    use_pointer: bool = True
    pointer_size: int = 200
    confusion_set_size: int = 64
    max_rounds: int = 5

    def validate_seq2edit(self) -> None:
        if self.max_rounds < 1:
            raise ValueError(f"max_rounds must be at least 1, not {self.max_rounds}.")
