"""The configuration of the grammar model."""

from huggingface_hub.dataclasses import strict

from .configuration_plome import PlomeConfig


@strict
class Seq2EditConfig(PlomeConfig):
    """PLOME's settings, plus the edit tagger's and the pointer's.

    Args:
        tagger_size: The width of the layer that reads a character together with the next.
        tagger_depth: The tagger also reads the encoder this far up. A gap shows best in BERT's middle layers.
        operation_loss_weight: The weight of the choice of operation, beside 1 for the choice of character.
        use_pointer: Mix in a distribution over the input character's confusion set.
        confusion_set_size: How many members of each set the pointer sees.
        max_rounds: How many times the pipeline may edit a sentence and read it again.
    """

    model_type = "plome-seq2edit"
    keys_to_ignore_at_inference = [*PlomeConfig.keys_to_ignore_at_inference, "operation_logits", "append_logits"]

    tagger_size: int = 320
    tagger_depth: float = 0.6
    operation_loss_weight: float | int = 3.0
    use_pointer: bool = True
    pointer_size: int = 200
    confusion_set_size: int = 64
    max_rounds: int = 5

    @property
    def middle_layer(self) -> int:
        """An index into `hidden_states`."""
        return int(self.tagger_depth * self.num_hidden_layers)

    def validate_seq2edit(self) -> None:
        if not 0 <= self.tagger_depth < 1:
            raise ValueError(f"tagger_depth must be at least 0 and below 1, not {self.tagger_depth}.")
        if self.max_rounds < 1:
            raise ValueError(f"max_rounds must be at least 1, not {self.max_rounds}.")
