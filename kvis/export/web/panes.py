"""Each view of one model as the page shows it, in the light and in the dark theme."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from kvis.core.errors import KvisError
from kvis.core.palette import DARK, LIGHT, Theme
from kvis.export.composing import looking_at
from kvis.export.web.flat import Plotter
from kvis.export.web.scenes import boxes_of, scene_data, stages_of, still
from kvis.export.web.store import Json, Store
from kvis.export.web.svg import SvgCanvas
from kvis.export.web.tips import Tips
from kvis.export.wording import plot_named, renamed
from kvis.plots import items_of
from kvis.plots.context import PlotContext
from kvis.plots.extent import Graph
from kvis.plots.items import Size
from kvis.plots.legend import symbol_width
from kvis.plots.listing import Listing
from kvis.plots.markers import legend_parts
from kvis.plots.marks import Charts, LegendEntry, Map, Picture, Scene
from kvis.plots.table import TablePicture
from kvis.plots.text import UNTRAINED, caption
from kvis.project.layout import Layout

ROOM, PROJECT_ROOM = (930, 740), (1100, 740)  # for the panes, in a window of 1440 × 800
NO_MODEL = "No model has been trained yet."
_AROUND = 16, 96  # what a pane's margins, title and legend take of its width and its height
_LEAST_SIDE, _TALLEST = 90, 1.3  # pixels; the height of a scene's pane over its width
_NEEDS_APP = {"pad": "drawing needs the kvis app", "play": "playing needs the kvis app"}
_OF_THE_MODEL = "input", "input-3d", "lift", "surface", "bumps"


@dataclass(frozen=True)
class Pane:
    view: str
    column: int
    size: Size  # of its picture. The browser scales it to the room that it has

    @classmethod
    def all_of(cls, layout: Layout) -> list["Pane"]:
        """Where the panes leave height to spare, a scene, a gallery or a table takes some."""
        panes = []
        for view, (left, _, width, height) in layout.boxes(layout.size).items():
            if issubclass(plot_named(view).kind, Scene | Listing | TablePicture):
                height = max(height, min(height * ROOM[1] / layout.size[1], _TALLEST * width))
            width, height = np.maximum(_LEAST_SIDE, np.subtract((width, height), _AROUND)).tolist()
            panes.append(cls(view, int(left > 0), (width, height)))
        return panes

    def picture(self, context: PlotContext) -> Picture:
        plot = plot_named(self.view)
        try:
            picture = plot.draw(replace(context, detail=0) if plot.kind is Map else context)
            if isinstance(picture, Map):  # the coarse drawing gave the extent, which now grows
                equal_axes = picture.equal_axes and bool(picture.axes[1])  # a line has no height
                graph = Graph.of_map(self.size, picture.extent, equal_axes)
                fine = plot.draw(looking_at(context, graph.extent))
                assert isinstance(fine, Map)
                picture = replace(fine, equal_axes=equal_axes)
        except KvisError as error:
            return Picture(hint=str(error))
        if isinstance(picture, Listing) and picture.count_in(self.size) < len(picture.rows):
            return picture.first(picture.count_in(self.size))
        return picture

    def drawn(self, context: PlotContext, layout: Layout, store: Store, *, is_first: bool) -> Json:
        """Only a step's first frame gets a still picture of a scene, which is large."""
        edits, form = layout.figure, context.data.form
        picture = renamed(self.picture(context), edits.style.axis_names)
        whose = context.pinned if self.view.startswith("pinned-") and context.pinned else context
        tips = Tips(store, whose, self.view.removeprefix("pinned-") in _OF_THE_MODEL)
        entry: Json = {
            "title": plot_named(self.view).title_for(form),
            "caption": caption(picture.caption, _NEEDS_APP.get(self.view, "")),
            "hint": picture.hint.replace(UNTRAINED, NO_MODEL),
        }
        themes = [replace(theme, class_colours=edits.style.colours) for theme in (LIGHT, DARK)]
        stages = stages_of(picture) if isinstance(picture, Scene) else [picture]
        for theme in themes:
            legends = [[_legend_entry(one, theme, store) for one in each.legend] for each in stages]
            marks = store.json(self._marks(picture, store, theme, tips))
            entry[theme.name] = {"marks": marks, "legends": store.shared(legends)}
        if isinstance(picture, Scene):
            camera = layout.camera(self.view)
            boxes = boxes_of(picture, self.size)
            entry |= {"boxes": store.json(boxes), "camera": asdict(camera)}
            entry["caption"] = max((box["caption"] for box in boxes), key=len)  # to keep room for
            if is_first:
                stills = {t.name: still(picture, camera, self.size, store, t) for t in themes}
                entry["still"] = {name: store.json(markup) for name, markup in stills.items()}
        return entry

    def _marks(self, picture: Picture, store: Store, theme: Theme, tips: Tips) -> Json:
        if isinstance(picture, Map):
            return {"figures": [Plotter(store, theme, tips).of_map(picture, self.size)]}
        if isinstance(picture, Charts):
            return {"figures": list(Plotter(store, theme, tips).of_charts(picture, self.size))}
        if isinstance(picture, Scene):
            return {"scene": scene_data(picture, store, theme, tips)}
        canvas = SvgCanvas(theme, store)
        if type(picture) is not Picture:
            canvas.draw(items_of(picture, self.size))
        return {"drawing": canvas.markup((0, 0, *self.size))}


def _legend_entry(entry: LegendEntry, theme: Theme, store: Store) -> Json:
    canvas, width = SvgCanvas(theme), symbol_width(entry)
    canvas.shapes(canvas.markers(legend_parts(entry), np.array([(9, 9)]))[0])
    return store.shared(
        {"text": entry.text, "symbol": canvas.markup((0, 0, width, 18)), "width": width}
    )
