"""Errors that a user can fix, how any error is shown, and names formatted for a message."""

import logging
import re
import sys
from collections.abc import Callable, Sequence

UNEXPECTED = "Something unexpected went wrong"
_log = logging.getLogger("kvis")
_log.addHandler(logging.NullHandler())
_LONGEST_QUOTE = 40


class KvisError(ValueError):
    """The message is one line for the user, naming the cause and, if there is one, the remedy."""


def explain(error: BaseException) -> str:
    """Any exception as one line that can be shown. An unexpected one is logged too."""
    if isinstance(error, KvisError):
        return " ".join(str(error).splitlines())  # it may quote a name from a file
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Use fewer points or a smaller model."
    _log.error("Unexpected failure", exc_info=error)
    detail = " ".join(str(error).split())
    return f"{UNEXPECTED} ({type(error).__name__}: {detail[:200]})."


def remedy(extra: str, packages: str) -> str:
    """How to install an extra, as a clause. The self-contained app has no pip to do it with."""
    if getattr(sys, "frozen", False):
        return f"install kvis with pip and its extra `{extra}`, in place of the self-contained app"
    return f"run `pip install {packages}`"


def without_options(message: str) -> str:
    """For the window. A message names a command's option in brackets, such as (--label)."""
    return re.sub(r' \(--[a-z-]+(?: "[^"]*"| [\w-]+)?\)', "", message)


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
