"""Opening the window, or saying in one line why it cannot open."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from kvis.core.errors import KvisError

if TYPE_CHECKING:
    from kvis.engine.experiment import Experiment


@contextmanager
def _blocked(module: str) -> Iterator[None]:
    """Within the block, importing it fails, unless it is loaded already."""
    if module in sys.modules:
        yield
        return
    sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        sys.modules.pop(module, None)


def load_triton_first() -> None:
    """For a program that uses torch, and may make an optimiser after the window has closed.

    That imports triton, which crashes if Mesa's LLVM is loaded by then. The other order is safe.
    """
    with suppress(Exception):  # only Linux has this file, and a torch for the CPU has no triton
        if "torch" in sys.modules and "libLLVM" not in Path("/proc/self/maps").read_text():
            import_module("triton")


@_blocked("triton")  # if torch finds it after Mesa has loaded, their two LLVMs clash and crash
def launch(
    experiment: "Experiment | None" = None,
    path: Path | None = None,
    *,
    hands_back: bool = False,
    notice: str = "",
) -> "Experiment":
    """Returns the experiment as the user left it. With `hands_back`, closing asks nothing."""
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
        return run(experiment, path, hands_back, notice)
    finally:
        if hands_back:  # the process goes on, and must get the window's memory back
            gc.unfreeze()
            gc.collect()
            gc.collect()  # Qt lets go of a slot only when its sender is freed, in the first one


def _load_numba_without_blas() -> None:
    """numba imports scipy to look for BLAS, which we never use. That is a sixth of the launch."""
    with _blocked("scipy.linalg.cython_blas"), suppress(ImportError):  # it is only a saving
        import numba.np.arraymath  # noqa: F401
