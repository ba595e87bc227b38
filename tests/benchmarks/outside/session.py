"""One launch of kvis in a process of its own, and the loop that watches it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from select import select
from tempfile import TemporaryDirectory
from time import monotonic, sleep

from tests.benchmarks.outside.screen import Region

ROOT = Path(__file__).resolve().parents[3]
TICK = 0.004  # seconds between looks at the screen
MOUSE_TICK = 0.008  # seconds between the reports of an ordinary mouse
OFTEN, SELDOM, NEVER = MOUSE_TICK, 0.05, None  # seconds between questions about the status
PATIENCE = 90  # seconds for what must happen, such as compiling the solver
DONE = "converged|finished|stopped|fitted"


class Session:
    def __init__(self, screen, process, connection):
        self.screen, self.process, self._connection = screen, process, connection
        self.pid = process.pid
        self.status = self.title = ""
        self.longest_stall = 0.0
        self._asked_at = None  # of a question about the status that is not answered yet
        self._has_dialog = False

    def _send(self, *question):
        self._connection.send(json.dumps(question).encode())

    def _receive(self):
        if answer := self._connection.recv(2**20):
            return json.loads(answer)
        raise ConnectionError("kvis has ended")

    def ask(self, *question):
        """Calls a method of the probe, and waits for its answer."""
        if self._asked_at:
            self._read_status(PATIENCE)
        self._send(*question)
        return self._receive()

    def _read_status(self, timeout):
        is_answered = select([self._connection], [], [], timeout)[0]
        self.longest_stall = max(self.longest_stall, monotonic() - self._asked_at)
        if is_answered:
            answer, self._asked_at = self._receive(), None
            self.status, self.title = answer["status"], answer["title"]
            if answer["discard"] and not self._has_dialog:
                self.screen.press(*answer["discard"])
                self.screen.release()
            self._has_dialog = bool(answer["discard"])

    def watch(self, seconds, regions=(), *, pointer=None, until=None, asks=OFTEN):
        """Returns the seconds after which `until()` was true, or infinity.

        `pointer` gives the pointer's place for the seconds that have passed. Asking the window
        for its status times the stalls, but takes a little of the window's time.
        """
        started, next_report, next_question = monotonic(), 0.0, 0.0
        while (elapsed := (now := monotonic()) - started) < seconds:
            if pointer and elapsed >= next_report:
                next_report = (elapsed // MOUSE_TICK + 1) * MOUSE_TICK
                self.screen.move(pointer(elapsed))
            if asks and elapsed >= next_question and not self._asked_at:
                next_question, self._asked_at = (elapsed // asks + 1) * asks, now
                self._send("status")
            for region in regions:
                region.look(now)
            if self._asked_at:
                self._read_status(TICK - (monotonic() - started) % TICK)
            if until and until():
                return monotonic() - started
            if not self._asked_at:
                sleep(TICK - (monotonic() - started) % TICK)
        return float("inf")

    def says(self, pattern):
        return lambda: re.search(pattern, self.status)

    def wait(self, condition, regions=(), asks=OFTEN):
        seconds = self.watch(PATIENCE, regions, until=condition, asks=asks)
        if seconds > PATIENCE:
            raise TimeoutError(f"kvis still says “{self.status}” after {PATIENCE} s")
        return seconds

    def settle(self, regions=(), quiet=0.5):
        """Until training has ended, and no view has changed for `quiet` seconds."""
        views = [Region(self.screen, box) for box in self.ask("boxes").values()]
        started, is_done = monotonic(), self.says(DONE)

        def is_settled():
            changed = max([started, *(view.times[-1] for view in views if view.times)])
            return is_done() and monotonic() > changed + quiet

        self.wait(is_settled, [*views, *regions], SELDOM)

    def open(self, path):
        self.ask("open", str(path))
        self.wait(lambda: self.title.startswith(path.name))

    def peak_memory(self):
        """In MiB."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024

    def choose(self, model):
        number = ("svm", "mlp", "perceptron", "features").index(model) + 1
        self.screen.keys(f"Control_L+{number}")


def environment(root):
    return os.environ | {"PYTHONPATH": str(root), "PYTHONDONTWRITEBYTECODE": ""}


@contextmanager
def launched(screen, root=ROOT, project=None, wrapper=()):
    """Runs the kvis in the folder `root`, as a user who has never run it before."""
    with (
        TemporaryDirectory() as home,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server,
    ):
        server.bind(address := f"{home}/probe")
        server.listen()
        probe = [sys.executable, "-P", Path(__file__).with_name("probe.py"), address]
        command = [*wrapper, *probe, *filter(None, [project])]
        own = {"DISPLAY": screen.name, "QT_QPA_PLATFORM": "xcb", "XDG_DATA_HOME": home}
        own["KVIS_NO_TOUR"] = "1"
        process = subprocess.Popen(command, cwd=root, env=environment(root) | own)
        pid = process.pid
        try:
            while not select([server], [], [], 0.1)[0]:
                assert process.poll() is None, "kvis ended before its window opened"
            connection = server.accept()[0]
            connection.settimeout(PATIENCE)
            session = Session(screen, process, connection)
            identity = session.ask("identify")
            pid = session.pid = identity["pid"]  # under a wrapper it is not the process's
            assert Path(identity["package"]).is_relative_to(root), identity
            if project:
                session.wait(lambda: session.title.startswith(project.name))
            yield session
        finally:
            screen.release()
            if process.poll() is None:
                with suppress(ProcessLookupError):  # a wrapper then ends by itself
                    os.kill(pid, signal.SIGKILL)
            process.wait()
