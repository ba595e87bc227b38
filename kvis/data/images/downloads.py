"""The published sets of images, and downloading them. Only whole, checked files are cached."""

import gzip
import hashlib
import os
import shutil
import zlib
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from http.client import IncompleteRead
from pathlib import Path
from threading import Event, Thread

from kvis import __version__
from kvis.core.errors import KvisError
from kvis.core.files import write_atomically
from kvis.core.steps import Steps, within
from kvis.data.limits import MOST_DOWNLOAD_MEGABYTES

_CHUNK = 1 << 20  # bytes
_TIMEOUT = 20  # seconds of silence from a server
_RETRIES = 5  # after a break or a silence; each goes on from the last byte
_POLL = 0.05  # seconds between two reports of progress


@dataclass(frozen=True)
class Download:
    name: str
    md5: str  # of the file as it is published
    content_md5: str = ""  # of a .gz file's contents, which stays the same if it is recompressed


@dataclass(frozen=True)
class Published:
    name: str
    title: str
    mirrors: tuple[str, ...]
    files: tuple[Download, ...]
    classes: tuple[str, ...]


def _idx_files(*sums: tuple[str, str]) -> tuple[Download, ...]:
    kinds = ("images-idx3", "labels-idx1")
    names = [f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k") for kind in kinds]
    return tuple(Download(name, *pair) for name, pair in zip(names, sums, strict=True))


MNIST = Published(
    "mnist",
    "MNIST",
    (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    ),
    _idx_files(
        ("f68b3c2dcbeaaa9fbdd348bbdeb94873", "6bbc9ace898e44ae57da46a324031adb"),
        ("d53e105ee54ea40749a09fcbcd1e9432", "a25bea736e30d166cdddb491f175f624"),
        ("9fb629c4189551a2d022fa330f9573f3", "2646ac647ad5339dbf082846283269ea"),
        ("ec29112dd5afa0611ce80d1b7f02629c", "27ae3e4e09519cfbb04c329615203637"),
    ),
    tuple("0123456789"),
)
FASHION_MNIST = Published(
    "fashion-mnist",
    "Fashion-MNIST",
    ("http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",),
    _idx_files(
        ("8d4fb7e6c68d591d4c3dfef9ec88bf0d", "f4a8712d7a061bf5bd6d2ca38dc4d50a"),
        ("25c81989df183df01b3e8a0aad5dffbe", "9018921c3c673c538a1fc5bad174d6f9"),
        ("bef4ecab320f06d8554ea6380940ec79", "8181f5470baa50b63fa0f6fddb340f0a"),
        ("bb300cfdad3c16e7a12a480ee83cd310", "15d484375f8d13e6eb1aabb0c3f46965"),
    ),
    (
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ),
)
CIFAR_10 = Published(
    "cifar10",
    "CIFAR-10",
    ("https://www.cs.toronto.edu/~kriz/",),
    (Download("cifar-10-binary.tar.gz", "c32a1d4ab5d03f1284b67883e8d87530"),),
    ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"),
)
SETS = (MNIST, FASHION_MNIST, CIFAR_10)


def cache_folder() -> Path:
    from platformdirs import user_cache_path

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


def _download(url: str, md5: str) -> Steps[bytes]:
    """The file's checked bytes. It runs on a thread, so a silent server cannot block Cancel."""
    share: float | None = None
    cancel, content = Event(), Future[bytes]()

    def report(received: int, total: int | None) -> None:
        nonlocal share
        if max(received, total or 0) > MOST_DOWNLOAD_MEGABYTES * 1e6:
            raise KvisError("the server sends too much")
        share = received / total if total else None

    def run() -> None:
        try:
            content.set_result(_transfer(url, md5, report, cancel))
        except Exception as error:
            content.set_exception(error)

    try:
        Thread(target=run, name="kvis download", daemon=True).start()
        while not wait([content], _POLL).done:
            yield share
    finally:
        cancel.set()
    if error := content.exception():
        raise KvisError(_cause(error))
    return content.result()


def _transfer(
    url: str, md5: str, report: Callable[[int, int | None], None], cancel: Event
) -> bytes:
    """An unfinished file waits in a folder named after its checksum, for any mirror to go on."""
    import gdown
    from filelock import FileLock

    folder = cache_folder() / "unfinished" / md5
    path = folder / "file"

    def get() -> bytes:
        folder.mkdir(parents=True, exist_ok=True)
        gdown.download(
            url,
            str(path),
            quiet=True,
            use_cookies=False,
            user_agent=f"kvis/{__version__}",
            resume=True,
            retries=_RETRIES,
            timeout=_TIMEOUT,
            progress=report,
            cancel=cancel,
        )
        content = path.read_bytes()
        shutil.rmtree(folder)
        if hashlib.md5(content, usedforsecurity=False).hexdigest() != md5:
            raise gdown.DownloadError("what arrived has a wrong checksum")
        return content

    with FileLock(folder.with_suffix(".lock")):  # two windows must not write to one file
        try:
            return get()
        except gdown.DownloadError as error:
            if error.__cause__:  # the network failed, and what has arrived is still good
                raise
        # The server cannot resume, or the part from before was wrong: start again, once.
        shutil.rmtree(folder, ignore_errors=True)
        return get()


def _cause(error: BaseException) -> str:
    """Why a download failed, in a few words."""
    if (response := getattr(error, "response", None)) is not None:
        return response.reason  # such as "Not Found"
    while first := error.__cause__ or error.__context__:  # it is wrapped in several long messages
        error = first
    return "the connection broke off" if isinstance(error, IncompleteRead) else str(error)
