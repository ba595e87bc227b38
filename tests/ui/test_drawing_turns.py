"""The views draw one at a time, so that no turn of the event loop is long."""

import numpy as np
import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from kvis.core.palette import DARK, LIGHT, MOST_CLASSES, shade
from kvis.plots.markers import STYLES_PER_CLASS
from kvis.ui.views.sprites import atlas_of, sprite

OTHERS = "curves", "lift", "surface"


def test_after_a_resize_one_view_draws_in_each_turn_and_all_end_at_their_new_size(user):
    user.settle()
    views = [user.panes.views[name] for name in OTHERS]
    before, drawn, turns = [user.look(view) for view in views], [], []
    for view in views:
        view.drawing = lambda view=view, own=view.drawing: drawn.append(view.name) or own()

    def has_drawn_all():
        turns.append(drawn.copy())
        drawn.clear()
        return set(OTHERS) <= {name for turn in turns for name in turn}

    user.window.resize(1200, 660)
    user.until(has_drawn_all)
    assert max(map(len, turns)) == 1
    user.window.resize(1280, 720)
    QApplication.processEvents()
    user.settle()
    for view, look in zip(views, before, strict=True):
        user.until(lambda view=view, look=look: np.array_equal(user.look(view), look), 10)


@pytest.mark.parametrize(("theme", "ratio"), [(LIGHT, 1), (DARK, 1.5)])
def test_a_marker_put_together_from_shared_layers_is_the_one_drawn_whole(qapp, theme, ratio):
    labels = 0, 1, 25, 99, MOST_CLASSES, shade(0.7)
    styles = tuple(
        STYLES_PER_CLASS * c + flags for c in labels for flags in range(STYLES_PER_CLASS)
    )
    atlas = atlas_of(styles, 4.2, theme, ratio)
    for style, (left, top, side) in zip(styles, atlas.cells.astype(int), strict=True):
        image = sprite(style, 4.2, theme, ratio)
        image = image.convertToFormat(QImage.Format.Format_RGBA8888_Premultiplied)
        whole = np.array(image.constBits(), int).reshape(image.height(), -1, 4)
        gap = (len(whole) - side) // 2
        cut = np.pad(atlas.rgba[top : top + side, left : left + side], [[gap] * 2] * 2 + [[0, 0]])
        assert np.abs(cut - whole).max() <= 10, style  # of 255: rounding, and the faintest corners
