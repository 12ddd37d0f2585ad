"""Corrects a corpus with Ray Data, in several actors: lines of text in, JSON Lines out, in the same order."""

import argparse
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pyarrow as pa
import torch

BATCH_LINES = 100


class Worker:
    """An actor that loads the model once and corrects many batches."""

    def __init__(self, model: str, threads: int) -> None:
        # Ray sends this class to the actor without the script's imports, and the task must be registered there.
        import transformers

        import plome_hf  # noqa: F401

        torch.set_num_threads(threads)
        pipeline: Any = transformers.pipeline  # its annotations know only the built-in tasks
        self.corrector = pipeline("text-correction", model=model, device="cpu")

    def __call__(self, batch: pa.Table) -> pa.Table:
        texts = batch["text"].to_pylist()
        rows = ({"text": text, **result} for text, result in zip(texts, self.corrector(texts), strict=True))
        # As JSON, batches with and without edits have the same Arrow type.
        return pa.table({"json": [json.dumps(row, ensure_ascii=False) for row in rows]})


def correct(texts: list[str], model: str, workers: int, threads: int) -> Iterator[str]:
    """A line of JSON for each text, from whichever cluster Ray is connected to."""
    import ray.data

    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    # Otherwise the first actor to load can take all of a small corpus.
    context.wait_for_min_actors_s = 3600
    # The batches do not depend on the number of workers, so it cannot change how scores round.
    batches = [pa.table({"text": texts[start : start + BATCH_LINES]}) for start in range(0, len(texts), BATCH_LINES)]
    results = ray.data.from_blocks(batches).map_batches(
        Worker,
        fn_constructor_args=(model, threads),
        batch_size=None,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=2),
        num_cpus=threads,
    )
    return (row["json"] for row in results.iter_rows())


def start_local_ray(cpus: int) -> Any:
    """Starts a cluster of this machine alone, on loopback. Used as a context manager, the result stops it."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Ray reads this on import, on Linux too. Without it, Ray swaps 127.0.0.1 for the machine's network address.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    # With the dashboard and statistics both off, Ray still starts the dashboard's process, which asks the cloud
    # providers' metadata addresses where it is running. No setting prevents that.
    with patch("ray._private.node.Node.start_api_server"):
        return ray.init("local", num_cpus=cpus, num_gpus=0, include_dashboard=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a UTF-8 file, one text a line")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--model", default="plome", help="a folder or a hub name (default: plome)")
    parser.add_argument("--workers", type=int, default=2, help="default: 2")
    args = parser.parse_args()
    if args.workers < 1:
        parser.error(f"--workers must be at least 1, not {args.workers}.")
    if not args.corpus.is_file() or not args.corpus.stat().st_size:
        parser.error(f"{args.corpus} is missing or empty; name a file of text.")
    if args.output.exists() or not args.output.parent.is_dir():
        parser.error(f"--output must be a new file in a folder that exists, not {args.output}.")

    with args.corpus.open(encoding="utf-8-sig") as corpus:
        texts = [line.removesuffix("\n") for line in corpus]
    threads = max(torch.get_num_threads() // args.workers, 1)
    with start_local_ray(args.workers * threads), args.output.open("x", encoding="utf-8") as output:
        output.writelines(row + "\n" for row in correct(texts, args.model, args.workers, threads))


if __name__ == "__main__":
    main()
