"""A card that holds one view, under its title and caption."""

import re
from functools import partial

from PySide6.QtCore import QEvent, QObject, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QAction, QActionEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QLayout, QMenu, QSizePolicy, QToolButton

from kvis.ui.state import AppState
from kvis.ui.style import set_glyph
from kvis.ui.views import painting
from kvis.ui.views.base import View
from kvis.ui.views.legend import Legend
from kvis.ui.widgets import action, attach_menu, button, column, empty, holding, label, row, tip

_HEADER = 30
_FOOTER_MARGINS = 6, 0, 6, 2


class _HeaderButton(QToolButton):
    """It shows only while its action is visible, which Qt's own buttons ignore."""

    def __init__(self, shown: QAction, row: QLayout) -> None:
        super().__init__()
        self._row = row
        self.setDefaultAction(shown)
        self.setIconSize(QSize(16, 16))
        row.addWidget(self)
        self.setVisible(shown.isVisible())

    def actionEvent(self, event: QActionEvent) -> None:
        super().actionEvent(event)
        if event.type() == QEvent.Type.ActionChanged and self._row.indexOf(self) >= 0:
            self.setVisible(event.action().isVisible())


class Pane(QFrame):
    picked = Signal(object, object)  # this pane, and a view for it
    toggled = Signal(object)  # this pane is to be maximised, or restored
    closed = Signal(object)
    asked = Signal(object)  # this pane is to explain itself
    released = Signal(object)  # this pane has given up its view

    def __init__(self, app: AppState, views: list[View], view: View) -> None:
        super().__init__()
        self._app, self.view = app, view
        self.setProperty("role", "card")
        self.picker = QToolButton()
        self.picker.setProperty("role", "title")
        self.picker.setToolTip("Choose this pane's view")
        self._menu = QMenu(self.picker)
        self._menu.aboutToShow.connect(partial(self._offer, views))
        attach_menu(self.picker, self._menu)
        self.caption = label(role="note", wrap=True)
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        self._said = ""
        self.caption.installEventFilter(self)
        self._maximise = action(self, "Maximise or restore", lambda: self.toggled.emit(self))
        self.show_maximised(False)
        self._buttons = row(gap=0)
        ask = partial(self.asked.emit, self)
        self.explain = action(self, "Explain this pane (?)", ask, glyph="ph.question")
        always = button(self.explain, size=16), button(self._maximise, size=16)
        top = row(self.picker, self.caption, self._buttons, row(*always, gap=0), gap=2)
        top.setStretch(1, 1)
        header = holding(top)
        header.setFixedHeight(_HEADER)
        look = app.appearance
        look.magnified.connect(
            lambda: header.setFixedHeight(round(_HEADER * look.type_magnification))
        )
        self.legend = Legend(app)
        self.long_caption = label(role="note", wrap=True)  # an audience has no tooltip to read
        self.long_caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.long_caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.long_caption.setFixedHeight(0)
        heading = column(header, row(8, self.long_caption, 4, gap=0), gap=0)
        self._column = column(heading, self.legend, gap=0, margin=4)
        self.setLayout(self._column)
        self.hold(view)

    def _offer(self, views: list[View]) -> None:
        self._menu.clear()
        for submenu in self._menu.findChildren(QMenu):
            submenu.deleteLater()
        views = [view for view in views if view.is_offered]
        for group in dict.fromkeys(option.group for option in views):
            holder = self._menu.addMenu(group) if group else self._menu
            for option in (option for option in views if option.group == group):
                holder.addAction(option.title, partial(self.picked.emit, self, option))
        self._menu.addSeparator()
        self._menu.addAction("Close This Pane", partial(self.closed.emit, self))

    def hold(self, view: View) -> None:
        self.view = view
        for added in view.buttons:
            _HeaderButton(added, self._buttons)
        if view.footer:
            view.footer.setContentsMargins(*_FOOTER_MARGINS)
        for place, part in ((1, view), (3, view.footer)):
            if part:
                self._column.insertWidget(place, part, int(part is view))
                part.show()
        view.changed.connect(self._follow_view)
        self._follow_view()

    def release(self) -> View:
        self.view.changed.disconnect(self._follow_view)
        self.released.emit(self)
        empty(self._buttons)
        for part in filter(None, (self.view, self.view.footer)):
            self._column.removeWidget(part)
            part.hide()
        return self.view

    def show_maximised(self, maximised: bool) -> None:
        glyph = "ph.arrows-in-simple" if maximised else "ph.arrows-out-simple"
        set_glyph(self._maximise, glyph, self._app.appearance.theme)

    @property
    def shows_focus(self) -> bool:
        """As with Qt's own controls, only once the user has moved the focus by key."""
        by_key = self.window().testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
        return by_key and self.view.hasFocus()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.shows_focus:
            with QPainter(self) as painter:
                painting.smooth(painter).setPen(painting.pen(self._app.appearance.theme.accent, 2))
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 7, 7)

    def _fit_caption(self) -> None:
        """Cut the caption to two lines. The tooltip has all of it.

        A presentation has it under the title instead, in a space that only grows, so that the
        picture does not jump as its numbers change.
        """
        said = re.sub(r" = 0(?![.\d])", "\u00a0=\u00a00", self._said)  # or the 0 may wrap alone
        words, width = said.split(" "), self.caption.width()
        self.caption.setText(said)
        most = 2.5 * self.caption.fontMetrics().height()
        below, is_presented = self.long_caption, self._app.appearance.type_magnification > 1
        is_long = below.maximumHeight() or self.caption.heightForWidth(width) > most
        below.setText(said if is_presented and is_long else "")
        if below.text():
            self.caption.setText("")
            needed = below.heightForWidth(self.width() - 20)  # less the margins
            below.setFixedHeight(max(below.maximumHeight(), needed))
            return
        below.setFixedHeight(0)
        while len(words) > 1 and self.caption.heightForWidth(width) > most:
            words.pop()
            self.caption.setText(" ".join(words).rstrip(" ·,") + "…")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.long_caption.setFixedHeight(0)
            self._fit_caption()
        return False

    def _follow_view(self) -> None:
        self.picker.setText(self.view.title)
        if (caption := self.view.caption) != self._said:
            self._said = caption
            self.caption.setToolTip(tip(self._said))
            self._fit_caption()
        self.legend.show_entries(self.view.legend, self.view.spare_legend)
