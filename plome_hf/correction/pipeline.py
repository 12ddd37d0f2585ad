"""The "text-correction" pipeline: text in, edits out."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from numbers import Integral, Real
from typing import Any

import torch
from transformers import AutoTokenizer, Pipeline

from plome_hf.correction import quantization
from plome_hf.correction.calibration import is_for, signature
from plome_hf.correction.decoding import Decoding, decide
from plome_hf.correction.evidence import CANDIDATES, Examiner
from plome_hf.correction.int8_runtime import Int8Runtime
from plome_hf.correction.rounds import revise
from plome_hf.correction.runtime import Runtime
from plome_hf.correction.slip_evidence import SlipExaminer
from plome_hf.correction.snapshot import Snapshot, as_loaded
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.models.modeling_seq2edit import Seq2EditForMaskedLM
from plome_hf.text.edits import Correction, Edit
from plome_hf.text.pieces import MAX_PIECE, Piece, split
from plome_hf.text.rules import Rules
from plome_hf.text.tokens import CharacterIds

# How many characters are read before any are corrected, so that sentences of like length can run together.
READ_AHEAD = 16_000
# A narrower model gains nothing from int8.
_MIN_INT8_WIDTH = 256

_OPTIONS = {
    "threshold": ("a number from 0 to 1", lambda value: isinstance(value, Real) and 0 <= float(value) <= 1),
    "verify": ("True or False", lambda value: isinstance(value, bool)),
    "similarity": ('"sound" or "shape"', lambda value: value in ("sound", "shape")),
    "top_k": (f"a whole number from 1 to {CANDIDATES}", lambda value: value in range(1, CANDIDATES + 1)),
    "batch_size": ("a positive whole number", lambda value: isinstance(value, Integral) and int(value) > 0),
}


class TextCorrectionPipeline(Pipeline):
    """Corrects Chinese spelling. The model changes only Han characters: one for one, unless it is a grammar model.

    >>> pipeline("text-correction")("请准时参家会议。")["corrected_text"]
    '请准时参加会议。'

    A string gives a dict, a list or tuple gives a list, and any other iterable gives a lazy iterator.

    Args, at construction or per call:
        threshold: The score that an edit must exceed. The default is saved with the model.
        verify: Read doubtful characters again: masked, if the model is calibrated, and with their neighbours fixed.
        protect: Words that never change.
        replacements: Wrong-to-right pairs that are always applied, outside protected words.
        similarity: Allow only edits of like "sound" (for transcripts) or "shape" (for OCR).
        top_k: List this many `alternatives` with each edit.
        batch_size: Sentences per pass. The default suits the device, and the results are the same.
    """

    # Optional, so that a model object may come without one. It is then loaded from where the model was.
    _load_tokenizer = None
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False  # type: ignore[assignment]

    def __init__(self, model: Any, tokenizer: Any = None, dtype: Any = "auto", **options: Any) -> None:
        self._automatic_precision = dtype in ("auto", None)
        options.pop("local_files_only", None)  # pipeline() has used it, and passes it on too.
        if tokenizer is None and not model.name_or_path:
            raise ValueError("This model was not loaded from a folder or a name, so pass its tokenizer too.")
        tokenizer = AutoTokenizer.from_pretrained(model.name_or_path) if tokenizer is None else tokenizer
        super().__init__(model, tokenizer, **options)
        if not isinstance(self._plome, PlomeForMaskedLM):
            raise TypeError(
                f"text-correction needs a PLOME model, not a {type(model).__name__}. "
                "To start one from BERT, use plome_hf.from_bert or `plome pretrain --model`."
            )
        if not self._automatic_precision:
            model.to(getattr(torch, dtype) if isinstance(dtype, str) else dtype)
        self._forward_params |= self._sanitize_parameters(batch_size=self._batch_size)[1]
        _survive_forks()
        self._glossary = self._postprocess_params
        self._rules = Rules(**self._glossary)
        self._prepared: tuple[Snapshot, Examiner, list[float]] | None = None
        self._loaded = Snapshot(model, as_loaded.pop(model)) if model in as_loaded else None

    def __call__(self, inputs: str | Iterable[str], **options: Any) -> Any:  # type: ignore[override]
        _, decoding, glossary = self._sanitize_parameters(**options)
        if isinstance(inputs, bytes | bytearray | Mapping) or not isinstance(inputs, Iterable):
            raise TypeError(f"text-correction takes a string or an iterable of strings, not {_describe(inputs)}.")
        results = self._stream(
            [inputs] if isinstance(inputs, str) else inputs,
            Decoding(**self._forward_params | decoding),
            self._rules_for(self._postprocess_params | glossary),
        )
        if isinstance(inputs, str):
            return next(results)
        return list(results) if isinstance(inputs, list | tuple) else results

    def __getstate__(self) -> dict[str, Any]:
        """For `datasets.map` and Ray. Packed int8 weights cannot be pickled; each worker reads them from the cache."""
        # Without what use has added, the pickle stays the same, and so does the fingerprint of a mapped dataset.
        return self.__dict__ | dict.fromkeys(("_prepared", "_loaded", "_glossary", "_rules"))

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        glossary = {name: _copy(options.pop(name, None)) for name in ("protect", "replacements")}
        for name, value in options.items():
            if name not in _OPTIONS:
                raise TypeError(f"Unknown option {name!r}. The options are {', '.join([*_OPTIONS, *glossary])}.")
            expected, is_valid = _OPTIONS[name]
            if value is not None and not is_valid(value):
                raise ValueError(f"{name} must be {expected}, not {value!r}.")
        return {}, _given(options), _given(glossary)

    def preprocess(self, text: str) -> Iterator[Piece]:  # type: ignore[override]
        if not isinstance(text, str):
            raise TypeError(f"Each text must be a string, not {_describe(text)}. From a dataset, pass one column.")
        return split(text, min(MAX_PIECE, self._plome.config.max_position_embeddings - 2))

    def _forward(self, pieces: list[Piece], decoding: Decoding) -> list[list[Edit]]:  # type: ignore[override]
        with self.examining() as (examiner, calibration):
            if isinstance(examiner, SlipExaminer):
                return revise(examiner, pieces, decoding, calibration)
            return decide(examiner, pieces, decoding, calibration)

    def postprocess(self, text: str, edits: list[Edit], rules: Rules) -> Correction:  # type: ignore[override]
        return Correction.from_edits(text, rules.merge(text, edits))

    @contextmanager
    def examining(self) -> Iterator[tuple[Examiner, dict[str, Any]]]:
        """An examiner of the weights as they are now, and the config's calibration if it is theirs."""
        model = self._plome
        training = [module for module in model.modules() if module.training] if model.training else []
        for module in training:
            module.training = False
        try:
            with self.device_placement(), torch.inference_mode():
                if self._prepared is None or not self._prepared[0].is_current():
                    assert self.tokenizer is not None
                    ids = CharacterIds(self.tokenizer)
                    kind = SlipExaminer if isinstance(model, Seq2EditForMaskedLM) else Examiner
                    snapshot = self._loaded if self._loaded and self._loaded.is_current() else Snapshot(model)
                    self._prepared = snapshot, kind(self._runtime(model, ids, snapshot), ids), signature(model)
                _, examiner, current = self._prepared
                calibration = model.config.calibration or {}
                yield examiner, calibration if is_for(calibration, current) else {}
        finally:
            for module in training:
                module.training = True

    @property
    def _plome(self) -> PlomeForMaskedLM:
        model: Any = self.model
        return model.get_base_model() if hasattr(model, "get_base_model") else model

    def _runtime(self, model: PlomeForMaskedLM, ids: CharacterIds, snapshot: Snapshot) -> Runtime:
        if not self._automatic_precision or model.dtype != torch.float32:
            return Runtime(model)
        if model.device.type != "cpu":
            return Runtime(model, half=model.device.type == "cuda")
        adapted = any(hasattr(module, "base_layer") for module in model.modules())
        plain = (
            type(model).encode in (PlomeForMaskedLM.encode, Seq2EditForMaskedLM.encode)
            and model.config.hidden_act == "gelu"
            and not adapted
        )
        suits = plain and model.config.hidden_size >= _MIN_INT8_WIDTH
        return Int8Runtime(model, ids, snapshot.digest()) if suits and quantization.supported() else Runtime(model)

    def _rules_for(self, glossary: dict[str, Any]) -> Rules:
        if glossary != self._glossary:
            self._rules, self._glossary = Rules(**glossary), glossary
        return self._rules

    def _stream(self, texts: Iterable[str], decoding: Decoding, rules: Rules) -> Iterator[Correction]:
        """Runs a bounded number of pieces at a time, whether they come from many texts or from one long one."""
        finished: list[tuple[str, list[Edit]]] = []
        waiting: list[tuple[Piece, list[Edit]]] = []
        held = 0

        def flush() -> Iterator[Correction]:
            nonlocal held
            found = self._forward([piece for piece, _ in waiting], decoding) if waiting else []
            for (_, edits), new in zip(waiting, found, strict=True):
                edits += new
            yield from (self.postprocess(text, edits, rules) for text, edits in finished)
            waiting.clear()
            finished.clear()
            held = 0

        for text in texts:
            edits: list[Edit] = []
            unread = len(text) + 1 if isinstance(text, str) else 0
            for piece in self.preprocess(text):
                waiting.append((piece, edits))
                held, unread = held + len(piece.text), unread - len(piece.text)
                if held >= READ_AHEAD:
                    yield from flush()
            finished.append((text, edits))
            held += max(unread, 1)
            if held >= READ_AHEAD:
                yield from flush()
        yield from flush()


@cache
def _survive_forks() -> None:
    """OpenMP's threads are lost in a fork, and a child that asks for them hangs, as `datasets.map`'s workers would."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _copy(entries: Any) -> Any:
    """Leaves what is no collection of words as it is, for `Rules` to refuse."""
    if isinstance(entries, Mapping):
        return dict(entries)
    return list(entries) if isinstance(entries, Iterable) and not isinstance(entries, str | bytes) else entries


def _describe(value: object) -> str:
    return f"{type(value).__name__} ({value!r:.40})"
