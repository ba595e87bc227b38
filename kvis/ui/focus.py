"""The keyboard's focus: the order in which Tab moves it, and the keys that a field keeps."""

from collections.abc import Iterator

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLayout, QScrollArea, QSplitter, QWidget


def is_typing(focused: QWidget | None, event: QEvent) -> bool:
    """Whether the key gives a text field a character, as Option+5 gives "[" on a German Mac.

    Elsewhere Alt+5 has the text "5", and stays a shortcut.
    """
    if not (focused and isinstance(event, QKeyEvent)):
        return False
    text, is_field = event.text(), focused.testAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled)
    is_symbol = bool(text) and text.isprintable() and not (text.isascii() and text.isalnum())
    return is_field and is_symbol and bool(event.modifiers() & Qt.KeyboardModifier.AltModifier)


def move_focus(*roots: QWidget, forwards: bool) -> None:
    """Focus the next control in reading order, found by walking the layouts.

    By default, Qt uses the order of creation.
    """
    parts = [part for root in roots for part in _within(root)][:: 1 if forwards else -1]
    now: QWidget | None = roots[0].window().focusWidget()
    while now and now not in parts:
        now = now.parentWidget()
    after = parts.index(now) + 1 if now else 0
    for part in parts[after:] + parts[:after]:
        if _is_stop(part):
            reasons = Qt.FocusReason
            part.setFocus(reasons.TabFocusReason if forwards else reasons.BacktabFocusReason)
            return


def _is_stop(part: QWidget) -> bool:
    if isinstance(part, QScrollArea) and not part.verticalScrollBar().maximum():
        return False  # keys would do nothing there
    takes_tab = bool(part.focusPolicy() & Qt.FocusPolicy.TabFocus)
    return takes_tab and part.isVisible() and part.isEnabled() and not part.focusProxy()


def _within(part: QWidget | QLayout | None) -> Iterator[QWidget]:
    inner: list[QWidget | QLayout | None] = []
    if isinstance(part, QLayout):
        items = filter(None, map(part.itemAt, range(part.count())))
        inner = [item.widget() or item.layout() for item in items]
    elif isinstance(part, QSplitter):
        inner = [*map(part.widget, range(part.count()))]
    elif part:
        yield part
        inner = [part.widget() if isinstance(part, QScrollArea) else part.layout()]
    for child in inner:
        yield from _within(child)
