import numpy as np
import pytest

from kvis.data.dataset import Dataset
from kvis.kernels import KERNELS


def test_reset_step_train_and_scrub(user):
    transport, solved = user.window.transport, dict(user.results)
    user.push(transport.reset)
    user.settle()
    assert (transport.status.text(), user.results["Support vectors"]) == (
        "paused · iteration 0",
        "0",
    )
    user.push(transport.step)
    user.settle()
    assert user.results["Support vectors"] == "2"
    user.push(transport.play)
    user.settle()
    assert user.results == solved
    user.click(transport.timeline, (2, 8))
    assert user.settle().progress.state == "rewound"
    assert user.results["Support vectors"] == "0"


@pytest.mark.slow
def test_every_kernel_trains_shows_its_own_settings_and_remembers_them(user):
    form = user.window.sidebar.model.form
    user.type(form.fields["gamma"].entry, "3")
    for kernel in KERNELS:
        user.pick(form.fields["kernel"].picker, kernel.title)
        snapshot = user.settle()
        assert snapshot.fitted.model.kernel.name == kernel.name
        assert (len(snapshot.pictures), snapshot.trouble) == (4, "")
        shown = {key for key, field in form.fields.items() if field.isVisible()}
        assert shown == {"kernel", "C", *kernel.declarations()}
    user.pick(form.fields["kernel"].picker, "Gaussian")
    assert user.app.experiment.model.kernel.gamma == 3


@pytest.mark.slow
@pytest.mark.parametrize("text", ["-1", "scale", "nan", ""])
def test_a_bad_value_is_refused_by_name_and_changes_nothing(user, text):
    entry = user.window.sidebar.model.form.fields["gamma"].entry
    user.type(entry, text or " ")
    assert user.window.banners.fault.text.startswith("γ must be a number from 0")
    assert (entry.text(), user.app.document.undoable) == ("1", "")


@pytest.mark.slow
def test_a_network_keeps_training_on_what_is_drawn(user):
    user.keys("Ctrl+2")
    user.until(lambda: user.app.engine.snapshot.progress.step > 20 and "Parameters" in user.results)
    user.keys("T")
    paused = user.settle().progress
    assert paused.state == "paused"
    user.keys("T", "C")
    user.stroke((1.2, -1.2), (1.7, -1.2))
    snapshot = user.settle()
    assert snapshot.progress.step > paused.step + 100
    assert snapshot.fitted.predict(np.array([[1.5, -1.2]])).tolist() == [2]


def test_an_overflow_is_a_banner_over_the_dimmed_last_picture(user):
    form = user.window.sidebar.model.form
    corners = np.array([(1, 1), (-1, -1), (1, -1), (-1, 1)]) * 100.0
    user.app.edit_data(Dataset.of(corners, [0, 0, 1, 1]), "XOR")
    user.pick(form.fields["kernel"].picker, "Polynomial")
    user.type(form.fields["degree"].entry, "2")
    user.settle()
    before = user.look(user.panes.views["surface"])[:150]
    user.type(form.fields["degree"].entry, "100")
    user.settle()
    assert "overflows" in user.window.banners.trouble.text
    assert 0.2 < user.look(user.panes.views["surface"])[:150].std() / before.std() < 0.5
    user.keys("Ctrl+Z")
    user.settle()
    assert not user.window.banners.isVisible()


def test_the_same_point_in_both_classes_draws_a_calm_picture_and_a_note(user):
    user.app.edit_data(Dataset.of(np.ones((2, 2)), [0, 1]), "Conflict")
    pictures = user.settle().pictures
    assert "different classes" in pictures["input"].caption
    assert len(np.unique(pictures["input"].field.tones)) == 1
    assert np.ptp(pictures["surface"].height_field.heights) == 0
    assert not pictures["lift"].has_plane


def test_an_edit_after_reset_is_solved(user):
    user.keys("R")
    user.settle()
    user.stroke((0, 1))
    assert user.settle().progress.state == "converged"


def test_a_typed_value_reads_back_whole_and_gives_up_the_keys(user):
    entry = user.window.sidebar.model.form.fields["C"].entry
    user.type(entry, "1000000")
    user.keys("E")
    assert (entry.text(), user.app.pointer.pen.tool) == ("1e6", "erase")
