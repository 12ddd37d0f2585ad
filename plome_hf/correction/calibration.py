"""Turns evidence into probabilities: a softmax over "keep" and the candidates, linear in a few named features."""

from collections.abc import Mapping
from typing import Any

import torch
from torch.nn import functional

from plome_hf.correction.evidence import Evidence
from plome_hf.models import similarity
from plome_hf.models.modeling_plome import IMPOSSIBLE, PlomeForMaskedLM

# Without calibration, a score is the model's own probability.
UNCALIBRATED = {"margin": 1.0}
_FLOOR = 20.0


def signature(model: PlomeForMaskedLM) -> list[float]:
    """A few of the weights, saved with a calibration to tell whether it is still theirs."""
    layers = model.bert.encoder.layer
    matrices = [linear.weight for layer in layers for linear in (layer.attention.self.query, layer.output.dense)]
    return [model.num_parameters(), *(round(matrix[0, 0].item(), 8) for matrix in matrices)]


def is_for(calibration: Mapping[str, Any], current: list[float]) -> bool:
    """False once an adapter has been added or merged, or other weights loaded. Half precision does not count."""
    saved = calibration.get("signature", current)
    if saved == current or saved[0] != current[0]:
        return saved == current
    before, now = torch.tensor(saved[1:]), torch.tensor(current[1:])
    return any(now.allclose(before.to(dtype).float(), 0, 1e-6) for dtype in (torch.float32, torch.half, torch.bfloat16))


def features(evidence: Evidence, verified: bool) -> dict[str, torch.Tensor]:
    """Each is (doubts, candidates). Saved models hold weights by these names, so a meaning must never change."""
    sound = (evidence.classes // similarity.SHAPES).masked_fill(evidence.classes >= similarity.VARIANT, 0)
    named = {
        "bias": torch.ones_like(evidence.margin),
        "margin": evidence.margin,
        "character_margin": evidence.character_margin,
        "share": evidence.character_margin - functional.pad(evidence.character_margin, (1, 0)).logsumexp(1, True),
        "same_sound": sound >= similarity.OTHER_READING,
        "same_tone": sound == similarity.SAME_TONE,
        "other_reading": sound == similarity.OTHER_READING,
        "fuzzy_sound": sound == similarity.FUZZY,
        "near_sound": sound == similarity.NEAR,
        "like_shape": similarity.resembles(evidence.classes, "shape"),
        "close_shape": evidence.classes % similarity.SHAPES == similarity.CLOSE,
        "like_meaning": evidence.meaning,
        "pronoun": evidence.pronoun,
        "particle": evidence.particle,
    }
    for index, name in enumerate(("frequency", "short_word", "long_word")):
        named |= {name: evidence.usage[..., index], f"{name}_written": evidence.usage_written[:, index, None]}
    length, elsewhere, next_door = evidence.surroundings[..., None].unbind(1)
    named |= {"length": length.clamp(8, 80).log(), "errors_elsewhere": elsewhere.clamp(max=2), "next_door": next_door}
    if verified:
        named |= {
            "masked": evidence.masked.clamp(min=-_FLOOR),
            "masked_probability": evidence.masked.exp(),
            "masked_written": evidence.masked_written.clamp(min=-_FLOOR)[:, None],
        }
    return {name: value.float().expand_as(evidence.margin) for name, value in named.items()}


def probabilities(evidence: Evidence, weights: Mapping[str, float]) -> torch.Tensor:
    """(doubts, candidates): the chance that each candidate is the right character."""
    named = features(evidence, verified="masked" in weights)
    logits = torch.stack([named[name] * weight for name, weight in weights.items()]).sum(0)
    return _with_keep(logits, evidence).softmax(1)[:, 1:]


def fit(
    evidence: Evidence,
    answers: torch.Tensor,
    verified: bool,
    importance: torch.Tensor,
    earlier: Mapping[str, float] | None,
) -> dict[str, float]:
    """Maximum likelihood, drawn toward `earlier` weights, or the model's own probabilities, so that
    little data does little harm.

    Args:
        answers: (doubts,) the right token at each position. Where it is no candidate, "keep" is the best answer.
        importance: (doubts,) how much each position counts.
    """
    named = features(evidence, verified)
    table = torch.stack(list(named.values()), -1).clamp(min=-100).double()
    targets = functional.pad(evidence.candidates == answers[:, None], (1, 0)).long().argmax(1)
    prior = table.new_tensor([(earlier or {"character_margin": 1.0}).get(name, 0.0) for name in named])
    pull = 10 if earlier else 1
    weights = prior.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        losses = functional.cross_entropy(_with_keep(table @ weights, evidence), targets, reduction="none")
        total = (losses.clamp(max=50) * importance).sum() + pull * (weights - prior).square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return {name: round(weight, 4) for name, weight in zip(named, weights.tolist(), strict=True)}


def _with_keep(logits: torch.Tensor, evidence: Evidence) -> torch.Tensor:
    return functional.pad(logits.masked_fill(evidence.margin <= IMPOSSIBLE, IMPOSSIBLE), (1, 0))
