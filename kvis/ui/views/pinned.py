"""The pinned model's views, which move with those of the model on show."""

from PySide6.QtGui import QResizeEvent

from kvis.plots import Plot
from kvis.plots.camera import Camera
from kvis.plots.extent import Extent, Graph
from kvis.ui.state import AppState
from kvis.ui.views.map import MapView
from kvis.ui.views.scene import SceneView


class PinnedMap(MapView):
    def __init__(self, app: AppState, plot: Plot, leader: MapView) -> None:
        self._leader = leader
        super().__init__(app, plot)
        self._unused, self.footer = self.footer, None  # Qt would delete what `take` updates
        self.buttons = leader.buttons
        leader.moved.connect(self.redraw)

    @property
    def graph(self) -> Graph:
        plane = self.app.plane
        return Graph.within(self.area, self._leader.graph.extent, plane.equal_axes, plane.levels[1])

    def show_extent(self, extent: Extent) -> None:
        self._leader.show_extent(extent)
        if self._stroke:
            self._stroke.graph = self.graph

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.redraw()


class PinnedScene(SceneView):
    def __init__(self, app: AppState, plot: Plot, leader: SceneView) -> None:
        super().__init__(app, plot)
        self._leader, self.buttons = leader, leader.buttons
        leader.moved.connect(self._follow_leader)

    def set_camera(self, camera: Camera) -> None:
        self._leader.set_camera(camera)

    def set_moving(self, is_moving: bool) -> None:
        self._leader.set_moving(is_moving)

    def _follow_leader(self) -> None:
        leader = self._leader
        self.camera, self.lifted, self.is_moving = leader.camera, leader.lifted, leader.is_moving
        self.changed.emit()
        self.redraw()
