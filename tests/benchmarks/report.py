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


def print_targets(targets):
    """`targets` says of each goal, in words, whether it is met. Returns whether all are."""
    print("", *(f"{'met' if met else 'MISSED'}: {goal}" for goal, met in targets.items()), sep="\n")
    return all(targets.values())
