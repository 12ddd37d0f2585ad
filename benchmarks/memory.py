"""Peak memory and time of `plome correct` on files of several sizes. It needs Linux or macOS."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import PLOME
from plome_hf.training.pair_files import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="+", type=Path, help="text files, repeated if they are too short")
    parser.add_argument("--megabytes", nargs="+", type=float, default=[1, 10])
    args = parser.parse_args()
    print("| File, MB | Seconds | Peak memory, MB |\n|--:|--:|--:|")
    for size in args.megabytes:
        with tempfile.NamedTemporaryFile(suffix=".txt") as file:
            lines = itertools.cycle(read_lines(*args.text))
            while file.tell() < size * 1e6:
                file.write(f"{next(lines)}\n".encode())
            file.flush()
            start = time.perf_counter()
            process = subprocess.Popen([PLOME, "correct", file.name], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"plome correct failed on the {size:g} MB file.")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        print(f"| {size:g} | {time.perf_counter() - start:.0f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
