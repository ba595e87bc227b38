"""The race in the window."""

from dataclasses import replace

import numpy as np
import pytest

from kvis.models.nets.wide import WideSettings
from tests.engine.support import preset

pytestmark = pytest.mark.slow


def test_it_rewinds_links_its_points_and_starts_again_from_the_same_weights(user):
    user.app.load(preset(WideSettings(width=32, steps=60), count=30), "Open")
    user.panes.reveal(view := user.panes.views["race"])
    first, at_the_end = user.settle().fitted.model, user.look(view)
    moved = f"{100 * first.race.changes[-1]:.2g}%"
    assert user.results["Weights moved"] == moved
    user.window.transport.timeline.setValue(3)
    snapshot = user.settle()
    assert snapshot.fitted.model.race.steps[-1] == snapshot.progress.step < 60
    assert (user.look(view) != at_the_end).any()
    user.click(view, view.pixels[7])
    assert list(user.app.pointer.selection) == [view.ids[7]]
    experiment = user.app.experiment
    user.app.edit(experiment.with_model(replace(experiment.model, laziness=50)), "Change")
    lazy = user.settle().fitted.model
    np.testing.assert_equal(lazy.start.arrays(""), first.start.arrays(""))
    assert lazy.race.steps[-1] == 60
    assert lazy.race.changes[-1] < first.race.changes[-1] / 20
