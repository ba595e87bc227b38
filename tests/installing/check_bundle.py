"""Works dist/kvis from outside, with an empty home and no Python on the path: `make check-bundle`.

It is not among the usual tests, since it needs `make bundle`. Screenshots go to build/screenshots.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageGrab

from kvis.lessons.lesson import LESSON
from kvis.project import PROJECT
from tests.ui.display import use_own_display

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / ("dist/kvis.app/Contents" if sys.platform == "darwin" else "dist/kvis")
PROGRAM = FOLDER / {"darwin": "MacOS/kvis", "win32": "kvis.exe"}.get(sys.platform, "kvis")
SAVED = ROOT / "tests/lab/version-1"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs X11 and its desktop files")


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """The environment of a user who has nothing installed."""
    home = str(tmp_path_factory.mktemp("home"))
    kept = {name: os.environ[name] for name in ("SYSTEMROOT", "USERNAME") if name in os.environ}
    places = "HOME", "USERPROFILE", "PATH", "TEMP"
    return kept | dict.fromkeys(places, home) | {"LANG": "C.UTF-8", "KVIS_NO_TOUR": "1"}


@pytest.fixture
def kvis(bare, tmp_path):
    def run(*words, status=0, **variables):
        options = {"cwd": tmp_path, "env": bare | variables, "encoding": "utf-8", "timeout": 600}
        done = subprocess.run([PROGRAM, *words], capture_output=True, **options)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.mark.parametrize(
    "words",
    [
        *(f"moons --model {model}" for model in ("svm", "mlp", "perceptron", "features")),
        "moons --set kernel=laplacian",
        *(f"digits --limit 400 --model {model}" for model in ("svm", "cnn", "fried", "ckn")),
    ],
)
def test_every_model_learns(kvis, words):
    assert json.loads(kvis("fit", *words.split(), "--json"))["train_accuracy"] > 0.9


def test_a_game_is_learned(kvis):
    assert json.loads(kvis("fit", "catch", "--json"))["mean_return"] > 0.5  # chance is −0.8


def test_compiled_code_is_kept_once_and_outside_the_app(kvis, bare, tmp_path):
    kvis("fit", "moons")
    compiled = {file: file.stat().st_mtime_ns for file in Path(bare["HOME"]).rglob("*.nbc")}
    subprocess.run([PROGRAM, "fit", "moons"], cwd=tmp_path.parent, env=bare, check=True)
    assert compiled == {file: file.stat().st_mtime_ns for file in Path(bare["HOME"]).rglob("*.nbc")}
    assert compiled or sys.platform == "win32"  # where the cache does not follow the environment
    assert not list(FOLDER.rglob("*.nbc"))


def test_a_workbook_is_read_and_predicted(kvis, tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    for row in (["x", "class"], [0, "low"], [1, "low"], [8, "high"], [9, "high"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    (tmp_path / "b.csv").write_bytes("x,größe\n0.5,1\n8.5,1\n".encode("cp1252"))
    kvis("fit", "a.xlsx", "--save", "a.kvis")
    assert kvis("predict", "a.kvis", "b.csv").split() == ["low", "high"]


@pytest.mark.parametrize(
    ("source", "name", "mark"),
    [
        ("drawing-svm.kvis", "a.pdf", b"%PDF"),
        ("drawing-svm.kvis", "a.svg", b"<svg"),
        ("images-fried.kvis", "a.png", b"PNG"),
        ("game-dqn.kvis", "a.gif", b"GIF89a"),
        ("game-dqn.kvis", "a.py", b"def step("),
        ("week.kvislesson", "a.pdf", b"%PDF"),
        ("drawing-svm.kvis", "a.html", b"plotly.js"),
    ],
)
def test_exports(kvis, tmp_path, source, name, mark):
    kvis("export", SAVED / source, name)
    assert mark in (tmp_path / name).read_bytes()


@pytest.mark.parametrize(
    "view", ["input-3d", "overview", "importance", "dependence", "suspects", "compare"]
)
def test_a_model_is_explained(kvis, tmp_path, view):
    kvis("fit", "shell", "--set", "kernel=linear", "--holdout", "0.3", "--save", "a.kvis")
    kvis("export", "a.kvis", "a.png", "--view", view)
    with Image.open(tmp_path / "a.png") as image:
        assert colourful(image) > 0.0005


def test_a_tables_script_reads_the_users_file(kvis, tmp_path):
    (tmp_path / "a.csv").write_text("x,class\n0,low\n1,low\n8,high\n9,high\n")
    kvis("fit", "a.csv", "--save", "a.kvis")
    kvis("export", "a.kvis", "a.py")
    assert "FILE = " in (tmp_path / "a.py").read_text()
    assert b"100" in subprocess.check_output([sys.executable, "a.py"], cwd=tmp_path)


def test_a_missing_extra_is_explained(kvis):
    assert "self-contained app" in kvis("export", SAVED / "table-mlp.kvis", "a.onnx", status=2)


@on_linux
def test_another_program_gets_the_users_libraries(kvis, tmp_path):
    ffmpeg = tmp_path / "ffmpeg"
    ffmpeg.write_text('#!/bin/sh\nfor last; do :; done; printf %s "$LD_LIBRARY_PATH" >"$last"\n')
    ffmpeg.chmod(0o755)
    words = "export", SAVED / "drawing-svm.kvis", "a.mp4", "--size", "320x240", "--view", "lift"
    kvis(*words, PATH=str(tmp_path), LD_LIBRARY_PATH="/mine")
    assert (tmp_path / "a.mp4").read_text() == "/mine"


def test_the_notices_are_there_and_the_unwanted_parts_are_not():
    [notices] = {file.resolve() for file in FOLDER.rglob("NOTICES.txt")}
    for part in (
        "python",
        "torch",
        "numpy",
        "matplotlib",
        "plotly",
        "vispy",
        "pyqtgraph",
        "qtawesome",
        "pyside6_essentials",
    ):
        assert f"\n{part} " in notices.read_text(encoding="utf-8")
        assert list((notices.parent / "licences" / part).iterdir())
    names = {file.name for file in FOLDER.rglob("*") if "licences" not in file.parts}
    unwanted = "readline", "libreadline", "libgdbm", "libx265", "pandas", "transformers", "pytest"
    assert not [name for name in names if name.startswith(unwanted) or name.endswith(".h")]


@pytest.mark.skipif(sys.platform == "linux", reason="the next checks go further")
def test_the_window_stays_open(bare):
    with subprocess.Popen([PROGRAM], env=bare, stderr=subprocess.PIPE) as app:
        with pytest.raises(subprocess.TimeoutExpired):
            app.wait(30)
        app.kill()
        assert b"Traceback" not in app.stderr.read()


@pytest.fixture(scope="module")
def desktop(bare):
    use_own_display()
    ready = Path(bare["HOME"], "ready")
    command = ["openbox", "--startup", shlex.join(["touch", str(ready)])]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as manager:
        try:
            until(ready.exists)
            yield bare | {"DISPLAY": os.environ["DISPLAY"]}
        finally:
            manager.terminate()


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the window never got there"
        time.sleep(0.2)
    return result


def xdotool(*words):
    return subprocess.run(["xdotool", *map(str, words)], capture_output=True, text=True).stdout


def wait_for(title):
    until(lambda: title in xdotool("getactivewindow", "getwindowname"))


def enter(text):
    xdotool("key", "ctrl+a", "type", text)
    xdotool("key", "Return")


def colourful(image):
    return (np.ptp(np.asarray(image.convert("RGB")), axis=2) > 30).mean()


def look(name):
    """The window, once it is at rest with a picture on the right, where OpenGL draws."""
    panels = [None]

    def ready():
        screen = ImageGrab.grab(xdisplay="")
        panels.append(panel := screen.crop(screen.getbbox()))
        right = panel.crop((2 * panel.width // 3, 40, *panel.size))
        return panel == panels.pop(0) and colourful(right) > 0.05

    until(ready)
    (ROOT / "build/screenshots").mkdir(parents=True, exist_ok=True)
    panels[-1].save(ROOT / f"build/screenshots/{name}.png")


@contextmanager
def window(variables, folder):
    with subprocess.Popen([PROGRAM], cwd=folder, env=variables, stderr=subprocess.PIPE) as app:
        try:
            wait_for("– kvis")
            yield app
            xdotool("key", "ctrl+q")
            assert app.wait(30) == 0
            assert b"Traceback" not in app.stderr.read()
        finally:
            app.kill()


def accuracy(path, model):
    """Of the saved model, if it is of that kind."""
    xdotool("key", "ctrl+s")
    experiment = PROJECT.read(path).experiment
    if experiment.model.name != model or not experiment.trained:
        return 0
    return (experiment.trained.fitted.predict(experiment.data.X) == experiment.data.y).mean()


@on_linux
def test_the_window_trains_exports_and_teaches(desktop, tmp_path):
    project, figure = tmp_path / "work.kvis", tmp_path / "figure.png"
    with window(desktop, tmp_path) as app:
        look("svm")
        xdotool("key", "ctrl+s")
        wait_for("Save Project")
        enter(project)
        wait_for("work")
        until(lambda: accuracy(project, "svm") > 0.9)
        xdotool("key", "ctrl+2")
        until(lambda: accuracy(project, "mlp") > 0.9)
        look("network")

        xdotool("key", "ctrl+e")
        wait_for("Export a Figure")
        look("export")
        xdotool("key", "Return")
        until(lambda: "Export a Figure" not in xdotool("getactivewindow", "getwindowname"))
        enter(figure)
        until(figure.exists)
        with Image.open(figure) as image:
            assert colourful(image) > 0.1

        wait_for("work")
        xdotool("key", "ctrl+s", "key", "F2")
        wait_for("The Course")
        xdotool("key", "Tab", "space")
        wait_for("The widest margin")
        xdotool("key", "--delay", 500, *["Page_Down"] * 4)  # to the first step with a 3D view
        look("lesson")

        loaded = Path(f"/proc/{app.pid}/maps").read_text()
        assert str(FOLDER / "_internal/libpython3") in loaded
        assert sys.prefix not in loaded


@on_linux
def test_once_installed_a_lesson_file_opens_from_the_desktop(desktop, tmp_path):
    folder = tmp_path / 'an "odd" $name, 100%'
    folder.symlink_to(FOLDER)
    variables = desktop | {"HOME": str(tmp_path), "PATH": os.defpath}
    lesson, entry = SAVED / "week.kvislesson", tmp_path / ".local/share/applications/kvis.desktop"

    def kind(path):
        command = ["gio", "info", "-a", "standard::content-type", path]
        return subprocess.check_output(command, env=variables, text=True).split()[-1]

    subprocess.run([folder / "install.sh"], env=variables, check=True)
    assert subprocess.check_output(["desktop-file-validate", entry]) == b""
    assert kind(SAVED / "lab.kvis") == "application/x-kvis"
    assert kind(lesson) == "application/x-kvis-lesson"
    subprocess.run(["gio", "open", lesson], env=variables, check=True)
    wait_for("– kvis")
    pid = int(xdotool("getactivewindow", "getwindowpid"))
    try:
        wait_for(LESSON.read(lesson).title)
    finally:
        os.kill(pid, signal.SIGTERM)
    subprocess.run([folder / "install.sh", "--remove"], env=variables, check=True)
    assert kind(lesson) == "application/zip"
    assert not entry.exists()
