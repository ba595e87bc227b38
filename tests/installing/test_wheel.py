"""The wheel, installed by pip and run far from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest

from kvis import __version__

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
LESSON = """
import json, sys
import numpy as np
from kvis.ui.app import application
from driver import Driver

opened = []
sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
app = application()
user = Driver(threaded=True)
try:
    lessons = user.window.lesson_commands.lessons
    lessons.open_built_in("margin")
    user.until(lambda: lessons.lesson)
    lessons.go(1)  # the first step shows the points alone
    trained = bool(user.settle().fitted)
    coloured = (np.ptp(user.look(user.panes.input), axis=2) > 30).mean()
    modules = [m.__file__ for name, m in sys.modules.items() if name.split(".")[0] == "kvis"]
    print(json.dumps([user.window.windowTitle(), trained, coloured, modules, opened]))
finally:
    user.close()
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    options = "--no-deps", "--no-index", "--no-build-isolation"
    subprocess.run([*PIP, "wheel", *options, "-w", folder, ROOT], check=True)
    return folder / f"kvis-{__version__}-py3-none-any.whl"


@pytest.fixture(scope="module")
def site(wheel):
    folder = wheel.with_name("site")
    options = "--no-deps", "--no-index", "--no-compile"
    subprocess.run([*PIP, "install", *options, "--target", folder, wheel], check=True)
    return folder


def run(site, folder, *command):
    variables = os.environ | {"PYTHONPATH": str(site)}
    return subprocess.check_output(command, cwd=folder, env=variables, text=True, timeout=200)


@pytest.mark.slow
def test_the_wheel_holds_the_code_the_resources_and_the_licence(wheel):
    about = f"kvis-{__version__}.dist-info/"
    with ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if not name.startswith(about)}
        assert "\nLicense-Expression: MIT\n" in archive.read(about + "METADATA").decode()
        assert archive.read(about + "licenses/LICENSE") == (ROOT / "LICENSE").read_bytes()
    code = {file.relative_to(ROOT) for file in ROOT.glob("kvis/**/*.py")}
    resources = {"kvis" / file.relative_to(ROOT) for file in ROOT.glob("resources/**/*.*")}
    assert packed == {file.as_posix() for file in code | resources}


@pytest.mark.slow
def test_the_wheel_brings_the_command(site, tmp_path):
    command = shutil.which("kvis", path=site / "bin")
    assert run(site, tmp_path, command, "--version") == f"kvis {__version__}\n"


@pytest.mark.slow
def test_the_window_shows_a_lesson_from_the_wheel_alone(qapp, site, tmp_path):
    shutil.copy(ROOT / "tests/ui/driver.py", tmp_path)
    printed = run(site, tmp_path, sys.executable, "-c", LESSON)
    title, trained, coloured, modules, opened = json.loads(printed)
    lesson = site / "kvis/resources/lessons/margin.toml"
    assert title.startswith(tomllib.loads(lesson.read_text(encoding="utf-8"))["title"])
    assert trained
    assert coloured > 0.2
    assert all(Path(module).is_relative_to(site) for module in modules)
    assert {lesson, site / "kvis/resources/style.qss"} <= set(map(Path, opened))
    assert not [f for f in opened if f.startswith((str(ROOT / "kvis"), str(ROOT / "resources")))]
