"""The user's torch module in the window."""

import pytest

from kvis.api.inputs import read_inputs
from tests.api.test_modules import own
from tests.models.modules import KINDS, NORMALISED, POINTS, TWO, Convnet, chain, made

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("X", "y", "build"), [(POINTS, TWO, lambda: chain(2)), (NORMALISED, KINDS, Convnet)]
)
def test_edits_are_scored_by_the_same_model_and_nothing_offers_to_train_it(user, X, y, build):
    module, transport, panel = made(build), user.window.transport, user.window.sidebar.model
    predicted = own(module, X).argmax(axis=1)
    user.app.load(read_inputs(X, y, module).experiment, "Open")
    user.settle()
    assert user.results["Accuracy"] == f"{(predicted == y).mean():.1%}"
    assert (transport.status.text(), transport.play.isEnabled()) == ("as you trained it", False)

    user.app.edit_data(user.app.data.relabelled(range(len(y)), predicted), "Relabel")
    user.settle()
    assert user.results["Accuracy"] == "100.0%"

    user.keys("Ctrl+Z")
    user.push(panel.families["Kernel machine"])
    user.settle()
    assert transport.play.isEnabled()
    user.push(panel.own.choice)
    user.settle()
    assert user.results["Accuracy"] == f"{(predicted == y).mean():.1%}"
    assert not transport.play.isEnabled()
