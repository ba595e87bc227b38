"""Timing, and tables that can be pasted into the manual."""

from time import perf_counter


def timed(function, *arguments):
    """The seconds that a call takes, and its result."""
    started = perf_counter()
    result = function(*arguments)
    return perf_counter() - started, result


def milliseconds(seconds):
    return f"{seconds * 1000:,.1f} ms"


def print_table(header, rows):
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in header, ["-" * width for width in widths], *rows:
        print("|", " | ".join(map(str.rjust, row, widths)), "|", flush=True)
