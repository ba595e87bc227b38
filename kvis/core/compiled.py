"""Compiling inner loops. Importing this module loads numba."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """numba's `njit`, releasing the GIL, and cached on disk if there is a place to write."""

    def decorate(function: Function) -> Function:
        try:
            return njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:  # neither the install nor the user's cache folder is writable
            return njit(nogil=True, **options)(function)

    return decorate


# Leaving out numba's wrappers shortens compiling. Python calls an outer function, and only
# compiled code calls an inner one.
compiled_outer = compiled(error_model="numpy", no_cfunc_wrapper=True)
compiled_inner = compiled(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
