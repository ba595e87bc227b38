"""Limits that stop a wrong file from filling the memory. Any table within them needs about 2 GB."""

from itertools import islice
from pathlib import Path

from kvis.core.errors import KvisError
from kvis.core.files import reading

MOST_MEGABYTES = 600
MOST_DOWNLOAD_MEGABYTES = 200
MOST_LINES = 2_000_000
MOST_COLUMNS = 20_000
MOST_TABLE_CELLS = 50_000_000
MOST_SHEET_CELLS = 10_000_000  # of a workbook or ARFF, whose readers make an object of each
MOST_SPARSE_CELLS = 50_000_000  # of LIBSVM data, zeros included
MOST_INDEX = 100_000  # of a LIBSVM feature
MOST_UNPACKED_MEGABYTES = 1000  # of a workbook or a project
MOST_MEGAPIXELS = 80  # of one image
MOST_IMAGES = 200_000
MOST_PIXEL_MEGABYTES = 300  # of all images as resized; as float32 they take four times as much
MOST_ORIGINAL_MEGABYTES = 600  # of the reduced copies of all image files


def check_pixels(images: int, bytes_each: int) -> None:
    if images * bytes_each > MOST_PIXEL_MEGABYTES * 1e6:
        raise KvisError(
            f"{images:,} images of this size take {images * bytes_each / 1e6:,.0f} MB, and kvis "
            f"holds at most {MOST_PIXEL_MEGABYTES} MB of pixels. Choose a smaller size, or grey."
        )


def check_limit(name: str, count: float, most: int, unit: str, remedy: str = "") -> None:
    if count > most:
        raise KvisError(f"{name} is too large: kvis reads at most {most:,} {unit}.{remedy}")


def read_bytes(path: Path) -> bytes:
    with reading(path):
        if path.is_dir():
            raise KvisError(f"{path} is a folder, not a file.")
        check_limit(path.name, path.stat().st_size / 1e6, MOST_MEGABYTES, "MB")
        with path.open("rb") as file:
            # Read in pieces: a pipe reports no size, and one large read would allocate the limit.
            content = b"".join(islice(iter(lambda: file.read(10**6), b""), MOST_MEGABYTES + 1))
    check_limit(path.name, len(content) / 1e6, MOST_MEGABYTES, "MB")
    return content
