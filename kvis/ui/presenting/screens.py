"""Which screen the audience sees, and which the speaker."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QGuiApplication, QScreen
from PySide6.QtWidgets import QWidget


def choose_screens(screens: Sequence[QRect], own: int, is_swapped: bool) -> tuple[int, int | None]:
    """The audience's screen and the speaker's, as indices. The first screen is the primary one.

    The speaker has the primary screen, as a laptop's is. The audience has the one that the window
    is on, `own`, or else the next. Screens that overlap mirror each other, and count as one.
    """
    apart = [place for place, screen in enumerate(screens) if not screen.intersects(screens[0])]
    if not apart:
        return own, None
    audience = own if own in apart else apart[0]
    return (0, audience) if is_swapped else (audience, 0)


def must_move(window: QWidget, screen: QScreen) -> bool:
    is_there = screen.geometry().contains(window.geometry().center())
    return not is_there and len(QGuiApplication.screens()) > 1


def fill(window: QWidget, screen: QScreen) -> None:
    """A window manager fills the screen that the window is on, so it is moved there first."""
    if must_move(window, screen):
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.setScreen(screen)
        window.setGeometry(screen.geometry().adjusted(40, 40, -40, -40))
    window.showFullScreen()
