import csv
import time

import numpy as np
import pytest
from PIL import Image, ImageSequence
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from kvis.cli import main
from kvis.core.palette import DARK, LIGHT
from kvis.ui.dialogs.figure import FigureDialog
from kvis.ui.dialogs.numbers import NumbersDialog
from tests.engine import support

pytestmark = pytest.mark.slow


def export_dialog(user, **picks):
    user.keys("Ctrl+E")
    dialog = user.dialog(FigureDialog)
    for name, title in picks.items():
        tab = dialog.form if hasattr(dialog.form, name) else dialog.motion
        user.pick(getattr(tab, name), title)
    return dialog


def save(user, dialog, path):
    dialog.save.click()
    user.choose_file(path)
    user.settle()
    assert not user.window.banners.fault.text


def test_the_preview_is_the_file_in_small(user, tmp_path):
    dialog = export_dialog(user, view="All panes", shape="Slide", colours="Dark")
    user.until(lambda: dialog.preview.is_current)
    dialog.preview.image.save(str(tmp_path / "preview.png"))
    save(user, dialog, tmp_path / "slide")
    small, whole = (Image.open(tmp_path / f"{name}.png") for name in ("preview", "slide"))
    assert whole.size == (1920, 1080)
    small, whole = (np.asarray(i.convert("RGB").resize((96, 54)), float) for i in (small, whole))
    assert whole.mean() < 100
    assert np.abs(small - whole).mean() < 3


def test_a_transparent_figure_of_a_custom_size_is_copied(user):
    dialog = export_dialog(user)
    for side, pixels in zip(dialog.form.sides, (801, 601), strict=True):
        side.setValue(pixels)
    dialog.form.transparent.click()
    dialog.copy.click()
    user.activate()
    user.settle()
    image = QGuiApplication.clipboard().image()
    assert (image.width(), image.height(), image.pixelColor(0, 0).alpha()) == (801, 601, 0)
    assert export_dialog(user).page().size.pixels == (801, 601)


def test_what_cannot_be_exported_is_refused_in_the_dialog(user):
    dialog = export_dialog(user, motion="The lift")
    assert dialog.form.view.currentData() == "lift"
    user.pick(dialog.form.view, "Learning")
    assert "lift" in dialog.fault.text()
    user.pick(dialog.motion.motion, "A sweep")
    assert dialog.save.isEnabled()
    dialog.motion.first.setText("-1")
    dialog.motion.first.textEdited.emit("-1")
    assert "-1" in dialog.fault.text()
    user.pick(dialog.motion.motion, "None")
    for side in dialog.form.sides:
        side.setValue(16000)
    assert "64 megapixels" in dialog.fault.text()
    assert not dialog.save.isEnabled()


def test_the_window_works_and_saves_during_a_film_which_can_be_cancelled(user, tmp_path):
    export_dialog(user, view="All panes", motion="A turn").save.click()
    user.choose_file(tmp_path / "turn.gif")
    [film] = [job for job in user.app.jobs.running if job.title]
    user.until(lambda: film.share)
    user.stroke((0, 1))
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.until(lambda: not user.window.isWindowModified() and user.app.engine.answered)
    assert user.window.banners.job.text == "Exporting turn.gif"
    user.push(user.window.banners.cancel)
    user.settle()
    assert [path.name for path in tmp_path.iterdir()] == ["a.kvis"]


def test_a_sweep_is_saved_as_an_animation(user, tmp_path):
    dialog = export_dialog(user, motion="A sweep", setting="γ", format="WebP")
    for side in dialog.form.sides:
        side.setValue(200)
    save(user, dialog, tmp_path / "sweep")
    with Image.open(tmp_path / "sweep.webp") as film:
        assert film.n_frames > 10


@pytest.mark.slow
def test_the_command_repeats_the_timing_that_the_dialog_chose(user, tmp_path):
    dialog = export_dialog(user, motion="The lift", format="GIF")
    rows = dialog.motion.timing
    dialog.tabs.setCurrentWidget(dialog.motion)
    for key, text in ("frames", "3"), ("per_second", "4"), ("first_hold", "0"):
        user.type(rows.boxes[key].lineEdit(), text)
    rows.back.click()
    assert rows.total.text() == "The motion takes 0.75 s, and the loop 3 s."
    save(user, dialog, tmp_path / "a.gif")
    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.settle()
    assert main(["export", str(tmp_path / "a.kvis"), str(tmp_path / "b.gif")]) == 0
    for name in "a.gif", "b.gif":
        with Image.open(tmp_path / name) as film:
            lengths = [frame.info["duration"] for frame in ImageSequence.Iterator(film)]
        assert lengths == [250, 250, 2250, 250]


def test_the_gram_matrix_is_copied_and_saved(user, tmp_path):
    user.keys("Ctrl+T")
    dialog = user.dialog(NumbersDialog)
    (gram,) = dialog.titles.findItems("Gram matrix", Qt.MatchFlag.MatchExactly)
    dialog.titles.setCurrentItem(gram)
    user.settle()
    dialog.copy.click()
    save(user, dialog, tmp_path / "gram")
    saved = list(csv.reader((tmp_path / "gram.csv").read_text("utf-8-sig").splitlines()))
    assert [line.split("\t") for line in QGuiApplication.clipboard().text().splitlines()] == saved
    numbers = np.array([row[2:] for row in saved[1:]], dtype=float)
    assert np.allclose(numbers, rbf_kernel(user.app.data.X, gamma=1))


def test_a_table_is_predicted_by_column_name(user, tmp_path):
    (tmp_path / "new.csv").write_text("who,x₂,x₁\nAda,1,0\nBo,,0\nCy,-0.5,1\n", encoding="utf-8")
    user.keys("Ctrl+D")
    user.choose_file(tmp_path / "new.csv")
    user.settle()
    user.choose_file(tmp_path / "out.csv")
    user.settle()
    _, *rows = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    data = user.app.data
    f = SVC(C=10, gamma=1).fit(data.X, data.y).decision_function([[0, 1], [1, -0.5]])
    ada, cy = ("AB"[int(value > 0)] for value in f)
    assert [(row[0], row[3]) for row in rows] == [("Ada", ada), ("Bo", ""), ("Cy", cy)]
    assert [float(row[4]) for row in rows[::2]] == pytest.approx(f, abs=0.01)
    assert "Skipped 1 row" in user.window.banners.notice.text


def test_an_exported_libsvm_model_opens_as_the_same_model(user, tmp_path):
    X, before = user.app.data.X, user.app.engine.snapshot.fitted
    user.window.exporter.model.trigger()
    user.choose_file(tmp_path / "moons")
    user.settle()
    user.open(tmp_path / "moons.model")
    assert len(user.app.data) == int(user.results["Support vectors"])
    assert np.allclose(user.app.engine.snapshot.fitted.scores(X), before.scores(X))


def test_without_a_model_only_figures_and_data_can_be_exported(blank, tmp_path):
    window = blank.window
    for command in (window.exporter.script, window.exporter.numbers, window.predictor.predict):
        window.banners.fault.say("")
        command.trigger()
        assert window.banners.fault.text.startswith("There is no model yet. Draw points")
    save(blank, export_dialog(blank), tmp_path / "empty.svg")
    assert "<svg" in (tmp_path / "empty.svg").read_text("utf-8")


def endless():
    while True:
        time.sleep(0.01)
        yield None


def test_quitting_asks_before_it_abandons_an_export(user, tmp_path):
    export_dialog(user, view="All panes", motion="A turn").save.click()
    user.choose_file(tmp_path / "turn.gif")
    user.stroke((0, 1))
    user.keys("Ctrl+Q")
    assert "turn.gif has not finished" in user.open_dialog.text()
    user.answer("Cancel")
    assert user.window.isVisible()
    assert user.app.jobs.writing
    user.keys("Ctrl+Q")
    user.answer("Discard")
    assert "Save your work" in user.open_dialog.text()
    user.answer("Discard")
    assert user.window.isHidden()
    assert not list(tmp_path.iterdir())


def test_quitting_does_not_ask_about_a_study_a_read_or_an_autosave(user):
    for title, queue in (("Searching", "studies"), ("Reading", "files"), ("", "saves")):
        user.app.jobs.start(title, endless(), print, queue=queue)
    user.keys("Ctrl+Q")
    assert user.window.isHidden()


def test_an_unfinished_solver_says_so_and_can_be_exported_once_paused(user, tmp_path):
    user.app.load(support.endless(), "Open")
    user.until(lambda: user.app.engine.answered and user.app.engine.snapshot.progress.step)
    user.window.exporter.model.trigger()
    assert user.window.banners.fault.text.startswith("The model is still training. Wait, or pause")
    user.keys("T")
    user.settle()
    user.window.exporter.model.trigger()
    user.choose_file(tmp_path / "a.model")
    user.settle()
    assert (tmp_path / "a.model").read_text().startswith("svm_type")


def test_the_colours_follow_the_window_until_they_are_chosen(user):
    def colours(theme, **picks):
        user.app.appearance.set_theme(theme)
        dialog = export_dialog(user, **picks)
        shown = dialog.page().theme
        dialog.reject()
        user.activate()
        return shown

    assert [colours(LIGHT), colours(DARK)] == [LIGHT, DARK]
    assert [colours(DARK, colours="Light"), colours(DARK)] == [LIGHT, LIGHT]
