"""Which kind of view shows a plot."""

from collections.abc import Callable, Mapping

from kvis.plots import Plot
from kvis.plots.images.gallery import Gallery
from kvis.plots.table import TablePicture
from kvis.studies import STUDIES
from kvis.ui.state import AppState
from kvis.ui.views.base import View
from kvis.ui.views.flat import FlatView
from kvis.ui.views.footers import BumpsView, MapsView, ProbeView
from kvis.ui.views.gallery import GalleryView
from kvis.ui.views.game import GameView, PlayView
from kvis.ui.views.map import MapView
from kvis.ui.views.pad import PadView, StepsView
from kvis.ui.views.pinned import PinnedMap, PinnedScene
from kvis.ui.views.scene import SceneView
from kvis.ui.views.study import StudyView
from kvis.ui.views.table import TableView

_FLAT: dict[str, Callable[[AppState, Plot], View]] = {
    "probe": ProbeView,
    "maps": MapsView,
    "pad": PadView,
    "stages": StepsView,
    "game": GameView,
    "play": PlayView,
}


def view_of(plot: Plot, app: AppState, made: Mapping[str, View]) -> View:
    leader = made.get(plot.name.removeprefix("pinned-"))
    if isinstance(leader, MapView):
        return PinnedMap(app, plot, leader)
    if isinstance(leader, SceneView):
        return PinnedScene(app, plot, leader)
    if study := next((study for study in STUDIES if study.name == plot.name), None):
        return StudyView(app, plot, study)
    if plot.is_scene:
        return (BumpsView if plot.name == "bumps" else SceneView)(app, plot)
    if plot.kind is TablePicture:
        return TableView(app, plot)
    if plot.kind is Gallery:
        return GalleryView(app, plot)
    return _FLAT.get(plot.name, FlatView)(app, plot)
