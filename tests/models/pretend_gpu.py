"""A stand-in for a GPU: it computes on the CPU, and refuses what Apple's MPS or CUDA would.

A tensor is on it when its storage is marked. It sees the calls that Python makes to torch, and not
those of autograd's backward pass. It shows nothing about a real device's speed or arithmetic.
"""

import threading
from contextlib import contextmanager

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from kvis.core import devices

_ONLY_DESCRIBE = {"__get__", "__len__", "__repr__", "dim", "numel", "size", "stride"}
_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}
_REAL_GENERATOR = torch.Generator


class Refused(BaseException):
    """No Exception, so that no handler in kvis can turn it into a message."""


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "is_pretend", False)


class Generator(_REAL_GENERATOR):
    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        generator.is_pretend = str(device) != "cpu"
        return generator

    def __init__(self, device="cpu"):
        pass


class PretendGpu:
    def __init__(self, name, fault):
        self.device, self.fault = torch.device(name), fault
        self.operations, self.threads = 0, set()
        self._in_use = threading.Lock()

    def call(self, function, args, kwargs):
        name = getattr(function, "__name__", "")
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        placed = [each for each in tensors if each.layout == torch.strided and is_on_gpu(each)]
        if name in _ONLY_DESCRIBE:
            return self._described(function, args, kwargs) if placed else function(*args, **kwargs)
        if name in ("to", "cpu"):
            return self._moved(function, args, kwargs, bool(placed))
        is_made_there = str(kwargs.get("device")) == self.device.type
        if not (placed or is_made_there):
            return function(*args, **kwargs)
        self._check(name, args, kwargs, tensors)
        with self._operation():
            result = function(*args, **(kwargs | {"device": "cpu"} if is_made_there else kwargs))
            if name == "__set__" or (name == "copy_" and not is_on_gpu(args[0])):
                return result
            return self._marked(result.clone() if name == "as_tensor" and not placed else result)

    def _described(self, function, args, kwargs):
        attribute = getattr(getattr(function, "__self__", None), "__name__", "")
        pretended = {"device": self.device, "is_cpu": False}
        if attribute in pretended:
            return pretended[attribute]
        return self._marked(function(*args, **kwargs))  # such as .grad and .T

    def _moved(self, function, args, kwargs, was_there):
        named = [each for each in args[1:] if isinstance(each, str | torch.device)]
        target = "cpu" if function.__name__ == "cpu" else next(iter(named), kwargs.get("device"))
        if args[1:] and isinstance(args[1], Tensor):
            target = self.device if is_on_gpu(args[1]) else "cpu"
        goes_there = was_there if target is None else str(target) == self.device.type
        if not (was_there or goes_there):
            return function(*args, **kwargs)
        args = ["cpu" if isinstance(each, str | torch.device) else each for each in args]
        with self._operation():
            result = function(
                *args, **(kwargs | {"device": "cpu"} if "device" in kwargs else kwargs)
            )
            result = result if was_there == goes_there else result.clone()
            return self._marked(result) if goes_there else result

    def _check(self, name, args, kwargs, tensors):
        if name in ("numpy", "__array__"):
            raise Refused("a tensor on the GPU was read as an array")
        if name in ("__getitem__", "__setitem__") and is_on_gpu(args[0]):
            tensors = [
                each for each in args[2:] if isinstance(each, Tensor)
            ]  # indices may be anywhere
        if name not in _MAY_MIX and any(each.ndim and not is_on_gpu(each) for each in tensors):
            raise Refused(f"{name} got tensors on two devices")
        if (random := kwargs.get("generator")) and not getattr(random, "is_pretend", False):
            raise Refused(f"{name} got the CPU's generator")
        if name == "batch_norm" and args[0].stride(1) < args[0].stride(-1):
            raise Refused("batch_norm got a batch with its channels last")

    @contextmanager
    def _operation(self):
        if self.fault:
            raise RuntimeError(self.fault)
        # Threads seldom collide in a short test, so work without the lock is refused as well.
        if not (devices._has_gpu_lock.get() and self._in_use.acquire(blocking=False)):
            raise Refused("another thread could be using the GPU")
        try:
            self.operations += 1
            self.threads.add(threading.current_thread())
            yield
        finally:
            self._in_use.release()

    def _marked(self, result):
        for tensor in (each for each in tree_leaves(result) if isinstance(each, Tensor)):
            if tensor.dtype == torch.float64:
                raise Refused("the GPU has no float64")
            tensor.untyped_storage().is_pretend = True
        return result


class _Mode(TorchFunctionMode):
    def __init__(self, gpu):
        self._gpu = gpu

    def __torch_function__(self, function, types, args=(), kwargs=None):
        return self._gpu.call(function, args, kwargs or {})


@contextmanager
def pretend_gpu(name="mps", fault=""):
    """For this thread and those that start meanwhile. With a `fault`, every operation raises it."""
    gpu, run = PretendGpu(name, fault), threading.Thread.run

    def run_with_gpu(thread):
        with _Mode(gpu):
            run(thread)

    with pytest.MonkeyPatch.context() as patch, _Mode(gpu):
        patch.setattr(torch.cuda, "is_available", lambda: name == "cuda")
        patch.setattr(torch.cuda, "get_device_name", lambda: "A card")
        patch.setattr(torch.backends.mps, "is_available", lambda: name == "mps")
        patch.setattr(torch, "Generator", Generator)
        patch.setattr(threading.Thread, "run", run_with_gpu)
        yield gpu
