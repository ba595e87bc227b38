"""The shapes that suit each view's picture. A lesson's panes are fitted to them."""

from typing import NamedTuple

from kvis.data.dataset import Dataset
from kvis.plots import PLOTS
from kvis.plots.extent import Extent
from kvis.plots.plane import Plane


class Proportions(NamedTuple):
    """The range of a picture's width over its height, without its title, axes and legend."""

    narrowest: float
    widest: float
    least: tuple[float, float] = 220, 160  # in logical pixels; a smaller picture is hard to read
    own: float | None = None  # the data's shape, if a picture of another has empty sides


_SCENE, _CHART = Proportions(0.85, 1.9, (280, 220)), Proportions(1.0, 2.4, (280, 160))
_SQUARE, _DIAGRAM = Proportions(0.85, 1.6), Proportions(0.85, 2.3, (440, 280))
_LINE, _CURVE = Proportions(2.6, 8, (220, 90)), Proportions(1.0, 2.3)  # inputs of one coordinate
_TALLER, _WIDER = 1.2, 1.55  # by how much the input space may differ from its data's shape
_BY_VIEW = {
    **dict.fromkeys(("confusion", "roc", "precision", "predicted"), _SQUARE),
    **dict.fromkeys(("gram", "network", "maps", "tangent", "layers", "stages"), _DIAGRAM),
    **dict.fromkeys(("approximation", "double-descent", "random-networks", "tuning"), _DIAGRAM),
    **dict.fromkeys(("ranking", "scores", "points"), Proportions(0.5, 2.2, (380, 160))),
    **dict.fromkeys(("importance", "weights", "loadings"), Proportions(0.7, 2.4, (420, 200))),
    "alphas": Proportions(0.5, 2.2, (420, 160)),
    **dict.fromkeys(("game", "play", "metric", "spectral"), Proportions(0.85, 2.3, (340, 180))),
    **dict.fromkeys(("race", "zero-lines"), Proportions(0.7, 2.2, (240, 220))),
    **dict.fromkeys(("losses", "calibration"), Proportions(1.2, 3, (420, 160))),
    "compare": Proportions(1.0, 3, (450, 220)),
    "gallery": Proportions(0.4, 3),
    "why-image": Proportions(0.7, 2.4, (500, 260)),
    "suspects": Proportions(0.4, 3, (260, 150)),
    "pad": Proportions(0.5, 1.9),
    "maths": Proportions(0.6, 2.2, (320, 320)),
    "why-row": Proportions(0.9, 3, (420, 190)),
    "probe": Proportions(1.0, 3.5, (420, 160)),
    "curves": Proportions(1.5, 3.4, (340, 140)),
    "residuals": Proportions(1.0, 5, (220, 90)),
    "bias-variance": Proportions(1.25, 3, (420, 220)),
}
_SCENES = {plot.name for plot in PLOTS if plot.is_scene}


def proportions_of(view: str, data: Dataset, plane: Plane, extent: Extent | None) -> Proportions:
    """The input space takes the shape of `extent`, or else of the data, so that they fill it."""
    if view in _SCENES:
        return _SCENE
    if view.removeprefix("pinned-") != "input":
        return _BY_VIEW.get(view, _CHART)
    if plane.is_line:
        return _CURVE if plane.has_heights else _LINE
    if not plane.equal_axes:
        return _SQUARE
    width, height = (extent or plane.around(data, 0)).size
    shape = min(max(width / height, 0.7), 2.5)
    return Proportions(min(shape, shape**0.75) / _TALLER, shape * _WIDER, own=shape)
