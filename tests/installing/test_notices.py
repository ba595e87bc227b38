"""The bundle's notices follow its files, and a file without one stops the build."""

import argparse
import runpy
from importlib.metadata import Distribution, distribution
from pathlib import Path

import numpy as np
import pytest
import qtawesome
from PySide6 import QtCore

import kvis

SCRIPT = Path(__file__).parents[2] / "packaging/bundle/notices.py"


@pytest.fixture
def write(monkeypatch, tmp_path):
    """With these packages installed, since listing the files of all would take seconds."""

    def run(sources, *packages):
        monkeypatch.setattr("importlib.metadata.distributions", lambda: packages)
        parts = runpy.run_path(str(SCRIPT))["write_notices"](sources, tmp_path)
        return [part.name for part in parts]

    return run


def test_each_part_brings_its_texts(write, tmp_path):
    fonts = Path(qtawesome.__file__).parent.glob("fonts/*.ttf")
    sources = [*(module.__file__ for module in (kvis, argparse, np, QtCore)), *fonts]
    packages = map(distribution, ("numpy", "pyside6_essentials", "qtawesome", "pytest"))
    assert write(sources, *packages) == ["numpy", "pyside6_essentials", "python", "qtawesome"]
    for text, words in {
        "LICENSE": "The kvis authors",
        "NOTICES.txt": np.__version__,
        "licences/numpy/LICENSE.txt": "NumPy Developers",
        "licences/python/LICENSE.txt": "Python Software Foundation",
        "licences/pyside6_essentials/LGPL-3.txt": "GNU LESSER GENERAL PUBLIC LICENSE",
        "licences/qtawesome/OFL-1.1.txt": "SIL OPEN FONT LICENSE",
    }.items():
        assert words in (tmp_path / text).read_text(encoding="utf-8")


def test_plotlys_script_brings_the_texts_of_what_it_holds(write, tmp_path):
    plotly = distribution("plotly")
    assert write([plotly.locate_file("plotly/package_data/plotly.min.js")], plotly) == ["plotly"]
    assert "Plotly" in (tmp_path / "licences/plotly/LICENSE.txt").read_text(encoding="utf-8")
    assert "Bostock" in (tmp_path / "licences/plotly/plotly-js.txt").read_text(encoding="utf-8")


@pytest.mark.skipif(not Path("/etc/debian_version").exists(), reason="needs Debian's records")
def test_a_system_library_brings_its_packages_copyright(write, tmp_path):
    assert write(Path("/usr/lib").glob("*/libxcb-cursor.so.0")) == ["libxcb-cursor0"]
    assert "Stapelberg" in (tmp_path / "licences/libxcb-cursor0/copyright").read_text()


def test_a_file_of_unknown_origin_stops_the_build(write, tmp_path):
    with pytest.raises(Exception, match=r"libstray\.so is not from"):
        write([tmp_path / "libstray.so"])


@pytest.mark.parametrize(
    ("file", "complaint"),
    [
        ("bare.py", "bare comes without the text of its licence"),
        ("PySide6/libQt6VirtualKeyboard.so.6", "known to be under the LGPL"),
        ("qtawesome/new-1.0.ttf", "does not name new-1.0.ttf"),
    ],
)
def test_a_package_without_its_notice_stops_the_build(write, tmp_path, file, complaint):
    about = tmp_path / "bare-1.dist-info"
    for folder in (about, (tmp_path / file).parent):
        folder.mkdir(exist_ok=True)
    (about / "METADATA").write_text("Name: bare\nVersion: 1\n")
    (about / "RECORD").write_text(f"{file},,\n")
    (tmp_path / file).touch()
    with pytest.raises(Exception, match=complaint):
        write([tmp_path / file], Distribution.at(about))
