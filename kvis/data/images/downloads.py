"""Downloading a published data set into the user's cache. Only whole, checked files go there."""

import gzip
import hashlib
import os
import zlib
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from http.client import IncompleteRead
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from platformdirs import user_cache_path

from kvis.core.errors import KvisError
from kvis.core.files import write_atomically
from kvis.core.steps import Steps, within
from kvis.data.images.published import Download, Published
from kvis.data.limits import MOST_MEGABYTES

_CHUNK = 1 << 20  # bytes
_TIMEOUT = 20  # seconds of silence from a server
_POLL = 0.05  # seconds between two reports of progress


def cache_folder() -> Path:
    usual = user_cache_path("kvis", appauthor=False, opinion=False)
    return Path(os.environ.get("KVIS_CACHE") or usual)


def fetch(source: Published) -> Steps[Path]:
    """Download those of the set's files that the cache lacks, and return their folder."""
    folder = cache_folder() / source.name
    for index, file in enumerate(source.files):
        shares = index / len(source.files), (index + 1) / len(source.files)
        yield from within(_provide(source, file, folder), *shares)
    return folder


def _provide(source: Published, file: Download, folder: Path) -> Steps[None]:
    path, causes = folder / file.name, []
    unpacked = path.with_suffix("") if file.content_md5 else path
    # The readers prefer an unpacked file to its .gz, so downloading would not replace a wrong one.
    if unpacked != path and os.path.isfile(unpacked):  # noqa: PTH113 (pathlib's may raise)
        if (yield from _has_checksum(unpacked, file)):
            return
        raise KvisError(f"{unpacked} is not {source.title}'s: its checksum differs. Remove it.")
    if (yield from _has_checksum(path, file)):
        return
    if os.path.isfile(path):  # noqa: PTH113
        causes.append(f"the {file.name} in the cache has a wrong checksum")
    for mirror in source.mirrors:
        try:
            content = yield from _download(mirror + file.name, file.md5)
        except KvisError as error:
            causes.append(str(error))
            continue
        with suppress(OSError):  # if this fails, the next line reports why
            folder.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
        return
    raise KvisError(
        f"{source.title} could not be downloaded ({'; '.join(dict.fromkeys(causes))}). Get "
        f"{', '.join(file.name for file in source.files)} from {source.mirrors[0]} and put "
        f"{'them' if len(source.files) > 1 else 'it'} in {folder}"
    )


def _has_checksum(path: Path, file: Download) -> Steps[bool]:
    """Whether a cached file has the right checksum. A .gz file is judged by its contents."""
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


class _Progress:
    """The progress bar that pooch updates. Raising in `update` stops the download."""

    total = received = 0  # bytes
    cancelled = False

    def update(self, count: int) -> None:
        self.received += count
        if self.cancelled or self.received > MOST_MEGABYTES * 1e6:
            raise KvisError("the server sends too much")  # nobody reads this after a cancel

    def reset(self) -> None:
        self.received = 0

    def close(self) -> None: ...


def _download(url: str, md5: str) -> Steps[bytes]:
    """The file's checked bytes. pooch runs on a thread, so a silent server cannot block Cancel."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    progress, saved = _Progress(), Future[str]()

    def retrieve(folder: str) -> None:
        with ExitStack() as responses:  # pooch leaves the connection open after a failure
            hooks = {"response": lambda response, **_: responses.enter_context(response)}
            get = pooch.HTTPDownloader(progressbar=progress, timeout=_TIMEOUT, hooks=hooks)
            try:
                saved.set_result(pooch.retrieve(url, f"md5:{md5}", path=folder, downloader=get))
            except Exception as error:
                saved.set_exception(error)

    try:
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            Thread(target=retrieve, args=[folder], name="kvis download", daemon=True).start()
            while not wait([saved], _POLL).done:
                yield min(1, progress.received / progress.total) if progress.total else None
            return Path(saved.result()).read_bytes()
    except (OSError, ValueError) as error:
        raise KvisError(_cause(error)) from None
    finally:
        progress.cancelled = True


def _cause(error: BaseException) -> str:
    """Why a download failed, in a few words."""
    if type(error) is ValueError:  # which is how pooch reports it
        return "what arrived has a wrong checksum"
    if (response := getattr(error, "response", None)) is not None:
        return response.reason  # such as "Not Found"
    while error.__context__:  # requests wraps the first error in several long messages
        error = error.__context__
    return "the connection broke off" if isinstance(error, IncompleteRead) else str(error)
