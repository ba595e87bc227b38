"""Which views are on show, where, how they are looked at, and what they show beside the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kvis.lab.pin import Pin
from kvis.plots import PLOTS
from kvis.plots.camera import Camera
from kvis.plots.subject import Viewpoint
from kvis.studies.base import Finding

POINTS_VIEW = "points"  # the one view that is no picture
Box = tuple[float, float, float, float]  # left, top, width and height


@dataclass(frozen=True)
class Layout:
    panes: tuple[str, ...] = ("input", "curves", "lift", "surface")  # down the left, then the right
    splits: tuple[float, ...] = (0.5, 0.7, 0.52)  # the shares of the left column and the top panes
    maximised: int | None = None
    size: tuple[int, int] = (1140, 780)  # of all panes together, in logical pixels
    cameras: Mapping[str, Camera] = field(default_factory=dict)
    lifted: float = 1.0
    viewpoint: Viewpoint = field(default_factory=Viewpoint)
    findings: Mapping[str, Finding] = field(default_factory=dict)
    pin: Pin | None = None

    def camera(self, view: str) -> Camera:
        view = view.removeprefix("pinned-")
        return self.cameras.get(view) or next(plot.camera for plot in PLOTS if plot.name == view)

    def boxes(self, size: tuple[float, float]) -> dict[str, Box]:
        """The pictures on show, in an area of this size. A table cedes its room."""
        if self.maximised is not None and self.panes[self.maximised] != POINTS_VIEW:
            return {self.panes[self.maximised]: (0, 0, *size)}
        boxes, middle = {}, self.splits[0] * size[0]
        columns = (0, middle, self.panes[:2]), (middle, size[0] - middle, self.panes[2:])
        for (left, width, (upper, lower)), share in zip(columns, self.splits[1:], strict=True):
            split = size[1] * (0 if upper == POINTS_VIEW else 1 if lower == POINTS_VIEW else share)
            boxes[upper] = left, 0.0, width, split
            boxes[lower] = left, split, width, size[1] - split
        return {view: box for view, box in boxes.items() if view != POINTS_VIEW}
