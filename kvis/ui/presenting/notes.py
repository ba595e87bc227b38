"""The speaker's window: the step's notes, its answer, what comes next, and a clock."""

from PySide6.QtCore import QElapsedTimer, QLocale, QMargins, Qt, QTime, QTimer, Signal
from PySide6.QtGui import QAction, QCloseEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from kvis.ui.lessons.controller import LessonController
from kvis.ui.lessons.prose import Prose
from kvis.ui.magnifying import magnify_type
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, action, button, column, holding, label, row

_SIZE = 1000, 620  # as a window of its own; on a larger screen its text grows
_TITLE, _NOTES, _ASIDE = 24, 20, 15  # font sizes
_MARGIN = 16
_SHRINKING = 1, 0.88, 0.77
_FORWARD = Qt.Key.Key_Right, Qt.Key.Key_Down, Qt.Key.Key_Space
_BACK = Qt.Key.Key_Left, Qt.Key.Key_Up


class NotesWindow(QWidget):
    """It has no parent, which a window manager would keep it above and on the same screen with."""

    closed = Signal()

    def __init__(self, app: AppState, lessons: LessonController, commands: list[QAction]) -> None:
        super().__init__()
        self._lessons = lessons
        self.setWindowTitle("Speaker's notes – kvis")
        self.title, self.notes = Prose(app, "bold"), Prose(app)
        self.task, self.answer = Prose(app, paint="muted"), Prose(app)
        self.following, self.text = Prose(app, "bold"), Prose(app, paint="muted")
        self.count, self.elapsed, self.time = label(), label(role="figure"), label(role="muted")
        self._began = QElapsedTimer()
        self.restart = action(self, "Restart the clock", self.restart_clock)
        self._ticking = QTimer(self, interval=500)
        self._ticking.timeout.connect(self._tick)
        self._answering = holding(column(_kicker("TASK"), self.task, 6, _kicker("ANSWER")))
        self._main = _card(self.title, self.notes)
        upcoming = _kicker("NEXT"), self.following, 10
        self._on_screen = _kicker("ON THE SCREEN")
        self._aside = _card(*upcoming, self._answering, self.answer, 10, self._on_screen, self.text)
        cards = row(self._main, self._aside, gap=10)
        cards.setStretch(0, 3)
        cards.setStretch(1, 2)
        clock = self.elapsed, button(self.restart, "link"), 12, self.time
        tiles = (button(command, "tile", with_text=True) for command in commands)
        self._head = holding(row(4, self.count, STRETCH, *clock, 4, gap=8))
        self.setLayout(column(self._head, cards, row(*tiles, STRETCH, gap=6), gap=8, margin=12))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFocus()  # or Space would press the first button
        self.resize(*_SIZE)
        self.restart_clock()
        app.typesetter.finished.connect(self.refresh)

    def restart_clock(self) -> None:
        self._began.start()
        self._tick()

    def _tick(self) -> None:
        self.elapsed.setText(duration(self._began.elapsed() // 1000))
        self.time.setText(QLocale().toString(QTime.currentTime(), QLocale.FormatType.ShortFormat))
        (self._ticking.start if self.isVisible() else self._ticking.stop)()

    def refresh(self) -> None:
        lesson, index, step = self._lessons.lesson, self._lessons.index, self._lessons.step
        if not (lesson and step and self.isVisible()):
            return
        times = max(1, round(min(self.width() / _SIZE[0], self.height() / _SIZE[1]), 1))
        magnify_type(self._aside, times)
        magnify_type(self._head, 1.4 * times)
        self.count.setText(f"Step {index + 1} of {len(lesson.steps)}")
        self._tick()
        ahead = lesson.steps[index + 1 : index + 2]
        self.following.show_text(ahead[0].title if ahead else "The end", _NOTES * times)
        solution = step.task.solution if step.task else ""
        self._answering.setVisible(bool(solution))
        self.task.show_text(step.task.text if step.task else "", _ASIDE * times)
        self.answer.show_text(solution, _ASIDE * times)
        # The speaker may not be able to see the audience's screen, so its text is here too.
        self._on_screen.setVisible(bool(step.notes and step.text))
        self.text.show_text(step.text if step.notes else "", _ASIDE * times * 0.9)
        self.title.show_text(step.title, _TITLE * times)
        room = self._main.viewport().size().shrunkBy(QMargins(*[_MARGIN] * 4))
        for share in _SHRINKING:
            self.notes.show_text(step.notes or step.text, _NOTES * times * share)
            parts = self.title, self.notes
            if sum(part.heightForWidth(room.width()) + 4 for part in parts) <= room.height():
                break

    def turn_page(self) -> None:
        for card in (self._main, self._aside):
            card.verticalScrollBar().setValue(0)
        self.refresh()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*_FORWARD, *_BACK):
            (self._lessons.next if event.key() in _FORWARD else self._lessons.back).trigger()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closed.emit()


def duration(seconds: int) -> str:
    """Such as 7:05, or 1:02:03."""
    hours, minutes = divmod(seconds // 60, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{seconds % 60:02}"


def _kicker(text: str) -> QWidget:
    return label(text, "kicker")


def _card(*parts: QWidget | int) -> QScrollArea:
    card, content = (
        QScrollArea(widgetResizable=True),
        holding(column(*parts, STRETCH, margin=_MARGIN)),
    )
    for part in (card, content):
        part.setProperty("role", "page")
    card.setFrameShape(QFrame.Shape.NoFrame)
    card.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    card.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    card.setWidget(content)
    return card
