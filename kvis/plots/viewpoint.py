"""What the user has chosen to look at."""

from dataclasses import dataclass, field, replace
from typing import Self

from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.data.games import Turn
from kvis.data.images.batch import ImageBatch
from kvis.data.images.imageset import ChosenImage, ImageSet
from kvis.plots.extent import Extent
from kvis.plots.hiding import HIDDEN_AT_FIRST
from kvis.plots.plane import Plane

PIXELS = -1  # the `layer` that stands for the images themselves
UNCERTAINTIES = "band", "posterior", "prior", "deviation", "probability"
OWN_KERNELS = "last", "tangent"


@dataclass(frozen=True)
class Viewpoint:
    """The user's choices that change the marks."""

    extent: Extent | None = None  # of the input view; by default, round the data
    pair: tuple[int, int] | None = (0, 1)  # the classes of the lift; None for the overview
    plane: Plane | None = None
    hidden: tuple[str, ...] = HIDDEN_AT_FIRST  # kinds of mark; see hiding.py
    columns_3d: tuple[int, ...] = field(default=(), kw_only=True)  # by default, the most telling
    uncertainty: str = "band"  # what is shown of a distribution over f or classes: UNCERTAINTIES
    probe: tuple[float, ...] | None = None  # a point; by default, the middle of the data
    bumps: int | None = None  # how many of them are summed; by default, all
    random_width: int = 2  # of the networks that are drawn beside their Gaussian process
    order: tuple[str, bool] = ("α", True)  # the column that the α table goes by, and if downwards
    maps: tuple[str, ...] = ()  # a kernel and two maps, as typed; by default, an example
    feature_count: int | None = None  # of the model that Double descent picks out
    own_kernel: str = "last"  # the network's kernel that the SVM is fitted on: OWN_KERNELS
    column: int | None = None  # of Partial dependence, by its first feature
    chosen: tuple[int, ...] = ()  # the ids of the last points or images selected
    row: int | None = None  # the id of the one that Why this row explains
    image: int | None = None  # the id of the one to look into
    sketch: ImageBatch | None = None  # which stands in for it, if there is no id
    explained: int | None = None  # the class whose map it shows; by default, the predicted one
    layer: int | None = None  # that images are seen at; by default, in the feature space
    opened: int | None = None  # the layer whose inside is shown
    activation: tuple[int, int, int] | None = None  # hovered in it: channel, row and column
    stage: int = 0
    sorting: str = "loaded"  # of the gallery
    cell: tuple[int, int] | None = None  # of the confusion matrix, which filters the rows listed
    turn: Turn | None = None  # at which the game is paused
    colouring: str = "value"  # of a game's frames in the hidden layer
    scores: tuple[float, ...] = ()  # of the episodes that the user has played

    @property
    def own_work(self) -> tuple[object, ...]:
        """What the user has made in the views, and so should be saved: scores, or a drawing."""
        is_drawn = self.sketch and not self.sketch.names[0]  # a dropped image has its own file
        return tuple(self.sketch.originals) if self.sketch and is_drawn else self.scores

    def chosen_image(self, data: ImageSet) -> ChosenImage | None:
        """The sketch if that was touched last, or the image last selected, or else the first."""
        if self.sketch is not None and self.image is None:
            return ChosenImage(self.sketch, None, "the sketch")
        chosen = None if self.image is None else data.image(self.image)
        return chosen or data.image(int(data.ids[0]) if len(data) else -1)

    def resized_for(self, data: Dataset) -> Self:
        """With the sketch framed as these images are."""
        if not (self.sketch and isinstance(data, ImageSet)):
            return self
        return replace(self, sketch=finish(data.framing.applied(self.sketch)))
