"""The tour of the window, which a first run offers once and Help starts again."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QSettings
from PySide6.QtWidgets import QWidget

from kvis.engine.experiment import Experiment
from kvis.project import Project
from kvis.project.layout import Layout
from kvis.ui.callout import Callout
from kvis.ui.state import AppState
from kvis.ui.style import apply_icons
from kvis.ui.widgets import STRETCH, action, button, column, label, row

if TYPE_CHECKING:
    from kvis.ui.window import Window

_WIDTH = 370


@dataclass(frozen=True)
class Stop:
    title: str
    text: str
    to_try: str
    target: Callable[["Window"], QWidget]
    sides: tuple[str, ...]


def _pane_of(view: str) -> Callable[["Window"], QWidget]:
    return lambda window: next(
        (pane for pane in window.panes.shown if pane.view.name == view), window.panes
    )


def _examples_button(window: "Window") -> QWidget:
    """A full sidebar has no room for it, and the File menu stands in."""
    return window.sidebar.examples if window.sidebar.examples.isVisible() else window.menuBar()


STOPS = (
    Stop(
        "Welcome to kvis",
        "A model has learned to tell these classes of points apart. The solid curve is its "
        "boundary: it predicts one class on each side.",
        "Drag a point across the curve. The model learns again as you move.",
        _pane_of("input"),
        ("below", "right", "left"),
    ),
    Stop(
        "The same points, lifted",
        "The model bends the flat sheet of points into a space where a flat plane can part the "
        "classes. This 3D picture is that space. Where the grey plane cuts the sheet, you see the "
        "boundary again.",
        "Drag the picture to turn it, or press U to see the sheet bend.",
        _pane_of("lift"),
        ("below", "above", "left", "right"),
    ),
    Stop(
        "Change the model",
        "A kernel machine has a fixed lift, which you choose. A neural network learns its own. "
        "The ? on each pane explains its picture.",
        "Move a slider, or click Network and watch it learn.",
        lambda window: window.sidebar.model,
        ("above", "right"),
    ),
    Stop(
        "Bring your own data",
        "Open a table, such as a CSV or Excel file, or drop one on the window. A folder of images "
        "works too.",
        "Ctrl+E then saves any picture for a slide.",
        lambda window: window.sidebar.data.open_link,
        ("below", "right"),
    ),
    Stop(
        "Examples and lessons",
        "The examples (F3) include a network that sorts images, and one that learns a game. The "
        "lessons (F2) teach it all, step by step. The Help menu has this tour.",
        "Ctrl+K finds anything by its name.",
        _examples_button,
        ("above", "below", "right"),
    ),
)


class TourCard(Callout):
    def __init__(self, app: AppState, window: QWidget, turn: Callable[[int], None]) -> None:
        self.text, self.to_try = label(wrap=True), label(role="invitation", wrap=True)
        body = column(self.text, self.to_try, gap=8)
        super().__init__(app, window, body, _WIDTH)
        self.count = label(role="note")
        self.skip = action(self, "Skip", self.end)
        self.back = action(self, "Back", lambda: turn(-1))
        self.next = action(self, "Next", lambda: turn(1))
        self._skip, self._back = button(self.skip, "link"), button(self.back, "tile")
        self._next = button(self.next, "main")
        body.addLayout(row(self.count, 6, self._skip, STRETCH, self._back, self._next, gap=6))
        apply_icons(app.appearance.theme, self)

    def show_stop(self, index: int, target: QWidget) -> None:
        stop, is_last = STOPS[index], index + 1 == len(STOPS)
        self.title.setText(stop.title)
        self.text.setText(stop.text)
        self.to_try.setText(stop.to_try)
        self.count.setText(f"{index + 1} of {len(STOPS)}")
        self.next.setText("Done" if is_last else "Next")
        self._skip.setVisible(not is_last)
        self._back.setVisible(index > 0)
        self.point_at(target, *stop.sides)
        self._next.setFocus()


class Tour(QObject):
    def __init__(self, window: "Window", store: Path) -> None:
        super().__init__(window)
        self._window, self._app, self._store = window, window.app, store
        self.index: int | None = None  # of the stop, while the tour is on
        self._tool = ""  # the user's, while Move stands in for it
        self.start = action(self, "Take the &Tour", self._start)
        self._app.edited.connect(self._follow_work)
        self._app.notices.explained.connect(self.close)  # an example or a layout has opened
        window.lesson_commands.lessons.changed.connect(self.close)
        for pane in window.panes.panes:
            pane.released.connect(self._follow_panes)

    @cached_property
    def card(self) -> TourCard:
        """Made when it is first needed, which keeps later launches quick."""
        card = TourCard(self._app, self._window, self._turn)
        card.closed.connect(self._follow_closing)
        return card

    def offer(self) -> None:
        """Start it, unless it was shown before. It waits for a run with no work to recover."""
        window = self._window
        if os.environ.get("KVIS_NO_TOUR") or self._settings.value("seen"):
            return
        if not (window.recovery.question.text or window.drafts.question.text):
            self._start()

    def close(self) -> None:
        if self.index is not None:
            self.card.end()

    @cached_property
    def _settings(self) -> QSettings:
        return QSettings(str(self._store), QSettings.Format.IniFormat, self)

    @property
    def _has_its_data(self) -> bool:
        return self._app.data.form == "points" and self._app.experiment.is_drawing

    def _start(self) -> None:
        """Its words are about points in the opening panes, which it brings back if need be."""
        window, app = self._window, self._app
        self._settings.setValue("seen", True)
        self._settings.sync()
        self.close()
        if window.window_layout.present.isChecked():
            window.window_layout.present.trigger()
        if window.lesson_commands.lessons.lesson:
            window.lesson_commands.leave.trigger()
        if not self._has_its_data or app.experiment.obstacle:
            window.projects.open_example(Project(Experiment.opening(), Layout()), "Tour")
            app.notices.tell("The tour uses the opening example. Undo brings your own work back.")
        elif not {"input", "lift"} <= {pane.view.name for pane in window.panes.shown}:
            window.panes.show_views(Layout().panes, Layout().splits)
        self._tool = app.pointer.pen.tool
        app.pointer.set_pen(tool="move")  # so that a drag moves a point, and sprays no new ones
        self._show(0)

    def _turn(self, stops: int) -> None:
        assert self.index is not None
        if self.index + stops < len(STOPS):
            self._show(self.index + stops)
        else:
            self.close()

    def _show(self, index: int) -> None:
        self.index = index
        self.card.show_stop(index, STOPS[index].target(self._window))

    def _follow_work(self) -> None:
        if not self._has_its_data:
            self.close()

    def _follow_panes(self, pane: QWidget) -> None:
        if self.index is not None and pane is self.card.target:
            self.close()

    def _follow_closing(self) -> None:
        self.index = None
        if self._app.pointer.pen.tool == "move" and self._app.experiment.is_drawing:
            self._app.pointer.set_pen(tool=self._tool)
        self._window.panes.active.view.setFocus()
