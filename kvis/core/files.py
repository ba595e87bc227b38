"""Writing a file without risking the one that is already there."""

import errno
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from kvis.core.errors import KvisError


def write_atomically(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """No file takes its place until all are on the disk."""
    targets = {path: Path(os.path.realpath(path)) for path in contents}
    drafts = {path: targets[path].parent / f".kvis-{uuid4().hex[:12]}.tmp" for path in contents}
    try:
        for path, content in contents.items():
            _check_replaceable(targets[path])
            with drafts[path].open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):  # there may be no earlier file
                shutil.copymode(targets[path], drafts[path])
        for path, draft in drafts.items():
            draft.replace(targets[path])
    except OSError as error:
        raise KvisError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:  # also after Ctrl-C
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _check_replaceable(target: Path) -> None:
    """Renaming asks only the folder, and would do away with a protected file or a device."""
    if target.exists() and not target.is_file():
        raise OSError(errno.EEXIST, "It is not a file")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "It is read-only")
