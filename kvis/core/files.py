"""Writing a file without risking the one that is already there."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from kvis.core.errors import KvisError


def write_atomically(path: Path, content: bytes) -> None:
    target = path.resolve()
    draft = target.parent / f".kvis-{uuid4().hex[:12]}.tmp"
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # there may be no earlier file
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise KvisError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:  # also after Ctrl-C
        with suppress(OSError):
            draft.unlink()
