"""Argument types for numbers."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Any


def _number(kind: type, expected: str, fits: Callable[[float], bool]) -> Callable[[str], Any]:
    def parse(value: str) -> Any:
        with suppress(ValueError):
            if fits(number := kind(value)):
                return number
        raise argparse.ArgumentTypeError(f"{value!r} is not {expected}")

    return parse


def positive(kind: type) -> Callable[[str], Any]:
    return _number(kind, "a whole number of at least 1" if kind is int else "a number above 0", lambda n: 0 < n < inf)


probability = _number(float, "a number from 0 to 1", lambda number: 0 <= number <= 1)
