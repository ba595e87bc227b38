"""Pure functions from a fitted model and its data to marks. A new plot is one entry in PLOTS."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import get_type_hints

from kvis.data.dataset import POINT_FORMS, Dataset, Form
from kvis.plots.axes import lay_out_charts
from kvis.plots.calibration import draw_calibration
from kvis.plots.camera import Camera
from kvis.plots.columns.dependence import draw_dependence
from kvis.plots.columns.importance import draw_importance
from kvis.plots.columns.loadings import draw_loadings
from kvis.plots.columns.weights import draw_weights
from kvis.plots.compare.picture import draw_compare
from kvis.plots.comparison import draw_comparison, of_pinned
from kvis.plots.context import PlotContext
from kvis.plots.evaluation import (
    draw_class_scores,
    draw_confusion,
    draw_curves,
    draw_game_curves,
)
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.findings import draw_approximation, draw_cover, draw_tuning
from kvis.plots.games import draw_states
from kvis.plots.generalisation.bias_variance import draw_bias_variance
from kvis.plots.generalisation.double_descent import draw_double_descent
from kvis.plots.generalisation.more_data import draw_more_data
from kvis.plots.hiding import without_hidden
from kvis.plots.images.gallery import draw_gallery, draw_pad
from kvis.plots.images.layers import draw_layers, draw_steps
from kvis.plots.images.scenes import draw_image_lift, draw_image_surface
from kvis.plots.images.why import draw_why_image, draw_why_odd
from kvis.plots.input_3d import draw_classes_3d, draw_novelty_3d, draw_values_3d
from kvis.plots.input_space import draw_input_space
from kvis.plots.items import Drawing, Item, Size
from kvis.plots.learned_metric import draw_learned_metric
from kvis.plots.legend import with_true_legend
from kvis.plots.listing import Listing
from kvis.plots.losses import draw_losses
from kvis.plots.marks import Charts, Grid, Picture, Scene
from kvis.plots.network import draw_network
from kvis.plots.novelty.images import draw_novelty_image_lift, draw_ranked_gallery
from kvis.plots.novelty.input_space import draw_novelty_input
from kvis.plots.novelty.lift import draw_novelty_lift
from kvis.plots.novelty.mathematics import draw_novelty_mathematics
from kvis.plots.novelty.ranking import draw_novelty_alphas, draw_ranking
from kvis.plots.novelty.shares import draw_shares
from kvis.plots.novelty.surface import draw_novelty_bumps, draw_novelty_surface
from kvis.plots.overview import draw_overview
from kvis.plots.own_kernel.after import draw_after, draw_before, draw_before_and_after
from kvis.plots.own_kernel.curves import draw_kernel_curves
from kvis.plots.own_kernel.tangent import draw_tangent
from kvis.plots.play import draw_game, draw_play
from kvis.plots.regression.bumps import draw_value_bumps
from kvis.plots.regression.errors import draw_predicted, draw_residuals
from kvis.plots.regression.input_space import draw_value_input
from kvis.plots.regression.lift import draw_value_lift
from kvis.plots.regression.mathematics import draw_value_mathematics
from kvis.plots.regression.random_networks import draw_random_networks
from kvis.plots.regression.surface import draw_value_surface
from kvis.plots.regression.terms import draw_value_alphas
from kvis.plots.rows.why import draw_why_row
from kvis.plots.surface import draw_bumps, draw_surface
from kvis.plots.suspects import draw_suspects
from kvis.plots.table import TablePicture, lay_out_grid, lay_out_table
from kvis.plots.theory.dual import draw_alphas
from kvis.plots.theory.gram import draw_gram
from kvis.plots.theory.maps import draw_maps
from kvis.plots.theory.probe import draw_probe
from kvis.plots.theory.problems import draw_class_mathematics
from kvis.plots.tradeoffs import draw_precision_recall, draw_roc
from kvis.plots.wide.race import draw_race
from kvis.plots.wide.spectral import draw_spectral_bias
from kvis.plots.wide.zero_lines import draw_zero_lines

Draw = Callable[[PlotContext], Picture]


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    draws: Mapping[Form, Draw]  # for each form of data that it takes; all give one kind of picture
    camera: Camera = field(default_factory=Camera)  # at first, if the picture is a scene
    group: str = ""  # its submenu
    pane: int = 1  # the one that it takes if it has none
    of_a_pair: bool = False  # whether it is about two of the classes
    titles: Mapping[Form, str] = field(default_factory=dict)  # where `title` does not suit
    least_columns: int = 0  # of a table

    def suits(self, data: Dataset) -> bool:
        return data.form in self.draws and len(data.schema.inputs) >= self.least_columns

    def title_for(self, form: Form) -> str:
        return self.titles.get(form, self.title)

    def draw(self, context: PlotContext) -> Picture:
        picture = self.draws[context.data.form](context)
        return without_hidden(with_true_legend(picture), context.viewpoint.hidden)

    @property
    def takes(self) -> tuple[Form, ...]:
        return tuple(self.draws)

    @property
    def kind(self) -> type[Picture]:
        return get_type_hints(self.draws[self.takes[0]])["return"]

    @property
    def is_scene(self) -> bool:
        return self.kind is Scene


def items_of(picture: Picture, size: Size) -> list[Item]:
    """Lays out any 2D picture but the input space for a size."""
    if isinstance(picture, Charts):
        return list(lay_out_charts(picture, size))
    if isinstance(picture, Grid):
        return list(lay_out_grid(picture, size))
    if isinstance(picture, Listing):
        return list(picture.items(size, whole=True))
    if isinstance(picture, TablePicture):
        return lay_out_table(picture, size)
    assert isinstance(picture, Drawing)
    return picture.items(size)


def plots_for(form: Form) -> list[Plot]:
    return [plot for plot in PLOTS if form in plot.draws]


def _of_classes(draw: Draw) -> dict[Form, Draw]:
    return {"points": draw, "images": draw}


def _of_points(draw: Draw) -> dict[Form, Draw]:
    return {"points": draw, "values": draw, "unlabelled points": draw}


def _of_targets(draw: Draw) -> dict[Form, Draw]:
    return {"points": draw, "values": draw}


def _study(name: str, title: str, draw: Draw) -> Plot:
    return Plot(name, title, _of_targets(draw), group=_STUDIES, pane=2)


def _pinned(draws: Mapping[Form, Draw]) -> dict[Form, Draw]:
    return {form: of_pinned(draws[form]) for form in POINT_FORMS}


_LAB, _STUDIES, _PINNED = "Kernel lab", "Studies", "Pinned model"
_EVALUATION, _NETWORKS = "Evaluation", "Networks as kernels"
_LOW, _HIGH = Camera(elevation=15), Camera(elevation=28)
_LEVEL = Camera(elevation=5)  # from which one sees whether the plane parts the points
_INPUT: dict[Form, Draw] = {
    "points": draw_input_space,
    "values": draw_value_input,
    "unlabelled points": draw_novelty_input,
}
_INPUT_3D: dict[Form, Draw] = {
    "points": draw_classes_3d,
    "values": draw_values_3d,
    "unlabelled points": draw_novelty_3d,
}
_LIFT: dict[Form, Draw] = {
    "points": draw_feature_space,
    "images": draw_image_lift,
    "games": draw_states,
    "values": draw_value_lift,
    "unlabelled points": draw_novelty_lift,
    "unlabelled images": draw_novelty_image_lift,
}
_SURFACE: dict[Form, Draw] = {
    "points": draw_surface,
    "images": draw_image_surface,
    "values": draw_value_surface,
    "unlabelled points": draw_novelty_surface,
}
_CURVES: dict[Form, Draw] = {
    **_of_classes(draw_curves),
    "games": draw_game_curves,
    "values": draw_curves,
    "unlabelled points": draw_curves,
    "unlabelled images": draw_curves,
}
_MATHS: dict[Form, Draw] = {
    "points": draw_class_mathematics,
    "values": draw_value_mathematics,
    "unlabelled points": draw_novelty_mathematics,
}
_ALPHAS: dict[Form, Draw] = {
    "points": draw_alphas,
    "values": draw_value_alphas,
    "unlabelled points": draw_novelty_alphas,
}
_BUMPS: dict[Form, Draw] = {
    "points": draw_bumps,
    "values": draw_value_bumps,
    "unlabelled points": draw_novelty_bumps,
}
PLOTS = (
    Plot("input", "Input space", _INPUT),
    Plot("lift", "Feature space", _LIFT, _LOW),
    Plot(
        "surface",
        "Decision surface",
        _SURFACE,
        _HIGH,
        pane=3,
        titles=dict.fromkeys(("values", "unlabelled points"), "Surface of f"),
    ),
    Plot("curves", "Learning curves", _CURVES),
    Plot("confusion", "Confusion matrix", _of_classes(draw_confusion), group=_EVALUATION),
    Plot("scores", "Scores by class", _of_classes(draw_class_scores), group=_EVALUATION),
    Plot("roc", "ROC curves", _of_classes(draw_roc), group=_EVALUATION),
    Plot(
        "precision", "Precision and recall", _of_classes(draw_precision_recall), group=_EVALUATION
    ),
    Plot("calibration", "Calibration", _of_classes(draw_calibration), group=_EVALUATION, pane=3),
    Plot(
        "losses",
        "Hinge and log loss",
        _of_classes(draw_losses),
        group=_EVALUATION,
        pane=3,
        of_a_pair=True,
    ),
    Plot(
        "predicted", "Predicted against true", {"values": draw_predicted}, group=_EVALUATION, pane=3
    ),
    Plot("residuals", "Residuals", {"values": draw_residuals}, group=_EVALUATION),
    Plot(
        "shares",
        "Share outside",
        {"unlabelled points": draw_shares, "unlabelled images": draw_shares},
        group=_EVALUATION,
    ),
    Plot(
        "ranking", "Oddest points", {"unlabelled points": draw_ranking}, group=_EVALUATION, pane=3
    ),
    Plot("why-row", "Why this row", _of_points(draw_why_row), group="Explain", pane=3),
    Plot(
        "importance",
        "Permutation importance",
        _of_targets(draw_importance),
        group="Explain",
        pane=2,
    ),
    Plot("dependence", "Partial dependence", _of_points(draw_dependence), group="Explain", pane=3),
    Plot(
        "weights",
        "Linear weights",
        _of_points(draw_weights),
        group="Explain",
        pane=2,
        of_a_pair=True,
    ),
    Plot("loadings", "Component loadings", _of_points(draw_loadings), group="Explain", pane=3),
    Plot(
        "gallery",
        "Gallery",
        {"images": draw_gallery, "unlabelled images": draw_ranked_gallery},
        pane=0,
    ),
    Plot("layers", "Layers", {"images": draw_layers}, pane=3),
    Plot("stages", "Step through a layer", {"images": draw_steps}, pane=3),
    Plot("pad", "Sketch pad", {"images": draw_pad}),
    Plot(
        "why-image",
        "Why this image",
        {"images": draw_why_image, "unlabelled images": draw_why_odd},
        group="Explain",
        pane=2,
    ),
    Plot(
        "suspects",
        "Suspect labels",
        {**_of_classes(draw_suspects), "values": draw_suspects},
        group="Explain",
        pane=3,
        titles={"values": "Suspect values"},
    ),
    Plot("game", "The network plays", {"games": draw_game}, pane=0),
    Plot("play", "You play", {"games": draw_play}, pane=3),
    Plot(
        "input-3d",
        "Input space in 3D",
        _INPUT_3D,
        Camera(-28, zoom=0.96),
        "Explain",
        0,
        least_columns=3,
    ),
    Plot(
        "overview",
        "t-SNE or PCA",
        {**_of_points(draw_overview), "images": draw_overview, "unlabelled images": draw_overview},
        group="Explain",
        pane=2,
        least_columns=3,
    ),
    Plot("maths", "Mathematics", _MATHS, group=_LAB, pane=2, of_a_pair=True),
    Plot("alphas", "Dual weights", _ALPHAS, group=_LAB, pane=3, of_a_pair=True),
    Plot("probe", "Probe", _of_points(draw_probe), group=_LAB, pane=3, of_a_pair=True),
    Plot("bumps", "Sum of bumps", _BUMPS, Camera(elevation=18), _LAB, 2, True),
    Plot("maps", "Two maps", _of_points(draw_maps), group=_LAB, pane=2),
    Plot("gram", "Gram matrix", _of_points(draw_gram), group=_LAB, pane=3),
    Plot(
        "network", "Neurons", {"points": draw_network, "values": draw_network}, group=_LAB, pane=3
    ),
    Plot("random-networks", "Random networks", {"values": draw_random_networks}, group=_NETWORKS),
    Plot("race", "The race", _of_targets(draw_race), group=_NETWORKS),
    Plot("zero-lines", "Zero lines", _of_targets(draw_zero_lines), group=_NETWORKS, pane=3),
    Plot("spectral", "Spectral bias", _of_targets(draw_spectral_bias), group=_NETWORKS, pane=3),
    Plot("metric", "Learned metric", _of_targets(draw_learned_metric), group=_NETWORKS, pane=3),
    Plot(
        "tangent", "Own kernels", _of_targets(draw_tangent), group=_NETWORKS, pane=2, of_a_pair=True
    ),
    Plot(
        "kernel-curves",
        "Kernel curves",
        _of_targets(draw_kernel_curves),
        group=_NETWORKS,
        of_a_pair=True,
    ),
    Plot("before-lift", "Before training", _of_classes(draw_before), _LEVEL, _NETWORKS, 2),
    Plot("after-lift", "After training", _of_classes(draw_after), _LEVEL, _NETWORKS, 3),
    Plot(
        "before-after",
        "Before and after",
        _of_classes(draw_before_and_after),
        group=_NETWORKS,
        of_a_pair=True,
    ),
    Plot(
        "tuning",
        "Choosing C and γ",
        {"points": draw_tuning, "values": draw_tuning},
        group=_STUDIES,
        pane=2,
        titles={"values": "Tuning"},
    ),
    Plot(
        "approximation",
        "Approximating the kernel",
        {"points": draw_approximation},
        group=_STUDIES,
        pane=2,
    ),
    Plot("cover", "Cover’s theorem", {"points": draw_cover}, group=_STUDIES, pane=2),
    _study("bias-variance", "Bias and variance", draw_bias_variance),
    _study("more-data", "Error against data", draw_more_data),
    _study("double-descent", "Double descent", draw_double_descent),
    Plot(
        "compare",
        "Compare models",
        _of_classes(draw_compare) | _of_targets(draw_compare),
        group=_EVALUATION,
        pane=2,
    ),
    Plot("pinned-input", "Pinned input space", _pinned(_INPUT), group=_PINNED, pane=2),
    Plot("pinned-lift", "Pinned feature space", _pinned(_LIFT), _LOW, _PINNED, 3),
    Plot("pinned-surface", "Pinned surface", _pinned(_SURFACE), _HIGH, _PINNED, 2),
    Plot("comparison", "Comparison", _of_points(draw_comparison), group=_PINNED),
)
