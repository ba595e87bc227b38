"""Bounds that keep a wrong file from filling the memory."""

from kvis.core.errors import KvisError

MOST_MEGABYTES = 200
MOST_LINES = 2_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 50_000_000
MOST_CLASSES = 100


def check_limit(name: str, count: float, most: int, unit: str) -> None:
    if count > most:
        raise KvisError(f"{name} is too large: a table has at most {most:,} {unit}.")
