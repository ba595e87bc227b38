"""`python probe.py SOCKET [PATH]` is `kvis [PATH]`, and answers questions on the GUI thread.

It runs with the working tree and with the first release, so it uses only what both have.
A question is a JSON list of a method's name and its arguments, and an answer is a JSON object.
"""

import gc
import json
import os
import socket
import sys
from pathlib import Path
from time import monotonic


class Probe:
    def __init__(self, window, address):
        self._window, self._received = window, {}
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.connect(address)
        self._notifier = QSocketNotifier(self._socket.fileno(), QSocketNotifier.Type.Read, window)
        self._notifier.activated.connect(lambda: self._answer())

    def _answer(self):
        if question := self._socket.recv(4096):
            name, *arguments = json.loads(question)
            self._socket.send(json.dumps(getattr(self, name)(*arguments) or {}).encode())
        else:  # the benchmark has ended
            os._exit(1)

    def identify(self):
        return {"pid": os.getpid(), "package": sys.modules["kvis"].__file__}

    def status(self):
        """The words beside the timeline, and where to click if a dialog asks about saving."""
        dialog = QApplication.activeModalWidget()
        if not dialog and not self._window.isActiveWindow():
            self._window.activateWindow()  # as a window manager does when a dialog has closed
        buttons = dialog.findChildren(QPushButton) if dialog else ()
        discard = [
            button.mapToGlobal(button.rect().center()).toTuple()
            for button in buttons
            if "Don’t Save" in button.text() and dialog.windowHandle().isExposed()
        ]
        status, title = self._window.transport.status.text(), self._window.windowTitle()
        return {"status": status, "title": title, "discard": discard}

    def boxes(self):
        boxes = {}
        for name, view in self._window.panes.views.items():
            if view.isVisible():
                left, top = view.mapToGlobal(QPoint()).toTuple()
                boxes[name] = left, top, left + view.width(), top + view.height()
        return boxes

    def locate(self, places):
        """From the data's coordinates to the screen's."""
        import numpy as np

        view = self._window.panes.input
        pixels = view.graph.to_pixels(np.array(places)) + view.mapToGlobal(QPoint()).toTuple()
        return {"pixels": pixels.tolist()}

    def nearest(self, place):
        """Where on the screen the point nearest to this place in the data is drawn."""
        view = self._window.panes.input
        points = view.pixels + view.mapToGlobal(QPoint()).toTuple()
        distances = ((points - self.locate([place])["pixels"]) ** 2).sum(axis=1)
        return {"pixels": points[distances.argmin()].tolist()}

    def record(self, name):
        """From now on, notes when this view is handed a picture."""
        view, times = self._window.panes.views[name], self._received.setdefault(name, [])
        take = view.take

        def note(*arguments):
            times.append(monotonic())
            return take(*arguments)

        view.take = note

    def received(self):
        return self._received

    def open(self, path):
        self._window.opener.open_path(Path(path))

    def load_torch(self):
        """With the modules that it imports at an optimiser's first step."""
        import torch

        weight = torch.zeros(1, requires_grad=True)
        weight.sum().backward()
        torch.optim.Adam([weight]).step()


def show(window):
    QWidget.show(window)
    window.activateWindow()  # there is no window manager to do so
    window.benchmark_probe = Probe(window, sys.argv[1])


if __name__ == "__main__":
    gc.disable()  # as kvis does while it imports Qt
    from PySide6.QtCore import QPoint, QSocketNotifier
    from PySide6.QtWidgets import QApplication, QMainWindow, QPushButton, QWidget

    from kvis.cli import main

    QMainWindow.show = show
    sys.exit(main(sys.argv[2:]))
