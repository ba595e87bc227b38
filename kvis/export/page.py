"""What a figure shows, at which size and in which theme."""

from dataclasses import dataclass

from kvis.core.errors import KvisError
from kvis.core.palette import LIGHT, Theme
from kvis.plots import PLOTS, plots_for
from kvis.plots.context import PlotContext
from kvis.project.layout import Box, Layout

ALL = "all"
LEAST_SIDE, MOST_SIDE, MOST_MEGAPIXELS = 50, 16_000, 64
PIXELS_PER_INCH = 96
_OFF_SCREEN = 640, 480  # the logical size of a view that has no pane
_SMALLEST = 420, 320  # a pane below this is enlarged when it stands alone
_SMALLEST_PANES = 840, 600  # in a smaller area, four views would show little but their text


@dataclass(frozen=True)
class Size:
    pixels: tuple[int, int]
    per_inch: float = PIXELS_PER_INCH  # sets the size of an SVG or PDF page
    least_scale: float = 0  # the least `Page.scale`, which keeps text readable

    def __post_init__(self) -> None:
        width, height = self.pixels
        sides_fit = LEAST_SIDE <= min(self.pixels) <= max(self.pixels) <= MOST_SIDE
        if not sides_fit or width * height > MOST_MEGAPIXELS * 1e6:
            raise KvisError(
                f"An export has sides of {LEAST_SIDE} to {MOST_SIDE:,} pixels and at most "
                f"{MOST_MEGAPIXELS} megapixels, not {width} × {height}."
            )


SIZES = {
    "Slide, 16:9": Size((1920, 1080), 144, least_scale=2.7),
    "Paper column, 88 mm": Size((2080, 1900), 600, least_scale=4.8),
    "Paper width, 180 mm": Size((4252, 2800), 600, least_scale=4.8),
}


@dataclass(frozen=True, eq=False)
class Page:
    context: PlotContext
    layout: Layout
    view: str
    size: Size
    theme: Theme = LIGHT
    transparent: bool = False

    def __post_init__(self) -> None:
        form = self.context.data.form if self.context else "points"
        if self.view not in (ALL, *(plot.name for plot in plots_for(form))):
            screen_size(self.layout, self.view)
            raise KvisError(f"The view {self.view} is not for {form}.")
        object.__setattr__(self, "layout", self.layout.suited_to(form))

    @property
    def scale(self) -> float:
        """Output pixels per logical pixel: the screen's layout is enlarged to fit the page."""
        least = self.size.least_scale
        if self.view == ALL and len(self.layout.boxes(self.layout.size)) > 1:
            least = min(least, self._fitting(_SMALLEST_PANES))
        return max(least, self._fitting(screen_size(self.layout, self.view)))

    def _fitting(self, logical: tuple[int, int]) -> float:
        return min(self.size.pixels[0] / logical[0], self.size.pixels[1] / logical[1])

    @property
    def area(self) -> tuple[float, float]:
        return self.size.pixels[0] / self.scale, self.size.pixels[1] / self.scale

    @property
    def boxes(self) -> dict[str, Box]:
        return self.layout.boxes(self.area) if self.view == ALL else {self.view: (0, 0, *self.area)}


def screen_size(layout: Layout, view: str) -> tuple[int, int]:
    views = [*(plot.name for plot in PLOTS), ALL]
    if view not in views:
        raise KvisError(f"There is no view {view!r}; there are {', '.join(views)}.")
    box = layout.boxes(layout.size).get(view)
    width, height = layout.size if view == ALL else box[2:] if box else _OFF_SCREEN
    return max(_SMALLEST[0], round(width)), max(_SMALLEST[1], round(height))


def like_screen(layout: Layout, view: str, scale: float) -> Size:
    width, height = screen_size(layout, view)
    return Size((round(width * scale), round(height * scale)), PIXELS_PER_INCH * scale)
