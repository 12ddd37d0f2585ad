"""Replacing a file all at once, so that a kill, a full disk or an error halfway loses nothing."""

import filecmp
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def check_replaceable(path: Path) -> None:
    """Refuse now what `replacing` could not write, or should not."""
    target = Path(os.path.realpath(path))
    if target.is_dir() or not (path.exists() or target.parent.is_dir()):
        raise ValueError(f"Cannot write {path}; name a file in a folder that exists.")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"{path} is read-only; make it writable, or write elsewhere.")
    if not _is_device(path) and not os.access(target.parent, os.W_OK):
        raise ValueError(f"The folder of {path} is read-only; make it writable, or write elsewhere.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place on success if the content differs. Links and permissions stay."""
    if _is_device(path):
        with path.open("wb") as device:
            yield device
        return
    target = Path(os.path.realpath(path))
    before = target.stat() if target.exists() else None
    draft = target.with_name(f".plome-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if before:
                with suppress(PermissionError, AttributeError):  # only root gives files away; Windows has no owners
                    os.chown(draft, before.st_uid, before.st_gid)
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if before and target.stat().st_mtime_ns != before.st_mtime_ns:
            raise ValueError(f"{path} was changed by something else meanwhile and is left as it is; run again.")
        if not before or not filecmp.cmp(draft, target, shallow=False):
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_device(path: Path) -> bool:
    """Whether it is the like of /dev/null or a pipe, which must be written to and not replaced."""
    return path.exists() and not path.is_file()
