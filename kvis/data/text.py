"""A file as text."""

import re
from itertools import islice
from pathlib import Path

from kvis.core.errors import KvisError
from kvis.core.files import reading
from kvis.data.limits import MOST_LINES, MOST_MEGABYTES, check_limit

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08]")
_ARCHIVES = (".gz", ".bz2", ".xz", ".zip")  # LIBSVM's public data sets are published compressed


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    content = read_bytes(path)
    if path.suffix.lower() in _ARCHIVES:
        raise KvisError(f"{path.name} is compressed. Unpack it first.")
    # Its statistical guesses misjudge short tables, so these options turn them off. It then follows
    # a byte-order mark, or takes the first encoding in which the whole file is valid.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if match is None or _CONTROL_CHARACTER.search(str(match)):
        raise KvisError(
            f"{path.name} is not a text table: it is binary, like an image, "
            "or in an unknown encoding. Save it as CSV (UTF-8) or .xlsx."
        )
    return str(match)


def lines_of(text: str, name: str) -> list[str]:
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a").lstrip("\ufeff")
    check_limit(name, text.count("\n"), MOST_LINES, "lines")
    return text.split("\n")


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
