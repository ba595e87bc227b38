"""Which parts of the window show, and where: for work, a lesson, its editor, or a presentation."""

from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QWidget

from kvis.lessons.lesson import PARTS, Step
from kvis.lessons.prose import formulas
from kvis.lessons.shaping import open_views, picture_score, proportions
from kvis.ui.lessons.editor import LessonEditor
from kvis.ui.lessons.fitting import PaneFitter
from kvis.ui.lessons.panel import LessonPanel
from kvis.ui.magnifying import magnify_type
from kvis.ui.presenting.presentation import Presentation
from kvis.ui.presenting.sizes import Placement, Size, best_placement, magnifications
from kvis.ui.style import apply_icons
from kvis.ui.widgets import action, column, holding, row

if TYPE_CHECKING:
    from kvis.ui.window import Window

Card = TypeVar("Card", bound=QWidget)
_MARGIN, _GAP, _ANY = 8, 6, 2**20


class WindowLayout(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._app = window, window.app
        self._lessons = window.lesson_commands.lessons
        self._made: list[QWidget] = []
        self._placed: bool | None = None  # whether the presented text was typeset by then
        self.everything = action(
            self, "Show All Cont&rols", self._arrange, "F4", glyph="ph.sliders-horizontal"
        )
        self.everything.setCheckable(True)
        self._beside = row(window.sidebar, window.panes, gap=2)
        self._beside.setStretchFactor(window.panes, 1)
        self._top = row(window.toolbar, gap=12)
        self._whole = column(self._top, self._beside, gap=_GAP, margin=_MARGIN)
        self._whole.setStretchFactor(self._beside, 1)
        self.widget = holding(self._whole)
        self._gap = QWidget()
        self._gap.setFixedWidth(4)
        self._beside.insertWidget(0, self._gap)
        self._gap.hide()
        self.presentation = Presentation(window, self.widget)
        self.present = self.presentation.present
        self.presentation.changed.connect(self._arrange)
        self.presentation.answer_wanted.connect(self._show_answer)
        self._app.typesetter.finished.connect(self._place_text)
        window.panes.rearranged.connect(self._follow_panes, Qt.ConnectionType.QueuedConnection)
        self._fitter = PaneFitter(self._app, self._lessons, window.panes)
        self._lessons.changed.connect(self._arrange)
        window.installEventFilter(self)

    @cached_property
    def panel(self) -> LessonPanel:
        """Made when it is first needed, like the editor, which keeps the launch quick."""
        lesson_commands, lessons = self._window.lesson_commands, self._lessons
        commands = [lessons.restart, self.everything, self.present, lesson_commands.leave]
        checker, save = lesson_commands.checker, lesson_commands.save_answers
        panel = LessonPanel(self._app, lessons, checker, commands, save)
        self._whole.addWidget(panel.controls.figures)
        return self._added(panel)

    @cached_property
    def editor(self) -> LessonEditor:
        return self._added(
            LessonEditor(self._app, self._window.lesson_commands, self._window.projects)
        )

    def _added(self, card: Card) -> Card:
        self._beside.insertWidget(0, card)
        self._made.append(card)
        apply_icons(self._app.appearance.theme, card)
        magnify_type(card, self._app.appearance.type_magnification)
        return card

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and self.present.isChecked():
            self._arrange()
        return False

    def _show_answer(self) -> None:
        if self.presentation.bare.isChecked():
            self.presentation.bare.trigger()
        self.panel.page.task.reveal.trigger()

    def _follow_panes(self) -> None:
        if self.present.isChecked():
            self._magnify()

    def _magnify(self) -> None:
        window, times = self._window, (1.0, 1.0)
        if self.present.isChecked():
            times = magnifications((window.width(), window.height()), len(window.panes.shown))
        self._app.appearance.magnify(*times)
        for part in (window.panes, window.banners, window.transport, *self._made):
            magnify_type(part, times[1])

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
        if presents or "bar" in vars(self.presentation):
            self._top.addWidget(self.presentation.bar, 0, Qt.AlignmentFlag.AlignRight)
            self._top.setStretchFactor(window.toolbar, 1)
            self.presentation.bar.setVisible(presents)
        # Hiding the menu bar would disable its shortcuts, so its height is set to 0.
        window.menuBar().setMaximumHeight(0 if presents else _ANY)
        has_text = step and not (is_live and self.presentation.bare.isChecked())
        shown = self.editor if edits else self.panel if has_text else None
        for card in self._made:
            card.setVisible(card is shown)
        self._gap.setVisible(shown is not None and is_live)
        if edits:
            self.editor.refresh()
        if step:
            keys = step.controls if is_live and not has_sidebar else ()
            self.panel.controls.show_controls(keys, is_presented=presents)
            self.panel.controls.setVisible(is_live)
            if not (is_live and presents):
                self._beside.insertWidget(0, self.panel, 1000 * (not is_live))
            self.panel.show_step(has_panes=is_live, is_presented=presents)
            self._placed = None
            self._place_text()
        elif "panel" in vars(self):
            self.panel.controls.hide()
            self.panel.controls.figures.hide()
        self._fitter.fit()
        window.banners.follow_stage(
            has_transport=window.transport.isVisibleTo(window),
            starts_training=bool(lessons.step and lessons.step.start == "train"),
        )

    def _place_text(self) -> None:
        """Again once the step's formulas are typeset, which changes the height of its text."""
        step = self._lessons.step
        if not (self.present.isChecked() and step and step.project) or self.panel.isHidden():
            return
        texts = step.text, *(step.task.texts if step.task else ())
        is_typeset = set(formulas("\n".join(texts))) <= self._app.typesetter.outlines.keys()
        if is_typeset != self._placed:
            self._placed, placement = is_typeset, self._placement(step)
            is_band = placement.shape == "band"
            (self._whole if is_band else self._beside).insertWidget(int(is_band), self.panel)
            self._gap.setVisible(not is_band)
            self.panel.place(placement)

    def _placement(self, step: Step) -> Placement:
        assert step.project
        layout, times = step.project.layout, self._app.appearance.magnification
        shapes, figures = proportions(step.project, open_views(layout)), self.panel.controls.figures
        width = self._window.width() - 2 * _MARGIN
        lines = 0 if figures.isHidden() else 2 * figures.fontMetrics().lineSpacing() + _GAP
        self._top.invalidate()
        height = self._window.height() - 2 * _MARGIN - self._top.sizeHint().height() - _GAP - lines

        def pictures(room: Size) -> float:
            return picture_score(layout, shapes, (room[0] / times, room[1] / times))

        return best_placement((width, height), self.panel.measure, pictures)
