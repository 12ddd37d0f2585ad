"""`correction_scores` as an `evaluate` metric.

`evaluate.load` copies this file to its cache and takes the first metric class it finds there. So imports are absolute,
and the base class is reached through its module.
"""

from typing import Any

import datasets
import evaluate

from plome_hf.evaluation.edit_scores import edit_scores
from plome_hf.evaluation.scores import correction_scores

_DESCRIPTION = "Detection and correction precision, recall and F1 for Chinese spelling correction."

_INPUTS = """
Args:
    sources: the sentences before correction, as strings or lists of token ids.
    predictions: the system's output for each.
    references: the right sentence for each, or a list of accepted strings.
    convention: "strict" (the default), "sighan", "plome", or "m2" for edits of any length.
Returns:
    {sentence,character}_{detection,correction}_{precision,recall,f1}, sentence_{detection,correction}_accuracy and
    false_alarm_rate, as fractions, and the counts sentences, clean_sentences and skipped.
    With "m2": character_m2_{precision,recall,f0.5}, overall and by kind of edit, and the sentence correction scores.
"""


class SpellingCorrection(evaluate.Metric):
    """Scores for spelling correction.

    >>> metric = evaluate.load(plome_hf.METRIC_PATH)
    >>> metric.compute(sources=["参家"], predictions=["参加"], references=["参加"])["sentence_correction_f1"]
    1.0
    """

    def add(self, *, prediction: Any = None, reference: Any = None, **inputs: Any) -> None:
        """Add one sentence: `add(sources=..., prediction=..., reference=...)`."""
        # The base class also takes the plural names.
        prediction, reference = inputs.pop("predictions", prediction), inputs.pop("references", reference)
        columns = {name: [value] for name, value in inputs.items()}
        self.add_batch(predictions=[prediction], references=[reference], **columns)

    def add_batch(self, *, predictions: Any = None, references: Any = None, **inputs: Any) -> None:
        """Add sentences: `add_batch(sources=..., predictions=..., references=...)`."""
        if references is None or predictions is None or inputs.get("sources") is None:
            raise ValueError("This metric needs three lists: pass sources=, predictions= and references=.")
        # Storage would turn a wrong type into its text, so let the scorer refuse it first.
        correction_scores(inputs["sources"], predictions, references)
        # The first row fixes the column's type, so single references and lists of them must be stored alike.
        references = [[reference] if isinstance(reference, str) else reference for reference in references]
        super().add_batch(predictions=predictions, references=references, **inputs)

    def _info(self) -> evaluate.MetricInfo:
        text, ids = datasets.Value("string"), datasets.List(datasets.Value("int64"))
        return evaluate.MetricInfo(
            description=_DESCRIPTION,
            citation="",
            inputs_description=_INPUTS,
            features=[
                datasets.Features({"sources": text, "predictions": text, "references": datasets.List(text)}),
                datasets.Features({"sources": ids, "predictions": ids, "references": ids}),
            ],
        )

    def _compute(
        self,
        *,
        sources: list[Any],
        predictions: list[Any],
        references: list[Any],
        convention: str = "strict",
    ) -> dict[str, float]:
        if convention == "m2":
            return edit_scores(sources, predictions, references)
        return correction_scores(sources, predictions, references, convention)
