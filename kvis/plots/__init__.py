"""Pure functions from a fitted model and its data to marks. A new plot is one entry in PLOTS."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import get_type_hints

from kvis.plots.camera import Camera
from kvis.plots.curves import draw_curves
from kvis.plots.evaluation import draw_class_scores, draw_confusion, draw_roc
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.input_space import draw_input_space
from kvis.plots.marks import Picture, Scene
from kvis.plots.subject import Subject
from kvis.plots.surface import draw_surface


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    draw: Callable[[Subject], Picture]
    camera: Camera = field(default_factory=Camera)  # at first, if the picture is a scene

    @property
    def kind(self) -> type[Picture]:
        return get_type_hints(self.draw)["return"]

    @property
    def is_scene(self) -> bool:
        return self.kind is Scene


PLOTS = (
    Plot("input", "Input space", draw_input_space),
    Plot("lift", "Feature space", draw_feature_space, Camera(elevation=12)),
    Plot("surface", "Decision surface", draw_surface, Camera(elevation=28)),
    Plot("curves", "Learning curves", draw_curves),
    Plot("confusion", "Confusion matrix", draw_confusion),
    Plot("scores", "Scores by class", draw_class_scores),
    Plot("roc", "ROC curves", draw_roc),
)
