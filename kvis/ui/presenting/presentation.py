"""Starting and ending a presentation: its screens, its keys, and its row of buttons."""

from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QGuiApplication, QKeySequence, QScreen
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from kvis.ui.presenting.notes import NotesWindow
from kvis.ui.presenting.pen import Ink
from kvis.ui.presenting.screens import choose_screens, fill, must_move
from kvis.ui.widgets import action, button, holding, row

if TYPE_CHECKING:
    from kvis.ui.window import Window

_ESCAPE = QKeySequence("Esc")
_LEAST_SIZE = 640, 480


class Presentation(QObject):
    changed = Signal()
    answer_wanted = Signal()

    def __init__(self, window: "Window", surface: QWidget) -> None:
        """The pen draws over `surface`."""
        super().__init__(window)
        self._window, self._app, self._surface = window, window.app, surface
        self._lessons = lessons = window.lesson_commands.lessons
        self._before = window.windowState(), window.geometry()
        self._own_screen: QScreen | None = None  # the window's, before the presentation
        self._is_swapped = self._is_dismissed = self._has_second_screen = False
        self._had_step = self._has_moved = False
        editor = window.editor
        self._usual_keys = {one: one.shortcuts() for one in (editor.undo, editor.redo)}
        glyph, help = "ph.presentation", "Esc ends it."
        self.present = action(self, "&Present", self._toggle, "F5", glyph=glyph, help=help)
        help = "Draw over anything. The data does not change."
        self.pen = action(self, "Pen", self._follow_pen, "D", glyph="ph.pen", help=help)
        glyph = "ph.arrow-counter-clockwise"
        self.undo = action(self, "Undo Stroke", lambda: self.ink.undo(), glyph=glyph)
        self.clear = action(
            self, "Clear Strokes", lambda: self.ink.clear(), "Shift+D", glyph="ph.trash"
        )
        self.answer = action(self, "Show the Answer", self.answer_wanted.emit, "A")
        help, glyph = "The pictures get the whole screen.", "ph.image"
        self.bare = action(self, "Hide the Text", self._follow_bare, "W", glyph=glyph, help=help)
        self.notes = action(self, "Speaker's Notes", self._follow_notes, "F6", glyph="ph.note")
        self.swap = action(self, "Swap Screens", self._swap, "Shift+F6", glyph="ph.swap")
        self.end = action(self, "End the Presentation", self.present.trigger, glyph="ph.x")
        self._escape = action(self, "", self._follow_escape)
        window.addAction(self._escape)
        for command in (self.present, self.pen, self.bare, self.notes):
            command.setCheckable(True)
        self._buttons = self.pen, self.undo, self.clear, self.bare, self.notes
        self.commands = [*self._buttons, self.swap, self.answer]
        qt = QApplication.instance()
        assert isinstance(qt, QApplication)
        for signal in (qt.screenAdded, qt.screenRemoved, qt.primaryScreenChanged):
            signal.connect(self._follow_screens)
        # The window manager gets this long to leave the full screen, before the window is moved.
        self._settling = QTimer(self, singleShot=True, interval=300)
        self._settling.timeout.connect(self._follow_settling)
        lessons.changed.connect(self._follow_step)
        window.ended.connect(self._close)
        self._refresh()

    @property
    def is_on(self) -> bool:
        return self.present.isChecked()

    @cached_property
    def ink(self) -> Ink:
        """Made when it is first needed, like the bar and the notes, to keep the launch quick."""
        ink = Ink(self._app, self._surface, self._window.panes)
        ink.changed.connect(self._refresh)
        return ink

    @cached_property
    def bar(self) -> QWidget:
        buttons = [button(one, size=16) for one in (*self._buttons, self.end)]
        for made in buttons:  # each has a key, and Space must not press one by chance
            made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return holding(row(*buttons, gap=2))

    @cached_property
    def speaker(self) -> NotesWindow:
        lessons = self._lessons
        tiles = [lessons.back, lessons.next, self.answer, self.pen, self.swap, self.end]
        made = NotesWindow(self._app, lessons, tiles)
        made.addActions([self._escape, *_commands_in(self._window)])
        made.closed.connect(self._dismiss_notes)
        self._window.destroyed.connect(made.deleteLater)
        return made

    def _toggle(self) -> None:
        self._window.editor.select_none.setShortcuts([] if self.is_on else [_ESCAPE])
        self._escape.setShortcuts([_ESCAPE] if self.is_on else [])
        (self._begin if self.is_on else self._end)()

    def _begin(self) -> None:
        window = self._window
        # The magnified parts must not keep the window from moving to a smaller screen.
        window.setMinimumSize(*_LEAST_SIZE)
        if not self._has_moved:  # or else it is still on its way back
            self._before = window.windowState(), window.normalGeometry()
            self._own_screen = window.screen()
        self._is_dismissed = False
        self._app.notices.tell("")
        if self._lessons.is_editing and self._lessons.step:
            window.lesson_commands.try_out.trigger()
        self._show_strokes()
        self._place_windows()
        if self._lessons.step:
            self.speaker.restart_clock()
        self.changed.emit()

    def _end(self) -> None:
        window = self._window
        self.pen.setChecked(False)
        self.bare.setChecked(False)
        self._follow_pen()
        self.ink.put_away()
        self._hide_notes()
        self.changed.emit()
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        state = Qt.WindowState.WindowNoState if self._has_moved else self._before[0]
        window.setWindowState(state)
        # A widget that is resized, even by its layout, forgets that it fills the screen, and would
        # then never ask the window manager to end that.
        window.windowHandle().setWindowStates(state)
        window.setMinimumSize(0, 0)
        window.activateWindow()
        if self._has_moved:
            self._settling.start()

    def _return(self) -> None:
        (state, geometry), window = self._before, self._window
        if not QGuiApplication.screenAt(geometry.center()):  # it has been unplugged
            geometry = QGuiApplication.primaryScreen().availableGeometry().adjusted(0, 40, 0, 0)
        window.setGeometry(geometry)
        window.setWindowState(state)
        self._has_moved = False

    def _follow_settling(self) -> None:
        if self.is_on:
            self._place_windows()
        elif self._has_moved:
            self._return()

    def _place_windows(self) -> None:
        """Only a lesson has notes, so the user's own work is presented where its window is."""
        screens, window = QGuiApplication.screens(), self._window
        own = screens.index(self._own_screen if self._own_screen in screens else window.screen())
        boxes = [screen.geometry() for screen in screens]
        audience, speaker = choose_screens(boxes, own, self._is_swapped)
        self._had_step = self._lessons.step is not None
        self._has_second_screen = self._had_step and speaker is not None
        for screen in screens:
            screen.geometryChanged.connect(self._follow_screens, Qt.ConnectionType.UniqueConnection)
        self._hide_notes()
        target = screens[audience] if self._had_step else window.screen()
        self._has_moved |= must_move(window, target)
        if window.isFullScreen() and must_move(window, target):
            window.setWindowState(Qt.WindowState.WindowNoState)
            self._settling.start()
            return
        fill(window, target)
        if self._had_step and speaker is not None and not self._is_dismissed:
            fill(self.speaker, screens[speaker])
            self.notes.setChecked(True)
            self.speaker.turn_page()
        window.activateWindow()
        self._refresh()

    def _follow_screens(self) -> None:
        """The notes go at once: the system would move them to the screen that is left."""
        if self.is_on:
            self._hide_notes()
            self._settling.start()

    def _swap(self) -> None:
        self._is_swapped = not self._is_swapped
        self._place_windows()

    def _follow_notes(self) -> None:
        """With one screen they open as a window, for a rehearsal or a shared window."""
        self._is_dismissed = not self.notes.isChecked()
        if self._is_dismissed:
            self._hide_notes()
            self._window.activateWindow()
        elif self._has_second_screen:
            self._place_windows()
        else:
            self.speaker.showNormal()
            self.speaker.activateWindow()
            self.speaker.turn_page()

    def _dismiss_notes(self) -> None:
        self._is_dismissed = True
        self.notes.setChecked(False)

    def _hide_notes(self) -> None:
        self.notes.setChecked(False)
        if "speaker" in vars(self):
            self.speaker.hide()

    def _follow_step(self) -> None:
        if not self.is_on:
            return
        self._show_strokes()
        if self._had_step != (self._lessons.step is not None):
            self._place_windows()
        elif self._had_step:
            self.speaker.turn_page()

    def _follow_bare(self) -> None:
        self.changed.emit()
        self._show_strokes()

    def _show_strokes(self) -> None:
        self.ink.show_step(self._lessons.step, is_bare=self.bare.isChecked())

    def _follow_pen(self) -> None:
        """While the pen is in use, Undo takes back a stroke, and never an edit."""
        is_down = self.pen.isChecked()
        for command, keys in self._usual_keys.items():
            command.setShortcuts([] if is_down else keys)
        self.undo.setShortcuts(self._usual_keys[self._window.editor.undo] if is_down else [])
        self.ink.take_up(is_down)
        self.ink.raise_()
        self.bar.raise_()

    def _follow_escape(self) -> None:
        (self.pen if self.pen.isChecked() else self.present).trigger()

    def _refresh(self) -> None:
        step, is_on = self._lessons.step, self.is_on
        self.pen.setEnabled(is_on)
        self.undo.setEnabled(is_on and self.ink.can_undo)
        self.clear.setEnabled(is_on and bool(self.ink.strokes))
        self.answer.setEnabled(is_on and bool(step and step.task and step.task.solution))
        self.bare.setEnabled(is_on and bool(step and step.project))
        self.notes.setEnabled(is_on and step is not None)
        self.swap.setEnabled(is_on and self._has_second_screen)

    def _close(self) -> None:
        self.present.setChecked(False)
        self._settling.stop()
        self._hide_notes()


def _commands_in(window: QWidget) -> list[QAction]:
    """Those of all its menus, so that their keys work from the speaker's window too."""
    return [one for menu in window.findChildren(QMenu) for one in menu.actions() if not one.menu()]
