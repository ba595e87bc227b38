"""Where a model runs: on which device, and on how many threads."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

from kvis.core.errors import KvisError
from kvis.core.settings import Choice

DEVICES = Choice({"auto": "Automatic", "cpu": "CPU", "cuda": "CUDA", "mps": "Apple MPS"})

# Only CUDA's allocator has an exception of its own. The rest raise RuntimeError with these words.
_GPU_IS_FULL = ("out of memory", "_ALLOC_FAILED")
_CPU_IS_FULL = ("DefaultCPUAllocator", "bad_alloc")

# NVIDIA's, its Jetson boards', AMD's, and that of any card under Windows's WSL.
_LINUX_DRIVERS = "/dev/nvidiactl", "/proc/driver/nvidia", "/dev/nvmap", "/dev/kfd", "/dev/dxg"

SMALL_BYTES = 1 << 20  # of data or of a model, up to which its matrix products count as small
_gpu_lock, _next_in_line = Lock(), Lock()
_has_gpu_lock: ContextVar[bool] = ContextVar("has_gpu_lock", default=False)
_gpu_faults: ContextVar[list[str] | None] = ContextVar("gpu_faults", default=None)
_blas_lock, _blas_limit, _blas_users = Lock(), ExitStack(), 0


def present_devices() -> dict[str, str]:
    """The devices of this computer with their names, the CPU first. It imports torch."""
    import torch

    present = {"cpu": DEVICES.titles["cpu"]}
    if torch.cuda.is_available():
        present["cuda"] = torch.cuda.get_device_name()
    if torch.backends.mps.is_available():
        present["mps"] = DEVICES.titles["mps"]
    return present


def choose_device(wanted: str, *, worth_a_gpu: bool) -> str:
    """The torch device for `wanted`. `auto` takes a GPU only for work large enough to gain."""
    if wanted not in DEVICES.titles:
        raise KvisError(f"device must be {DEVICES.describe()}, not {wanted!r}.")
    if wanted == "cpu" or (wanted == "auto" and not (worth_a_gpu and _may_have_gpu())):
        return "cpu"

    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if wanted == "auto":
        gpu = next((name for name, found in present.items() if found), None)
        fault = gpu and _fault_of(gpu)
        if fault and (faults := _gpu_faults.get()) is not None:
            faults.append(f"{fault}, so the model trains on the CPU.")
        return gpu if gpu and not fault else "cpu"
    if not present[wanted]:
        raise KvisError(
            f"PyTorch finds no {wanted.upper()} device on this computer. "
            "Choose the CPU, or install the build of PyTorch for your GPU."
        )
    if fault := _fault_of(wanted):
        raise KvisError(f"{fault}. Choose the CPU, or install the build of PyTorch for your GPU.")
    return wanted


def _may_have_gpu() -> bool:
    """Loading torch to ask takes over a second, and on Linux the drivers' files can rule it out."""
    if "torch" in sys.modules or sys.platform != "linux":
        return True
    return any(map(os.path.exists, _LINUX_DRIVERS))


def _fault_of(gpu: str) -> str:
    """Empty if it works. An old NVIDIA card, or a virtual Mac, is "available" and then fails."""
    import torch

    try:
        with device_lock(gpu):
            torch.ones(2, device=gpu).sum().item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0].split(". ")[0].rstrip(".")
        return f"The {gpu.upper()} device does not work with this PyTorch ({cause})"
    return ""


@contextmanager
def gpu_faults() -> Iterator[list[str]]:
    """Gathers a sentence for each time, within this block, that `auto` gives up on the GPU."""
    token = _gpu_faults.set(faults := list[str]())
    try:
        yield faults
    finally:
        _gpu_faults.reset(token)


@contextmanager
def device_lock(device: str | None) -> Iterator[None]:
    """Goes round all work on a device, copies included: two threads on Apple's GPU abort Python.

    It may be nested. Hold it for one short piece of work, and never over a generator's `yield`.
    """
    if device in (None, "cpu") or _has_gpu_lock.get():
        yield
        return
    with _next_in_line:  # or a thread that comes straight back could keep the other waiting
        _gpu_lock.acquire()
    token = _has_gpu_lock.set(True)
    try:
        yield
    finally:
        _has_gpu_lock.reset(token)
        _gpu_lock.release()


@contextmanager
def memory_explained(remedy: str = "a smaller batch size") -> Iterator[None]:
    """Running out of memory on any device becomes a KvisError. `remedy` follows "Choose"."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or any(words in str(error) for words in _CPU_IS_FULL):
            raise KvisError(f"There is not enough memory for this. Choose {remedy}.") from None
        if any(words in str(error) for words in _GPU_IS_FULL):
            raise KvisError(f"The GPU is out of memory. Choose {remedy}, or the CPU.") from None
        raise


@cache
def _blas() -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done once."""
    return ThreadpoolController().select(user_api="blas")


def blas_threads() -> int:
    """How many threads a matrix product may take just now."""
    return max((library.get_num_threads() for library in _blas().lib_controllers), default=1)


@contextmanager
def one_blas_thread(wanted: bool = True) -> Iterator[None]:
    """For small products, where BLAS's threads only wait for each other: long, if a core is busy.

    The limit holds for the whole process, so it is lifted when the last thread leaves the block.
    """
    global _blas_users
    with _blas_lock:
        for library in _blas().lib_controllers if wanted and not _blas_users else ():
            if (threads := library.get_num_threads()) != 1:
                library.set_num_threads(1)
                _blas_limit.callback(library.set_num_threads, threads)
        _blas_users += wanted
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= wanted
            if not _blas_users:
                _blas_limit.close()
