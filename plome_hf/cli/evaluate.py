"""`plome evaluate`: score a corrector on files of sentence pairs."""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from plome_hf.cli.corrector import add_corrector_arguments, load_corrector
from plome_hf.cli.score_tables import Scores, table
from plome_hf.evaluation.edit_scores import OUTCOMES, edit_scores, m2_scores
from plome_hf.evaluation.scores import CONVENTIONS, COUNT_KEYS, correction_scores
from plome_hf.models.modeling_seq2edit import Seq2EditForMaskedLM
from plome_hf.training.pair_files import Pair, pair_paths, read_file
from plome_hf.training.starting import start_class


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pairs", nargs="+", type=Path, metavar="PAIRS", help="files of sources and their targets")
    parser.add_argument(
        "--convention", choices=(*CONVENTIONS, "m2"), help="how to count (default: strict; m2 for grammar)"
    )
    parser.add_argument("--encoding", default="utf-8", help="encoding of the files read (default: utf-8)")
    parser.add_argument("--format", choices=("table", "json"), default="table", help="how to print (default: table)")
    parser.add_argument("--output", type=Path, metavar="FILE", help="also write every prediction, as JSON Lines")
    add_corrector_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    # Everything that can be refused is refused before the slow part.
    contents = {str(path): read_file(path, args.encoding) for path in pair_paths(args.pairs)}
    files = {name: pairs for name, (pairs, _) in contents.items()}
    annotated = {name: sentences for name, (_, sentences) in contents.items() if sentences}
    convention = args.convention or (
        "m2" if annotated or start_class(args.model, None) is Seq2EditForMaskedLM else "strict"
    )
    if convention != "m2":
        _check_lengths(files)
    if args.output:
        _check_output(args.output, args.pairs)
    corrector = load_corrector(args)

    scores: dict[str, Scores] = {}
    predictions: dict[str, list[str]] = {}
    for name, pairs in files.items():
        results = corrector(pair.source for pair in pairs)
        progress = tqdm(results, desc=name, total=len(pairs), unit=" sentences", leave=False, disable=None)
        predictions[name] = [result["corrected_text"] for result in progress]
        sources, targets = zip(*pairs, strict=True)
        if convention != "m2":
            scores[name] = correction_scores(sources, predictions[name], targets, convention)
        elif name in annotated:
            scores[name] = m2_scores(annotated[name], predictions[name])
        else:
            scores[name] = edit_scores(sources, predictions[name], targets)

    mean = _mean(list(scores.values())) if len(scores) > 1 else None
    if args.format == "json":
        report = {"convention": convention, "files": scores} | ({"mean": mean} if mean else {})
        print(json.dumps(report, ensure_ascii=False, indent=2))
    else:
        rows = [*scores.items(), ("mean", mean)] if mean else [*scores.items()]
        print("\n\n".join(table(name, row, convention) for name, row in rows))
    if args.output:
        _write_predictions(args.output, files, predictions)
    return 0


def _check_lengths(files: dict[str, list[Pair]]) -> None:
    for name, pairs in files.items():
        if not any(len(target) == len(source) for source, targets in pairs for target in targets):
            raise ValueError(f"{name}: no target is as long as its source; score it with --convention m2.")


def _check_output(output: Path, inputs: Iterable[Path]) -> None:
    if output.is_dir() or not output.parent.is_dir():
        raise ValueError(f"Cannot write --output {output}; name a file in a folder that exists.")
    if output.exists() and any(output.samefile(path) for path in inputs):
        raise ValueError(f"--output {output} is one of the files to score; choose another name.")


def _mean(files: list[Scores]) -> Scores:
    """Each file weighs the same, as in published averages over domains. Counts are summed."""
    shared = [key for key in files[0] if all(key in scores for scores in files)]
    mean = {key: (sum if key.endswith(COUNT_KEYS + OUTCOMES) else fmean)([s[key] for s in files]) for key in shared}
    # A file with no clean sentence says nothing about false alarms.
    rates = [scores["false_alarm_rate"] for scores in files if scores["clean_sentences"]]
    return mean | {"false_alarm_rate": fmean(rates) if rates else 0.0}


def _write_predictions(output: Path, files: dict[str, list[Pair]], predictions: dict[str, list[str]]) -> None:
    with output.open("w", encoding="utf-8") as file:
        for name, pairs in files.items():
            for (source, targets), prediction in zip(pairs, predictions[name], strict=True):
                record = {"file": name, "source": source, "targets": targets, "prediction": prediction}
                print(json.dumps(record, ensure_ascii=False), file=file)
