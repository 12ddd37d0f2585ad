"""Corrects sentences from the folder that `plome export` wrote, with no PyTorch and no plome_hf.

    python examples/correct_with_onnx.py EXPORT_FOLDER 请准时参家会议。

This is the model's single pass. Splitting long text, glossaries and verification belong to the pipeline.
"""

import argparse
import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import.

import numpy as np  # noqa: E402
import onnxruntime  # noqa: E402
from tokenizers import Tokenizer  # noqa: E402


def correct(session: onnxruntime.InferenceSession, tokenizer: Tokenizer, text: str, threshold: float) -> str:
    encoding = tokenizer.encode(text)
    ids = np.array([encoding.ids], dtype=np.int64)
    (logits,) = session.run(["logits"], {"input_ids": ids, "attention_mask": np.ones_like(ids)})[0]
    confidence = 1 / np.exp(logits - logits.max(-1, keepdims=True)).sum(-1)
    characters = list(text)
    for written, best, score, (start, end) in zip(ids[0], logits.argmax(-1), confidence, encoding.offsets, strict=True):
        is_han = end == start + 1 and "一" <= text[start] <= "鿿" and written != tokenizer.token_to_id("[UNK]")
        if is_han and best != written and score > threshold:
            characters[start] = tokenizer.decode([best])
    return "".join(characters)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sentences", nargs="+")
    parser.add_argument("--threshold", type=float, default=0.9)
    args = parser.parse_args()
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(args.folder / "model.onnx", providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(str(args.folder / "tokenizer.json"))
    for sentence in args.sentences:
        print(correct(session, tokenizer, sentence, args.threshold))


if __name__ == "__main__":
    main()
