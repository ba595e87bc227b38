"""A picture together with the way that it is looked at."""

from dataclasses import dataclass, field

from kvis.plots.camera import Camera
from kvis.plots.marks import Picture

FORMATS = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF document"}


@dataclass(frozen=True)
class Shot:
    title: str
    picture: Picture
    size: tuple[int, int] = (720, 540)  # logical pixels, with the title and the legend
    camera: Camera = field(default_factory=Camera)
    lifted: float = 1.0
