"""Telling the user how to get an optional part."""

import sys


def remedy(extra: str, packages: str) -> str:
    """How to install an extra, as a clause. The self-contained app has no pip to do it with."""
    if getattr(sys, "frozen", False):
        return f"install kvis with pip and its extra `{extra}`, in place of the self-contained app"
    return f"run `pip install {packages}`"
