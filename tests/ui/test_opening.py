import numpy as np
import openpyxl
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtWidgets import QFileDialog, QLabel, QListView
from sklearn.datasets import dump_svmlight_file, load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

from kvis.ui.dialogs.importing import ImportDialog
from kvis.ui.dialogs.reading import PickDialog
from tests.ui.driver import LEFT, NO_KEY

pytestmark = pytest.mark.slow


def drop(user, path):
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(path)])
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, content, LEFT, NO_KEY))


def tick(dialog, name, on=True):
    dialog.columns.entries[name].setCheckState(0, Qt.CheckState(2 * on))


def test_a_dropped_table_keeps_its_names_and_units(user, tmp_path):
    random = np.random.default_rng(0)
    ages, pay = random.uniform(20, 60, 80), random.uniform(20e3, 150e3, 80)
    rows = (f"{a},7,{p},{'cat' if p > 8e4 else 'dog'}\n" for a, p in zip(ages, pay, strict=True))
    (tmp_path / "t.csv").write_text("age,same,pay ($),class\n" + "".join(rows) + ",7,1,cat\n")
    drop(user, tmp_path / "t.csv")
    dialog = user.dialog(ImportDialog)
    tick(dialog, "same", False)
    picture = user.confirm(dialog).pictures["input"]
    assert picture.axes == ("age", "pay ($)")
    assert np.allclose(picture.extent, (12, 68, 0, 170e3), rtol=0.2, atol=(6, 6, 2e4, 2e4))
    training = user.app.data.take(~user.app.experiment.held_out)
    X, y = StandardScaler().fit_transform(training.X), training.y
    assert user.results["Training accuracy"] == f"{SVC().fit(X, y).score(X, y):.1%}"
    assert "Skipped 1 row" in user.window.banners.notice.text


def test_the_task_follows_the_label_and_the_label_the_task(user, tmp_path):
    rows = (f"{n % 7},{n % 5},{'ab'[n % 2]},{n * 1.37}\n" for n in range(200))
    (tmp_path / "t.csv").write_text("x,y,kind,weight\n" + "".join(rows))
    drop(user, tmp_path / "t.csv")
    dialog = user.dialog(ImportDialog)
    user.settle()
    assert "The label is “kind”" in dialog.remarks.toPlainText()
    user.pick(dialog.label, "weight")
    user.settle()
    assert (dialog.task.currentData(), dialog.fault.text()) == ("regress", "")
    user.pick(dialog.task, "Classify")
    user.settle()
    assert user.confirm(dialog).experiment.data.classes == ("a", "b")


def test_a_failed_open_leaves_the_work_as_it_was(user, tmp_path):
    before = user.app.experiment
    (tmp_path / "t.csv").write_bytes(b"")
    user.keys("Ctrl+O")
    user.choose_file(tmp_path / "t.csv")
    user.settle()
    assert user.window.banners.fault.text == "t.csv is empty."
    assert user.app.experiment is before


def test_ripleys_set_opens_without_a_question(user, public_data):
    drop(user, public_data / "toy2d/ripley_synth_tr.csv")
    snapshot = user.settle()
    assert (len(snapshot.experiment.data), snapshot.pictures["input"].axes) == (250, ("xs", "ys"))


def test_the_preview_encodes_fills_merges_and_flags(user, tmp_path):
    lines = [
        f"{n},{n % 7},{['red', 'blue'][n % 2]},{['Yes', 'no', 'yes'][n % 3]}" for n in range(30)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["id,size,colour,label", *lines, "30,,red,no"]))
    dialog = user.open(tmp_path / "t.csv")
    assert dialog.columns.features == ("size",)
    assert dialog.columns.entries["id"].text(1) == "ids"
    assert "line 32" in dialog.remarks.toPlainText()
    tick(dialog, "colour")
    dialog.fill.click()
    dialog.merge.click()
    user.pick(dialog.scale, "Range")
    experiment = user.confirm(dialog).experiment
    assert experiment.data.X.shape == (31, 3)
    assert np.bincount(experiment.data.y).tolist() in ([20, 11], [11, 20])
    assert experiment.preparation.scale == "range"

    user.push(user.window.opener.columns)
    dialog = user.dialog(ImportDialog)
    assert (dialog.columns.features, dialog.fill.isChecked()) == (("size", "colour"), True)
    tick(dialog, "colour", False)
    assert user.confirm(dialog).experiment.data.features == ("size",)
    user.keys("B")
    user.stroke((3, 0))
    assert len(user.settle().experiment.data) > 31


def test_another_sheet_can_be_picked(user, tmp_path):
    book = openpyxl.Workbook()
    for sheet, names in ((book.active, "abc"), (book.create_sheet("Later"), "uvw")):
        for row in (names, (0, 0, "p"), (1, 1, "q"), (0, 1, "q")):
            sheet.append(list(row))
    book.save(tmp_path / "t.xlsx")
    dialog = user.open(tmp_path / "t.xlsx")
    user.pick(dialog.sheet, "Later")
    user.settle()
    assert user.confirm(dialog).experiment.data.features == ("u", "v")


def test_pasted_homework_stays_whole_and_unscaled_and_copies_back(user):
    text = "a\tb\tclass\n0\t0\tp\n2\t0\tq\n3\t1\tq\n"
    QGuiApplication.clipboard().setText(text)
    user.pick(user.window.sidebar.model.form.fields["kernel"].picker, "Linear")
    user.keys("Ctrl+V")
    user.answer("Discard")
    user.settle()
    assert float(user.results["Margin 2/‖w‖"]) == pytest.approx(2, abs=1e-3)
    assert user.window.isWindowModified()  # no file holds it
    QGuiApplication.clipboard().clear()
    user.keys("Ctrl+C")
    user.settle()
    assert QGuiApplication.clipboard().text() == text


def test_a_test_file_takes_the_place_of_the_hold_out(user, tmp_path):
    X, y = load_wine(return_X_y=True)
    for name, rows in (("wine", np.s_[::2]), ("wine.t", np.s_[1::2])):
        dump_svmlight_file(X[rows], y[rows], str(tmp_path / name), zero_based=False)
    assert user.open(tmp_path / "wine") is None
    assert user.app.experiment.held_out.sum() == pytest.approx(0.2 * 89, abs=1.5)
    user.push(user.window.opener.test)
    user.choose_file(tmp_path / "wine.t")
    experiment = user.settle().experiment
    assert np.array_equal(experiment.data.X[experiment.held_out], X[1::2])
    assert user.results["Majority baseline"] == f"{np.mean(y[1::2] == 1):.1%}"


def test_many_features_are_shown_as_components_or_two_columns(user, wine):
    X, view = user.app.data.X, user.panes.input
    picture = user.app.engine.snapshot.pictures["input"]
    assert "principal components" in picture.caption
    assert np.allclose(abs(picture.points.places), abs(PCA(2).fit_transform(scale(X))), atol=1e-6)

    user.pick(view.slicer.across, "proline")
    user.pick(view.slicer.up, "hue")
    assert user.settle().pictures["input"].axes == ("proline", "hue")
    row = X[:, 12].argmax()
    user.keys("M")
    user.stroke(X[row, [12, 10]], (1500, 0.6))
    moved = user.settle().experiment.data.X
    assert np.argwhere(moved != X).tolist() == [[row, 10], [row, 12]]
    assert moved[row, [12, 10]] == pytest.approx((1500, 0.6), rel=0.02)
    user.keys("Ctrl+Z", "Ctrl+Z")
    assert user.settle().pictures["input"].axes == ("x₁", "x₂")
    assert not view.slicer.isVisible()


@pytest.mark.parametrize(("key", "name"), [("5", "confusion"), ("6", "scores"), ("7", "roc")])
def test_the_evaluation_views_judge_the_held_out_points(user, wine, key, name):
    user.keys(f"Alt+{key}")
    user.settle()
    view = user.panes.views[name]
    assert f"{user.app.experiment.held_out.sum()} held-out" in view.caption
    assert (np.ptp(user.look(view), axis=2) > 40).mean() > 0.005


def test_more_classes_than_can_be_drawn_are_shown(user, tmp_path):
    rows = (f"{n % 30},{n // 30 / 9},c{n % 30}\n" for n in range(150))
    (tmp_path / "t.csv").write_text("x,y,label\n" + "".join(rows))
    user.confirm(user.open(tmp_path / "t.csv"))
    user.keys("Alt+5")
    assert len(user.settle().pictures["confusion"].rows) == 30
    assert sum(choice.isVisible() for choice in user.window.classes.choices) == 30


def test_a_click_does_not_change_an_imported_table_and_a_drawing_gets_its_tool_back(user, wine):
    data = user.app.data
    user.stroke((0, 3))
    assert user.app.data is data
    user.keys("E")
    user.confirm(user.open(wine))
    assert user.window.pens.tools["move"].isChecked()
    user.keys("Ctrl+N")
    assert user.app.pointer.pen.tool == "erase"


@pytest.fixture
def book(user, tmp_path):
    """Its first sheet, imported. The others have 4 and 5 rows."""
    random, workbook = np.random.default_rng(0), openpyxl.Workbook()
    for name, count in (("Train", 60), ("Test", 4), ("New", 5)):
        sheet = workbook.create_sheet(name)
        sheet.append(["a", "b", "c", "label"])
        for n in range(count):
            sheet.append([*random.normal(n % 2, 0.2, 3).tolist(), "pq"[n % 2]])
    workbook.save(tmp_path / "t.xlsx")
    user.confirm(user.open(tmp_path / "t.xlsx"))
    return tmp_path / "t.xlsx"


def pick_sheet(user, path, name):
    user.choose_file(path)
    dialog = user.dialog(PickDialog)
    user.pick(dialog.picker, name)
    return user.confirm(dialog).experiment


def hold_out(user, path, sheet):
    user.push(user.window.opener.test)
    return pick_sheet(user, path, sheet)


def choose_columns(user, **ticks):
    user.push(user.window.opener.columns)
    dialog = user.dialog(ImportDialog)
    for name, on in ticks.items():
        tick(dialog, name, on)
    return user.confirm(dialog).experiment


def test_a_test_file_and_rows_to_predict_come_from_the_chosen_sheet(user, book, tmp_path):
    assert hold_out(user, book, "Test").held_out.sum() == 4
    assert "t.xlsx, sheet Test" in user.window.banners.notice.text
    user.keys("Ctrl+D")
    pick_sheet(user, book, "New")
    user.choose_file(tmp_path / "out.csv")
    user.settle()
    _, *lines = (tmp_path / "out.csv").read_text().splitlines()
    assert [line.split(",")[4] for line in lines] == list("pqpqp")


def test_choosing_columns_again_keeps_the_share_or_the_test_file_in_use(user, book):
    user.type(user.window.sidebar.data.preparation.fields["holdout"].entry, "0.5")
    assert choose_columns(user).held_out.sum() == 30
    tested = hold_out(user, book, "Test")
    hold_out(user, book, "New")
    user.keys("Ctrl+Z")
    for ticks, kept in (({"b": False}, [0, 2]), ({"b": True}, [0, 1, 2])):
        again = choose_columns(user, **ticks)
        assert np.array_equal(again.data.X, tested.data.X[:, kept])
        assert np.array_equal(again.held_out, tested.held_out)
    user.keys(*["Ctrl+Z"] * 3)
    assert not choose_columns(user).data.has_test_set


def test_a_test_file_that_lacks_a_new_column_is_left_out_with_a_word(user, book, tmp_path):
    choose_columns(user, c=False)
    (tmp_path / "test.csv").write_text("a,b,label\n0,0,p\n1,1,q\n")
    user.window.opener.open_test(tmp_path / "test.csv")
    assert user.settle().experiment.held_out.sum() == 2
    assert choose_columns(user, c=True).held_out.sum() == 12
    assert "test.csv, is left out. test.csv has no column “c”" in user.window.banners.notice.text


def test_another_sheet_is_not_saved_over_the_project(user, book, tmp_path):
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.settle()
    user.push(user.window.opener.columns)
    dialog = user.dialog(ImportDialog)
    user.pick(dialog.sheet, "New")
    user.settle()
    assert len(user.confirm(dialog).experiment.data) == 5
    assert user.app.document.storage.path is None


@pytest.mark.parametrize("name", ["a.kvis", "a.model"])
def test_a_test_file_tests_a_loaded_model_as_it_is(user, wine, tmp_path, name):
    X, y = load_wine(return_X_y=True)
    saved, window = user.app.engine.snapshot.fitted, user.window
    (window.projects.save if name == "a.kvis" else window.exporter.model).trigger()
    user.choose_file(tmp_path / name)
    user.settle()
    test = wine
    if name == "a.model":
        test = tmp_path / "wine.t"
        dump_svmlight_file(X, y + 1, str(test), zero_based=False)
    user.open(tmp_path / name)
    window.opener.open_test(test)
    snapshot = user.settle()
    assert np.allclose(snapshot.fitted.scores(X), saved.scores(X), atol=1e-9)
    assert snapshot.experiment.held_out.sum() == len(y)
    assert snapshot.held_out.metric == np.mean(saved.predict(X) == y)


def test_a_table_of_words_opens_with_its_columns_ticked(user, tmp_path):
    rows = (f"p{n},{'xyz'[n % 3]},{'uv'[n % 2]},{'pq'[n % 2]}\n" for n in range(24))
    (tmp_path / "t.csv").write_text("name,sky,wind,label\n" + "".join(rows))
    dialog = user.open(tmp_path / "t.csv")
    assert dialog.columns.features == ("sky", "wind")
    assert user.confirm(dialog).experiment.data.X.shape == (24, 5)


@pytest.mark.parametrize("command", ["open", "test", "predict"])
def test_files_without_a_suffix_are_listed(user, wine, tmp_path, command):
    (tmp_path / "heart_scale").touch()
    getattr(
        user.window.predictor if command == "predict" else user.window.opener, command
    ).trigger()
    dialog = user.dialog(QFileDialog)
    dialog.setDirectory(str(tmp_path))
    view = dialog.findChild(QListView, "listView")

    def names():
        root, model = view.rootIndex(), view.model()
        return {model.index(row, 0, root).data() for row in range(model.rowCount(root))}

    user.until(lambda: "wine.csv" in names())
    assert "heart_scale" in names()


def test_a_banner_grows_and_shrinks_with_its_text(user):
    notice, heights = user.window.banners.notice, []
    for count in (1, 8, 1):
        user.app.notices.tell("A sentence that takes a third of a line. " * count)
        user.settle()
        text = notice.findChild(QLabel)
        assert text.height() >= text.heightForWidth(text.width())
        heights.append(notice.height())
    assert heights[0] == heights[2] < heights[1]


def test_the_table_of_points_shows_whole_titles(user, wine):
    user.panes.reveal(user.panes.points)
    user.settle()
    table = user.panes.points.table
    header = table.horizontalHeader()
    assert all(header.sectionSize(n) >= header.sectionSizeHint(n) for n in range(14))
    user.keys("Ctrl+Z")
    user.settle()
    assert header.length() == pytest.approx(table.viewport().width(), abs=3)


def test_a_slow_svm_points_to_random_features_while_it_trains(user, tmp_path):
    X = np.random.default_rng(0).normal(size=(25_000, 3))
    dump_svmlight_file(X, np.arange(len(X)) % 2, str(tmp_path / "noise"), zero_based=False)
    banner = user.window.banners.advice
    assert not banner.text
    user.window.opener.open_path(tmp_path / "noise")
    assert "Random features" in user.until(lambda: banner.text)
    user.keys("Ctrl+Z")
    user.settle()
    assert not banner.text
