"""What a picture is made of, in the data's units and free of any theme or toolkit.

A paint is a class's index or the name of a theme's colour. Sizes are in logical pixels. A mark's
`kind` is the switch that hides it, if there is one; see hiding.py.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Literal

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import Theme, tone_table
from kvis.plots.extent import Extent, Graph

if TYPE_CHECKING:
    from kvis.plots.items import Item, Mark, Overlay, Polygon

Paint = int | str
Levels = tuple[tuple[str, ...], ...]  # the categories along each axis; none along numbers
SKETCH = -(2**40)  # its id among points


@dataclass(frozen=True, eq=False)
class Points:
    places: Array  # (n, 2) or (n, 3)
    labels: Array
    ids: Array
    held_out: Array  # hollow
    support: Array  # ringed
    wrong: Array  # crossed
    faint: Array  # not among the classes in question
    flat: Array | None = (
        None  # where a lift starts from: in the input plane, or at a height over it
    )
    via: tuple[Array, ...] = ()  # and the places that it passes on its way
    lit: tuple[int, ...] = ()  # the ids of those with a halo
    photos: Array | None = None  # (n, rows, columns, channels), if the points are images
    pictured: Array | None = None  # those that are drawn as their images
    bounded: Array | None = None  # the support vectors whose ring is broken

    def take(self, rows: Array) -> "Points":
        """These points, with their places and their looks."""
        looks = self.labels, self.ids, self.held_out, self.support, self.wrong, self.faint
        bounded = None if self.bounded is None else self.bounded[rows]
        places = self.places.take(rows, axis=0)  # faster than [] on short rows
        return Points(places, *(each[rows] for each in looks), bounded=bounded)  # type: ignore[arg-type, misc]

    @property
    def radius(self) -> float:
        """Smaller in a crowd."""
        return round(min(4.6, max(2.2, 4.2 * (200 / max(1, len(self.ids))) ** 0.2)) * 5) / 5


@dataclass(frozen=True, eq=False)
class Line:
    places: Array  # a row of NaN leaves a gap
    paint: Paint = "ink"
    width: float = 1.0
    dashed: bool = False
    opacity: float = 1.0
    flat: Array | None = None  # in a lift, a line without it fades in where it is
    via: tuple[Array, ...] = ()
    kind: str = ""
    falls_from: Array | None = None  # its nodes' heights, if it drops from the cut as a lift ends


def segments(starts: Array, ends: Array) -> Array:
    """The places of a line that joins each start to its end, and to nothing else."""
    return np.stack([starts, ends, starts * np.nan], axis=1).reshape(-1, starts.shape[1])


@dataclass(frozen=True, eq=False)
class Field:
    """Colours on the nodes of a grid that spans the extent, rows from the bottom up."""

    extent: Extent
    tones: Array  # indices into the palette's tone table

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Of an image whose pixels are centred on the nodes."""
        half_cell = self.extent.size / (np.array(self.tones.shape[::-1]) - 1) / 2
        return Extent.centred(self.extent.middle, self.extent.size / 2 + half_cell).box

    def colours(self, theme: Theme) -> Array:
        """RGB bytes, rows from the top."""
        return _tone_bytes(theme).take(self.tones[::-1], axis=0)


@cache
def _tone_bytes(theme: Theme) -> Array:
    return np.round(255 * tone_table(theme)).astype(np.uint8)


@dataclass(frozen=True)
class LegendEntry:
    text: str
    symbol: Literal[
        "class", "held_out", "support", "bounded", "wrong", "line", "dashes", "area", "ramp", "none"
    ]
    paint: Paint = "ink"
    opacity: float = 1.0  # of an area or a line
    kind: str = ""
    width: float | None = None  # of a line; by default, one that shows its colour well


@dataclass(frozen=True, eq=False, kw_only=True)
class Picture:
    caption: str = ""
    advice: str = ""  # on using it, which a figure leaves out
    hint: str = ""  # said in the middle of the picture, when there is nothing to show
    legend: tuple[LegendEntry, ...] = ()
    spare_legend: tuple[LegendEntry, ...] = ()  # of marks that an edit may bring: room is kept
    kinds: frozenset[str] = frozenset()  # of the marks that it has, shown or hidden
    hidden: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Map(Picture):
    """A picture of the plane."""

    extent: Extent
    axes: tuple[str, ...]
    equal_axes: bool
    points: Points
    levels: Levels = ((), ())
    field: Field | None = None
    areas: tuple["Polygon", ...] = ()
    lines: tuple[Line, ...] = ()
    overlays: tuple[Callable[[Graph], Iterable["Item"]], ...] = ()  # under the points
    notes: tuple[Callable[[Graph], Iterable["Item"]], ...] = ()  # over them


@dataclass(frozen=True, eq=False, kw_only=True)
class UncertainMap(Map):
    """Of a model with a distribution over f or classes, which the viewpoint shows in these ways."""

    choices: dict[str, str]


@dataclass(frozen=True, eq=False)
class HeightField:
    """A solid surface over a field's grid. The field itself lies on the floor below."""

    field: Field
    heights: Array


@dataclass(frozen=True, eq=False)
class Surface:
    """A translucent surface through a grid of places. It may fold over itself."""

    places: Array  # (rows, columns, 3), and NaN where it has a hole
    labels: Array  # (rows, columns): the class that wins there, or the shade of its value
    flat: Array  # (rows, columns, 2 or 3), as for points
    via: tuple[Array, ...] = ()
    is_cut: bool = True  # by the scene's plane; if not, it lies in that plane or faces the eye
    kind: str = "sheet"


@dataclass(frozen=True, eq=False)
class Isosurface:
    """Translucent triangles, which tint the points behind them."""

    places: Array  # (n, 3)
    normals: Array  # (n, 3), once the scene's bounds are made a cube
    triangles: Array  # (m, 3) rows of `places`
    labels: Array  # (n,): a class, or the shade of a value
    opacity: float  # of one layer that faces the eye
    kind: str = "boundary"


@dataclass(frozen=True, eq=False)
class Stop:
    """A hidden layer that a lift passes through."""

    caption: str
    bounds: Array  # (3, 2), in the units of the marks' `via`


@dataclass(frozen=True, eq=False)
class Origin:
    """The input plane that a scene is lifted from."""

    extent: Extent
    axes: tuple[str, ...]  # with a third if the marks start at their heights
    equal_axes: bool
    levels: Levels = ((), ())

    @property
    def has_heights(self) -> bool:
        return len(self.axes) == 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene(Picture):
    """A picture in space. It has at most one filled plane: where place · normal = offset."""

    bounds: Array  # (3, 2)
    axes: tuple[str, ...]
    equal_axes: bool  # of the two horizontal ones
    points: Points
    levels: Levels = ((), ())
    lines: tuple[Line, ...] = ()
    shadows: tuple[Line, ...] = ()  # (n, 2), on the floor
    height_field: HeightField | None = None
    surface: Surface | None = None
    isosurface: Isosurface | None = None
    has_plane: bool = False
    normal: tuple[float, ...] = (0.0, 0.0, 1.0)
    offset: float = 0.0
    margins: tuple[float, ...] = ()  # outlined planes, by what they add to the offset
    origin: Origin | None = None
    stops: tuple[Stop, ...] = ()
    upright: bool = False  # it has no depth, and is seen from the front
    is_metric: bool = False  # all axes have one unit, so the caption says if height is stretched
    keeps_shape: bool = False  # its height is an axis like the others, and does not fill the pane
    is_draft: bool = False  # another picture follows soon

    @property
    def sizes(self) -> Array:
        """Of its bounds, along each axis."""
        return self.bounds[:, 1] - self.bounds[:, 0]


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    lines: tuple[Line, ...]
    extent: Extent
    square: bool = False  # for two axes of one unit; the title then names the upright one
    marks: tuple["Mark", ...] = ()  # over the lines, such as points or bars
    notes: tuple["Overlay", ...] = ()  # in pixels, over all


@dataclass(frozen=True, eq=False, kw_only=True)
class Charts(Picture):
    """Charts side by side, over the same quantity."""

    across: str = ""
    whole_steps: bool = False  # whether that quantity is a count
    charts: tuple[Chart, ...] = ()
    now: float | None = None  # where the timeline stands, if not at its end


@dataclass(frozen=True, eq=False, kw_only=True)
class Grid(Picture):
    """A table of numbers, shaded in the colour of each row."""

    axes: tuple[str, ...] = ()  # what the columns and the rows are
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    texts: tuple[tuple[str, ...], ...] = ()
    shades: Array = field(default_factory=lambda: np.empty((0, 0)))  # from 0 to 1
    paints: tuple[Paint, ...] = ()
    labels: tuple[int, ...] = ()  # the rows' and columns' classes, if a cell can be picked
    picked: tuple[int, int] | None = None
    # The ids of the points in each cell that has any, by its two classes, if a click selects them.
    members: Mapping[tuple[int, int], Array] = field(default_factory=dict)
