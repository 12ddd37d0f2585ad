"""The configuration of PLOME."""

from huggingface_hub.dataclasses import strict
from transformers import BertConfig

FORMAT_VERSION = 1


@strict
class PlomeConfig(BertConfig):
    """BERT's settings plus PLOME's. With the `use_*` switches off, the model is cBERT: BERT's own network.

    >>> PlomeConfig(shape_source="chaizi").use_pinyin
    True

    Args:
        use_pinyin: Add a GRU over the letters of each character's pinyin to its embedding.
        use_strokes: Add a GRU over its strokes.
        use_pinyin_head: Predict the true syllable as well as the true character.
        use_similarity_bonus: Raise a candidate's logit by how it resembles the input character.
        use_detection_head: Also learn whether each character is wrong, as MASC does.
        joint_decoding: Make `logits` the product of both heads' distributions, if there is a pinyin head.
        shape_source: What the stroke table was filled from: "strokes" in writing order, or "chaizi" splits.
        num_han: How many tokens are Han characters. When set, only they are changed and only they are predicted.
        gru_output_scale: The weight of the GRUs' projection. `None` adds their states as they are, as the authors do.
        head_transform: Keep BERT's dense layer before the heads. The authors drop it.
        pinyin_from_characters: Start the syllable logits from the character head's distribution summed by syllable,
            so that the joint product helps from the first step. The authors' head stands alone.
        calibration: The weights that turn evidence into an edit's score, by pass. Training discards them.
        threshold: The score that an edit must exceed.
    """

    model_type = "plome"
    # Trainer would otherwise keep every vocabulary-wide tensor of an evaluation in memory.
    keys_to_ignore_at_inference = [
        "logits",
        "char_logits",
        "pinyin_logits",
        "detection_logits",
        "hidden_states",
        "attentions",
    ]

    vocab_size: int = 21128
    format_version: int = FORMAT_VERSION

    use_pinyin: bool = True
    use_strokes: bool = True
    use_pinyin_head: bool = True
    use_similarity_bonus: bool = True
    use_detection_head: bool = False
    joint_decoding: bool = True
    shape_source: str = "strokes"

    num_han: int | None = None
    mask_token_id: int | None = None
    num_syllables: int = 430
    num_letters: int = 30
    num_stroke_types: int = 7
    max_letters: int = 6
    max_strokes: int = 32

    gru_input_size: int = 32
    pinyin_gru_size: int = 128
    stroke_gru_size: int = 96
    gru_output_scale: float | None = 0.1
    head_transform: bool = True
    pinyin_from_characters: bool = True
    pinyin_loss_weight: float | int = 1.0

    calibration: dict | None = None
    threshold: float = 0.5

    def validate_plome(self) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"This model has format {self.format_version}; upgrade plome_hf to open it.")
        if self.shape_source not in ("strokes", "chaizi"):
            raise ValueError(f"shape_source must be 'strokes' or 'chaizi', not {self.shape_source!r}.")
        if self.gru_output_scale is None and {self.pinyin_gru_size, self.stroke_gru_size} != {self.hidden_size}:
            raise ValueError(f"With gru_output_scale=None, both GRU sizes must be hidden_size ({self.hidden_size}).")
