"""Turns evidence into probabilities: a softmax over "keep" and the candidates, linear in a few named features."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch.nn import functional

from plome_hf.models.modeling_plome import IMPOSSIBLE, PlomeForMaskedLM


class Choices(NamedTuple):
    """What might be done at each place in doubt.

    Args:
        features: Each broadcasts to `possible`. Saved models hold weights by these names, so a meaning never changes.
        possible: (doubts, candidates).
    """

    features: dict[str, torch.Tensor]
    possible: torch.Tensor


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


def probabilities(choices: Choices, weights: Mapping[str, float]) -> torch.Tensor:
    """(doubts, candidates): the chance that each candidate is right."""
    weighed = [choices.features[name].float().expand_as(choices.possible) * weight for name, weight in weights.items()]
    return _with_keep(torch.stack(weighed).sum(0), choices).softmax(1)[:, 1:]


@torch.inference_mode(False)
def fit(
    choices: Choices, right: torch.Tensor, importance: torch.Tensor, prior: Mapping[str, float], pull: float
) -> dict[str, float]:
    """Maximum likelihood, drawn toward `prior` with strength `pull`, so that little data does little harm.

    Args:
        right: (doubts, candidates). In a row with none, "keep" is the best answer.
        importance: (doubts,) how much each row counts.
    """
    columns = [value.double().expand_as(choices.possible) for value in choices.features.values()]
    table = torch.stack(columns, -1).clamp(min=-100)
    targets = functional.pad(right & choices.possible, (1, 0)).long().argmax(1)
    # A tensor from inference mode cannot take part in a gradient, but its copy can.
    importance = importance.clone()
    start = table.new_tensor([prior.get(name, 0.0) for name in choices.features])
    weights = start.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        losses = functional.cross_entropy(_with_keep(table @ weights, choices), targets, reduction="none")
        total = (losses.clamp(max=50) * importance).sum() + pull * (weights - start).square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return {name: round(weight, 4) for name, weight in zip(choices.features, weights.tolist(), strict=True)}


def _with_keep(logits: torch.Tensor, choices: Choices) -> torch.Tensor:
    return functional.pad(logits.masked_fill(~choices.possible, IMPOSSIBLE), (1, 0))
