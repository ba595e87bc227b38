"""The input space and charts as plotly figures, from the marks that the screen draws."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import Theme, class_shape, marker_paints, rgb
from kvis.export.fonts import printable
from kvis.export.web.store import Json, Store
from kvis.export.web.svg import SvgCanvas
from kvis.export.web.tips import Tips
from kvis.plots.axes import lay_out_charts, lay_out_map
from kvis.plots.extent import Graph, Ticks
from kvis.plots.items import Axes, Item, Mark, Markers, Polygon, Size
from kvis.plots.markers import looks
from kvis.plots.marks import Charts, Field, Line, Map, Paint
from kvis.plots.text import NAME_SIZE, TICK_SIZE, fitted, text_width

# For each of the palette's shapes, plotly's symbol, and its size at which the two are equal.
_SYMBOLS = (
    ("circle", 1.0), ("square", 0.88), ("triangle-up", 1.23), ("diamond", 0.98),
    ("triangle-down", 1.23), ("cross", 0.96), ("star", 1.01), ("pentagon", 1.14),
    ("triangle-left", 1.23), ("star-square", 0.93), ("triangle-right", 1.23), ("hexagon", 1.1),
)  # fmt: skip
_DRAWN, _READ = 8192, 10**8  # steps across a plot: of a line, and of one whose values are shown
_TICK_SIZE, _NAME_SIZE = TICK_SIZE + 1, NAME_SIZE + 1


def plain(text: str) -> str:
    """plotly reads tags such as <b> and entities such as &amp; in any text."""
    return escape(printable(text), quote=False)


class Plotter:
    def __init__(self, store: Store, theme: Theme, tips: Tips) -> None:
        self._store, self._theme, self._tips = store, theme, tips

    def of_map(self, picture: Map, size: Size) -> Json:
        graph = Graph.within(size, picture.extent, picture.equal_axes, picture.levels[1])
        [axes] = (item for item in lay_out_map(picture, graph) if isinstance(item, Axes))
        figure = self._figure(axes, picture.axes, keeps_shape=picture.equal_axes)
        for side in ("xaxis", "yaxis"):
            figure["layout"][side] |= {"showline": True, "mirror": True}
            figure["layout"][side] |= {"linecolor": self._theme.rule}
        return figure

    def of_charts(self, picture: Charts, size: Size) -> Iterator[Json]:
        for chart in picture.charts:
            share = size[0] / len(picture.charts), size[1]
            items = lay_out_charts(replace(picture, charts=(chart,)), share)
            axes = next(item for item in items if isinstance(item, Axes))
            notes = [item for note in chart.notes for item in note(axes.graph)]
            names = picture.across, chart.title
            figure = self._figure(axes, names, notes, chart.lines, keeps_shape=chart.square)
            if not chart.square:  # as on the screen, since a low chart has no room beside it
                layout, font = figure["layout"], {"size": _NAME_SIZE, "color": self._theme.ink}
                title = {"text": plain(chart.title), "font": font, "showarrow": False}
                place = {"xref": "x domain", "yref": "y domain", "x": 0.5, "y": 1, "yshift": 21}
                layout["yaxis"].pop("title", None)
                layout["annotations"] = [title | place | {"yanchor": "top"}]
                layout["margin"] |= {"t": 22, "l": layout["margin"]["l"] - 12}
            yield figure

    def _figure(
        self,
        axes: Axes,
        names: Sequence[str],
        notes: Sequence[Item] = (),
        read: Sequence[Line] = (),
        *,
        keeps_shape: bool,
    ) -> Json:
        """`notes` are in pixels. The lines in `read` show their values under the mouse."""
        graph, traces, images = axes.graph, list[Json](), list[Json]()
        layers: dict[str, list[Mark]] = {"below": [], "above": []}
        side = "below"
        for mark in axes.marks:
            if isinstance(mark, Line):
                traces.append(self._line(mark, graph, names if mark in read else ()))
            elif isinstance(mark, Polygon):
                traces.append(self._area(mark, graph))
            elif isinstance(mark, Markers):
                traces += self._markers(mark, graph)
                side = "above"
            elif isinstance(mark, Field):
                source = {"$": self._store.image(mark.colours(self._theme))}
                images.append(_image(source, mark.box, "below"))
            else:  # a density, or arrows and labels that are laid out in pixels
                layers[side].append(mark)
        for side, marks in layers.items():
            if (over := notes if side == "above" else ()) or marks:
                canvas = SvgCanvas(self._theme)
                canvas.draw([Axes(graph, marks), *over])
                source = {"$": self._store.drawing(canvas.markup(graph.box, "none"))}
                images.append(_image(source, graph.extent.box, side))
                keeps_shape = True
        return {
            "data": traces,
            "layout": self._layout(axes, names, keeps_shape) | {"images": images},
        }

    def _layout(self, axes: Axes, names: Sequence[str], keeps_shape: bool) -> Json:
        graph, (across, up) = axes.graph, names
        below, beside = axes.ticks.get("bottom", []), axes.ticks.get("left", [])
        x = self._axis(fitted(across, graph.width, _NAME_SIZE, 60), graph.extent[:2], below)
        y = self._axis(fitted(up, graph.height, _NAME_SIZE, 60), graph.extent[2:], beside)
        if keeps_shape:
            per_x, per_y = (graph.width, graph.height) / graph.extent.size
            y |= {"scaleanchor": "x", "scaleratio": per_y / per_x}
        widest = max((text_width(text, _TICK_SIZE) for _, text in beside), default=0)
        margin = {"l": max(48, widest + 28), "r": 12, "t": 6, "b": 40}
        layout: Json = {"xaxis": x, "yaxis": y, "margin": margin}
        if 0 < len(up) <= 2:  # a symbol such as x₂ is not turned, which a title always is
            title, place = (
                y.pop("title"),
                {"xref": "x domain", "yref": "y domain", "x": 0, "y": 0.5},
            )
            name = {"text": title["text"], "font": title["font"], "showarrow": False}
            layout["annotations"] = [name | place | {"xanchor": "left", "xshift": 2 - margin["l"]}]
        return layout

    def _axis(self, name: str, ends: Sequence[float], ticks: Ticks) -> Json:
        font = {"size": _NAME_SIZE, "color": self._theme.ink}
        return {
            "title": {"text": plain(name), "font": font, "standoff": 6},
            "type": "linear",
            "range": list(map(float, ends)),
            "tickvals": [value for value, _ in ticks],
            "ticktext": [plain(text) for _, text in ticks],
            "tickfont": {"size": _TICK_SIZE, "color": self._theme.muted},
            "tickangle": 0,
            "ticklabelstandoff": 3,
            "constrain": "domain",
            "fixedrange": True,
            "showgrid": False,
            "zeroline": False,
        }

    def _trace(self, places: Array, graph: Graph, steps: int, **look: object) -> Json:
        columns = zip("xy", graph.clamped(places).T, graph.extent.size.tolist(), strict=True)
        spots = {axis: self._store.numbers(along, size / steps) for axis, along, size in columns}
        return {"type": "scatter", "hoverinfo": "skip", **spots, **look}

    def _colour(self, paint: Paint, opacity: float = 1.0) -> str:
        red, green, blue = np.round(255 * rgb(self._theme.colour(paint))).astype(int)
        return f"rgba({red},{green},{blue},{opacity:.3g})"

    def _line(self, line: Line, graph: Graph, names: Sequence[str]) -> Json:
        dash = f"{4 * line.width:.3g}px,{3 * line.width:.3g}px" if line.dashed else "solid"
        colour = self._colour(line.paint, line.opacity)
        look = {"color": colour, "width": line.width, "dash": dash, "simplify": False}
        trace = self._trace(line.places, graph, _READ if names else _DRAWN, mode="lines", line=look)
        return trace | {"hoverinfo": "none", "names": list(names)} if names else trace

    def _area(self, area: Polygon, graph: Graph) -> Json:
        colour = self._colour(area.paint, area.opacity)
        return self._trace(
            area.outline, graph, _DRAWN, mode="none", fill="toself", fillcolor=colour
        )

    def _markers(self, markers: Markers, graph: Graph) -> Iterator[Json]:
        """Their bodies, and over those their rings and crosses, as in markers.py."""
        look, radius = looks(markers.styles), markers.radius
        colours = {n: [*map(self._colour, marker_paints(n))] for n in set(look.labels.tolist())}
        bodies, rings = np.reshape([colours[n] for n in look.labels.tolist()], (-1, 2)).T
        shapes = [_SYMBOLS[class_shape(label)] for label in look.labels.tolist()]
        sizes = np.array([size for _, size in shapes]) * np.where(look.hollow, 1.7, 2) * radius
        paper, opacities = self._theme.paper, np.where(look.faint, 0.25, 1)

        def trace(rows: Array, edge: Json, **marker: object) -> Json:
            def of_rows(values: Json) -> Json:
                return {
                    key: self._store.shared(v[rows].tolist()) if isinstance(v, np.ndarray) else v
                    for key, v in values.items()
                }

            marker = of_rows(marker | {"opacity": opacities}) | {"line": of_rows(edge)}
            return self._trace(markers.places[rows], graph, _READ, mode="markers", marker=marker)

        widths = np.where(look.hollow, 1.5, min(0.8, radius / 3.5))
        yield trace(
            np.ones(len(shapes), bool),
            {"color": np.where(look.hollow, bodies, paper), "width": widths},
            color=np.where(look.hollow, paper, bodies),
            symbol=np.array([name for name, _ in shapes]),
            size=sizes.round(2),
        ) | {"hoverinfo": "none", "tips": self._tips.of(markers.ids)}
        for dash, is_broken in (("solid", False), ("3px,3px", True)):
            if (rows := look.ringed & (look.broken == is_broken)).any():
                edge = {"color": rings, "width": min(1.3, radius / 3), "dash": dash}
                yield trace(rows, edge, color="rgba(0,0,0,0)", size=2.6 * radius + 3.2)
        if look.crossed.any():
            edge = {"color": self._theme.ink, "width": radius / 3}
            yield trace(look.crossed, edge, symbol="x-thin", size=1.6 * radius)


def _image(source: Json, box: Sequence[float], layer: str) -> Json:
    left, top, width, height = map(float, box)
    place = {"x": left, "y": top, "sizex": width, "sizey": -height, "xref": "x", "yref": "y"}
    return {"source": source, "layer": layer, "sizing": "stretch", **place}
