"""What the preview says about its guesses, and how they are overruled."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kvis.models.nets.model import MlpSettings
from kvis.ui.dialogs.reading import PickDialog

pytestmark = pytest.mark.slow


def remarks(user, dialog):
    user.settle()
    text = dialog.remarks.toPlainText() + dialog.fault.text()
    assert "--" not in text  # the command line's options mean nothing here
    return text


def test_the_encoding_of_a_table_and_of_its_test_file_can_be_chosen(user, tmp_path):
    for name, rows in ("t.csv", "0,0,猫\n0,1,猫\n5,5,狗\n5,6,狗"), ("test.csv", "1,0,猫\n6,5,狗"):
        (tmp_path / name).write_text(f"长,宽,类别\n{rows}", encoding="gbk")
    dialog = user.open(tmp_path / "t.csv")
    assert "is read as Western" in remarks(user, dialog)
    user.pick(dialog.encoding, "Chinese, simplified")
    assert "Warning" not in remarks(user, dialog)
    assert user.confirm(dialog).experiment.data.classes == ("狗", "猫")

    user.push(user.window.opener.test)
    user.choose_file(tmp_path / "test.csv")
    dialog = user.dialog(PickDialog)
    user.pick(dialog.picker, "Chinese, simplified")
    assert user.confirm(dialog).held_out.metric == 1


def test_the_header_and_the_label_are_guesses_that_can_be_changed(user, tmp_path):
    (tmp_path / "t.txt").write_text("young\tno\tNA\nold\tyes\thard\nyoung\tyes\tsoft\nold\tno\tNA")
    dialog = user.open(tmp_path / "t.txt")
    dialog.as_text.click()
    assert "its label is a guess" in remarks(user, dialog)
    assert "NA (2)" in dialog.verdict.text()
    user.pick(dialog.label, "column 1")
    assert "guess" not in remarks(user, dialog)
    assert dialog.columns.features == ("column 2", "column 3")
    dialog.header.click()
    user.settle()
    assert (dialog.header.isChecked(), dialog.label.itemText(0)) == (True, "young")


def test_one_hot_columns_are_offered_as_one_label(user, tmp_path):
    frame = pd.get_dummies(pd.DataFrame({"is": [*"abcabc"]}), dtype=int)
    frame.assign(x=np.arange(6) / 7, label=[*"ppqqpq"]).to_csv(tmp_path / "t.csv", index=False)
    dialog = user.open(tmp_path / "t.csv")
    user.pick(dialog.label, "is_a to is_c")
    data = user.confirm(dialog).experiment.data
    assert (data.classes, data.features) == (("is_a", "is_b", "is_c"), ("x",))


def test_a_file_of_several_arrays_asks_for_the_features(user, tmp_path):
    X, y = np.random.default_rng(0).normal(size=(8, 5)), np.arange(8) % 2
    np.savez(tmp_path / "a.npz", raw=X, reduced=X[:, :3], y=y)
    dialog = user.open(tmp_path / "a.npz")
    assert "several arrays that could be the features" in remarks(user, dialog)
    user.pick(dialog.sheet, "reduced")
    assert "several arrays" not in remarks(user, dialog)
    assert np.array_equal(user.confirm(dialog).experiment.data.X, X[:, :3])


def test_the_window_warns_of_a_seen_test_set_and_of_an_unfitted_network(user, tmp_path):
    random, banners = np.random.default_rng(0), user.window.banners
    frame = pd.DataFrame({"p": random.normal(size=60), "q": random.normal(size=60)})
    frame.assign(sort=np.arange(60) % 2).to_csv(tmp_path / "t.csv", index=False)
    user.open(tmp_path / "t.csv")
    assert banners.notice.text == "The label is “sort”, the last column."
    user.push(user.window.opener.test)
    user.choose_file(tmp_path / "t.csv")
    user.settle()
    assert "60 of the 60 test rows are also in the training data" in banners.notice.text
    assert not banners.advice.text
    user.app.edit(replace(user.app.experiment, model=MlpSettings(epochs=2)), "Model")
    user.settle()
    assert "has not fitted its training data" in banners.advice.text
