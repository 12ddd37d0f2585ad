"""What the benchmarks share."""

import random
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from transformers import pipeline

from plome_hf import TextCorrectionPipeline, read_pairs

PLOME = str(Path(sys.executable).with_name("plome"))


def load_corrector(model: str = "plome", **options: Any) -> TextCorrectionPipeline:
    build: Any = pipeline  # its annotations know only the built-in tasks
    return build("text-correction", model, **options)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def sample_sentences(paths: Sequence[Path], count: int) -> list[str]:
    return random.Random(0).sample([pair.source for pair in read_pairs(*paths)], count)
