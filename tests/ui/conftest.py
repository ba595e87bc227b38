import gc
import sys
import threading

import pytest

from tests.ui.display import use_own_display


@pytest.fixture(scope="session")
def qapp():
    from PySide6.QtCore import QCoreApplication, Qt

    from kvis.ui.app import application

    sys.modules.setdefault("triton", None)
    use_own_display()
    QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    return application()


@pytest.fixture
def user(qapp):
    from kvis.ui.app import shared_process
    from tests.ui.driver import Driver

    threads = set(threading.enumerate())
    with shared_process(qapp):
        driver = Driver()
        yield driver
        driver.close()
        gc.collect()
    assert not [t for t in set(threading.enumerate()) - threads if t.name.startswith("kvis")]


@pytest.fixture
def blank(user):
    """An empty drawing."""
    user.keys("Ctrl+N")
    user.settle()
    return user
