"""The one live thread. It always works on the newest request, and leaves its newest snapshot."""

import threading
from collections.abc import Callable

from kvis.lab.snapshot import Request, Snapshot
from kvis.lab.studio import Command, Studio, Superseded


class Worker:
    def __init__(self, notify: Callable[[], None]) -> None:
        """`notify` is called on the worker's thread whenever `latest` has changed."""
        self.latest: Snapshot | None = None
        self.number = 0  # of the last request or command
        self._notify = notify
        self._news = threading.Condition()
        self._request: Request | None = None
        self._commands: list[Command] = []
        self._sitting = 0
        self._stopping = False
        self._thread = threading.Thread(target=self._loop, name="kvis worker")
        self._thread.start()

    def submit(self, request: Request) -> None:
        """Replaces any request that is still waiting."""
        with self._news:
            if request.sitting != self._sitting:
                self._sitting, self._commands = request.sitting, []
            self._request = request
            self.number += 1
            self._news.notify()

    def command(self, command: Command) -> None:
        """Commands are never dropped: three clicks on Step are three steps."""
        with self._news:
            self._commands.append(command)
            self.number += 1
            self._news.notify()

    def close(self) -> None:
        """Returns once the slice in hand is done. A thread left in torch would abort the exit."""
        with self._news:
            self._stopping = True
            self._news.notify()
        self._thread.join()

    def _has_news(self) -> bool:
        return bool(self._stopping or self._request or self._commands)

    def _give_way(self) -> None:
        if self._has_news():
            raise Superseded

    def _loop(self) -> None:
        studio, sitting = Studio(self._give_way), 0
        while True:
            with self._news:
                self._news.wait_for(self._has_news, studio.wait)
                if self._stopping:
                    return
                number, request, commands = self.number, self._request, self._commands
                self._request, self._commands = None, []
            if request and request.sitting != sitting:
                studio, sitting = Studio(self._give_way), request.sitting
            if request or commands:
                studio.take(number, request, commands)
            if snapshot := studio.work():
                self.latest = snapshot
                self._notify()
