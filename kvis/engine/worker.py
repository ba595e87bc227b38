"""The one live thread. It always works on the newest request, and leaves its newest snapshot."""

import threading
from collections.abc import Callable

from kvis.engine.messages import Request, Snapshot
from kvis.engine.studio import Command, Studio, Superseded


class Sitting:
    """All that the worker holds of one piece of work, which waits while another has its turn."""

    studio: Studio | None = None
    latest: Snapshot | None = None


class Worker:
    def __init__(self, notify: Callable[[], None]) -> None:
        """`notify` is called on the worker's thread whenever a sitting has a new snapshot."""
        self.sitting = Sitting()
        self.number = 0  # of the last request or command
        self._notify = notify
        self._news = threading.Condition()
        self._request: Request | None = None
        self._commands: list[Command] = []
        self._stopping = False
        self._thread = threading.Thread(target=self._loop, name="kvis worker")
        self._thread.start()

    def submit(self, request: Request, sitting: Sitting | None = None, *commands: Command) -> None:
        """Replaces any request that is still waiting. A new sitting begins cold."""
        with self._news:
            if sitting and sitting is not self.sitting:
                self.sitting, self._commands = sitting, []
            self._request = request
            self._commands += commands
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
        wait = None
        while True:
            with self._news:
                self._news.wait_for(self._has_news, wait)
                if self._stopping:
                    return
                number, request, commands = self.number, self._request, self._commands
                self._request, self._commands, sitting = None, [], self.sitting
            studio = sitting.studio = sitting.studio or Studio(self._give_way)
            if request or commands:
                studio.take(number, request, commands)
            if snapshot := studio.work():
                sitting.latest = snapshot
                self._notify()
            wait = studio.wait
