"""A vispy canvas in an OpenGL window of its own.

vispy's usual one is a QOpenGLWidget, which Qt copies to the screen in two more passes over every
pixel. With software OpenGL those take as long as the scene itself.
"""

from collections.abc import Callable
from functools import cache

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QOffscreenSurface, QOpenGLContext, QSurfaceFormat
from PySide6.QtOpenGL import QOpenGLWindow
from vispy import app
from vispy.app.base import BaseCanvasBackend

from kvis.ui.frame_timer import FrameTimer


@cache
def has_opengl() -> bool:
    context, surface = QOpenGLContext(), QOffscreenSurface()
    surface.create()
    is_on_screen = QGuiApplication.platformName() != "offscreen"
    works = is_on_screen and context.create() and context.makeCurrent(surface)
    if works:
        context.doneCurrent()
    return works and context.format().version() >= (2, 1) and not context.isOpenGLES()


class CanvasWindow(QOpenGLWindow):
    """The mouse goes through it, to the view beneath.

    A frame is drawn in one turn of the event loop and shown in a later one, so that the mouse
    events that have waited are handled before `showing` lets the worker go on.
    """

    showing = Signal()

    def __init__(self, draw: Callable[[], None], turn: QTimer) -> None:
        super().__init__()
        self._draw, self._drawn_size = draw, QSize()  # of a frame that is not shown yet
        self._shown_size = QSize()
        self._drawing = FrameTimer(self, turn, self._draw_ahead)
        self._showing = QTimer(self, singleShot=True)
        self._showing.timeout.connect(self.update)
        self.canvas = app.Canvas(app="pyside6", create_native=False, dpi=96)
        backend = BaseCanvasBackend(self.canvas)
        backend._vispy_set_current = backend._vispy_close = lambda: None  # Qt does both
        backend._vispy_get_fb_bind_location = self.defaultFramebufferObject
        wanted = QSurfaceFormat()
        wanted.setDepthBufferSize(16)
        wanted.setSwapInterval(0)  # or each 3D view would block the GUI thread in its turn
        self.setFormat(wanted)
        self.setFlag(Qt.WindowType.WindowTransparentForInput)
        self.installEventFilter(self)

    def redraw(self) -> None:
        self._drawing.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """After a resize Qt would draw all views at once. The last frame stays until its turn.

        This is no override of `event`, which would hold the interpreter while OpenGL fills pixels.
        """
        waits = event.type() == QEvent.Type.Paint and self._is_resized
        if waits:
            self.redraw()
        return waits

    @property
    def _is_resized(self) -> bool:
        return self._shown_size.isValid() and self._shown_size != self.size()

    def _draw_ahead(self) -> None:
        if self.isExposed() and self.isValid():
            self.makeCurrent()
            self._draw_frame()
        self._showing.start()

    def _draw_frame(self) -> None:
        self.canvas.set_current()
        self._draw()
        self.canvas.context.flush_commands()
        self._drawn_size = self.size()

    def paintGL(self) -> None:
        if self._drawn_size != self.size():
            self._draw_frame()
        self._drawn_size, self._shown_size = QSize(), self.size()
        self.showing.emit()
