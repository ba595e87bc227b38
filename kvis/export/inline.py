"""A page as a matplotlib figure for the user's program. pyplot never knows of it."""

import io
from os import PathLike, fspath
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from kvis.core.steps import finish
from kvis.export.canvas import Canvas, outline_marked_text
from kvis.export.figure import draw_page, drawing, font_type
from kvis.export.page import PIXELS_PER_INCH, Page
from kvis.export.panel import Panel

_NOTEBOOK_SHARPNESS = 2  # pixels to one of the page, for dense screens


class InlineFigure(Figure):
    def savefig(self, fname: Any, **options: Any) -> None:
        """With the fonts that it was laid out for, whatever style the program has set."""
        name = fspath(fname) if isinstance(fname, str | PathLike) else ""
        options.setdefault("dpi", self.dpi)
        with drawing({"pdf.fonttype": font_type(self)}):
            if (options.get("format") or name.rpartition(".")[2]).lower() == "pdf":
                outline_marked_text(self)
            super().savefig(fname, **options)

    def get_tightbbox(self, *_: Any, **__: Any) -> Any:
        """Its margins are part of its layout, and its marks reach beyond their clipping boxes."""
        return self.bbox_inches.frozen()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=_NOTEBOOK_SHARPNESS * PIXELS_PER_INCH)
        width, height = (round(side * PIXELS_PER_INCH) for side in self.get_size_inches())
        return content.getvalue(), {"width": width, "height": height}

    def _ipython_display_(self) -> None:
        """Once pyplot is in use, its own formatter would take precedence over `_repr_png_`."""
        from IPython.display import display

        content, size = self._repr_png_()
        bundle = {"image/png": content, "text/plain": repr(self)}
        display(bundle, metadata={"image/png": size}, raw=True)

    def __repr__(self) -> str:
        return f"<Figure: {self.get_label()}>"


def inline_figure(page: Page, panels: list[Panel]) -> Figure:
    with drawing():
        canvas = Canvas(page.size, page.scale, page.theme, InlineFigure)
    figure = finish(draw_page(canvas, page, panels)).figure
    figure.set(dpi=page.size.per_inch, label=", ".join(panel.title for panel in panels))
    FigureCanvasAgg(figure)
    return figure
