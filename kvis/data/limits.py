"""Bounds that keep a wrong file from filling the memory."""

from kvis.core.errors import KvisError

MOST_MEGABYTES = 200
MOST_LINES = 2_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 50_000_000
MOST_INDEX = 100_000  # of a LIBSVM feature
MOST_UNPACKED_MEGABYTES = 1000  # of a workbook or a project


def check_limit(name: str, count: float, most: int, unit: str) -> None:
    if count > most:
        raise KvisError(f"{name} is too large: kvis reads at most {most:,} {unit}.")
