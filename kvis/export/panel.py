"""A picture with its title, its camera and its place on a page."""

import textwrap
from dataclasses import dataclass, field

from kvis.plots.box import caption_at, filling_height
from kvis.plots.camera import Camera
from kvis.plots.marks import Picture, Scene

CAPTION_SIZE, CAPTION_ROW = 11, 15  # pixels
_TITLE_AND_LEGEND = 56  # pixels, if each takes one row
_TIE = "\N{NO-BREAK SPACE}"


@dataclass(frozen=True)
class Panel:
    title: str
    picture: Picture
    size: tuple[float, float] = (720, 540)  # logical pixels, with the title and the legend
    camera: Camera = field(default_factory=Camera)
    lifted: float = 1.0
    corner: tuple[float, float] = (0, 0)
    caption_rows: int | None = None  # fixed in an animation, or the picture would jump

    def box_height(self, scene: Scene) -> float:
        """For the picture's usual room. Its real room depends on the caption, which gives this."""
        return filling_height(scene, (self.size[0], self.size[1] - _TITLE_AND_LEGEND))

    @property
    def caption(self) -> str:
        if isinstance(self.picture, Scene):
            return caption_at(self.picture, self.lifted, self.box_height(self.picture))
        return self.picture.caption

    @property
    def wrapped_caption(self) -> list[str]:
        width = max(10, int((self.size[0] - 20) / (0.56 * CAPTION_SIZE)))
        # Rows break between the caption's parts, unless a part is itself too long.
        parts = (p.replace(" ", _TIE) if len(p) < width else p for p in self.caption.split(" · "))
        text, most = " · ".join(parts), self.caption_rows
        rows = textwrap.wrap(text, width, max_lines=most, placeholder=" …", break_on_hyphens=False)
        return [row.replace(_TIE, " ").strip(" ·") for row in rows]
