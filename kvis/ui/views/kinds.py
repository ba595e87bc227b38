"""Which kind of view shows a plot."""

from collections.abc import Callable, Mapping

from kvis.plots import Plot
from kvis.plots.images.gallery import Gallery
from kvis.plots.ledger import Ledger
from kvis.studies import STUDIES
from kvis.ui.views.base import View
from kvis.ui.views.flat import FlatView
from kvis.ui.views.footers import BumpsView, MapsView, ProbeView
from kvis.ui.views.gallery import GalleryView
from kvis.ui.views.game import GameView, PlayView
from kvis.ui.views.ledger import LedgerView
from kvis.ui.views.map import MapView
from kvis.ui.views.pad import PadView, StagesView
from kvis.ui.views.pinned import PinnedMap, PinnedScene
from kvis.ui.views.renderer import Renderer
from kvis.ui.views.scene import SceneView
from kvis.ui.views.study import StudyView
from kvis.ui.workbench import Workbench

_FLAT: dict[str, Callable[[Workbench, Plot], View]] = {
    "probe": ProbeView,
    "maps": MapsView,
    "pad": PadView,
    "stages": StagesView,
    "game": GameView,
    "play": PlayView,
}


def view_of(plot: Plot, bench: Workbench, renderer: Renderer, made: Mapping[str, View]) -> View:
    leader = made.get(plot.name.removeprefix("pinned-"))
    if isinstance(leader, MapView):
        return PinnedMap(bench, plot, leader)
    if isinstance(leader, SceneView):
        return PinnedScene(bench, plot, renderer, leader)
    if study := next((study for study in STUDIES if study.name == plot.name), None):
        return StudyView(bench, plot, study)
    if plot.is_scene:
        return (BumpsView if plot.name == "bumps" else SceneView)(bench, plot, renderer)
    if plot.kind is Ledger:
        return LedgerView(bench, plot)
    if plot.kind is Gallery:
        return GalleryView(bench, plot)
    return _FLAT.get(plot.name, FlatView)(bench, plot)
