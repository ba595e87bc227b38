"""The panel in which a lesson is written."""

from functools import partial

from PySide6.QtCore import QEvent, QModelIndex, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QFrame,
    QLineEdit,
    QListWidget,
    QMenu,
    QPlainTextEdit,
    QSizePolicy,
    QTabWidget,
    QWidget,
)

from kvis.core.errors import first_few
from kvis.lessons.hidden_settings import hidden_settings, settings_of
from kvis.lessons.lesson import MOST_TITLE, PARTS, Step
from kvis.plots.text import shortened
from kvis.ui.files.projects import ProjectController
from kvis.ui.lessons.commands import LessonCommands
from kvis.ui.lessons.controller import step_formulas
from kvis.ui.lessons.page import StepPage
from kvis.ui.lessons.task_card import Attempt
from kvis.ui.lessons.task_dialog import TaskDialog
from kvis.ui.state import AppState
from kvis.ui.widgets import (
    STRETCH,
    action,
    attach_menu,
    button,
    column,
    holding,
    label,
    literal,
    row,
)

_WIDTH, _DELAY = 356, 250  # pixels, and milliseconds from typing to its preview
_HOW = "The step's text. Each line is a paragraph.\n$x^2$   $$w \\cdot x$$   **bold**   - item"
_NOTES = "What to say at this step. Only the speaker sees it."


class LessonEditor(QFrame):
    def __init__(
        self, app: AppState, commands: LessonCommands, projects: ProjectController
    ) -> None:
        super().__init__()
        self._app, self._projects, self._checker = app, projects, commands.checker
        author = self._author = commands.author
        self._lessons = commands.lessons
        self._listed: dict[Step, str] = {}  # so that typing looks at one step only
        self.setProperty("role", "card")
        self.setFixedWidth(_WIDTH)
        self.name, self.title = _entry("The lesson's title"), _entry("The step's title")
        self.name.textEdited.connect(author.retitle)
        self.title.textEdited.connect(lambda title: author.change_step(typed=True, title=title))
        self.text, self.notes = self._box("text", _HOW), self._box("notes", _NOTES)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.text, "Text")
        self.tabs.addTab(self.notes, "Speaker's notes")
        self.warning = label(role="fault", wrap=True)
        self.show_hidden = action(self, "Show", self._show_hidden)
        warning = row(self.warning, button(self.show_hidden, "tile"))
        warning.setStretch(0, 1)
        self._warning = holding(warning)
        self.preview, self.fault = StepPage(app, lambda _: None), label(role="fault", wrap=True)
        self._preview_timer = QTimer(self, singleShot=True, interval=_DELAY)
        self._preview_timer.timeout.connect(self._show_preview)
        self.own_work = action(self, "Back to my own work", projects.take_back)
        self._own_work = button(self.own_work, "link")
        head = row(label("LESSON", "heading"), STRETCH, self._own_work)
        self.showing = label(role="note", wrap=True)
        self.keep = action(
            self, "Keep in the step", author.replace_state, help="The step takes the panes' state."
        )
        self._keep = button(self.keep, "tile")
        state = row(self.showing, self._keep)
        state.setStretch(0, 1)
        faults = self._warning, self.fault
        form = column(state, self.title, self.tabs, self._options(), *faults, self.preview)
        form.setStretchFactor(self.tabs, 1)
        form.setStretchFactor(self.preview, 1)
        for part in (self.tabs, self.preview):
            part.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self._form = holding(form)
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        policy.setRetainSizeWhenHidden(True)
        self._form.setSizePolicy(policy)
        tiles = commands.try_out, commands.save, commands.handout, commands.leave
        foot = row(*(button(command, "tile") for command in tiles))
        steps = self._list(commands.add_state)
        parts = column(head, self.name, steps, 4, self._form, foot, margin=10)
        parts.setStretchFactor(steps, 1)
        parts.setStretchFactor(self._form, 3)
        self.setLayout(parts)
        app.typesetter.finished.connect(self._name_faults)
        app.edited.connect(self._say_what_shows)
        author.added.connect(self._name_the_step)

    def _box(self, key: str, hint: str) -> QPlainTextEdit:
        box = QPlainTextEdit(placeholderText=hint, tabChangesFocus=True)
        box.setProperty("role", "box")
        box.setAccessibleName(f"The step's {key}")
        change = self._author.change_step
        box.textChanged.connect(lambda: change(typed=True, **{key: box.toPlainText()}))
        return box

    def _list(self, add_state: QAction) -> QWidget:
        author, steps = self._author, QListWidget()
        self.steps = steps
        steps.setProperty("role", "box")
        steps.setAccessibleName("Steps")
        steps.setMinimumHeight(108)
        steps.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        steps.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        steps.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        steps.currentRowChanged.connect(self._lessons.go)
        steps.clicked.connect(self._show_again)
        steps.model().rowsMoved.connect(self._follow_drag, Qt.ConnectionType.QueuedConnection)
        self.add_text = action(self, "Add a Page of &Text", author.add_text, short="Add a page")
        self.up = action(self, "Move Up", partial(self._shift, -1), glyph="ph.arrow-up")
        self.down = action(self, "Move Down", partial(self._shift, 1), glyph="ph.arrow-down")
        self.remove = action(self, "Remove the Step", self._remove, glyph="ph.trash")
        self.undo = action(self, "Undo in the Lesson", author.undo, glyph="ph.arrow-u-up-left")
        small = (button(a, size=16) for a in (self.up, self.down, self.remove, self.undo))
        adding = button(add_state, "main"), 2, button(self.add_text, "tile")
        return holding(column(steps, row(*adding, STRETCH, *small, gap=0)))

    def _options(self) -> QWidget:
        self.menus = {title: QMenu(title, self) for title in ("State", "Controls", "Picture")}
        buttons = [button(action(self, title, lambda: None), "title") for title in self.menus]
        for made, menu in zip(buttons, self.menus.values(), strict=True):
            attach_menu(made, menu)
            menu.aboutToShow.connect(self._fill_menus)
        self.task = action(self, "Task…", self._edit_task, short="Task…")
        return holding(row(*buttons, STRETCH, button(self.task, "tile")))

    def _fill_menus(self) -> None:
        step, author = self._lessons.step, self._author
        assert step
        state, controls, picture = self.menus.values()
        for menu in self.menus.values():
            menu.clear()
        picture.addAction("Choose…", author.choose_picture)
        if step.picture:
            picture.addAction("Remove", partial(author.change_step, picture=b""))
        if not step.project:
            for menu in (state, controls):
                menu.addAction("A page of text has none").setEnabled(False)
            return
        state.addAction("Text Alone", partial(author.change_step, project=None))
        waits = state.addAction("Open Untrained, and Wait for Train")
        waits.setCheckable(True)
        waits.setChecked(step.start == "wait")
        waits.triggered.connect(author.set_waiting)
        settings = settings_of(step)
        # Such as a setting of another kernel, which a condition names.
        others = set(step.controls).difference(PARTS, *settings)
        for offered in (PARTS, *settings, {key: literal(key) for key in sorted(others)}):
            controls.addSeparator()
            for key, title in offered.items():
                choice = controls.addAction(title, partial(self._toggle, step, key))
                choice.setCheckable(True)
                choice.setChecked(key in step.controls)

    def _toggle(self, step: Step, key: str) -> None:
        self._author.change_step(controls=tuple(sorted({*step.controls} ^ {key})))

    def _edit_task(self) -> None:
        step = self._lessons.step
        assert step
        situation = self._checker.situation() if step.project else None
        change = self._author.change_step
        TaskDialog(self, self._app, step.task, situation, lambda task: change(task=task)).open()

    def event(self, event: QEvent) -> bool:
        """While the focus is in this panel, Ctrl+Z undoes a change to the lesson, not the data."""
        if isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Undo):
            if event.type() == QEvent.Type.KeyPress:
                self.undo.trigger()
            event.accept()
            return True
        return super().event(event)

    def _remove(self) -> None:
        self.steps.setFocus()
        self._author.remove()

    def _shift(self, places: int) -> None:
        self.steps.setFocus()
        self._author.move(self._lessons.index, self._lessons.index + places)

    def _follow_drag(self, _: QModelIndex, old: int, __: int, ___: QModelIndex, new: int) -> None:
        self._author.move(old, new - (new > old))

    def _show_again(self, index: QModelIndex) -> None:
        step = self._lessons.step
        if step and step.project is not self._lessons.on_show:
            self._lessons.go(index.row())

    def _name_the_step(self) -> None:
        self.title.setFocus()
        self.title.selectAll()

    def _say_what_shows(self) -> None:
        lessons, step = self._lessons, self._lessons.step
        is_own = bool(step and step.project and step.project is lessons.on_show)
        has_changes = is_own and lessons.is_altered
        what = "this step" if is_own else "another step" if lessons.on_show else "your own work"
        self.showing.setText(
            "Your changes are not in the step yet." if has_changes else f"The panes show {what}."
        )
        self._keep.setProperty("role", "main" if has_changes else "tile")
        self.style().polish(self._keep)

    def _warn(self, step: Step | None) -> None:
        hidden = list(hidden_settings(step).values()) if step else []
        whose = "controls are" if hidden[1:] else "control is"
        names = first_few(hidden, 3, shortened)
        self.warning.setText(f"The task names {names}, whose {whose} hidden." if hidden else "")
        self.show_hidden.setIconText("Show them" if hidden[1:] else "Show it")
        self._warning.setVisible(bool(hidden))

    def _show_hidden(self) -> None:
        step = self._lessons.step
        assert step
        self._author.change_step(controls=(*step.controls, *hidden_settings(step)))

    def refresh(self) -> None:
        lesson, step, index = self._lessons.lesson, self._lessons.step, self._lessons.index
        assert lesson
        self._listed = {s: self._listed.get(s) or _listed(s) for s in lesson.steps}
        titles = [f"{n}   {self._listed[s]}" for n, s in enumerate(lesson.steps, 1)]
        with QSignalBlocker(self.steps), QSignalBlocker(self.text), QSignalBlocker(self.notes):
            if titles != [self.steps.item(n).text() for n in range(self.steps.count())]:
                self.steps.clear()
                self.steps.addItems(titles)
            self.steps.setCurrentRow(index)
            for box, text in ((self.text, step.text), (self.notes, step.notes)) if step else ():
                if text != box.toPlainText():
                    box.setPlainText(text)
        self.tabs.setTabText(1, "Speaker's notes" + " •" * bool(step and step.notes))
        self._warn(step)
        for entry, text in ((self.name, lesson.title), (self.title, step.title if step else "")):
            if text != entry.text():
                entry.setText(text)
                entry.setCursorPosition(0)
        self._form.setVisible(step is not None)
        self._own_work.setVisible(self._projects.is_aside)
        self._say_what_shows()
        self.up.setEnabled(index > 0)
        self.down.setEnabled(index + 1 < len(titles))
        self.remove.setEnabled(step is not None)
        self.undo.setEnabled(self._author.can_undo)
        self._preview_timer.start(_DELAY if self.text.hasFocus() else 0)

    def _show_preview(self) -> None:
        if step := self._lessons.step:
            self.preview.show_step(step, "column", (self.preview.width(), 300), Attempt())
            for formula in step_formulas(step):
                self._app.typesetter.path(formula, is_authored=True)
            self._name_faults()

    def _name_faults(self) -> None:
        ready = self._app.typesetter.outlines
        typed = step_formulas(self._lessons.step) if self._lessons.step else []
        wrong = [formula for formula in typed if formula in ready and not ready[formula]]
        self.fault.setText(f"“{shortened(wrong[0], 40)}” cannot be typeset." if wrong else "")
        self.fault.setVisible(bool(wrong))


def _listed(step: Step) -> str:
    return shortened(step.title, 44) + "   ⚠" * bool(hidden_settings(step))


def _entry(name: str) -> QLineEdit:
    made = QLineEdit(placeholderText=name, maxLength=MOST_TITLE)
    made.setAccessibleName(name)
    return made
