"""The named features of a replacement, which a calibration weighs."""

import torch
from torch.nn import functional

from plome_hf.characters import ngrams
from plome_hf.correction.calibration import Choices
from plome_hf.correction.evidence import DOUBT, Evidence
from plome_hf.models import similarity
from plome_hf.models.modeling_plome import IMPOSSIBLE

# Without calibration, a score is the model's own probability.
UNCALIBRATED = {"margin": 1.0}
FLOOR = 20.0


def replacement_choices(evidence: Evidence, verified: bool) -> Choices:
    sound = (evidence.classes // similarity.SHAPES).masked_fill(evidence.classes >= similarity.VARIANT, 0)
    unrelated = evidence.classes == similarity.UNRELATED
    shares = functional.pad(evidence.character_margin, (1, 0)).log_softmax(1)[:, 1:]
    named = {
        "bias": torch.ones_like(evidence.margin),
        "margin": evidence.margin,
        "character_margin": evidence.character_margin,
        "share": shares,
        "entropy": torch.special.entr(shares.exp()).sum(1, keepdim=True),
        "same_sound": sound >= similarity.OTHER_READING,
        "same_tone": sound == similarity.SAME_TONE,
        "other_reading": sound == similarity.OTHER_READING,
        "fuzzy_sound": sound == similarity.FUZZY,
        "near_sound": sound == similarity.NEAR,
        "like_shape": similarity.resembles(evidence.classes, "shape"),
        "close_shape": evidence.classes % similarity.SHAPES == similarity.CLOSE,
        "unrelated": unrelated,
        "unrelated_margin": unrelated * evidence.character_margin.clamp(min=-DOUBT),
        "like_meaning": evidence.meaning,
        "pronoun": evidence.pronoun,
        "particle": evidence.particle,
        "listed_pairs": evidence.precedents[..., 0],
        "listed_word": evidence.precedents[..., 1],
    }
    for index, name in enumerate(("frequency", "short_word", "long_word")):
        named |= {name: evidence.usage[..., index], f"{name}_written": evidence.usage_written[:, index, None]}
    named |= run_features(evidence.runs, evidence.runs_written[:, None])
    length, elsewhere, next_door, named["quoted"] = evidence.surroundings[..., None].unbind(1)
    named |= {"length": length.clamp(8, 80).log(), "errors_elsewhere": elsewhere.clamp(max=2), "next_door": next_door}
    if verified:
        named |= {
            "masked": evidence.masked.clamp(min=-FLOOR),
            "masked_probability": evidence.masked.exp(),
            "masked_written": evidence.masked_written.clamp(min=-FLOOR)[:, None],
        }
    return Choices(named, evidence.margin > IMPOSSIBLE)


def run_features(edited: torch.Tensor, written: torch.Tensor) -> dict[str, torch.Tensor]:
    """From `ngrams.measure` of the text with each candidate edit and without, in a last dimension."""
    named = {"likelihood_gain": edited[..., 0] - written[..., 0], "unseen": edited[..., 1] == 0}
    for index, name in enumerate(ngrams.MEASURES[1:], 1):
        named |= {name: edited[..., index], f"{name}_written": written[..., index]}
    return named
