"""Trouble, notices and the progress of jobs.

No banner covers the panes: they make room. One that passes by itself goes into the empty part of
the menu bar if it fits there, so that nothing jumps at every save.
"""

from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, Qt, QTimer
from PySide6.QtGui import QAction, QPainterPath, QRegion
from PySide6.QtWidgets import QApplication, QFrame, QMainWindow, QProgressBar, QWidget

from kvis.core.errors import UNEXPECTED, without_options
from kvis.engine.cautions import unfitted_note
from kvis.engine.messages import Snapshot
from kvis.engine.training import advice
from kvis.plots.text import caption
from kvis.ui.state import AppState
from kvis.ui.widgets import action, button, column, label, row

_NOTICE_TIME = 9000  # milliseconds; a fault stays until it is closed or the next edit
_WIDEST, _CORNER, _GAP = 720, 6, 6  # pixels


class Banner(QFrame):
    def __init__(self, role: str) -> None:
        super().__init__()
        self.setProperty("role", role)
        self._label = label(wrap=True)
        self._label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.parts = row(4, self._label, gap=8, margin=6)
        self.parts.setStretch(1, 1)
        self.setLayout(self.parts)
        self.hide()

    @property
    def text(self) -> str:
        return self._label.text()

    @property
    def width_in_one_line(self) -> int:
        others = self.parts.minimumSize().width() - self._label.minimumSizeHint().width()
        return others + self._label.fontMetrics().size(0, self.text).width() + 12

    def offer(self, choice: QAction) -> None:
        """Add a button, right after the text."""
        self.parts.insertWidget(2, button(choice, "link"))

    def say(self, text: str) -> None:
        self._label.setText(text)
        self.setVisible(bool(text))
        self.updateGeometry()  # or the stack is placed by the last text's height


class Banners(QWidget):
    def __init__(self, app: AppState, parent: QMainWindow, over: QWidget) -> None:
        super().__init__(parent)
        self._app, self._parent, self._over = app, parent, over
        # Only a native window shows above the 3D canvases, which are native windows too.
        self.setAttribute(Qt.WidgetAttribute.WA_DontCreateNativeAncestors)
        self.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)
        self.setAutoFillBackground(True)
        self.trouble, self.fault = Banner("alert"), Banner("alert")
        self.notice, self.job, self.advice, self.training = (Banner("notice") for _ in range(4))
        self.about = Banner("notice")  # the model and views on show, for as long as they are
        self._explained: tuple[str, ...] = ()
        self._all = [self.training, self.job, self.notice, self.about, self.advice]
        self._all += self.fault, self.trouble
        self._said = {self.trouble: "", self.advice: ""}  # so that a dismissed one stays away
        self._has_transport, self._starts_training = True, False
        for banner in (self.trouble, self.fault, self.notice, self.about, self.advice):
            self._add_cross(banner)
        self._progress = QProgressBar(textVisible=False)
        self._progress.setFixedSize(160, 6)
        self.job.parts.addWidget(self._progress)
        self.cancel = action(self, "Cancel", self._cancel)
        self.job.parts.addWidget(button(self.cancel))
        self._column = column(*self._all)
        self.setLayout(self._column)
        self._expiry = QTimer(self, singleShot=True, interval=_NOTICE_TIME)
        self._expiry.timeout.connect(self._expire)
        self._after_drag = QTimer(self, singleShot=True, interval=100)
        self._after_drag.timeout.connect(self._place)
        for part in (over, parent):
            part.installEventFilter(self)
        app.engine.published.connect(self._follow_snapshot)
        app.edited.connect(self._follow_edit)
        app.notices.posted.connect(self._notify)
        app.notices.explained.connect(self._explain)
        app.jobs.progressed.connect(self._follow_jobs)
        self.hide()

    def add_question(self, *choices: QAction) -> Banner:
        banner = Banner("notice")
        for choice in choices:
            banner.parts.addWidget(button(choice))
        self._add_cross(banner)
        self._all.append(banner)
        self._column.insertWidget(0, banner)
        return banner

    def _add_cross(self, banner: Banner) -> None:
        dismiss = action(self, "Dismiss", partial(self.say, banner, ""), glyph="ph.x")
        banner.parts.addWidget(button(dismiss, size=14))

    def _expire(self) -> None:
        self.say(self.notice, "")

    def _cancel(self) -> None:
        for job in self._app.jobs.running:
            job.cancelled |= bool(job.title)
        self._follow_jobs()

    def follow_stage(self, *, has_transport: bool, starts_training: bool) -> None:
        """A lesson's step may train by itself with its transport out of sight."""
        self._has_transport, self._starts_training = has_transport, starts_training
        self._follow_snapshot()

    def _follow_snapshot(self) -> None:
        snapshot, has_panes = self._app.engine.snapshot, not self._over.isHidden()
        is_training = snapshot.progress.state == "training"
        remedy = advice(snapshot.experiment) if is_training else _unfitted(snapshot)
        if is_training and snapshot.fitted:
            remedy = remedy or " ".join(snapshot.fitted.model.method_notes())
        for banner, news in ((self.trouble, snapshot.trouble), (self.advice, remedy)):
            text = news if has_panes else ""  # the last step's news is not about a page of text
            if text != self._said[banner]:
                self._said[banner] = text
                self.say(banner, text)
        if self._on_show != self._explained:
            self.say(self.about, "")
        is_starting = self._starts_training and not (self._app.engine.answered or snapshot.fitted)
        is_slow = snapshot.experiment.waits_for_train and (is_training or is_starting)
        is_unseen = is_slow and has_panes and not self._has_transport
        self.say(self.training, caption("Training…", snapshot.progress.phase) if is_unseen else "")

    def _follow_edit(self) -> None:
        self.say(self.fault, "")

    def _notify(self, sentence: str, is_fault: bool) -> None:
        self.say(self.fault, sentence if is_fault else "")
        self.say(self.notice, "" if is_fault else sentence)
        self._expiry.start()

    @property
    def _on_show(self) -> tuple[str, ...]:
        return self._app.experiment.model.name, *self._app.engine.request.plots

    def _explain(self, sentence: str) -> None:
        self._explained = self._on_show
        self.say(self.about, sentence)

    def _follow_jobs(self) -> None:
        job = next((job for job in self._app.jobs.running if job.title and not job.cancelled), None)
        self.say(self.job, job.title if job else "")
        if job:
            self._progress.setMaximum(0 if job.share is None else 1000)
            self._progress.setValue(round(1000 * (job.share or 0)))

    def say(self, banner: Banner, text: str) -> None:
        text = without_options(text)
        if UNEXPECTED in text:
            text += " Your work is kept. Help ▸ Error Log has the details."
        if text != banner.text:
            banner.say(text)
            self._place()

    def _place(self) -> None:
        shown = [banner for banner in self._all if banner.text]
        self.setVisible(bool(shown))
        is_passing = len(shown) == 1 and shown[0] in (self.training, self.job, self.notice)
        box = self._in_menu_bar(shown[0]) if is_passing else None
        for banner in shown:
            banner.parts.setContentsMargins(*(6, 6 * (box is None)) * 2)
        if box:
            self._make_room(0)
        else:
            part = self._covered
            area = part.rect().translated(part.mapTo(self._parent, QPoint()))
            width = min(round(_WIDEST * self._app.appearance.magnification), area.width() - 32)
            self._column.invalidate()
            height = self.heightForWidth(width)
            self._make_room((height + _GAP) * (bool(shown) and part.isVisible()))
            box = QRect(area.center().x() - width // 2, area.bottom() + 1 - height, width, height)
        self.setGeometry(box)
        self._cut_out()
        self.raise_()

    def _in_menu_bar(self, banner: Banner) -> QRect | None:
        """To the right of the menus. A presentation has no menu bar, nor has a window on macOS."""
        bar = self._parent.menuBar()
        if bar.isNativeMenuBar() or not (bar.maximumHeight() and bar.actions()):
            return None
        width = banner.width_in_one_line
        left = bar.width() - width - 8
        is_clear = left > bar.actionGeometry(bar.actions()[-1]).right() + 8
        return QRect(left, 2, width, bar.height() + 2) if is_clear else None

    def _make_room(self, height: int) -> None:
        if QApplication.mouseButtons():  # the points must not move under the hand
            self._after_drag.start()
            return
        for part in filter(None, (self._over, self._parent.centralWidget())):
            if (margin := height * (part is self._covered)) != part.contentsMargins().bottom():
                part.setContentsMargins(0, 0, 0, margin)

    @property
    def _covered(self) -> QWidget:
        """The panes; or a lesson's page of text, which has buttons at its foot."""
        return (self._over.isHidden() and self._parent.centralWidget()) or self._over

    def _cut_out(self) -> None:
        """A native window is opaque, so it is cut to the banners' shapes."""
        self._column.activate()
        outline = QPainterPath()
        for banner in (banner for banner in self._all if banner.text):
            outline.addRoundedRect(banner.geometry(), _CORNER, _CORNER)
        self.setMask(QRegion(outline.toFillPolygon().toPolygon()))

    def showEvent(self, event: QEvent) -> None:
        self._cut_out()  # until the window is shown, the banners have no places

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (
            QEvent.Type.Resize,
            QEvent.Type.Move,
            QEvent.Type.Show,
            QEvent.Type.Hide,
        ):
            self._place()
        return False


def _unfitted(snapshot: Snapshot) -> str:
    """A drawing needs no warning, as its picture shows every error."""
    progress, experiment = snapshot.progress, snapshot.experiment
    is_last = progress.state == "finished" and progress.frame >= progress.frames - 1
    if not is_last or progress.outdated or experiment.is_drawing:
        return ""
    return unfitted_note(experiment, snapshot.training)
