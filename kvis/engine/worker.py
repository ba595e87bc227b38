"""The worker thread, and the inbox through which the window talks to it."""

import threading
from collections.abc import Callable
from time import perf_counter

from kvis.engine.engine import Engine
from kvis.engine.messages import Command, Message, Painted, Request, Snapshot
from kvis.engine.scheduler import Clock


class EngineState:
    """The window's handle on one piece of work, which waits while another has its turn."""

    engine: Engine | None = None  # only the worker touches it
    latest: Snapshot | None = None


class Worker:
    def __init__(self, notify: Callable[[], None], clock: Clock = perf_counter) -> None:
        """`notify` is called on the worker's thread whenever `state` has a new snapshot."""
        self.state = EngineState()
        self.number = 0  # of the last request or command
        self._notify, self._clock = notify, clock
        self._news = threading.Condition()
        self._inbox: list[Message] = []
        self._is_closing = False
        self._thread = threading.Thread(target=self._loop, name="kvis worker")

    def start(self) -> None:
        """Tests leave this out, and call `turn` themselves."""
        self._thread.start()

    def send(self, *messages: Message, to: EngineState | None = None) -> None:
        """With another state, the first message must be a request. A new state begins cold."""
        with self._news:
            if to and to is not self.state:
                self.state, self._inbox = to, []
            self._inbox += messages
            self.number += sum(isinstance(message, Request | Command) for message in messages)
            self._news.notify()

    def close(self) -> None:
        """Cancels the task in hand and waits: a thread left in torch would abort the exit."""
        with self._news:
            self._is_closing = True
            self._news.notify()
        if self._thread.is_alive():
            self._thread.join()

    def turn(self) -> float | None:
        """Take the inbox and do one task. Returns the seconds until the next, if there is one."""
        with self._news:
            state, number, messages, self._inbox = self.state, self.number, self._inbox, []
        if state.engine is None:
            messages = [message for message in messages if not isinstance(message, Painted)]
            if not (messages and isinstance(messages[0], Request)):
                return None
            state.engine = Engine(messages[0], self._clock)
        engine = state.engine
        engine.take(number, messages)
        self._publish(state, engine.latest)
        engine.work(lambda: [None] if self._is_closing or state is not self.state else self._inbox)
        self._publish(state, engine.latest)
        return engine.wait

    def _publish(self, state: EngineState, snapshot: Snapshot) -> None:
        if snapshot.version and snapshot is not state.latest:
            state.latest = snapshot
            self._notify()

    def _loop(self) -> None:
        wait = None
        while True:
            with self._news:
                self._news.wait_for(lambda: self._is_closing or self._inbox, wait)
                if self._is_closing:
                    return
            wait = self.turn()
