"""Chinese spelling correction with PLOME. Importing registers the model, its names and "text-correction".

>>> import plome_hf
>>> from transformers import pipeline
>>> pipeline("text-correction")("请准时参家会议。")["corrected_text"]
'请准时参加会议。'
"""

from pathlib import Path

import plome_hf.cli.startup  # noqa: F401  (first, since the other imports take seconds)
from plome_hf.correction.pipeline import TextCorrectionPipeline
from plome_hf.evaluation.edit_scores import edit_scores, m2_scores
from plome_hf.evaluation.scores import correction_scores
from plome_hf.models.configuration_plome import PlomeConfig
from plome_hf.models.configuration_seq2edit import Seq2EditConfig
from plome_hf.models.configuration_soft_masked import SoftMaskedConfig
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.models.modeling_seq2edit import Seq2EditForMaskedLM
from plome_hf.models.modeling_soft_masked import SoftMaskedForMaskedLM
from plome_hf.pretrained.from_bert import from_bert
from plome_hf.registration import register
from plome_hf.text.edits import apply_edits
from plome_hf.training.collators import (
    DataCollatorForConfusionMasking,
    DataCollatorForCorrection,
    DataCollatorForRealisticErrors,
)
from plome_hf.training.edit_collator import DataCollatorForEdits
from plome_hf.training.evaluation import correction_metrics
from plome_hf.training.lora import add_lora
from plome_hf.training.masc import DataCollatorForMasc
from plome_hf.training.pair_files import load_pairs, read_m2, read_pairs
from plome_hf.training.refitting import calibrate

METRIC_PATH = str(Path(__file__).parent / "evaluation" / "metric.py")

__all__ = [
    "METRIC_PATH",
    "DataCollatorForConfusionMasking",
    "DataCollatorForCorrection",
    "DataCollatorForEdits",
    "DataCollatorForMasc",
    "DataCollatorForRealisticErrors",
    "PlomeConfig",
    "PlomeForMaskedLM",
    "Seq2EditConfig",
    "Seq2EditForMaskedLM",
    "SoftMaskedConfig",
    "SoftMaskedForMaskedLM",
    "TextCorrectionPipeline",
    "add_lora",
    "apply_edits",
    "calibrate",
    "correction_metrics",
    "correction_scores",
    "edit_scores",
    "from_bert",
    "load_pairs",
    "m2_scores",
    "read_m2",
    "read_pairs",
]

register()
