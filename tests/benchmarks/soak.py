"""twenty minutes of teaching in one window: the same round of work, over and over"""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from kvis.lessons import course
from kvis.ui.app import application, shared_process
from tests.benchmarks.report import print_table, print_targets
from tests.ui.display import use_own_display
from tests.ui.driver import LEFT, NO_KEY, Driver

MINUTES, PARTS = 20, 5


def resident_memory():
    """In MiB. Only Linux says."""
    lines = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(lines["VmRSS"].split()[0]) // 1024


def run_for(seconds, tick=lambda elapsed: None):
    """Runs the event loop, and calls `tick` as often as a mouse reports."""
    loop, started = QEventLoop(), perf_counter()
    timer = QTimer(interval=8, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: tick(perf_counter() - started))
    timer.start()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()
    timer.stop()


def drag(user, seconds):
    """Moves one point in circles. Returns the input space's new pictures a second."""
    user.keys("M")
    view, X = user.panes.input, user.app.data.X
    (start,) = user.at(X[np.abs(X - X.mean(axis=0)).sum(axis=1).argmin()])
    user.press(view, start)
    shown, count = view.picture, 0

    def circle(elapsed):
        """QTest's own moves would run the event loop inside this one."""
        nonlocal shown, count
        shown, count = view.picture, count + (view.picture is not shown)
        at = QPointF(*(start + 60 * np.array([np.sin(2 * elapsed), np.cos(2 * elapsed) - 1])))
        buttons = Qt.MouseButton.NoButton, LEFT, NO_KEY
        QApplication.sendEvent(view, QMouseEvent(QEvent.Type.MouseMove, at, at, *buttons))

    run_for(seconds, circle)
    user.release(view)
    return count / seconds


def discard(user):
    user.settle()  # the question comes once the new data has been read
    if user.open_dialog:
        user.answer("Discard")
    user.settle()


def train_briefly(user, model):
    user.window.sidebar.model.choices[model].trigger()
    if user.app.experiment.waits_for_train:
        user.keys("T")
    run_for(2)
    if user.window.transport.play.iconText() == "Pause":
        user.keys("T")
    user.settle()


def teach(user, project, lesson):
    """Ends where it began, and returns the rate of the last drag."""
    window = user.window
    user.keys("B")
    user.stroke((-1.5, 1), (0, 1.2), (1.5, 1))
    for model in "mlp", "perceptron", "features":
        train_briefly(user, model)
    for view in "gram", "bumps", "maths", "probe", "surface":
        user.panes.place(user.panes.panes[3], user.panes.views[view])
        user.settle()
    window.images.built_in["shapes"].trigger()
    discard(user)
    train_briefly(user, "cnn")
    window.opener.games["catch"].trigger()
    discard(user)
    train_briefly(user, "dqn")
    window.lesson_commands.lessons.open_built_in(lesson.name)
    for _ in range(3):
        user.settle()
        user.keys("PgDown")
    window.lesson_commands.lessons.leave()
    window.opener.open_path(project)
    discard(user)
    return drag(user, 3)


def run():
    rounds, lessons = [], course.contents()
    use_own_display()
    with (
        shared_process(application()),
        closing(Driver(threaded=True)) as user,
        TemporaryDirectory() as folder,
    ):
        experiment = user.app.experiment
        user.app.load(
            experiment.with_recipe(replace(experiment.recipe, count=1000, noise=0.25)), ""
        )
        user.settle()
        user.keys("Ctrl+S")
        user.choose_file(project := Path(folder, "moons.kvis"))
        started = perf_counter()
        while perf_counter() < started + 60 * MINUTES:
            rate = teach(user, project, lessons[len(rounds) % len(lessons)])
            rounds.append((perf_counter() - started, resident_memory(), rate))
    parts = np.array_split(np.array(rounds), PARTS)
    sizes, rates = np.transpose([np.median(part[:, 1:], axis=0) for part in parts])
    rows = [
        [f"{part[-1, 0] / 60:.0f}", str(len(part)), f"{size:,.0f} MiB", f"{rate:.0f}"]
        for part, size, rate in zip(parts, sizes, rates, strict=True)
    ]
    print_table(["Up to minute", "Rounds", "Memory", "Input/s, dragging"], rows)
    print("\nMedians. The first part loads libraries and fills caches.")
    return print_targets(
        {
            "memory grows under 5% after the second part": sizes[-1] < 1.05 * sizes[1],
            "the rate falls under 10%": rates[-1] > 0.9 * rates[1],
        }
    )
