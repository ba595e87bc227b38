"""What a figure shows, at which size and in which theme."""

from dataclasses import dataclass, replace
from math import ceil, prod
from typing import Self

from kvis.core.errors import KvisError
from kvis.core.palette import DARK, LIGHT, PRINT, Theme
from kvis.export.files import MOST_ANIMATION_PIXELS
from kvis.export.variants import Cell
from kvis.plots import PLOTS, plots_for
from kvis.plots.context import PlotContext
from kvis.plots.text import TICK_SIZE
from kvis.project.figure import CUSTOM, LEAST_SIDE, MOST_SIDE, SCREEN, FigureEdits, FigureStyle
from kvis.project.layout import POINTS_VIEW, Box, Layout
from kvis.studies import STUDIES

ALL = "all"
MOST_MEGAPIXELS = 64
PIXELS_PER_INCH = 96
THEMES = {theme.name: theme for theme in (LIGHT, DARK, PRINT)}
# These views show models of their own, or none, and their captions say which.
OF_OTHER_MODELS = {
    *("compare", "comparison", "pinned-input", "pinned-lift", "pinned-surface"),
    *("cover", "maps", "approximation", "double-descent", "random-networks", "play", "overview"),
}
_OFF_SCREEN = 640, 480  # the logical size of a view that has no pane
_SMALLEST = 420, 320  # a pane below this is enlarged when it stands alone
_LONGEST = 6  # times its short side; a pane may be dragged almost shut
_SMALLEST_PANES = 720, 470  # in a smaller area, four views would show little but their text
_CELL, _ROUND_CELLS = (290, 290), (70, 110)  # logical pixels, for panels that have no pane
_SHARPNESS, _MOVING_SHARPNESS = 3, 1.5  # output pixels per screen pixel: enough for a slide
_LEAST_POINTS = 6  # of text that can be read on paper


@dataclass(frozen=True)
class Size:
    pixels: tuple[int, int]
    per_inch: float = PIXELS_PER_INCH  # sets the size of an SVG or PDF page
    scale: float = 0  # `Page.scale`, if the size is for a slide or for paper

    def __post_init__(self) -> None:
        width, height = self.pixels
        sides_fit = LEAST_SIDE <= min(self.pixels) <= max(self.pixels) <= MOST_SIDE
        if not sides_fit or width * height > MOST_MEGAPIXELS * 1e6:
            raise KvisError(
                f"An export has sides of {LEAST_SIDE} to {MOST_SIDE:,} pixels and at most "
                f"{MOST_MEGAPIXELS} megapixels, not {width} × {height}."
            )

    def times(self, factor: float) -> Self:
        """The same picture in another number of pixels."""
        width, height = (max(LEAST_SIDE, round(side * factor)) for side in self.pixels)
        return type(self)((width, height), self.per_inch * factor, self.scale * factor)


# The numbers on an axis are 13.5 pt on the slide, and 7 pt on paper.
SIZES = {
    "slide": Size((1920, 1080), 144, scale=2.7),
    "column": Size((2080, 1900), 600, scale=5.85),
    "page": Size((4252, 2800), 600, scale=5.85),
}


@dataclass(frozen=True, eq=False)
class Page:
    """Without `edits`, each view stands under its own name, as on the screen."""

    context: PlotContext
    layout: Layout
    view: str
    size: Size
    theme: Theme = LIGHT
    transparent: bool = False
    edits: FigureEdits | None = None
    cells: tuple[Cell, ...] = ()  # the trained models of `edits.panels`

    def __post_init__(self) -> None:
        form = self.context.data.form if self.context else "points"
        if self.view not in (ALL, *(plot.name for plot in plots_for(form))):
            screen_size(self.layout, self.view)
            raise KvisError(f"The view {self.view} is not for {form}.")
        object.__setattr__(self, "layout", self.layout.suited_to(form))
        if self.edits and self.edits.panels and self.view == ALL:
            raise KvisError("Panels show one view of each model. Choose a view other than all.")
        study = next((study for study in STUDIES if study.name == self.view), None)
        if self.edits and self.edits.panels and study and study.needs_fitted:
            raise KvisError(f"The view {self.view} is measured for one model only, with no panels.")
        if self.edits and self.edits.panels and (study or self.view in OF_OTHER_MODELS):
            raise KvisError(f"The view {self.view} does not show one model, so it has no panels.")

    @classmethod
    def of(cls, context: PlotContext, layout: Layout, edits: FigureEdits) -> Self:
        """The figure that the export dialog previews, but for its panels' models."""
        style = edits.style
        theme = replace(THEMES[style.theme or LIGHT.name], class_colours=style.colours)
        size = size_of(layout, edits)
        return cls(context, layout, edits.view or ALL, size, theme, style.transparent, edits)

    @property
    def style(self) -> FigureStyle:
        return self.edits.style if self.edits else FigureStyle()

    @property
    def scale(self) -> float:
        """Output pixels per logical pixel: the screen's layout is enlarged to fit the page."""
        scale = self.size.scale or self._fitting(_logical_size(self.layout, self.view, self.edits))
        if self.size.scale and self.view == ALL and len(self.layout.boxes(self.layout.size)) > 1:
            scale = min(scale, self._fitting(_SMALLEST_PANES))
        return scale * self.style.text_scale

    def _fitting(self, logical: tuple[int, int]) -> float:
        return min(self.size.pixels[0] / logical[0], self.size.pixels[1] / logical[1])

    @property
    def area(self) -> tuple[float, float]:
        return self.size.pixels[0] / self.scale, self.size.pixels[1] / self.scale

    @property
    def boxes(self) -> dict[str, Box]:
        return self.layout.boxes(self.area) if self.view == ALL else {self.view: (0, 0, *self.area)}

    @property
    def text_points(self) -> float:
        """The size of the numbers on an axis, when the page is printed."""
        return TICK_SIZE * self.scale * 72 / self.size.per_inch

    def text_note(self, smallest: float) -> str:
        """A warning if a figure for paper has text of so few points that it is hard to read."""
        if not self.size.scale or smallest >= _LEAST_POINTS:
            return ""
        remedy = "one view, or a larger size" if len(self.boxes) > 1 else "a larger size"
        remedy = "larger text" if self.style.text_scale < 1 else remedy
        return f"Its smallest text is {smallest:.1f} pt. For more, choose {remedy}."


def size_of(layout: Layout, edits: FigureEdits) -> Size:
    """For an animation, it is reduced to the most pixels that one may have."""
    style, is_still = edits.style, edits.motion == "still"
    if style.shape in SIZES:
        size = SIZES[style.shape]
    elif style.shape == CUSTOM:
        size = Size(style.pixels)
    else:
        chosen = _SHARPNESS if is_still else _MOVING_SHARPNESS
        sharpness = chosen if style.shape == SCREEN else 2 if is_still else 1
        size = _enlarged(_logical_size(layout, edits.view or ALL, edits), sharpness)
    excess = prod(size.pixels) / MOST_ANIMATION_PIXELS
    return size if is_still or excess <= 1 else size.times(0.999 / excess**0.5)


def _logical_size(layout: Layout, view: str, edits: FigureEdits | None) -> tuple[int, int]:
    if not (edits and edits.panels):
        return screen_size(layout, view)
    columns, rows, *_ = *(max(1, len(variation.values)) for variation in edits.panels), 1
    if rows == 1 and columns > 4:
        rows = ceil(columns / 4)
        columns = ceil(columns / rows)
    return columns * _CELL[0] + _ROUND_CELLS[0], rows * _CELL[1] + _ROUND_CELLS[1]


def screen_size(layout: Layout, view: str) -> tuple[int, int]:
    """That of the view's pane. A small one is enlarged, and keeps its shape."""
    views = [*(plot.name for plot in PLOTS), ALL]
    if view not in views:
        raise KvisError(f"There is no view {view!r}; there are {', '.join(views)}.")
    # On the screen, the table of points keeps its pane.
    panes = tuple("table" if name == POINTS_VIEW else name for name in layout.panes)
    box = replace(layout, panes=panes).boxes(layout.size).get(view)
    width, height = layout.size if view == ALL else box[2:] if box else _OFF_SCREEN
    width, height = max(width, height / _LONGEST), max(height, width / _LONGEST)
    factor = max(1, _SMALLEST[0] / width, _SMALLEST[1] / height)
    return round(width * factor), round(height * factor)


def _enlarged(logical: tuple[int, int], scale: float) -> Size:
    return Size((round(logical[0] * scale), round(logical[1] * scale)), PIXELS_PER_INCH * scale)
