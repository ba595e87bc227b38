"""The process in which the user's estimator is fitted, and the messages to and from it.

The messages are pickles, passed through private pipes between kvis and its own child.
"""

import io
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from types import FunctionType
from typing import IO, Any

import cloudpickle

from kvis.core.errors import explain

_LENGTH = 8  # bytes that begin a message
DONE, FAILED, UNPICKLABLE = "done", "failed", "unpicklable"


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes | None:
    """None once the other process has ended."""
    head = pipe.read(_LENGTH)
    message = pipe.read(length := int.from_bytes(head))
    return message if (len(head), len(message)) == (_LENGTH, length) else None


class Request:
    """A call, with the classes and functions that the child cannot import, such as a notebook's.

    cloudpickle sends those by value. The reply names them by number instead, as unpickling a copy
    of a class here would overwrite the methods of the user's own.
    """

    def __init__(self, call: Callable[[], Any]) -> None:
        buffer = io.BytesIO()
        pickler = _Collecting(buffer)
        pickler.definitions = []
        pickler.dump(call)
        self._definitions = list(pickler.definitions)
        pickler.dump(self._definitions)
        self.message = buffer.getvalue()

    def read(self, reply: bytes) -> tuple[str, Any]:
        unpickler = _Resolving(io.BytesIO(reply))
        unpickler.definitions = self._definitions
        return unpickler.load()


class _Collecting(cloudpickle.Pickler):  # type: ignore[misc]
    definitions: list[object]

    def reducer_override(self, thing: object) -> Any:
        reduced = super().reducer_override(thing)
        if reduced is not NotImplemented and isinstance(thing, type | FunctionType):
            self.definitions.append(thing)
        return reduced


class _Numbering(cloudpickle.Pickler):  # type: ignore[misc]
    numbers: dict[int, int]

    def persistent_id(self, thing: object) -> int | None:
        return self.numbers.get(id(thing))


class _Resolving(pickle.Unpickler):
    definitions: list[object]

    def persistent_load(self, number: int) -> object:
        return self.definitions[number]


def _reply(message: bytes) -> bytes:
    try:
        unpickler = pickle.Unpickler(io.BytesIO(message))
        call, definitions = unpickler.load(), unpickler.load()
        try:
            reply = DONE, call()
        except Exception as error:
            reply = FAILED, explain(error)
        if not definitions:
            return cloudpickle.dumps(reply)
        pickler = _Numbering(buffer := io.BytesIO())
        pickler.numbers = {id(thing): number for number, thing in enumerate(definitions)}
        pickler.dump(reply)
        return buffer.getvalue()
    except Exception as error:
        return pickle.dumps((UNPICKLABLE, str(error)))


def serve(modules: list[str]) -> None:
    """Import the modules, say so with an empty message, and answer each request."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2 if sys.stderr else nothing, 1)  # or what an estimator prints would garble a reply
    inbox = SimpleQueue[bytes]()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    for module in modules:
        with suppress(Exception):  # it only saves time later
            import_module(module)
    send(replies, b"")
    while True:
        reply = _reply(inbox.get())
        if sys.stdout:
            sys.stdout.flush()
        send(replies, reply)


def _listen(requests: IO[bytes], inbox: SimpleQueue[bytes]) -> None:
    """If kvis is killed, this ends the fit in hand, and the workers that it has started."""
    while (message := receive(requests)) is not None:
        inbox.put(message)
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    serve(sys.argv[1:])
