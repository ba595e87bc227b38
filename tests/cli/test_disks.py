"""A disk that really refuses: each command runs in a process that may write little or nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from kvis.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and devices")
SAVED = Path(__file__).parents[1] / "lab" / "version-1"
# All that the commands need is loaded before the process loses its rights.
PREPARED = """
import os, resource, sys
from kvis.cli import main
for suffix in sys.argv[1].split():
    assert main(["export", "a.kvis", "earlier" + suffix, *sys.argv[2:]]) == 0
"""


def contents(folder=Path()):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def errors_of(code, *arguments, cwd=None):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    # Without -B, Python would leave cut-off bytecode for any module that it loads under the limit.
    command = [sys.executable, "-B", "-c", PREPARED + code, *arguments]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line for line in done.stderr.splitlines() if line.startswith("kvis: ")]


@pytest.mark.slow
def test_a_full_disk_gives_a_message_and_leaves_the_earlier_files(fit):
    fit("moons --model perceptron --save a.kvis")
    for name in "a.csv", "a.py":
        Path(name).write_text("earlier")
    before = contents()
    code = """
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for line in "fit a.kvis --save a.kvis", "export a.kvis a.csv", "export a.kvis a.py":
    assert main(line.split()) == 2
sys.stdout = open("/dev/full", "w")
assert main(["predict", "a.kvis", "moons"]) == 2
"""
    assert errors_of(code, "") == [
        *(
            f"kvis: Cannot write a.{suffix}: File too large. Choose another place."
            for suffix in ("kvis", "csv", "py")
        ),
        "kvis: Cannot write the output: No space left on device.",
    ]
    assert contents() == before


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_a_video_says_that_its_frames_find_no_room():
    shutil.copy(SAVED / "drawing-svm.kvis", "a.kvis")
    code = """
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
assert main(["export", "a.kvis", "a.mp4", *sys.argv[2:]]) == 2
"""
    assert errors_of(code, ".png", "--view=lift", "--size=200x200") == [
        "kvis: Cannot write the video's temporary files: File too large."
    ]


def test_a_read_only_file_or_folder_stays_as_it_is():
    code = """
if os.getuid() == 0:  # whom nothing is refused
    os.setuid(65534)
for name in "locked/a.csv", "locked.csv":
    assert main(["export", "a.kvis", name]) == 2
"""
    with TemporaryDirectory() as name:  # unlike pytest's own folders, anyone can reach it
        (folder := Path(name)).chmod(0o777)
        shutil.copy(SAVED / "drawing-svm.kvis", folder / "a.kvis")
        (folder / "locked").mkdir()
        for path in folder / "locked/a.csv", folder / "locked.csv":
            path.write_text("earlier")
        for path, mode in ("locked/a.csv", 0o666), ("locked", 0o555), ("locked.csv", 0o444):
            (folder / path).chmod(mode)
        assert errors_of(code, ".csv", cwd=folder) == [
            "kvis: Cannot write locked/a.csv: Permission denied. Choose another place.",
            "kvis: Cannot write locked.csv: It is read-only. Choose another place.",
        ]
        assert contents(folder / "locked") == {"a.csv": b"earlier"}
        assert contents(folder).keys() == {"a.kvis", "earlier.csv", "locked.csv"}
        assert contents(folder)["locked.csv"] == b"earlier"


def test_a_model_is_not_replaced_unless_its_range_file_is_too(fit, capsys):
    fit("moons --scale range --save a.kvis")
    Path("a.model").write_text("earlier")
    os.mkfifo("a.range")
    before = contents()
    assert main(["export", "a.kvis", "a.model"]) == 2
    assert "Cannot write a.range: It is not a file" in capsys.readouterr().err
    assert contents() == before
    assert Path("a.range").is_fifo()
