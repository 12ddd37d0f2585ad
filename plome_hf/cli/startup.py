"""Eases the seconds in which the `plome` command imports the package. In any other program this does nothing.

Ctrl-C ends it quietly, though `main` cannot catch that yet, and the garbage collector does not keep scanning modules.
"""

import atexit
import gc
import os
import signal
import sys
from pathlib import Path

_IS_COMMAND = Path(sys.argv[0] if sys.argv else "").name in ("plome", "plome.exe")
_QUIET = _IS_COMMAND and signal.getsignal(signal.SIGINT) is signal.default_int_handler
if _IS_COMMAND:
    gc.disable()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # It is read on import.
    # As Python shuts down, PyTorch's Triton lists what `finish` froze as leaks. Collecting it would take seconds.
    # Registered first, this runs after the other exit handlers.
    atexit.register(lambda: os.dup2(os.open(os.devnull, os.O_WRONLY), 2))
if _QUIET:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def finish() -> None:
    """From here on Ctrl-C raises again, so that drafts are cleaned up."""
    if _IS_COMMAND:
        gc.freeze()
        gc.enable()
    if _QUIET:
        signal.signal(signal.SIGINT, signal.default_int_handler)
