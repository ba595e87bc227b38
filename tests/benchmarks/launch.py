"""from starting Python to the first solved picture, with warm caches"""

import os
import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from PySide6.QtWidgets import QApplication

from tests.benchmarks.report import print_table, print_targets
from tests.ui.display import use_own_display

REPEATS, TARGET = 7, 4
BARE = "import PySide6, pyqtgraph, vispy; print(flush=True)"
KVIS = """
import gc
gc.disable()  # as the launch does for the imports that the next lines bring forward
from PySide6.QtCore import QTimer
from kvis.cli import main
from kvis.ui.views.map import MapView

def draw(view, painter, draw=MapView.draw):
    draw(view, painter)
    if view.bench.snapshot.progress.state == "converged":
        QTimer.singleShot(0, lambda: print(flush=True))

MapView.draw = draw
main([])
"""


def seconds_to_speak(program, home):
    command, started = [sys.executable, "-c", program], perf_counter()
    env = os.environ | {"XDG_DATA_HOME": home, "PYTHONDONTWRITEBYTECODE": ""}  # a cache too
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as process:
        assert process.stdout.readline()
        seconds = perf_counter() - started
        process.kill()
    return seconds


def run():
    use_own_display()
    _ = QApplication.instance() or QApplication([])  # the display ends with its last client
    with TemporaryDirectory() as home:
        turns = [[seconds_to_speak(p, home) for p in (BARE, KVIS)] for _ in range(1 + REPEATS)]
    bare, ours = map(median, zip(*turns[1:], strict=True))
    row = f"{bare:.2f} s", f"{ours:.2f} s", f"{ours / bare:.1f}"
    print_table(["import PySide6, pyqtgraph, vispy", "kvis", "Times as long"], [row])
    print(f"\nMedians of {REPEATS} launches.")
    return print_targets({f"at most {TARGET} times the import": ours <= TARGET * bare})
