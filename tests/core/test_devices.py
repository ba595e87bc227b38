import numpy as np
import pytest
import torch

from kvis.core.devices import choose_device, memory_explained, present_devices
from kvis.core.errors import KvisError


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"),
    [(False, False, {}), (True, False, {"cuda": "A card"}), (False, True, {"mps": "Apple MPS"})],
)
def test_only_the_devices_that_are_there_are_listed(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "A card")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert present_devices() == {"cpu": "CPU"} | expected
    assert choose_device("auto", worth_a_gpu=True) == list(present_devices())[-1]


@pytest.mark.parametrize("allocate", [np.empty, torch.empty])
def test_a_full_memory_is_explained(allocate):
    expected = r"not enough memory for this\. Choose fewer images\.$"
    with pytest.raises(KvisError, match=expected), memory_explained("fewer images"):
        allocate(2**58)


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate(handle)"),
        RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GB)"),
    ],
)
def test_a_full_gpu_names_both_ways_on(error):
    with pytest.raises(KvisError, match="smaller batch size, or the CPU"), memory_explained():
        raise error


def test_other_failures_pass_through():
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"), memory_explained():
        torch.ones(2, 3) @ torch.ones(2, 3)
