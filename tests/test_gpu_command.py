"""The command for a machine that has a GPU, but neither Qt nor the readers of users' files."""

import subprocess
import sys

import pytest
import torch

from tests import gpu

ABSENT = "PySide6 shiboken6 pyqtgraph vispy qtawesome arff gdown python_calamine platformdirs"
_COLLECT = """
import sys
from importlib import import_module

sys.modules.update(dict.fromkeys(sys.argv[1].split()))
import pytest

from tests import gpu

for name in gpu.gpu_benchmarks():
    assert callable(import_module(f"tests.benchmarks.{name}").on_device)
sys.exit(pytest.main(["--collect-only", *gpu.gpu_tests()]))
"""


@pytest.mark.slow
def test_its_tests_and_benchmarks_load_without_qt():
    command = [sys.executable, "-c", _COLLECT, ABSENT]
    done = subprocess.run(command, cwd=gpu.ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "test_it_learns_catch_on_a_gpu" in done.stdout
    assert "devices" in gpu.gpu_benchmarks()


def test_it_does_not_pass_without_a_gpu(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="2"):
        gpu.main([])
    assert "finds no GPU" in capsys.readouterr().err
