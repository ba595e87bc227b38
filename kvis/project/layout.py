"""The state of the views: panes, cameras, options, study results, pinned model and figure."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from kvis.data.dataset import POINT_FORMS, Dataset, Form
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.models.layered import Layered
from kvis.plots import PLOTS, plots_for
from kvis.plots.camera import Camera
from kvis.plots.rows.query import RowQuery
from kvis.plots.viewpoint import Viewpoint
from kvis.plots.volume import has_three_numbers
from kvis.project.figure import FigureEdits
from kvis.studies.base import Finding
from kvis.tasks import TASKS
from kvis.tasks.base import Panes

POINTS_VIEW = "points"  # the table of points: the only view that is not a plot
Box = tuple[float, float, float, float]  # left, top, width and height
_FIRST: dict[Form, Panes] = {
    "points": TASKS["classify"].panes,
    "values": TASKS["regress"].panes,
    "unlabelled points": TASKS["novelty"].panes,
    "unlabelled images": (("gallery", "curves", "lift", "shares"), (0.46, 0.72, 0.64)),
    "images": (("gallery", "curves", "lift", "layers"), (0.46, 0.66, 0.54)),
    "games": (("game", "curves", "lift", "play"), (0.52, 0.54, 0.58)),
}


@dataclass(frozen=True)
class Layout:
    panes: tuple[str, ...] = _FIRST["points"][0]  # down the left, then the right
    splits: tuple[float, ...] = _FIRST["points"][1]  # fractions: left column, top left, top right
    maximised: int | None = None
    size: tuple[int, int] = (1140, 780)  # of all panes together, in logical pixels
    cameras: Mapping[str, Camera] = field(default_factory=dict)
    lifted: float = 1.0
    viewpoint: Viewpoint = field(default_factory=Viewpoint)
    findings: Mapping[str, Finding] = field(default_factory=dict)
    pin: Pin | None = None
    closed: tuple[int, ...] = ()  # indices of the hidden panes
    figure: FigureEdits = field(default_factory=FigureEdits)
    rows: RowQuery = field(default_factory=RowQuery)  # of the table of points

    @classmethod
    def first_for(cls, form: Form) -> "Layout":
        return cls().suited_to(form, after="points")

    @classmethod
    def first_for_own(cls, experiment: Experiment) -> "Layout":
        """For the user's own model, with other views in place of those that it cannot give."""
        first, trained = cls.opening(experiment.data), experiment.trained
        has_space = trained.fitted.has_space if trained else experiment.model.may_have_space
        offered = {plot.name for plot in plots_for(experiment.data.form)}
        swaps = {"curves": "confusion"}
        swaps |= {} if has_space else {"lift": "roc" if "roc" in offered else "surface"}
        has_layers = trained and isinstance(trained.fitted.model, Layered)
        swaps |= {} if has_layers else {"layers": "why-image"}
        panes = tuple(swaps[one] if swaps.get(one) in offered else one for one in first.panes)
        is_svm = has_space and (not trained or trained.fitted.equivalent)
        empty = {"curves"} if is_svm else {"curves", "shares"}
        closed = tuple(place for place, one in enumerate(panes) if one in empty)
        return replace(first, panes=panes, closed=closed)

    @classmethod
    def opening(cls, data: Dataset) -> "Layout":
        first = cls.first_for(data.form)
        return first.in_3d() if has_three_numbers(data) else first

    def in_3d(self) -> "Layout":
        """The input space in 3D takes the place of the flat one, and that of the surface."""
        if "input-3d" in self.panes:
            return self
        flat = "input" if "input" in self.panes else self.panes[0]
        return self._with_views({"surface": "input", flat: "input-3d"})

    def flat(self) -> "Layout":
        """It undoes `in_3d`."""
        if "input-3d" not in self.panes:
            return self
        spare = next((v for v in ("surface", "lift", "curves") if v not in self.panes), "")
        return self._with_views({"input-3d": "input", "input": spare})

    def _with_views(self, new: dict[str, str]) -> "Layout":
        return replace(self, panes=tuple(new.get(view, view) for view in self.panes))

    def suited_to(self, form: Form, after: Form | None = None) -> "Layout":
        """With this form of data's default panes, unless the current ones all suit it.

        Those that are only the defaults of the form that it comes `after` give way too.
        """
        fitting = {plot.name for plot in plots_for(form)}
        fitting |= {POINTS_VIEW} if form in POINT_FORMS else set()
        is_left_over = after and _FIRST[after][0] == self.panes != _FIRST[form][0]
        if set(self.panes) <= fitting and not is_left_over:
            return self
        viewpoint = replace(self.viewpoint, pair=(0, 1) if form in POINT_FORMS else None)
        panes, splits = _FIRST[form]
        opened = replace(self, maximised=None, closed=())
        return replace(opened, panes=panes, splits=splits, viewpoint=viewpoint)

    @property
    def main_view(self) -> str:
        """The one to show where there is room for only one."""
        shown = self.boxes(self.size)
        return next((view for view in ("input-3d", "input") if view in shown), next(iter(shown)))

    def camera(self, view: str) -> Camera:
        view = view.removeprefix("pinned-")
        return self.cameras.get(view) or next(plot.camera for plot in PLOTS if plot.name == view)

    def boxes(self, size: tuple[float, float]) -> dict[str, Box]:
        """The box of each visible plot in an area of this size. Plots take the table's space."""
        if self.maximised is not None and self.panes[self.maximised] != POINTS_VIEW:
            return {self.panes[self.maximised]: (0, 0, *size)}
        empty = [place in self.closed or v == POINTS_VIEW for place, v in enumerate(self.panes)]
        middle = size[0] * _share(self.splits[0], all(empty[:2]), all(empty[2:]))
        boxes: list[Box] = []
        for column, (left, width) in enumerate(((0, middle), (middle, size[0] - middle))):
            split = size[1] * _share(self.splits[1 + column], *empty[2 * column : 2 * column + 2])
            boxes += (left, 0.0, width, split), (left, split, width, size[1] - split)
        if all(empty):  # only the table is open
            return {next(view for view in self.panes if view != POINTS_VIEW): (0, 0, *size)}
        return {v: box for v, box, gone in zip(self.panes, boxes, empty, strict=True) if not gone}


def _share(share: float, without_first: bool, without_second: bool) -> float:
    return 0 if without_first else 1 if without_second else share
