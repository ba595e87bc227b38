"""Opening the window, or saying in one line why it cannot open."""

import os
import sys
from pathlib import Path

from kvis.core.errors import KvisError


def open_window(path: Path | None) -> int:
    if path and not path.exists():
        raise KvisError(f"{path} is neither a file nor a command. See kvis --help.")
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform not in ("win32", "darwin") and not any(map(os.environ.get, displays)):
        raise KvisError("There is no display to open the window on. `kvis fit` works without one.")
    try:
        from kvis.ui.app import run
    except ImportError as error:
        raise KvisError(
            f"Qt cannot be loaded ({error}). In a checkout, `make run` installs what it needs."
        ) from None
    return run(path)
