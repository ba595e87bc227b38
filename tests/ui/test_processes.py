"""What only a fresh process can show."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.skipif(sys.platform != "linux", reason="needs X11"), pytest.mark.slow]
ROOT = Path(__file__).parents[2]
START = """
import subprocess, sys
import numpy as np
from PySide6.QtCore import QPoint
from kvis.core.palette import class_colour, rgb
from kvis.ui.app import application
from tests.ui.driver import Driver
app = application()
user = Driver(threaded=True)
view = user.panes.input
try:
"""


def run(body, **variables):
    script = START + body + "\nfinally:\n    user.close()"
    command, environment = [sys.executable, "-c", script], os.environ | variables
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, timeout=200)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def test_launch_imports_neither_torch_nor_scikit_learn(qapp):
    assert (
        run("    print(sorted({'torch', 'sklearn', 'numba'} & set(sys.modules)))") == "['numba']\n"
    )


@pytest.mark.parametrize("factor", ["1.5", "2"])
def test_at_any_scale_the_canvas_is_whole_and_a_click_lands_under_the_cursor(qapp, factor):
    body = f"""
    for shown in (view, user.panes.views["surface"]):
        rows, columns = np.nonzero(np.ptp(user.look(shown), axis=2) > 8)
        print(rows.max() / shown.height() / {factor}, columns.max() / shown.width() / {factor})
    user.keys("Ctrl+N", "P", "2")
    corner = np.array(view.mapToGlobal(QPoint()).toTuple()) * {factor}
    x, y = np.round(corner + (300, 200)).astype(int)
    subprocess.run(["xdotool", "mousemove", str(x), str(y), "click", "1"], check=True)
    user.until(lambda: len(user.app.data))
    subprocess.run(["xdotool", "mousemove", "2990", "1890"], check=True)
    user.settle()
    blue = (np.abs(user.look(view) - 255 * rgb(class_colour(1))) < 3).all(axis=2)
    print(*np.argwhere(blue).mean(axis=0))"""
    input_reach, surface_reach, marker = (
        [float(word) for word in line.split()]
        for line in run(body, QT_SCALE_FACTOR=factor).splitlines()
    )
    assert min(input_reach) > 0.88
    assert min(surface_reach) > 0.7
    assert marker == pytest.approx([200, 300], abs=2)


def test_without_opengl_the_flat_views_work_and_the_others_say_why(qapp):
    body = """
    print((np.ptp(user.look(view), axis=2) > 30).mean())
    grey = user.look(user.panes.lift)
    print((np.ptp(grey, axis=2) > 100).mean(), (grey.max(axis=2) < 128).mean(), grey.mean())"""
    coloured, scene, text, brightness = map(float, run(body, QT_XCB_GL_INTEGRATION="none").split())
    assert coloured > 0.4
    assert scene < 0.01
    assert text > 0.002
    assert brightness > 240


def test_an_unreachable_display_is_one_line_and_no_abort():
    variables = os.environ | {"DISPLAY": "unix/:4711", "QT_QPA_PLATFORM": "xcb"}
    command = [sys.executable, "-m", "kvis"]
    done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, timeout=100)
    assert done.returncode == 2
    assert done.stderr.decode().count("\n") == 1
    assert b"display" in done.stderr


SHOW = """
import os, signal, sys
import kvis
from PySide6.QtCore import QTimer
from kvis.ui.app import application
from kvis.ui.window import Window

def erase_and_close():
    [window] = [w for w in app.topLevelWidgets() if isinstance(w, Window)]
    window.app.edit_data(window.app.data.take(slice(1, None)), "Erase")
    blocked.append(sys.modules["triton"] is None)
    window.close()

app, X, y = application(), [[0, 0, 1], [1, 1, 1], [2, 0, 1], [3, 3, 3]], [5, 7, 5, 7]
blocked, _ = [], os.environ.pop("OMP_NUM_THREADS", None)
for _ in range(2):
    QTimer.singleShot(0, erase_and_close)
    X, y = kvis.show(X, y)
print(X.tolist(), y.tolist())
print(sys.excepthook is sys.__excepthook__, signal.getsignal(2) is signal.default_int_handler)
import gc
from kvis.engine.worker import Worker
print(gc.get_freeze_count(), sum(type(thing) is Worker for thing in gc.get_objects()))
print(blocked, "triton" in sys.modules, "OMP_NUM_THREADS" in os.environ)
"""


def test_show_hands_back_the_edited_points_and_can_be_called_again(qapp):
    done = subprocess.run([sys.executable, "-c", SHOW], cwd=ROOT, capture_output=True, timeout=200)
    printed = done.stdout.decode().splitlines()
    assert printed == [
        "[[2.0, 0.0, 1.0], [3.0, 3.0, 3.0]] [5, 7]",
        "True True",
        "0 0",
        "[True, True] False False",  # triton is blocked only while the window is open
    ], done.stderr
