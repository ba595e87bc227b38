"""Names from a file, formatted for a one-line message."""

from collections.abc import Callable, Sequence

_LONGEST_QUOTE = 40


def quoted(text: str) -> str:
    text = " ".join(text.split())
    return f"“{text}”" if len(text) <= _LONGEST_QUOTE else f"“{text[:_LONGEST_QUOTE]}…”"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int, show: Callable[[str], str] = str) -> str:
    """Such as "a, b, c and 4 more"."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(show, names[:most])) + rest


def listed(names: Sequence[str], most: int = 8) -> str:
    return first_few(names, most, quoted)
