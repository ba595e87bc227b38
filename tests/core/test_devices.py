import sys
import threading

import numpy as np
import pytest
import torch

from kvis.core import devices
from kvis.core.devices import choose_device, device_lock, memory_explained, present_devices
from kvis.core.errors import KvisError
from tests.engine.support import wait_for
from tests.models.pretend_gpu import pretend_gpu


@pytest.mark.parametrize(
    ("best", "title"), [("cpu", "CPU"), ("cuda", "A card"), ("mps", "Apple MPS")]
)
def test_the_devices_that_are_there_are_listed_and_chosen(best, title):
    with pretend_gpu(best):
        assert present_devices() == {"cpu": "CPU", best: title}
        assert choose_device("auto", worth_a_gpu=True) == best
        assert choose_device("auto", worth_a_gpu=False) == "cpu"
        assert choose_device(best, worth_a_gpu=False) == best
        with pytest.raises(KvisError, match="finds no"):
            choose_device("mps" if best == "cuda" else "cuda", worth_a_gpu=True)


def test_a_thread_that_keeps_using_the_gpu_lets_another_have_its_turn():
    turns, is_inside = [], threading.Event()

    def work_in_slices():
        for _ in range(3):
            with device_lock("mps"), device_lock("mps"):
                is_inside.set()
                wait_for(lambda: "other" in turns or devices._next_in_line.locked())
                turns.append("busy")

    thread = threading.Thread(target=work_in_slices)
    thread.start()
    is_inside.wait()
    with device_lock("cpu"):
        assert not turns  # the CPU waits for nothing
    with device_lock("mps"):
        turns.append("other")
    thread.join()
    assert turns == ["busy", "other", "busy", "busy"]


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


def test_torch_is_not_loaded_to_look_for_a_gpu_that_has_no_driver(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(devices, "_LINUX_DRIVERS", (tmp_path / "driver",))
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "torch")
        assert not devices._may_have_gpu()
        assert choose_device("auto", worth_a_gpu=True) == "cpu"
        assert "torch" not in sys.modules
        (tmp_path / "driver").touch()
        assert devices._may_have_gpu()
