"""Large images at more than the size of their originals, read again from their files.

Where a file lies is remembered only while kvis runs. A project holds no paths, so one from
someone else cannot make kvis read a file.
"""

import io
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path

from PIL import Image

from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.data.images.files import File, archive_of, members_of
from kvis.data.images.levels import Levels
from kvis.data.images.originals import (
    LONG_SIDE,
    SHORT_SIDE,
    Unreadable,
    read_measured,
    read_presentable,
)

MOST_SIDE = 1600  # pixels
_paths: dict[bytes, Path] = {}  # by a digest of the original


def remember(original: bytes, file: File) -> None:
    """Unless the original is the whole image, or the file is in a tar, which has no index."""
    short, long = sorted(Image.open(io.BytesIO(original)).size)
    archive = archive_of(file.path) if file.unpack else None
    is_quick = not file.unpack or (archive and archive.suffix.lower() == ".zip")
    if is_quick and (short == SHORT_SIDE or long == LONG_SIDE):
        _paths[sha256(original).digest()] = file.path.absolute()


def full_size(original: bytes, levels: Levels | None) -> Steps[bytes]:
    """As a JPEG of at most MOST_SIDE. Empty if the file is unknown or gone, or has changed."""
    if not (path := _paths.get(sha256(original).digest())):
        return b""
    try:
        with ExitStack() as resources:
            archive = archive_of(path)
            files = (yield from members_of(archive, resources)) if archive else [File.at(path)]
            file = next((file for file in files if file.path == path), None)
            if not file or read_measured(file, levels)[0] != original:
                return b""
            image = read_presentable(file, levels, MOST_SIDE)
    except (Unreadable, KvisError):
        return b""
    image.thumbnail((MOST_SIDE, MOST_SIDE), Image.Resampling.LANCZOS)
    if image.width <= Image.open(io.BytesIO(original)).width:
        return b""
    content = io.BytesIO()
    Image.frombytes(image.mode, image.size, image.tobytes()).save(content, "JPEG", quality=90)
    return content.getvalue()
