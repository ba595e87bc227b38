"""Which parts of the window show, and where: for work, a lesson, its editor, or a presentation."""

from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QWidget

from kvis.lessons.lesson import PARTS
from kvis.ui.lessons.editor import LessonEditor
from kvis.ui.lessons.fitting import PaneFitter
from kvis.ui.lessons.page import Shape
from kvis.ui.lessons.panel import LessonPanel
from kvis.ui.magnifying import magnify_type
from kvis.ui.style import apply_icons
from kvis.ui.widgets import action, column, holding, row

if TYPE_CHECKING:
    from kvis.ui.window import Window

Card = TypeVar("Card", bound=QWidget)
_SLIDE = 1120, 630  # a presentation is magnified until it has about this much room
_LEAST_TIMES, _ANY = 1.15, 2**20


class WindowLayout(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._app = window, window.app
        self._lessons = window.lesson_commands.lessons
        self._state = window.windowState()
        self._made: list[QWidget] = []
        glyph, help = "ph.presentation", "Esc ends it."
        self.present = action(self, "&Present", self._toggle, "F5", glyph=glyph, help=help)
        self.everything = action(
            self, "Show All Cont&rols", self._arrange, "F4", glyph="ph.sliders-horizontal"
        )
        for command in (self.present, self.everything):
            command.setCheckable(True)
        self._beside = row(window.sidebar, window.panes, gap=2)
        self._beside.setStretchFactor(window.panes, 1)
        self._whole = column(window.toolbar, self._beside, gap=6, margin=8)
        self._whole.setStretchFactor(self._beside, 1)
        self.widget = holding(self._whole)
        self._gap = QWidget()
        self._gap.setFixedWidth(4)
        self._beside.insertWidget(0, self._gap)
        self._gap.hide()
        self._fitter = PaneFitter(self._app, self._lessons, window.panes)
        self._lessons.changed.connect(self._arrange)
        window.installEventFilter(self)

    @cached_property
    def panel(self) -> LessonPanel:
        """Made when it is first needed, like the editor, which keeps the launch quick."""
        lesson_commands, lessons = self._window.lesson_commands, self._lessons
        commands = [lessons.restart, self.everything, self.present, lesson_commands.leave]
        checker, save = lesson_commands.checker, lesson_commands.save_answers
        return self._added(LessonPanel(self._app, lessons, checker, commands, save))

    @cached_property
    def editor(self) -> LessonEditor:
        return self._added(
            LessonEditor(self._app, self._window.lesson_commands, self._window.projects)
        )

    def _added(self, card: Card) -> Card:
        self._beside.insertWidget(0, card)
        self._made.append(card)
        apply_icons(self._app.appearance.theme, card)
        magnify_type(card, self._app.appearance.magnification)
        return card

    def _toggle(self) -> None:
        window, escape = self._window, QKeySequence("Esc")
        if self.present.isChecked():
            self._state = window.windowState()
            window.editor.select_none.setShortcuts([])
            self.present.setShortcuts([QKeySequence("F5"), escape])
            window.showFullScreen()
            self._app.notices.tell("")
            if self._lessons.is_editing and self._lessons.step:
                window.lesson_commands.try_out.trigger()
        else:
            self.present.setShortcuts([QKeySequence("F5")])
            window.editor.select_none.setShortcuts([escape])
        self._arrange()
        if not self.present.isChecked():
            # Apply the normal minimum size first, or the window is restored too large.
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            window.setWindowState(self._state)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and self.present.isChecked():
            self._arrange()
        return False

    def _magnify(self) -> None:
        window, times = self._window, 1.0
        if self.present.isChecked():
            fitting = min(window.width() / _SLIDE[0], window.height() / _SLIDE[1])
            times = max(_LEAST_TIMES, round(fitting, 2))
        if times != self._app.appearance.magnification:
            self._app.appearance.magnify(times)
            for part in (window.panes, window.banners, *self._made):
                magnify_type(part, times)

    def _arrange(self) -> None:
        window, lessons, presents = self._window, self._lessons, self.present.isChecked()
        edits = bool(lessons.lesson) and lessons.is_editing and not presents
        step = None if lessons.is_editing else lessons.step
        self._magnify()
        self.everything.setEnabled(bool(step and step.project))
        has_all = step is None or self.everything.isChecked() or "sidebar" in step.controls
        parts = step.controls if step and not has_all else tuple(PARTS)
        is_live = step is None or step.project is not None
        has_sidebar = is_live and has_all and not presents
        window.sidebar.setVisible(has_sidebar)
        window.panes.setVisible(is_live)
        window.toolbar.show_parts(parts if is_live else None, presents=presents)
        # Hiding the menu bar would disable its shortcuts, so its height is set to 0.
        window.menuBar().setMaximumHeight(0 if presents else _ANY)
        shown = self.editor if edits else self.panel if step else None
        for card in self._made:
            card.setVisible(card is shown)
        self._gap.setVisible(shown is not None and is_live and not presents)
        if edits:
            self.editor.refresh()
        if step:
            shape: Shape = "slide" if not is_live else "band" if presents else "column"
            self._place(shape, presents)
            keys = step.controls if is_live and not has_sidebar else ()
            self.panel.controls.show_controls(keys, in_a_row=presents)
        elif "panel" in vars(self):
            self.panel.controls.hide()
        self._fitter.fit()
        window.banners.follow_stage(
            has_transport=window.transport.isVisibleTo(window),
            starts_training=bool(lessons.step and lessons.step.start == "train"),
        )

    def _place(self, shape: Shape, presents: bool) -> None:
        panel = self.panel
        if shape == "band":
            self._whole.insertWidget(0, panel)
            self._whole.addWidget(panel.controls)
        else:
            self._beside.insertWidget(0, panel, 1000 * (shape == "slide"))
        panel.controls.setVisible(shape != "slide")
        panel.show_step(shape, is_presented=presents)
