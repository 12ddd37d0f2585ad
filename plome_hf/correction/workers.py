"""Runs batches side by side, a core each. That beats splitting each small operation between the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier

import torch

# More would need more memory, and would queue for the interpreter lock. Further cores are shared between these.
MAX_WORKERS = 8


def run_all[Job, Result](work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Uses as many cores in all as PyTorch is set to."""
    threads = torch.get_num_threads()
    workers = min(threads, MAX_WORKERS)
    if workers == 1 or len(jobs) < workers:
        return list(map(work, jobs))
    return list(_pool(threads, workers, os.getpid()).map(torch.inference_mode()(work), jobs))


@cache
def _pool(threads: int, workers: int, _process: int) -> ThreadPoolExecutor:
    everyone = Barrier(workers)

    def limit(number: int) -> None:
        torch.get_num_threads()  # PyTorch sets a thread up on first use, which would undo the next line.
        torch.set_num_threads((threads + number) // workers)
        everyone.wait()

    pool = ThreadPoolExecutor(workers, "plome")
    list(pool.map(limit, range(workers)))
    # The count is per thread, but the last one set is also the default for threads yet to start.
    torch.set_num_threads(threads)
    return pool
