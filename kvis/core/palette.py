"""Every colour and marker shape, shared by the window and by exported figures."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from kvis.core.arrays import Array

# The first twelve are adapted from the colour-blind-safe sets of Okabe and Ito, and of Paul Tol.
# So many cannot stay apart for every eye, so each class has its own shape too.
CLASS_COLOURS = (
    "#E8821E", "#1F7FCB", "#009E73", "#CC79A7", "#C9B400", "#56B4E9",
    "#B0306A", "#7B6FD6", "#8C613C", "#44AA99", "#7F8C2B", "#8A8F98",
    "#D6402B", "#3F51A3", "#6CBF43", "#A23BB5", "#D9A679", "#167C8C",
    "#F08A9B", "#B39DDB", "#A86F00", "#2E6B34", "#5F7C9B", "#E84393",
)  # fmt: skip
MOST_CLASSES = 100
MOST_DRAWN_CLASSES = len(CLASS_COLOURS)  # a file may have more, whose colours repeat
NO_CLASS = MOST_CLASSES  # of an unlabelled image, and where a typed formula has no value
# From low to high, for values. They are paints too, numbered after every class.
_RAMP = (
    "#6A4FB8", "#5560BC", "#3F73B8", "#2C86AB", "#20979A", "#25A884",
    "#45B86A", "#76C44F", "#A8C936", "#D3C522", "#F2B818",
)  # fmt: skip
_GREYS = "#141414", "#C4C4C4", "#787878"  # of the classes in turn, in black and white
_GREY_RAMP = 0.94, 0.08  # of values, from low to high
_SHADE_COUNT = 41
_FIRST_SHADE = NO_CLASS + 1
PAINT_COUNT = _FIRST_SHADE + _SHADE_COUNT  # of classes and values together
_FIRST_RING, _FIRST_MARKER = 1000, 2000
TONES = 64  # steps from the faintest to the fullest tint of a class's region


def _star(corners: int, radii: tuple[float, ...], degrees: float = 90) -> Array:
    angles = np.radians(degrees) + np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return np.resize(radii, corners)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


_ARM = np.array([(1.15, -0.42), (1.15, 0.42), (0.42, 0.42)])
_PLUS = np.vstack([_ARM @ np.linalg.matrix_power([[0, 1], [-1, 0]], k) for k in range(4)])

# Outlines of about equal area round the origin, with y upwards. The first is a unit circle.
SHAPES = (
    _star(24, (1.0,)),
    _star(4, (1.24,), 45),
    _star(3, (1.42,)),
    _star(4, (1.28,)),
    _star(3, (1.42,), 270),
    _PLUS,
    _star(10, (1.42, 0.7)),
    _star(5, (1.14,)),
    _star(3, (1.42,), 180),
    _star(8, (1.45, 0.62), 45),
    _star(3, (1.42,), 0),
    _star(6, (1.0,)) * (0.8, 1.3),
)


def shade(share: float) -> int:
    """The paint of a value that lies this far from the lowest to the highest."""
    return int(shades(np.array(share)))


def shades(shares: Array) -> Array:
    return _FIRST_SHADE + np.round(shares * (_SHADE_COUNT - 1)).astype(int)


def value_tones(shares: Array) -> Array:
    """For a field of values, which takes the tones after the classes'. NaN gets no colour."""
    steps = np.round(np.nan_to_num(shares) * (TONES - 1)).astype(int)
    return np.where(np.isnan(shares), NO_CLASS * TONES, _FIRST_SHADE * TONES + steps)


def _ramp(count: int) -> Array:
    """RGB from 0 to 1 at so many even steps of the scale of values."""
    stops, at = np.array([rgb(colour) for colour in _RAMP]), np.linspace(0, len(_RAMP) - 1, count)
    return np.column_stack([np.interp(at, range(len(stops)), channel) for channel in stops.T])


@cache
def _shade_colours() -> list[str]:
    return ["#" + bytes(row).hex() for row in np.round(255 * _ramp(_SHADE_COUNT)).astype(np.uint8)]


def marker_paints(label: int) -> tuple[int, int]:
    """For a marker, and for its ring. Crowded rings in pure ink would merge into black clumps."""
    return _FIRST_MARKER + label, _FIRST_RING + label


def class_colour(index: int) -> str:
    if index >= _FIRST_SHADE:
        return _shade_colours()[index - _FIRST_SHADE]
    return CLASS_COLOURS[index % len(CLASS_COLOURS)]


def class_shape(index: int) -> int:
    """An index into SHAPES. When they repeat, neighbours differ from the first time."""
    return 0 if index >= _FIRST_SHADE else (index + index // len(SHAPES)) % len(SHAPES)


@lru_cache(maxsize=1024)
def rgb(colour: str) -> Array:
    shares = np.array(list(bytes.fromhex(colour[1:]))) / 255
    shares.flags.writeable = False
    return shares


@dataclass(frozen=True)
class Theme:
    name: str
    window: str
    paper: str
    ink: str
    muted: str
    rule: str
    accent: str
    accent_wash: str
    alert: str
    alert_wash: str
    negative: str  # of a weight or a value; the accent is the positive
    success: str
    success_wash: str
    clay: str  # a solid surface where no class leads
    marker_gain: float  # how much brighter a marker is, to show on a dark region of its colour
    fullest_tint: float
    class_colours: tuple[str, ...] = ()  # a figure's own; an empty one stands for the usual
    is_monochrome: bool = False

    def class_colour(self, index: int) -> str:
        if index == NO_CLASS:
            grey = 0.6 * rgb(self.muted) + 0.4 * rgb(self.paper)
            return "#" + bytes(round(255 * channel) for channel in grey).hex()
        if self.is_monochrome and index >= _FIRST_SHADE:
            share = (index - _FIRST_SHADE) / (_SHADE_COUNT - 1)
            return "#" + f"{round(255 * np.interp(share, (0, 1), _GREY_RAMP)):02X}" * 3
        if self.is_monochrome:
            return _GREYS[index % len(_GREYS)]
        return "".join(self.class_colours[index : index + 1]) or class_colour(index)

    @lru_cache(maxsize=1024)  # noqa: B019  a theme is a small frozen value
    def colour(self, paint: int | str) -> str:
        """The colour of a class's index, of its marker or ring, or of one of this theme's roles."""
        if isinstance(paint, str):
            return getattr(self, paint)
        if paint < _FIRST_RING:
            return self.class_colour(paint)
        if self.is_monochrome:
            return self.class_colour(paint % _FIRST_RING) if paint >= _FIRST_MARKER else self.ink
        bright = (rgb(self.class_colour(paint % _FIRST_RING)) + 0.5) * (1 + self.marker_gain) - 0.5
        bright = bright.clip(min=0)  # a user's colour may be darker than any of ours
        bright /= max(1, bright.max())  # clipping each channel would change the hue
        mixed = bright if paint >= _FIRST_MARKER else 0.55 * bright + 0.45 * rgb(self.ink)
        return "#" + bytes(round(255 * channel) for channel in mixed).hex()


LIGHT = Theme(
    "light", window="#F1F3F6", paper="#FFFFFF", ink="#1B2230", muted="#5A6475", rule="#D9DEE6",
    accent="#4353C9", accent_wash="#E6E9FB", alert="#8A3B00", alert_wash="#FFF1DF",
    negative="#E2506F", success="#116B45", success_wash="#E2F4EA",
    clay="#F4F5F7", marker_gain=0.0, fullest_tint=0.40,
)  # fmt: skip
DARK = Theme(
    "dark", window="#101319", paper="#1A1E27", ink="#E9ECF2", muted="#9CA6B7", rule="#323947",
    accent="#9AA8FF", accent_wash="#2A3052", alert="#FFC98F", alert_wash="#3B2A16",
    negative="#FF8FA3", success="#7FDCAE", success_wash="#17352A",
    clay="#3C4556", marker_gain=0.18, fullest_tint=0.32,
)  # fmt: skip
PRINT = Theme(
    "bw", window="#F2F2F2", paper="#FFFFFF", ink="#000000", muted="#4A4A4A", rule="#A8A8A8",
    accent="#262626", accent_wash="#E8E8E8", alert="#000000", alert_wash="#F0F0F0",
    negative="#808080", success="#4A4A4A", success_wash="#EFEFEF",
    clay="#F5F5F5", marker_gain=0.0, fullest_tint=0.40, is_monochrome=True,
)  # fmt: skip


@lru_cache(maxsize=16)
def sheet_colours(theme: Theme) -> Array:
    """RGB from 0 to 1 for each paint of a class or a value, on a translucent sheet."""
    colours = 0.25 + 0.75 * np.array([rgb(theme.class_colour(n)) for n in range(PAINT_COUNT)])
    if theme.is_monochrome:
        colours[0], colours[1:_FIRST_SHADE] = 0.42, 0.93
    return colours


@lru_cache(maxsize=16)
def tone_table(theme: Theme, solid: bool = False) -> Array:
    """RGB from 0 to 1 for the tone `class * TONES + step`. A `solid` surface is more vivid."""
    if theme.is_monochrome:
        return _grey_tones(solid)
    # Even the faintest step is tinted, so that a region always shows which class wins it.
    share = np.linspace(0.07, theme.fullest_tint + 0.22 * solid, TONES)[None, :, None]
    ground = rgb(theme.clay if solid else theme.paper)
    colours = np.array([rgb(theme.class_colour(index)) for index in range(MOST_CLASSES)] + [ground])
    values = ground + (theme.fullest_tint + 0.1 + 0.16 * solid) * (_ramp(TONES) - ground)
    return np.vstack([(ground + share * (colours[:, None, :] - ground)).reshape(-1, 3), values])


def _grey_tones(solid: bool) -> Array:
    """The first class darkens with its lead and the others pale, so with two the grey follows f."""
    ends = np.tile((0.955, 1.0), (_FIRST_SHADE + 1, 1))
    ends[0], ends[NO_CLASS] = (0.72, 0.56) if solid else (0.89, 0.81), 1.0
    ends[_FIRST_SHADE] = (0.98, 0.45) if solid else (0.99, 0.62)
    return np.linspace(ends[:, 0], ends[:, 1], TONES, axis=1).reshape(-1, 1).repeat(3, axis=1)
