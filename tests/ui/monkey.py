"""Seeded random use of the real window: `python -m tests.ui.monkey SEED ACTIONS`.

It takes its commands from the menu bar, so a new command is tried without a change here.
"""

import faulthandler
import logging
import random
import sys
import time
from collections import deque
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QFileDialog,
    QMenu,
    QMessageBox,
    QPushButton,
    QSlider,
    QToolButton,
)

from kvis.core.steps import finish
from kvis.data.images.builtin import BUILT_IN
from kvis.engine.messages import Command
from kvis.engine.training import Training
from kvis.lessons import course
from kvis.lessons.layouts import named_layouts
from kvis.models import MODELS
from kvis.ui.dialogs.commands import CommandDialog
from kvis.ui.form import Form
from kvis.ui.views.game import PlayView
from kvis.ui.views.study import StudyView
from tests.ui.driver import LEFT, RIGHT

_HUNG = 300  # seconds for one action
_PATIENCE = 1.5  # seconds for a training or a job, before it is paused or cancelled
# These end the test, or would reach the internet.
_NEVER = (
    "Quit",
    *(images.title for images in BUILT_IN.values() if images.download),
    *(model.title for model in MODELS if model.loads_weights),
)


class Faults(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.errors = []

    def emit(self, record):
        self.errors.append(record.exc_info[1])


class Monkey:
    def __init__(self, user, seed, folder):
        self.user, self.window, self.app = user, user.window, user.app
        self.random, self.folder = random.Random(seed), folder
        self.trail = deque(maxlen=25)
        self._faults = Faults()
        rows = np.random.default_rng(seed).normal(size=(60, 3)).round(2)
        lines = [
            "a,b,c,label",
            *(f"{a},{b},{c},{'xyz'[int(a > 0) + int(b > 1)]}" for a, b, c in rows),
        ]
        (folder / "table.csv").write_text("\n".join(lines))
        values = ["a,b,c,amount", *(f"{a},{b},{c},{40 * a * b + 9 * c:.2f}" for a, b, c in rows)]
        (folder / "values.csv").write_text("\n".join(values))
        (folder / "broken.csv").write_bytes(b"\0\1\2")
        Image.new("RGB", (20, 20), "red").save(folder / "red.png")

    def run(self, count):
        doings = {
            self.command: 10,
            self.mouse: 7,
            self.setting: 4,
            self.control: 3,
            self.key: 4,
            self.keep: 0.5,
            self.open: 0.7,
            self.lesson: 0.2,
            self.task: 0.5,
            self.wait: 3,
            self.check: 1.2,
        }
        log, hook = logging.getLogger("kvis"), sys.excepthook
        log.addHandler(self._faults)
        sys.excepthook = lambda kind, error, trace: self._faults.errors.append(error)
        try:
            for _ in range(count):
                # A blocked event loop would never come back to an assertion.
                faulthandler.dump_traceback_later(_HUNG, exit=True, file=sys.__stderr__)
                self.random.choices([*doings], [*doings.values()])[0]()
                self._answer_dialogs()
                self._raise_faults()
            self.check()
            self._raise_faults()
        except BaseException as error:
            error.add_note("after: " + "; ".join(self.trail))
            raise
        finally:
            faulthandler.cancel_dump_traceback_later()
            sys.excepthook = hook
            log.removeHandler(self._faults)

    def _raise_faults(self):
        if self._faults.errors:
            raise self._faults.errors[0]

    def _note(self, *words):
        self.trail.append(" ".join(map(str, words)))

    def _commands(self, menu):
        for action in menu.actions():
            if not (action.isEnabled() and action.isVisible()) or action.isSeparator():
                continue
            if isinstance(inner := action.menu(), QMenu):
                yield from self._commands(inner)
            elif not action.text().replace("&", "").startswith(_NEVER):
                yield action

    def command(self):
        menu = self.random.choice(self.window.menuBar().actions()).menu()
        if commands := list(self._commands(menu)):
            action = self.random.choice(commands)
            self._note(action.text())
            action.trigger()

    def mouse(self):
        view, chance = self.random.choice(self.user.panes.shown).view, self.random.random
        if view.isVisible() and view.name != "points":
            path = [(chance() * view.width(), chance() * view.height()) for _ in range(3)]
            self._note("drag in", view.name, self.app.pointer.pen.tool)
            pans = view.contextMenuPolicy() != Qt.ContextMenuPolicy.ActionsContextMenu
            button = RIGHT if pans and chance() < 0.1 else LEFT
            self.user.drag(view, path[: self.random.randint(1, 3)], button)

    def _shown(self, parent, kind):
        return [w for w in parent.findChildren(kind) if w.isVisible() and w.isEnabled()]

    def _work(self, control):
        self._note("work", control.accessibleName() or control.toolTip())
        if isinstance(control, QSlider):
            # The far ends ask for thousands of points or epochs, which only take longer.
            low, high = control.minimum(), control.maximum()
            control.setValue(low + round((high - low) * 0.7 * self.random.random()))
        elif isinstance(control, QToolButton):
            if not control.menu():
                control.click()
        elif control.count():
            control.setCurrentIndex(index := self.random.randrange(control.count()))
            control.activated.emit(index)

    def _work_one(self, *parents, kinds=(QSlider, QComboBox)):
        controls = [w for parent in parents for kind in kinds for w in self._shown(parent, kind)]
        if controls:
            self._work(self.random.choice(controls))

    def setting(self):
        self._work_one(*self._shown(self.window, Form))

    def control(self):
        parents = [self.user.panes, self.window.transport]
        if self.window.lesson_commands.lessons.is_editing:
            parents.append(self.window.window_layout.editor)
        self._work_one(*parents, kinds=(QSlider, QComboBox, QToolButton))

    def key(self):
        keys = "T T T S R Ctrl+Z Ctrl+Z Ctrl+Shift+Z PgDown PgDown PgUp Left Space Ctrl+Return"
        self._note(key := self.random.choice(keys.split()))
        self.user.keys(key)

    def keep(self):
        self._note("save")
        self.window.projects.save.trigger()

    def open(self):
        self._note("open", (path := self.random.choice(sorted(self.folder.iterdir()))).name)
        self.window.opener.open_path(path)

    def lesson(self):
        self._note("lesson", name := self.random.choice(course.contents()).name)
        self.window.lesson_commands.lessons.open_built_in(name)

    def task(self):
        if (picker := self.window.sidebar.data.task).isVisible():
            self._work(picker)

    def wait(self, most=0.15):
        end = time.monotonic() + most * self.random.random()
        self.user.until(lambda: time.monotonic() > end)

    @property
    def _top_dialog(self):
        return QApplication.activeModalWidget() or self.user.open_dialog

    def _answer_dialogs(self):
        QApplication.processEvents()
        while popup := QApplication.activePopupWidget():
            popup.close()
        for _ in range(20):
            if not (dialog := self._top_dialog):
                self.user.activate()
                return
            self._note(type(dialog).__name__)
            if isinstance(dialog, QFileDialog):
                self._choose_file(dialog)
            elif isinstance(dialog, QMessageBox):
                self.random.choice(dialog.buttons()).click()
            elif isinstance(dialog, CommandDialog):
                self._find_command(dialog)
            else:
                self._work_one(dialog)
                self.wait(0.4)
                if dialog is self._top_dialog:
                    self.random.choice(self._shown(dialog, QPushButton)).click()
            QApplication.processEvents()
        while dialog := self.user.open_dialog:
            dialog.reject()

    def _find_command(self, dialog):
        """Among the layouts, so that it cannot come upon Quit or a download."""
        self._note(words := f"layouts {self.random.choice(named_layouts()).title}")
        self.user.type(dialog.entry, words)
        if dialog is self._top_dialog:  # the layout does not suit this data
            dialog.reject()

    def _choose_file(self, dialog):
        path = self.random.choice(sorted(self.folder.iterdir()))
        if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            path = self.folder / f"saved {self.random.randrange(3)}.{dialog.defaultSuffix()}"
        elif dialog.fileMode() == QFileDialog.FileMode.Directory:
            path = self.folder
        self._note(path.name)
        dialog.reject()
        dialog.fileSelected.emit(str(path))
        dialog.filesSelected.emit([str(path)])

    def check(self):
        """The window comes to rest, on a picture of the current experiment."""
        self._note("check")
        app, end = self.app, time.monotonic() + _PATIENCE

        def is_at_rest():
            nonlocal end
            self._raise_faults()
            self._answer_dialogs()
            if time.monotonic() > end:
                end = time.monotonic() + _PATIENCE
                self._stop_slow_work()
            views = self.user.panes.pictures
            is_answered = (
                app.engine.answered and app.engine.snapshot.settled and not app.jobs.running
            )
            return is_answered and all(view.up_to_date for view in views)

        self.user.until(is_at_rest, seconds=120)
        snapshot = app.engine.snapshot
        assert snapshot.experiment is app.experiment
        assert self.window.minimumSizeHint().width() <= 1280
        for view in self.user.panes.pictures:
            if not (snapshot.trouble or isinstance(view, StudyView | PlayView)):
                assert view.picture is snapshot.pictures[view.name], view.name
        self._compare_with_a_cold_fit(snapshot)

    def _stop_slow_work(self):
        if self.app.engine.snapshot.progress.state == "training":
            self.app.engine.command(Command("pause"))
        self.window.banners.cancel.trigger()
        for view in self.user.panes.views.values():
            if isinstance(view, StudyView) and view.job:
                view.toggle.trigger()
        if self.app.engine.request.pin and self.app.jobs.running:
            self.app.engine.ask(pin=None)

    def _compare_with_a_cold_fit(self, snapshot):
        """Only a convex problem has one answer."""
        experiment = snapshot.experiment
        is_exact = experiment.kind == "points" and experiment.model.name == "svm"
        if is_exact and snapshot.progress.state == "converged" and len(experiment.data) < 1000:
            if not experiment.model.kernel.definite or experiment.trained:
                return
            finish((cold := Training(experiment)).to_the_end(recording=False))
            ours, theirs = snapshot.fitted.model.objective, cold.freeze().model.objective
            assert np.isclose(ours, theirs, rtol=0.02, atol=1e-6), (ours, theirs)


def main(seed, count):
    from tempfile import TemporaryDirectory

    from PySide6.QtCore import QCoreApplication

    from kvis.ui.app import application, shared_process
    from tests.ui.display import use_own_display
    from tests.ui.driver import Driver

    sys.modules.setdefault("triton", None)
    use_own_display()
    QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    with shared_process(application()), TemporaryDirectory() as folder:
        user, started = Driver(threaded=True), time.monotonic()
        try:
            Monkey(user, seed, Path(folder)).run(count)
        finally:
            user.close()
    print(f"seed {seed}: {count:,} actions in {time.monotonic() - started:.0f} s, and no fault")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
