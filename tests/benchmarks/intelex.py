"""scikit-learn-intelex as a peer. It has wheels for x86-64 Linux and Windows only."""

import logging
from contextlib import contextmanager
from importlib.util import find_spec
from logging.handlers import BufferingHandler
from unittest.mock import patch


@contextmanager
def accelerated_svc():
    """Its SVC, or None without it. Its silent fallback on scikit-learn is an error here."""
    if not find_spec("sklearnex"):
        print("scikit-learn-intelex is not installed, so its targets are not checked.\n")
        yield None
        return
    from sklearnex.svm import SVC

    logger, log = logging.getLogger("sklearnex"), BufferingHandler(capacity=10**6)
    logger.setLevel(logging.INFO)
    with patch.object(logger, "handlers", [log]):
        yield SVC
    messages = {record.getMessage() for record in log.buffer}
    assert messages, "scikit-learn-intelex did not say how it ran"
    assert all("running accelerated version" in text for text in messages), messages
