"""What a user of the real window feels: new pictures, the delay behind the mouse, and stalls."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from kvis.ui.app import application, shared_process
from tests.ui.display import use_own_display
from tests.ui.driver import LEFT, NO_KEY, Driver

TICK = 0.008  # seconds between the reports of an ordinary mouse


@dataclass
class Feel:
    seconds: float
    rates: dict[str, float]  # new pictures a second, by view
    stall: float  # the longest time between two turns of the event loop
    delays: np.ndarray  # from each report of the mouse to a boundary that takes it in


@contextmanager
def real_window(points=1000):
    use_own_display()
    with shared_process(application()):
        user = Driver()
        try:
            show_moons(user, points)
            yield user
        finally:
            user.close()


def show_moons(user, count):
    app = user.app
    recipe = replace(app.experiment.recipe, count=count, noise=0.25)
    app.load(app.experiment.with_recipe(recipe), "")
    user.settle()


def memory():
    """Resident now and at the peak, in MiB. Only Linux says."""
    lines = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return tuple(int(lines[name].split()[0]) // 1024 for name in ("VmRSS", "VmHWM"))


def watch(user, seconds, tick=lambda elapsed: None):
    """Runs the event loop for that long, or until `tick` returns True."""
    app, counts, loop = user.app, Counter(), QEventLoop()
    turns, shown = [perf_counter()], []
    edited_at = {}  # by the id of the data, which the value keeps alive
    drawn = {view: view.picture for view in user.panes.pictures}

    def on_tick():
        turns.append(perf_counter())
        if tick(turns[-1] - turns[0]) or turns[-1] > turns[0] + seconds:
            loop.quit()
        edited_at.setdefault(id(app.data), (turns[-1], app.data))

    def on_draw(view, painter):
        type(view).draw(view, painter)
        if drawn[view] is not view.picture:
            drawn[view] = view.picture
            counts[view.name] += 1
            edit = edited_at.get(id(app.snapshot.experiment.data))
            if edit and view.name == "input":  # which is on the screen by the loop's next turn
                QTimer.singleShot(0, lambda: shown.append((edit[0], perf_counter())))

    timer = QTimer(interval=round(1000 * TICK), timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(on_tick)
    for view in drawn:
        view.draw = partial(on_draw, view)
    timer.start()
    loop.exec()
    timer.stop()
    for view in drawn:
        del view.draw

    # A real mouse goes on reporting while the window is busy.
    moved_at, painted_at = np.reshape(shown, (-1, 2)).T
    reports = np.arange(turns[0], moved_at.max(initial=0), TICK)
    delays = painted_at[np.searchsorted(moved_at, reports)] - reports
    seconds = turns[-1] - turns[0]
    rates = {view.name: counts[view.name] / seconds for view in user.panes.pictures}
    return Feel(seconds, rates, np.diff(turns).max(), delays)


def drag(user, seconds):
    """Circles with one point in hand, in and out of the margin."""
    user.keys("M")
    view, X = user.panes.input, user.app.data.X
    (start,) = user.at(X[np.abs(X - X.mean(axis=0)).sum(axis=1).argmin()])
    user.press(view, start)

    def circle(elapsed):
        """QTest's own moves would run the event loop inside this one."""
        at = QPointF(*(start + 60 * np.array([np.sin(2 * elapsed), np.cos(2 * elapsed) - 1])))
        buttons = Qt.MouseButton.NoButton, LEFT, NO_KEY
        QApplication.sendEvent(view, QMouseEvent(QEvent.Type.MouseMove, at, at, *buttons))

    feel = watch(user, seconds, circle)
    user.release(view)
    return feel


def train(user, seconds, begin, is_enough=None):
    """From `begin` until the training ends, or that long."""
    app, begun = user.app, []

    def is_over(_):
        if not begun:
            begun.append(begin())
        return app.answered and (is_enough() if is_enough else app.snapshot.settled)

    return watch(user, seconds, is_over)
