"""Calls that cannot be interrupted, run in child processes that can be ended.

A child is a fresh interpreter that never imports the user's script, so that needs no main guard,
and it starts in the same way on every system. It stays for the next call, as starting takes
a second or two. joblib's pool would not do: ending one of its calls ends all its workers.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any, ClassVar

from kvis.core.errors import KvisError
from kvis.models.foreign import child

_POLL = 0.02  # seconds
_SLOW = 0.5  # once a call has taken so long, a spare child is kept ready for the next
GRACE = 1.0  # a call that is given up may take so long in all, which costs less than a new child


class Crashed(KvisError):
    """The child has ended by itself during a call."""


class _CannotGoApart(Exception):
    pass


class _Child:
    def __init__(self, modules: Sequence[str], on_start: Callable[["_Child"], None]) -> None:
        if getattr(sys, "frozen", False):  # sys.executable would start the app again
            raise OSError("a self-contained app has no Python to start")
        path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)  # noqa: PTH100
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", child.__name__, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": path},
            start_new_session=True,  # so that its own workers can be ended with it
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.has_started, self.replies = False, SimpleQueue[bytes | None]()
        self._reader = threading.Thread(target=self._read, args=(on_start,), daemon=True)
        self._reader.start()

    def _read(self, on_start: Callable[["_Child"], None]) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe:
            self.has_started = child.receive(pipe) is not None
            on_start(self)
            while (reply := child.receive(pipe)) is not None:
                self.replies.put(reply)
        self.replies.put(None)

    def end(self) -> None:
        process = self.process
        if process.returncode is None:  # or else its id may be another's by now
            with suppress(OSError):
                if sys.platform == "win32":
                    tree = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
                    subprocess.run(
                        tree, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW
                    )
                else:
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
        process.wait()
        with suppress(OSError):
            assert process.stdin
            process.stdin.close()
        self._reader.join(GRACE)


class Call:
    def __init__(self) -> None:
        self.result = Future[Any]()
        self.started: float | None = None  # until then it waits for a child
        self.is_given_up = False
        self.obstacle = ""  # why it runs in this process instead, where it cannot be ended

    def give_up(self) -> None:
        """It takes no lock, so a finalizer may call it."""
        self.is_given_up = True


class Pool:
    current: ClassVar["Pool | None"] = None

    def __init__(self, modules: Sequence[str]) -> None:
        self._modules, self._lock, self._here = modules, threading.Lock(), threading.Lock()
        self._children, self._idle = list[_Child](), SimpleQueue[_Child]()
        self._calls = set[Call]()
        self._keeps_spare = self._is_closed = False

    def start(self, work: Callable[[], Any]) -> Call:
        call = Call()
        threading.Thread(target=self._see_through, args=(call, work), daemon=True).start()
        return call

    def prepare(self) -> None:
        """Start children until there is one for each call, and any spare."""
        with self._lock:
            wanted = max(1, sum(not call.is_given_up for call in self._calls)) + self._keeps_spare
            while len(self._children) < wanted and not self._is_closed:
                self._children.append(_Child(self._modules, self._idle.put))

    def close(self) -> None:
        with self._lock:
            self._is_closed, children, self._children = True, self._children, []
        for one in children:
            one.end()

    def _see_through(self, call: Call, work: Callable[[], Any]) -> None:
        try:
            try:
                call.result.set_result(self._apart(call, work))
            except _CannotGoApart as error:
                call.obstacle, call.started = str(error), perf_counter()
                with self._here:  # or a drag would start one fit on top of another
                    call.result.set_result(None if call.is_given_up else work())
        except BaseException as error:
            call.result.set_exception(error)

    def _apart(self, call: Call, work: Callable[[], Any]) -> Any:
        try:
            request = child.Request(work)
        except Exception as error:
            raise _CannotGoApart(error) from None
        with self._lock:
            self._calls.add(call)
        try:
            worker = self._worker(call)
            reply = worker and self._exchange(call, worker, request.message)
        finally:
            with self._lock:
                self._calls.remove(call)
        if not reply or call.is_given_up:
            return None
        try:
            ending, value = request.read(reply)
        except Exception as error:
            raise _CannotGoApart(error) from None
        if ending != child.DONE:
            raise (KvisError if ending == child.FAILED else _CannotGoApart)(value)
        return value

    def _worker(self, call: Call) -> _Child | None:
        """None if the call is given up first."""
        while not (call.is_given_up or self._is_closed):
            try:
                self.prepare()
                worker = self._idle.get(timeout=_POLL)
            except OSError as error:
                raise _CannotGoApart(error) from None
            except Empty:
                continue
            if worker.has_started and worker.replies.empty():
                if not call.is_given_up:
                    return worker
                self._idle.put(worker)
            elif self._discard(worker) and not worker.has_started:
                raise _CannotGoApart("no child process starts")
        return None

    def _exchange(self, call: Call, worker: _Child, message: bytes) -> bytes | None:
        call.started = started = perf_counter()
        with suppress(OSError, ValueError):  # if it has ended, its replies say so
            assert worker.process.stdin
            child.send(worker.process.stdin, message)
        while not (call.is_given_up and perf_counter() > started + GRACE):
            try:
                reply = worker.replies.get(timeout=_POLL)
            except Empty:
                if not self._keeps_spare and perf_counter() > started + _SLOW:
                    self._keeps_spare = True
                    with suppress(OSError):
                        self.prepare()
                continue
            if reply is None:
                self._discard(worker)
                raise Crashed(f"exit code {worker.process.returncode}")
            self._idle.put(worker)
            return reply
        self._discard(worker)
        return None

    def _discard(self, worker: _Child) -> bool:
        """False if the pool has been closed, which has ended it."""
        with self._lock:
            if worker not in self._children:
                return False
            self._children.remove(worker)
        worker.end()
        return True


if sys.platform != "win32":  # a fork, such as joblib's, has none of the threads that read replies
    os.register_at_fork(after_in_child=lambda: setattr(Pool, "current", None))


@contextmanager
def fitting_apart(modules: Sequence[str] = ()) -> Iterator[Pool]:
    """Within this block, fits run in children that have imported these modules. Then all end."""
    earlier, pool = Pool.current, Pool(modules)
    Pool.current = pool
    try:
        yield pool
    finally:
        Pool.current = earlier
        pool.close()
