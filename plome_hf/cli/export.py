"""Write a model as ONNX, with its tokenizer."""

import argparse
import importlib.util
import tempfile
from pathlib import Path

from transformers import AutoModelForMaskedLM, AutoTokenizer

from plome_hf.correction.export import export_onnx
from plome_hf.models.modeling_plome import PlomeForMaskedLM


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="plome", help="a folder or a hub name (default: plome)")
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")


def run(args: argparse.Namespace) -> int:
    output = args.output.resolve()
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise ValueError(f"{args.output} is in use; name a new or empty folder.")
    if not importlib.util.find_spec("onnxscript"):
        raise ValueError('Exporting needs onnxscript. In a clone, run: pip install ".[onnx]"')
    model = AutoModelForMaskedLM.from_pretrained(args.model)
    if type(model) is not PlomeForMaskedLM:
        raise ValueError(f"{args.model} is a {type(model).__name__}; only PlomeForMaskedLM can be exported.")
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output) as draft:
        export_onnx(model, Path(draft, "model.onnx"))
        AutoTokenizer.from_pretrained(args.model).save_pretrained(draft)
        for file in Path(draft).iterdir():
            file.replace(output / file.name)
    return 0
