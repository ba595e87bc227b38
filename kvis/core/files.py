"""Finding bundled files, reading with clear errors, and writing without risking an old file."""

import errno
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from kvis.core.errors import KvisError
from kvis.core.steps import Steps

_PACKAGE = Path(__file__).resolve().parent.parent


def asset(name: str) -> Path:
    """A wheel holds `resources/` inside the package; a checkout has it beside the package."""
    inside = _PACKAGE / "resources" / name
    return inside if inside.exists() else _PACKAGE.parent / "resources" / name


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's errors in reading `path` into sentences for the user."""
    try:
        yield
    except FileNotFoundError:
        raise KvisError(f"{path} does not exist.") from None
    except OSError as error:
        raise KvisError(f"{path} cannot be read: {error.strerror}.") from None


def save(path: Path, content: bytes, note: str = "") -> Steps[str]:
    """Write a file, unless the job is cancelled first. Returns what to tell the user."""
    yield None
    write_atomically(path, content)
    return f"Saved {path}. {note}".strip()


def absolute(path: Path) -> Path:
    """Without "..", but with its links: one keeps its name, which says what kind of file it is."""
    return Path(os.path.realpath(path.parent), path.name)


def write_atomically(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write to temporary files, and rename them into place only once all are on the disk."""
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
    """A rename needs only the folder's permission, so it would replace even a read-only file."""
    if target.exists() and not target.is_file():
        raise OSError(errno.EEXIST, "It is not a file")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "It is read-only")
