"""What the user has chosen and written in the export dialog, as one frozen value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from kvis.plots.hiding import HIDEABLE
from kvis.project.timing import Timing

SCREEN, CUSTOM = "screen", "custom"
SHAPES = SCREEN, "slide", "column", "page", CUSTOM
THEMES = "light", "dark", "bw"
MOTIONS = "still", "lift", "play", "turn", "training", "sweep"
TITLE = "title"  # hidden like a kind of mark, though only a figure has it
SWITCHES = {**HIDEABLE, TITLE: "Title"}
LEAST_SIDE, MOST_SIDE = 50, 16_000  # pixels
LEAST_SCALE, MOST_SCALE = 0.5, 2.0  # of text and of markers
MOST_LETTERS, MOST_NOTES, MOST_PANELS = 400, 50, 12

NoteKind = Literal["text", "formula", "arrow"]


def _table() -> Any:
    """A dict cannot be hashed, and the autosave keys its work by the figure."""
    return field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class FigureStyle:
    """The part of a figure that suits other projects too, and that a style file holds."""

    shape: str = ""  # one of SHAPES; empty until it is chosen, as is the theme
    pixels: tuple[int, int] = (1600, 1200)  # of a custom shape
    theme: str = ""
    transparent: bool = False
    text_scale: float = 1.0
    marker_scale: float = 1.0
    stretched: bool = False  # whether a plane gives up its equal axes to fill the page
    colours: tuple[str, ...] = ()  # of the first classes, as #RRGGBB; empty for the usual one
    marks: Mapping[str, bool] = _table()  # switched on or off; the rest are as on the screen
    # From the names in the data to those in the figure.
    axis_names: Mapping[str, str] = _table()
    class_names: Mapping[str, str] = _table()


@dataclass(frozen=True)
class Note:
    """Text, a formula or an arrow. It is tied to a plot, so it moves with what it points at.

    With `plot`, its places are in that plot's units: two numbers, or three in a 3D view. Without,
    they are shares of the panel's width and height.
    """

    kind: NoteKind
    text: str  # an arrow may have none
    view: str
    place: tuple[float, ...]  # of the text's middle, where an arrow starts
    tip: tuple[float, ...] = ()  # of an arrow
    panel: int = 0  # in a row or a grid
    plot: int | None = None  # a view of charts has several


@dataclass(frozen=True)
class Variation:
    """A setting, or `model`, that differs from panel to panel. Its values are as typed."""

    key: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class FigureEdits:
    view: str = ""  # empty until a figure has been edited or exported
    style: FigureStyle = field(default_factory=FigureStyle)
    # By view. One that is missing gets the default, which follows the model.
    titles: Mapping[str, str] = _table()
    captions: Mapping[str, str] = _table()
    notes: tuple[Note, ...] = ()
    panels: tuple[Variation, ...] = ()  # across, then down
    motion: str = "still"
    sweep: tuple[str, ...] = ()  # a setting's key, and its first and last value as typed
    timing: Timing | None = None  # by default, the usual one of the motion
