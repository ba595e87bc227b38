"""See how kernel machines and neural networks separate data.

Only the names in ``__all__`` are public. They load on first use, so importing kvis is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kvis.api.fastfood import FastfoodSampler
    from kvis.api.figures import figure
    from kvis.api.infinite import infinite_kernel
    from kvis.api.lifting import lift
    from kvis.api.linear import FastfoodLinear
    from kvis.api.loading import load
    from kvis.api.single import KernelOneClassSVM, KernelSVR
    from kvis.api.svc import KernelSVC
    from kvis.api.tangent import tangent_kernel
    from kvis.api.window import show

__version__ = "0.1.0"
__all__ = [
    "FastfoodLinear",
    "FastfoodSampler",
    "KernelOneClassSVM",
    "KernelSVC",
    "KernelSVR",
    "figure",
    "infinite_kernel",
    "lift",
    "load",
    "show",
    "tangent_kernel",
]
_MODULES = {
    "FastfoodLinear": "linear",
    "FastfoodSampler": "fastfood",
    "KernelOneClassSVM": "single",
    "KernelSVC": "svc",
    "KernelSVR": "single",
    "figure": "figures",
    "infinite_kernel": "infinite",
    "lift": "lifting",
    "load": "loading",
    "show": "window",
    "tangent_kernel": "tangent",
}


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"kvis.api.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'kvis' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
