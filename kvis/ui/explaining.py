"""A pane's explanation: what it shows, how to read it, what to try, and the way to its lesson."""

from functools import cached_property, partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QWidget

from kvis.lessons import course
from kvis.lessons.explanations import Explanation, explanation_of
from kvis.ui.callout import Callout
from kvis.ui.lessons.controller import LessonController
from kvis.ui.state import AppState
from kvis.ui.style import apply_icons
from kvis.ui.views.pane import Pane
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action, button, column, label, row

_WIDTH = 400


class ExplanationCard(Callout):
    def __init__(self, app: AppState, window: QWidget, lessons: LessonController) -> None:
        self.shows, self.read, self.to_try = (label(wrap=True) for _ in range(3))
        body = column(self.shows, 6, label("HOW TO READ IT", "kicker"), self.read, gap=2)
        super().__init__(app, window, body, _WIDTH)
        self._lessons = lessons
        self._explanation: Explanation | None = None
        hint = "Your own work comes back when you leave it."
        self.lesson = action(self, "Open the lesson", self._open_lesson, help=hint)
        self.link = button(self.lesson, "way")
        self.link.setCursor(Qt.CursorShape.PointingHandCursor)
        self._lesson_title = label(role="note", wrap=True)
        link = row(self.link, self._lesson_title, gap=8)
        link.setStretch(1, 1)
        body.addLayout(column(6, label("TRY THIS", "kicker"), self.to_try, 6, link, gap=2))
        apply_icons(app.appearance.theme, self)

    def explain(self, pane: Pane) -> None:
        told = self._explanation = explanation_of(pane.view.name, self._app.data.form)
        entry = next(entry for entry in course.contents() if entry.name == told.lesson)
        self.title.setText(pane.view.title)
        self.shows.setText(told.shows)
        self.read.setText(told.read)
        self.to_try.setText(told.to_try)
        self.lesson.setText(f"Open lesson {entry.number}")
        self._lesson_title.setText(entry.title)
        # Above or below, it leaves the other column free for what it asks the user to try.
        self.point_at(pane, "below", "above", "right", "left")

    def _open_lesson(self) -> None:
        assert self._explanation
        name, step = self._explanation.lesson, self._explanation.step
        begin = partial(self._lessons.begin, name=name, index=course.index_of(name, step))
        self.end()
        self._lessons.fetch("Opening the lesson", course.load_lesson(name), begin)


class Explainer(QObject):
    def __init__(
        self, app: AppState, window: QWidget, panes: Panes, lessons: LessonController
    ) -> None:
        super().__init__(window)
        self._app, self._window, self._lessons = app, window, lessons
        self._pane: Pane | None = None
        self.explain = action(
            self, "Explain This &Pane", lambda: self.toggle(panes.active), "?", "Shift+F1"
        )
        for pane in panes.panes:
            pane.asked.connect(self.toggle)
            pane.released.connect(self._follow_view)
        app.kind_changed.connect(self.close)
        lessons.changed.connect(self.close)

    @cached_property
    def card(self) -> ExplanationCard:
        """Made when it is first needed, which keeps the launch quick."""
        card = ExplanationCard(self._app, self._window, self._lessons)
        card.closed.connect(self._follow_closing)
        return card

    def toggle(self, pane: Pane) -> None:
        if pane is self._pane:
            self.close()
        else:
            self._pane = pane
            self.card.explain(pane)
            self.card.link.setFocus()

    def close(self) -> None:
        if self._pane:
            self.card.end()

    def _follow_view(self, pane: Pane) -> None:
        if pane is self._pane:
            self.close()

    def _follow_closing(self) -> None:
        pane, self._pane = self._pane, None
        if pane and self.card.isAncestorOf(self._window.focusWidget() or self._window):
            pane.view.setFocus()
