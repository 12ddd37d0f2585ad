"""How many real errors the confusion sets contain, against the sets' size. Errors count as often as they occur."""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path

from plome_hf import read_pairs
from plome_hf.characters import tables
from plome_hf.characters.confusion import ConfusionSets
from plome_hf.characters.sounds import Sound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", type=Path, help="train or dev files")
    known = tables.read_table("shapes")
    confusions = ConfusionSets(known)
    errors = {
        path.parent.name: [
            (written, meant)
            for source, (target, *_) in read_pairs(path)
            if len(source) == len(target)
            for written, meant in zip(source, target, strict=True)
            if written != meant and written in known and meant in known
        ]
        for path in parser.parse_args().pairs
    }

    def members(sounds: int, shapes: int) -> Callable[[str], set[str]]:
        kinds = [Sound.SAME, Sound.FUZZY, Sound.NEAR][:sounds]
        return cache(
            lambda char: set(confusions.by_shape(char)[:shapes]).union(*(confusions.by_sound(char, s) for s in kinds))
        )

    print(f"| Set | Mean size | {' | '.join(errors)} |\n|---|--:|{'--:|' * len(errors)}")
    for name, find in {
        "8 look-alikes": members(0, 8),
        "32 look-alikes": members(0, 32),
        "Same sound": members(1, 0),
        "Same or fuzzy sound": members(2, 0),
        "Same or fuzzy sound, 32 look-alikes": members(2, 32),
        "Same, fuzzy or near sound, 32 look-alikes": members(3, 32),
    }.items():
        size = sum(len(find(char)) for char in known) / len(known)
        recalls = (sum(written in find(meant) for written, meant in found) / len(found) for found in errors.values())
        print(f"| {name} | {size:.0f} | {' | '.join(f'{recall:.0%}' for recall in recalls)} |")


if __name__ == "__main__":
    main()
