"""Starting Qt, and setting the process up to draw while another thread computes."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import (
    QEvent,
    QEventLoop,
    QMessageLogContext,
    QStandardPaths,
    Qt,
    QTimer,
    QtMsgType,
    Signal,
    qInstallMessageHandler,
)
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication
from threadpoolctl import threadpool_limits

from kvis.core.errors import KvisError, explain
from kvis.core.files import asset
from kvis.engine.experiment import Experiment
from kvis.ui.style import set_style
from kvis.ui.window import Window

_SIZE = 1440, 880


def run(
    experiment: Experiment | None, path: Path | None, hands_back: bool, notice: str = ""
) -> Experiment:
    app = application()
    with shared_process(app):
        is_plain_start = experiment is None and path is None and not hands_back
        experiment = experiment or Experiment.opening()
        data = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
        window = Window(experiment.resolved(), Path(data, "kvis"), asks=not hands_back)
        loop = QEventLoop()  # not the application's, which may be a notebook's
        window.ended.connect(loop.quit)
        room = app.primaryScreen().availableSize()
        window.resize(min(_SIZE[0], room.width()), min(_SIZE[1], room.height() - 32))
        window.show()
        if isinstance(app, _Application):
            app.file_wanted.connect(window.opener.open_path)
        if path:
            window.opener.open_path(path)
        if notice:
            window.app.notices.tell(notice)
        if is_plain_start:
            window.tour.offer()
        try:
            with _handlers(window, loop):
                loop.exec()
        finally:
            window.shut_down(keep_work=True)
            window.deleteLater()
            app.sendPostedEvents(window, QEvent.Type.DeferredDelete)
            app.processEvents()  # or the window stays on the screen until Qt next runs
        return window.app.experiment


@contextmanager
def _handlers(window: Window, loop: QEventLoop) -> Iterator[None]:
    """Errors go to the banner, and Ctrl-C ends the loop."""

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        if not isinstance(error, KvisError):
            traceback.print_exception(error)
        window.app.notices.warn(explain(error))

    hook, sys.excepthook = sys.excepthook, report
    earlier = {
        interruption: signal.signal(interruption, lambda *_: loop.quit())
        for interruption in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        sys.excepthook = hook
        for interruption, handler in earlier.items():
            signal.signal(interruption, handler)


class _Application(QApplication):
    file_wanted = Signal(object)  # on macOS: double-clicked in the Finder, or dropped on the Dock

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.file_wanted.emit(Path(event.file()))
        return super().event(event)


def application() -> QApplication:
    app = QApplication.instance()
    if not isinstance(app, QApplication):
        os.environ.setdefault("QT_QPA_UPDATE_IDLE_TIME", "0")  # or each 3D frame waits 5 ms
        qInstallMessageHandler(_end_on_fatal)
        # macOS also sends a program's arguments as files to open. Qt drops those that it knows of.
        app = _Application(["kvis", *(word for word in sys.orig_argv[1:] if word[:1] != "-")])
        qInstallMessageHandler(None)
    # 3D canvases and banners have windows of their own, which their neighbours must not get.
    app.setAttribute(Qt.ApplicationAttribute.AA_DontCreateNativeWidgetSiblings)
    set_style(app)
    app.setWindowIcon(QIcon(str(asset("icon.svg"))))
    return app


def _end_on_fatal(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
    """Qt aborts when it cannot reach a display, after a page of text."""
    if kind == QtMsgType.QtFatalMsg:
        print(
            "kvis: Qt cannot open a window: the display is out of reach, or a system library is "
            "missing (in a checkout, `make run` installs them). `kvis fit` works without a window.",
            file=sys.stderr,
            flush=True,
        )
        os._exit(2)


@contextmanager
def shared_process(app: QApplication) -> Iterator[None]:
    threads = max(1, min(4, (os.cpu_count() or 2) - 1))  # one core is left for drawing
    was_set = "OMP_NUM_THREADS" in os.environ
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))  # torch reads it when it loads
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0005)  # or each call into Qt waits 5 ms to get the interpreter back
    collector = _Collector(app)
    try:
        with threadpool_limits(threads):
            yield
    finally:
        collector.stop()
        gc.enable()
        sys.setswitchinterval(interval)
        if not was_set:
            del os.environ["OMP_NUM_THREADS"]


class _Collector(QTimer):
    """Garbage is collected here alone: another thread that frees a Qt object crashes.

    Its ticks also let Python notice Ctrl-C.
    """

    _modules = 0  # at the last freeze, which may have been under an earlier window

    def __init__(self, app: QApplication) -> None:
        super().__init__(app, interval=250)
        self._ticks = 0
        gc.disable()
        self.timeout.connect(self._collect)
        self.start()

    def _collect(self) -> None:
        if len(sys.modules) != self._modules:
            _Collector._modules = len(sys.modules)
            gc.freeze()  # what torch and its like import would make every collection slow
        self._ticks += 1
        gc.collect(1 if self._ticks % 40 else 2)
