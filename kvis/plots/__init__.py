"""Pure functions from a fitted model and its data to marks. A new plot is one entry in PLOTS."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import get_type_hints

from kvis.data.dataset import DataKind
from kvis.plots.axes import lay_out_charts
from kvis.plots.camera import Camera
from kvis.plots.comparison import draw_comparison, of_pinned
from kvis.plots.context import PlotContext
from kvis.plots.evaluation import (
    draw_class_scores,
    draw_confusion,
    draw_curves,
    draw_game_curves,
    draw_roc,
)
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.findings import draw_approximation, draw_cover, draw_tuning
from kvis.plots.games import draw_states
from kvis.plots.images.gallery import Gallery, draw_gallery, draw_pad
from kvis.plots.images.layers import draw_layers, draw_steps
from kvis.plots.images.scenes import draw_image_lift, draw_image_surface
from kvis.plots.input_space import draw_input_space
from kvis.plots.items import Drawing, Item, Size
from kvis.plots.marks import Charts, Grid, Picture, Scene
from kvis.plots.network import draw_network
from kvis.plots.play import draw_game, draw_play
from kvis.plots.surface import draw_bumps, draw_surface
from kvis.plots.table import TablePicture, lay_out_grid, lay_out_table
from kvis.plots.theory.dual import draw_alphas, draw_mathematics
from kvis.plots.theory.gram import draw_gram
from kvis.plots.theory.maps import draw_maps
from kvis.plots.theory.probe import draw_probe


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    draw: Callable[[PlotContext], Picture]
    camera: Camera = field(default_factory=Camera)  # at first, if the picture is a scene
    group: str = ""  # its submenu
    pane: int = 1  # the one that it takes if it has none
    takes: tuple[str, ...] = ("points",)
    of_a_pair: bool = False  # whether it is about two of the classes

    @property
    def kind(self) -> type[Picture]:
        return get_type_hints(self.draw)["return"]

    @property
    def is_scene(self) -> bool:
        return self.kind is Scene


def _draw_lift(context: PlotContext) -> Scene:
    draws = {"points": draw_feature_space, "images": draw_image_lift, "games": draw_states}
    return draws[context.kind](context)


def _draw_surface(context: PlotContext) -> Scene:
    return (draw_image_surface if context.kind == "images" else draw_surface)(context)


def _draw_curves(context: PlotContext) -> Charts:
    return (draw_game_curves if context.kind == "games" else draw_curves)(context)


def items_of(picture: Picture, size: Size) -> list[Item]:
    """Lays out any 2D picture but the input space for a size."""
    if isinstance(picture, Charts):
        return list(lay_out_charts(picture, size))
    if isinstance(picture, Grid):
        return list(lay_out_grid(picture, size))
    if isinstance(picture, Gallery):
        return list(picture.items(size, whole=True))
    if isinstance(picture, TablePicture):
        return lay_out_table(picture, size)
    assert isinstance(picture, Drawing)
    return picture.items(size)


def plots_for(kind: DataKind) -> list[Plot]:
    return [plot for plot in PLOTS if kind in plot.takes]


_IMAGES, _GAMES = ("images",), ("games",)
_BOTH, _ALL = ("points", "images"), ("points", "images", "games")
_LAB, _STUDIES, _PINNED = "Kernel lab", "Studies", "Pinned model"
_LOW, _HIGH = Camera(elevation=15), Camera(elevation=28)
PLOTS = (
    Plot("input", "Input space", draw_input_space),
    Plot("lift", "Feature space", _draw_lift, _LOW, takes=_ALL),
    Plot("surface", "Decision surface", _draw_surface, _HIGH, pane=3, takes=_BOTH),
    Plot("curves", "Learning curves", _draw_curves, takes=_ALL),
    Plot("confusion", "Confusion matrix", draw_confusion, takes=_BOTH),
    Plot("scores", "Scores by class", draw_class_scores, takes=_BOTH),
    Plot("roc", "ROC curves", draw_roc, takes=_BOTH),
    Plot("gallery", "Gallery", draw_gallery, pane=0, takes=_IMAGES),
    Plot("layers", "Layers", draw_layers, pane=3, takes=_IMAGES),
    Plot("stages", "Step through a layer", draw_steps, pane=3, takes=_IMAGES),
    Plot("pad", "Sketch pad", draw_pad, takes=_IMAGES),
    Plot("game", "The network plays", draw_game, pane=0, takes=_GAMES),
    Plot("play", "You play", draw_play, pane=3, takes=_GAMES),
    Plot("maths", "Mathematics", draw_mathematics, group=_LAB, pane=2, of_a_pair=True),
    Plot("alphas", "α, slack and role", draw_alphas, group=_LAB, pane=3, of_a_pair=True),
    Plot("probe", "Probe", draw_probe, group=_LAB, pane=3, of_a_pair=True),
    Plot("bumps", "Sum of bumps", draw_bumps, Camera(elevation=18), _LAB, 2, of_a_pair=True),
    Plot("maps", "Two maps", draw_maps, group=_LAB, pane=2),
    Plot("gram", "Gram matrix", draw_gram, group=_LAB, pane=3),
    Plot("network", "Neurons", draw_network, group=_LAB, pane=3),
    Plot("tuning", "Choosing C and γ", draw_tuning, group=_STUDIES, pane=2),
    Plot("approximation", "Approximating the kernel", draw_approximation, group=_STUDIES, pane=2),
    Plot("cover", "Cover’s theorem", draw_cover, group=_STUDIES, pane=2),
    Plot("pinned-input", "Pinned input space", of_pinned(draw_input_space), group=_PINNED, pane=2),
    Plot("pinned-lift", "Pinned feature space", of_pinned(draw_feature_space), _LOW, _PINNED, 3),
    Plot("pinned-surface", "Pinned surface", of_pinned(draw_surface), _HIGH, _PINNED, 2),
    Plot("comparison", "Comparison", draw_comparison, group=_PINNED),
)
