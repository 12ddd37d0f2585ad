"""Scores for `Trainer`'s evaluations."""

from collections.abc import Callable

import numpy as np
from transformers import EvalPrediction, PreTrainedTokenizerBase

from plome_hf.evaluation.scores import correction_scores
from plome_hf.models.modeling_plome import IGNORED


def correction_metrics(
    tokenizer: PreTrainedTokenizerBase, convention: str = "strict"
) -> Callable[[EvalPrediction], dict[str, float]]:
    """A `compute_metrics` that scores the model's own best guesses, with no threshold or verifying pass.

    >>> Trainer(model, args, compute_metrics=correction_metrics(tokenizer))  # eval_sentence_correction_f1, ...
    """

    def compute(evaluated: EvalPrediction) -> dict[str, float]:
        predictions, sources = map(np.asarray, evaluated.predictions)
        labels = np.asarray(evaluated.label_ids)
        scored = labels != IGNORED
        # Rows are cut at each [CLS], since a packed one holds several sentences.
        starts = np.flatnonzero(sources.ravel() == tokenizer.cls_token_id)[1:]
        columns = (sources, np.where(scored, predictions, sources), np.where(scored, labels, sources))
        source, predicted, target = ([part.tolist() for part in np.split(ids.ravel(), starts)] for ids in columns)
        return correction_scores(source, predicted, target, convention)

    return compute
