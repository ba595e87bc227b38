import gc
import os
import sys
import threading

import pytest

from tests.ui.display import use_own_display


@pytest.fixture(scope="session")
def qapp(tmp_path_factory):
    from PySide6.QtCore import QCoreApplication, Qt

    from kvis.ui.app import application

    sys.modules.setdefault("triton", None)
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("home"))
    use_own_display()
    QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    return application()


@pytest.fixture
def user(qapp, request):
    from kvis.ui.app import shared_process
    from tests.ui.driver import Driver

    threads = set(threading.enumerate())
    with shared_process(qapp):
        driver = Driver(threaded=bool(request.node.get_closest_marker("threaded")))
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


@pytest.fixture
def wine(user, tmp_path):
    """A table of 13 features and 3 classes, imported."""
    from sklearn.datasets import load_wine

    table, path = load_wine(), tmp_path / "wine.csv"
    rows = [[*table.feature_names, "label"]]
    rows += [[*map(str, x), f"kind {y}"] for x, y in zip(table.data, table.target, strict=True)]
    path.write_text("\n".join(map(",".join, rows)))
    user.confirm(user.open(path))
    return path


@pytest.fixture
def another(user):
    """Opens more windows of the same user."""
    from tests.ui.driver import Driver

    opened = []

    def open_window():
        opened.append(Driver(home=user.home))
        return opened[-1]

    yield open_window
    for driver in opened:
        driver.close()
