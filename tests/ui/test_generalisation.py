"""The studies of generalisation in the window."""

import numpy as np
import pytest

from kvis.project.numbers import NUMBERS
from tests.plots.support import words_of
from tests.ui.test_lab import middle, model_field, show
from tests.ui.test_layouts import find

pytestmark = pytest.mark.slow


def test_a_click_or_a_key_shows_that_model_and_it_is_saved(user, tmp_path):
    find(user, "layouts double descent")
    view = user.panes.views["double-descent"]
    user.settle()
    finding = view.finding
    assert {"b:  m = 40", "c:  m = 1,000", "m = n = 40"} <= set(words_of(view.picture))
    assert np.unique(view.ids).tolist() == user.app.data.ids.tolist()
    user.click(view, middle(next(s for s in view.spots if s.looks == {"feature_count": 60})))
    user.settle()
    assert "c:  m = 60" in words_of(view.picture)
    user.keys("Right", "Right", "Space")
    user.settle()
    assert "a:  m = 4" in words_of(view.picture)
    assert view.finding is finding

    user.keys("Ctrl+S")
    user.choose_file(tmp_path / "a.kvis")
    user.settle()
    user.type(view.form.fields["ridge"].entry, "0.1")
    user.settle()
    assert "test without the ridge" in [entry.text for entry in view.legend]
    user.open(tmp_path / "a.kvis")
    assert "a:  m = 4" in words_of(view.picture)
    assert (view.finding.fingerprint, view.study.ridge) == (finding.fingerprint, 0)


def test_the_resamples_follow_the_model_the_pin_and_the_points(user):
    view = show(user, "bias-variance")
    assert "20 fresh samples of 200 points" in view.caption
    first = view.finding.arrays["parts"]
    user.keys("Ctrl+P")
    user.type(model_field(user, "gamma").entry, "100")
    own, pinned = show(user, "bias-variance").finding.arrays["parts"]
    assert pinned.tolist() == first[0].tolist()
    assert own[1] > 2 * pinned[1]
    context = user.app.engine.snapshot.context
    table = next(one for one in NUMBERS if one.title == view.title).rows(context, context.fitted)
    assert table[2] == ["pinned", *pinned, pinned.sum()]

    user.app.engine.ask(pin=None)
    user.until(lambda: len(view.finding.arrays["parts"]) == 1)
    user.stroke((0, 0))
    user.settle()
    assert "20 bootstrap samples" in view.caption


def test_a_networks_curve_can_be_stopped_and_keeps_what_it_has_found(user):
    user.keys("Ctrl+2")
    user.settle()
    view = user.panes.views["more-data"]
    user.panes.reveal(view)
    user.until(lambda: view.finding and np.isfinite(view.finding.arrays["error_rate"]).any())
    user.push(view.toggle)
    user.settle()
    assert 0 < view.finding.share < 1
    assert any(spot.tip.startswith("10 points: test") for spot in view.spots)
