"""The configuration of the detect-then-correct model."""

from huggingface_hub.dataclasses import strict

from .configuration_plome import PlomeConfig


@strict
class SoftMaskedConfig(PlomeConfig):
    """PLOME's settings, which describe the corrector, plus the detector's.

    Args:
        detector_size: The LSTM's state in each direction.
        soft_mask_weight: The share of [MASK] in a flagged position's embedding.
        detector_loss_weight: The paper's λ. The corrector's loss gets 1 - λ.
        clean_probability: A sentence with no flag skips the corrector if the detector thinks it this likely to be
            clean. The paper's rule is 0.
    """

    model_type = "plome-soft-masked"

    detector_size: int = 256
    detector_layers: int = 2
    soft_mask_weight: float = 0.5
    detector_loss_weight: float = 0.5
    clean_probability: float = 0.5

    def validate_detector(self) -> None:
        if not 0 < self.detector_loss_weight < 1:
            raise ValueError(f"detector_loss_weight must lie between 0 and 1, not {self.detector_loss_weight}.")
