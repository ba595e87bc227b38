"""Fetching a published set into the user's cache. Only a whole, checked file is ever left there."""

import gzip
import hashlib
import os
import sys
import zlib
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from threading import Event, Thread
from urllib.error import HTTPError
from urllib.request import urlopen

from kvis.core.errors import KvisError
from kvis.core.files import write_atomically
from kvis.core.steps import Steps, within
from kvis.data.images.published import Download, Published
from kvis.data.limits import MOST_MEGABYTES

_CHUNK = 1 << 20
_PATIENCE = 20  # seconds of silence from a server
_POLL = 0.05  # seconds


def cache_folder() -> Path:
    if chosen := os.environ.get("KVIS_CACHE"):
        return Path(chosen)
    variable, usual = {
        "win32": ("LOCALAPPDATA", "AppData/Local"),
        "darwin": ("XDG_CACHE_HOME", "Library/Caches"),
    }.get(sys.platform, ("XDG_CACHE_HOME", ".cache"))
    return Path(os.environ.get(variable) or Path.home() / usual) / "kvis"


def fetch(source: Published) -> Steps[Path]:
    """The folder with all its files."""
    folder = cache_folder() / source.name
    for index, file in enumerate(source.files):
        shares = index / len(source.files), (index + 1) / len(source.files)
        yield from within(_provide(source, file, folder), *shares)
    return folder


def _provide(source: Published, file: Download, folder: Path) -> Steps[None]:
    path, causes = folder / file.name, []
    unpacked = path.with_suffix("") if file.content_md5 else path
    # The readers prefer an unpacked file, so a download would not take a wrong one's place.
    if unpacked != path and os.path.isfile(unpacked):  # noqa: PTH113 (pathlib's may raise)
        if (yield from _is_sound(unpacked, file)):
            return
        raise KvisError(f"{unpacked} is not {source.title}'s: its checksum differs. Remove it.")
    if (yield from _is_sound(path, file)):
        return
    if os.path.isfile(path):  # noqa: PTH113
        causes.append(f"the {file.name} in the cache has a wrong checksum")
    for mirror in source.mirrors:
        try:
            content = yield from _download(mirror + file.name)
        except (OSError, HTTPException) as error:
            causes.append(str(getattr(error, "reason", error)).rstrip("."))
            continue
        if hashlib.md5(content, usedforsecurity=False).hexdigest() == file.md5:
            with suppress(OSError):  # writing will name the cause
                folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
            return
        causes.append("what arrived has a wrong checksum")
    raise KvisError(
        f"{source.title} could not be downloaded ({'; '.join(dict.fromkeys(causes))}). Get "
        f"{', '.join(file.name for file in source.files)} from {source.mirrors[0]} and put "
        f"{'them' if len(source.files) > 1 else 'it'} in {folder}"
    )


def _is_sound(path: Path, file: Download) -> Steps[bool]:
    digest = hashlib.md5(usedforsecurity=False)
    packed = file.content_md5 and path.suffix == ".gz"
    try:
        with gzip.open(path) if packed else path.open("rb") as stream:
            while chunk := stream.read(_CHUNK):
                digest.update(chunk)
                yield None
    except (OSError, EOFError, zlib.error):
        return False
    return digest.hexdigest() == (file.content_md5 or file.md5)


@dataclass
class _Transfer:
    url: str
    share: float | None = None
    cancelled: Event = field(default_factory=Event)
    content: Future[bytes] = field(default_factory=Future)

    def close(self) -> None:
        self.cancelled.set()

    def run(self) -> None:
        try:
            self.content.set_result(self._read())
        except Exception as error:
            if isinstance(error, HTTPError):  # which holds the connection
                error.close()
            self.content.set_exception(error)

    def _read(self) -> bytes:
        content = bytearray()
        with urlopen(self.url, timeout=_PATIENCE) as response:
            size = response.length
            while not self.cancelled.is_set() and (chunk := response.read1(_CHUNK)):
                content += chunk
                self.share = size and len(content) / size
                if len(content) > MOST_MEGABYTES * 1e6:
                    raise OSError("the server sends too much")
        if size and len(content) < size:
            raise OSError("the connection broke off")
        return bytes(content)


def _download(url: str) -> Steps[bytes]:
    """On a thread of its own, so that a silent server cannot hold up a cancel."""
    with closing(_Transfer(url)) as transfer:
        Thread(target=transfer.run, name="kvis download", daemon=True).start()
        while not wait([transfer.content], _POLL).done:
            yield transfer.share
        return transfer.content.result()
