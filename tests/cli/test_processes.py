"""What only a fresh process can show."""

import io
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import pytest

import kvis
from kvis.cli import main

KVIS = [sys.executable, "-m", "kvis"]
ENTRY_POINTS = {
    "module": KVIS,
    "main.py": [sys.executable, Path(__file__).parents[2] / "main.py"],
    "script": [shutil.which("kvis", path=sysconfig.get_path("scripts"))],
}
DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def run(*command, **variables):
    env = {name: value for name, value in os.environ.items() if name not in DISPLAYS} | variables
    return subprocess.run(command, capture_output=True, text=True, env=env, timeout=120)


@pytest.mark.parametrize("command", ENTRY_POINTS.values(), ids=ENTRY_POINTS)
def test_every_entry_point(command):
    version = run(*command, "--version")
    assert (version.returncode, version.stdout) == (0, f"kvis {kvis.__version__}\n")
    assert run(*command, "--nonsense").returncode == 2


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_no_display_is_one_line():
    result = run(*KVIS)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "")
    assert "no display" in line


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import kvis", {"sklearn", "numba"}),
        (  # all but FastfoodLinear, which is a layer for torch
            "from kvis import FastfoodSampler, KernelSVC, lift, load, show; "
            "lift(KernelSVC().fit([[0], [1]], [0, 1]), [[2]])",
            set(),
        ),
        ("from kvis.cli import main; main(['list']); main(['fit', 'moons'])", {"sklearn"}),
    ],
)
def test_neither_qt_nor_torch_is_loaded(code, absent):
    result = run(sys.executable, "-c", f"{code}; import sys; print(*sys.modules)")
    assert result.returncode == 0, result.stderr
    assert not set(result.stdout.splitlines()[-1].split()) & {"PySide6", "torch", *absent}


@pytest.mark.slow
def test_a_saved_network_predicts_and_exports_without_a_display_qt_opengl_or_torch():
    project = str(Path(__file__).parents[1] / "lab" / "version-1" / "table-mlp.kvis")
    code = f"""
import sys, kvis
from kvis.cli import main
assert main(["predict", {project!r}, {project!r}]) == 0
for name in "a.pdf", "a.py":
    assert main(["export", {project!r}, name]) == 0
assert "sklearn" not in sys.modules
assert kvis.load({project!r}).predict([[40, 50_000, "Bath"]]).shape == (1,)
print(*sys.modules)"""
    result = run(sys.executable, "-c", code)
    assert result.returncode == 0, result.stderr
    loaded = set(result.stdout.splitlines()[-1].split())
    assert not loaded & {"PySide6", "OpenGL", "matplotlib.pyplot", "torch", "numba"}
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")


def test_a_terminal_without_greek_letters_is_no_failure():
    result = run(*KVIS, "list", PYTHONIOENCODING="ascii")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("words", ["list", "fit 猫.csv", "fit 犬.csv", "list --犬"])
def test_output_that_windows_redirects_is_utf_8(words, monkeypatch):
    Path("猫.csv").write_text("x,class\n0,猫\n1,猫\n5,犬\n6,犬\n", encoding="utf-8")
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252")
    for stream in ("sys.stdout", "sys.stderr"):
        monkeypatch.setattr(stream, pipe)
    with suppress(SystemExit):
        main(words.split())
    pipe.flush()
    text = pipe.buffer.getvalue().decode()
    assert set(text) & set("−γ猫犬")
    assert "?" not in text


@pytest.mark.slow
def test_piped_labels_are_utf_8_whatever_the_locale(fit):
    Path("a.csv").write_text("x,class\n0,猫\n1,犬\n", encoding="utf-8")
    fit("a.csv --save a.kvis")
    command, env = [*KVIS, "predict", "a.kvis", "a.csv"], os.environ | {"PYTHONIOENCODING": "ascii"}
    assert subprocess.check_output(command, env=env).decode().split() == ["猫", "犬"]


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_stops_a_fit():
    endless = ["kernel=poly", "C=1e9", "tol=1e-9", "max_iter=1e12"]
    command = [*KVIS, "fit", "spirals", *(f"--set={text}" for text in endless)]

    def heed_interrupts():  # a job in the background inherits them as ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed_interrupts) as process:
        try:
            assert process.stderr.readline().startswith(b"iteration ")
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=5) == 130
            assert b"Traceback" not in process.stderr.read()
        finally:
            process.kill()
