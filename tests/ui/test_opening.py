import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from kvis.ui.panels.columns import ColumnsDialog
from tests.ui.driver import LEFT, NO_KEY


def drop(user, path):
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(path)])
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, content, LEFT, NO_KEY))


def test_a_dropped_table_keeps_its_names_and_units(user, tmp_path):
    random = np.random.default_rng(0)
    ages, pay = random.uniform(20, 60, 80), random.uniform(20e3, 150e3, 80)
    rows = (f"{a},7,{p},{'cat' if p > 8e4 else 'dog'}\n" for a, p in zip(ages, pay, strict=True))
    (tmp_path / "t.csv").write_text("age,same,pay ($),class\n" + "".join(rows) + ",7,1,cat\n")
    drop(user, tmp_path / "t.csv")
    dialog = user.dialog(ColumnsDialog)
    user.pick(dialog.pickers[1], "pay")
    dialog._open.click()
    picture = user.settle().pictures["input"]
    assert picture.axes == ("age", "pay ($)")
    assert np.allclose(picture.extent, (12, 68, 0, 170e3), rtol=0.2, atol=(6, 6, 2e4, 2e4))
    assert user.results["Training accuracy"] == "100.0%"
    assert "Skipped 1 row" in user.window.banners.notice.text


def test_a_label_that_cannot_be_one_is_asked_for_again(user, tmp_path):
    rows = (f"{n % 7},{n % 5},{'ab'[n % 2]},{n * 1.37}\n" for n in range(200))
    (tmp_path / "t.csv").write_text("x,y,kind,weight\n" + "".join(rows))
    drop(user, tmp_path / "t.csv")
    user.dialog(ColumnsDialog)._open.click()
    dialog = user.dialog(ColumnsDialog)
    assert "kind" in dialog._message.text()
    user.pick(dialog.pickers[2], "kind")
    dialog._open.click()
    assert user.settle().experiment.data.classes == ("a", "b")


def test_a_failed_open_leaves_the_work_as_it_was(user, tmp_path):
    before = user.bench.experiment
    (tmp_path / "t.csv").write_bytes(b"")
    user.keys("Ctrl+O")
    user.choose_file(tmp_path / "t.csv")
    user.settle()
    assert user.window.banners.fault.text == "t.csv is empty."
    assert user.bench.experiment is before


def test_ripleys_set_opens_without_a_question(user, public_data):
    drop(user, public_data / "toy2d/ripley_synth_tr.csv")
    snapshot = user.settle()
    assert (len(snapshot.experiment.data), snapshot.pictures["input"].axes) == (250, ("xs", "ys"))
