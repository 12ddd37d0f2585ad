"""The entry point: choose a command, run it, and turn expected failures into one line."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from plome_hf.cli import startup
from plome_hf.cli.terminal import printable

# Listed here so that only the chosen command's module is imported.
_COMMANDS = {
    "correct": "correct the spelling of files, standard input or a string",
    "pretrain": "adapt a model to clean text, with synthesised errors",
    "train": "fine-tune a model on sentence pairs",
    "evaluate": "score a model on sentence pairs",
    "export": "write a model as ONNX",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run `plome` and return its exit status, as in `main(["correct", "--text", "请准时参家会议。"])`."""
    try:
        startup.finish()
        args = _parse(sys.argv[1:] if argv is None else argv)
        status: int = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output again at exit, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError) as error:
        print(f"plome: {printable(_describe(error))}", file=sys.stderr)
        return 2
    return status


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="plome", description="Chinese spelling correction.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    parsers = {name: commands.add_parser(name, help=summary) for name, summary in _COMMANDS.items()}
    if not argv or argv[0] not in parsers:
        return parser.parse_args(argv)  # prints help or an error, and exits
    module = importlib.import_module(f"plome_hf.cli.{argv[0]}")
    command = parsers[argv[0]]
    command.description = (module.__doc__ or "").partition("\n")[0]
    module.add_arguments(command)
    command.set_defaults(run=module.run)
    return command.parse_intermixed_args(argv[1:])


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).split("\n"))


if __name__ == "__main__":
    sys.exit(main())
