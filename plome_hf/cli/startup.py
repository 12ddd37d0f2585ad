"""Lets Ctrl-C end the `plome` command quietly while the package is still being imported, before `main` can catch it.

In any other program this does nothing.
"""

import signal
import sys
from pathlib import Path

_STARTING = Path(sys.argv[0] if sys.argv else "").name in ("plome", "plome.exe") and (
    signal.getsignal(signal.SIGINT) is signal.default_int_handler
)
if _STARTING:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def finish() -> None:
    """From here on Ctrl-C raises again, so that drafts are cleaned up."""
    if _STARTING:
        signal.signal(signal.SIGINT, signal.default_int_handler)
