"""Goes through a built-in lesson in the real window, with a script for each step.

A script checks the step's claims as it opens. After its `yield` it does the task, and checks the
answer's claims. A task with choices, a number or free text is then answered without the script,
which checks `lessons.step.task` against an oracle. A page of text needs no script.
"""

import re
import tomllib

import numpy as np
from PySide6.QtWidgets import QLabel

from kvis.core.files import asset
from kvis.lessons.lesson import PARTS
from kvis.lessons.measures import key_of
from kvis.plots import PLOTS
from kvis.ui.form import Form
from tests.course.scripts import SCRIPTS

WINDOW = 1440, 860  # in which every step fits without scrolling


def source(name):
    return tomllib.loads(asset(f"lessons/{name}.toml").read_text(encoding="utf-8"))


class Student:
    def __init__(self, user):
        self.user, self.app, self.views = user, user.app, user.panes.views
        self.lessons, self.checker = (
            user.window.lesson_commands.lessons,
            user.window.lesson_commands.checker,
        )
        self.panel = user.window.window_layout.panel
        self.banner = ""  # the one that the script expects
        user.window.resize(*WINDOW)

    def follow(self, name):
        self.lessons.open_built_in(name)
        self.user.until(lambda: self.lessons.name == name)
        for index, entry in enumerate(source(name)["steps"]):
            if index:
                self.user.keys("PgDown")
            assert self.lessons.index == index
            self.banner = ""
            self.rest()
            self._check_page()
            if self.lessons.step.project:
                self._check_controls()
                self._check_panes()
                self._run(SCRIPTS[f"{name}#{entry['id']}" if "id" in entry else entry["from"]])
                assert set(self.lessons.step.controls) <= {*PARTS, *self.fields}
            elif script := SCRIPTS.get(entry.get("from", f"{name}#{entry.get('id')}")):
                self._run(script)
            self._reply()

    def _run(self, script):
        task, title = self.lessons.step.task, self.lessons.step.title
        parts = script(self) or iter(())
        next(parts, None)
        if task:
            self.rest()
            assert not self.checker.is_solved, f"{title}: solved too soon"
            next(parts, None)
            self.rest()
            assert self.checker.is_solved == bool(task.conditions), f"{title}: not solved"
            self._check_page()

    def _reply(self):
        """Answer a task that takes a choice, a number or a text: wrongly first, where it can be."""
        task, card, title = self.lessons.step.task, self.panel.page.task, self.lessons.step.title
        if not task or task.kind in ("do", "think"):
            return
        if task.written:
            self.user.type(card.written, "In my own words")
            assert self.checker.verdict == "recorded", title
            card.reveal.trigger()
        elif task.choices:
            for place, verdict in ((task.right - 1, "wrong"), (task.right, "solved")):
                self.rest()
                self.user.click(card.choices.buttons[place % len(task.choices)])
                assert self.checker.verdict == verdict, title
        else:
            wrong = task.number + 2 * task.within + 1 + abs(task.number)
            for number, verdict in ((wrong, "wrong"), (task.number, "solved")):
                self.user.type(card.number.entry, repr(number))
                assert self.checker.verdict == verdict, title
        self.rest()
        assert card.answer.isVisible(), title
        self._check_page()

    def _check_page(self):
        banners, title = self.user.window.banners, self.lessons.step.title
        said = banners.trouble.text + banners.fault.text + banners.advice.text
        assert self.banner in said if self.banner else not said, f"{title}: {said}"
        if not self.banner:
            scroll = self.panel.page.verticalScrollBar()
            self.user.until(lambda: not scroll.maximum(), seconds=5)

    def _check_controls(self):
        """What the text names in bold is on the screen, under that name."""
        step = self.lessons.step
        labels = self.user.window.findChildren(QLabel)
        names = [label.text() for label in labels if label.isVisible()]
        panes = [pane.view.title for pane in self.user.panes.shown]
        names += panes + ["Train", "Step"] * ("transport" in step.controls)
        names += ["Maximise the Evidence"] * self.panel.controls.evidence.isVisible()
        names += ["Gap"] * ("Mathematics" in panes)
        for name in _bold(step.task.text) if step.task else ():
            assert any(shown.startswith(name) for shown in names), f"{step.title}: {name}"
        for name in {plot.title for plot in PLOTS}.intersection(_bold(step.text)):
            assert name in panes, f"{step.title}: {name}"

    def _check_panes(self):
        for pane in self.user.panes.shown:
            view, title = pane.view, self.lessons.step.title
            picture = self.app.engine.snapshot.pictures.get(view.name) or view.picture
            assert not picture.hint, f"{title}: {picture.hint}"
            assert view.name == "pad" or self.sees_ink(view), f"{title}: {view.name} is blank"

    def sees_ink(self, view):
        return np.ptp(self.user.look(view)) > 100

    def words_in(self, name):
        """The labels and formulas of a view's picture."""
        items = self.views[name].picture.lay_out((800, 500))
        return [getattr(item, "text", None) or getattr(item, "source", "") for item in items]

    def says(self, phrase, is_true):
        step = self.lessons.step
        words = step.text, step.notes, *(step.task.texts if step.task else ())
        assert phrase in " ".join(words), f"{step.title} does not say: {phrase}"
        assert np.all(is_true), f"{step.title} is wrong to say: {phrase}"

    def rest(self):
        self.user.settle()
        self.user.until(lambda: not self.checker.timer.isActive())
        self.user.settle()

    def is_not_enough(self):
        self.rest()
        assert not self.checker.is_solved, f"{self.lessons.step.title}: solved by a wrong answer"

    @property
    def fields(self):
        forms = (form for form in self.user.window.findChildren(Form) if form.isVisible())
        return {
            key_of(form.settings, key): field
            for form in forms
            for key, field in form.fields.items()
        }

    def type(self, key, value):
        self.user.type(self.fields[key].entry, str(value))
        self.user.settle()

    def pick(self, key, title):
        self.user.pick(self.fields[key].picker, title)
        self.user.settle()

    def press(self, *keys):
        self.user.keys(*keys)
        self.user.settle()

    def train(self):
        before = self.app.engine.snapshot.fitted
        self.user.keys("T")
        self.user.until(
            lambda: self.app.engine.snapshot.fitted not in (None, before) and self.has_ended
        )
        self.rest()  # so that the task is checked before the script changes anything else

    def step_to_the_end(self):
        for _ in range(50):
            if not self.has_ended:
                self.press("S")

    def stroke(self, *places):
        self.user.drag(
            self.views["input"], self.user.at(*places) * self.app.appearance.magnification
        )
        self.user.settle()

    def slide_to_the_end(self, slider):
        middle = slider.height() / 2
        self.user.drag(slider, [(slider.width() / 2, middle), (slider.width() + 9, middle)])
        self.user.settle()

    def click_in(self, name, box):
        view, (left, top, width, height) = self.views[name], box
        self.user.click(view, (left + width / 2, top + height / 2))
        self.user.settle()

    @property
    def has_ended(self):
        return self.app.engine.snapshot.progress.state in ("converged", "finished")

    @property
    def data(self):
        return self.app.data

    @property
    def X(self):
        """The training points."""
        return self.data.X[~self.app.experiment.held_out]

    @property
    def y(self):
        return self.data.targets[~self.app.experiment.held_out]

    @property
    def held_out(self):
        rows = self.app.experiment.held_out
        return self.data.X[rows], self.data.targets[rows]

    @property
    def fitted(self):
        return self.app.engine.snapshot.fitted

    @property
    def pinned(self):
        return self.app.engine.snapshot.context.pinned.fitted

    @property
    def expansion(self):
        return self.fitted.model.expansion(0, 1)

    @property
    def facts(self):
        return {fact.key: fact.value for fact in self.fitted.model.facts()}

    def f(self, X, fitted=None):
        return (fitted or self.fitted).space(0, 1).f(np.array(X, float))

    @property
    def errors(self):
        return int((self.fitted.predict(self.X) != self.y).sum())

    @property
    def accuracy(self):
        """On the held-out data."""
        X, y = self.held_out
        return (self.fitted.predict(X) == y).mean()


def _bold(text):
    return re.findall(r"\*\*(.+?)\*\*", text)
