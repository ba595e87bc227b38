"""Opening the window, or saying in one line why it cannot open."""

import gc
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from kvis.core.errors import KvisError

if TYPE_CHECKING:
    from kvis.engine.experiment import Experiment


def launch(
    experiment: "Experiment | None" = None, path: Path | None = None, *, hands_back: bool = False
) -> "Experiment":
    """Returns the experiment as the user left it. With `hands_back`, closing asks nothing."""
    # If torch finds triton after Mesa has loaded, their two LLVMs clash and the process dies.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform not in ("win32", "darwin") and not any(map(os.environ.get, displays)):
        raise KvisError("There is no display to open the window on. `kvis fit` works without one.")
    gc.disable()  # imports make no garbage, and looking for it is a tenth of their time
    try:
        _load_numba_without_blas()
        from kvis.ui.app import run
    except ImportError as error:
        raise KvisError(
            f"Qt cannot be loaded ({error}). In a checkout, `make run` installs what it needs."
        ) from None
    finally:
        gc.freeze()
        gc.enable()
    try:
        return run(experiment, path, hands_back)
    finally:
        if hands_back:  # the process goes on, and must get the window's memory back
            gc.unfreeze()
            gc.collect()


def _load_numba_without_blas() -> None:
    """numba imports scipy to look for BLAS, which we never use. That is a sixth of the launch."""
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        with suppress(ImportError):  # it is only a saving
            import numba.np.arraymath  # noqa: F401
        del sys.modules[blas]
