"""The panel of each view of a page: its picture, drawn for the room that its text leaves."""

from dataclasses import replace

from kvis.export.fitting import Plots, line_scale, marker_scale, wanted_extent, with_best_side
from kvis.export.page import ALL, Page
from kvis.export.panel import Panel, picture_size
from kvis.export.wording import (
    axis_names,
    lead_of,
    own_caption_of,
    plot_named,
    renamed,
    restyled,
    title_of,
)
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent, Graph
from kvis.plots.items import Size
from kvis.plots.legend import beside_input
from kvis.plots.listing import Listing
from kvis.plots.marks import Map, Picture, Scene

_SCENE_SHAPE = 1.35  # a 3D view makes little use of more width than this, against its height


def make_panel(page: Page, view: str, caption_rows: int | None = None) -> Panel:
    return finished(page, _fitted(page, view, caption_rows))


def _fitted(page: Page, view: str, caption_rows: int | None) -> Panel:
    context, plot = view_context(page, page.context), plot_named(view)
    panel = _placed(page, view, context, caption_rows)
    picture = first_picture(page, view, context)
    if (
        isinstance(picture, Scene)
        and {"input", "input-3d"} & set(page.boxes)
        and view != "input-3d"
    ):
        own, spare = beside_input(picture.legend), beside_input(picture.spare_legend)
        picture = replace(picture, legend=own, spare_legend=spare)
    panel = replace(panel, picture=picture)
    if isinstance(picture, Listing):
        return _cut_to_fit(panel, picture)
    if isinstance(picture, Scene) and panel.role == "figure":
        return with_best_side(panel, _scene_merit, lambda room: _SCENE_SHAPE * room[1])
    if not isinstance(picture, Map):
        return panel
    # The first, coarse drawing gave the caption and legend. Now fill the space that they leave.
    if not page.edits:
        extent = Graph.of_map(picture_size(panel), picture.extent, picture.equal_axes).extent
        return replace(panel, picture=plot.draw(looking_at(context, extent)))
    plots = Plots(picture.extent, picture.equal_axes, picture.levels[1])
    if panel.role == "figure":
        panel = with_best_side(panel, plots.merit, plots.width)
    graph = plots.graph(picture_size(panel))
    final = map_picture(page, view, context, graph.extent)
    # The room is for these.
    words = {name: getattr(picture, name) for name in ("legend", "spare_legend", "caption")}
    final = replace(final, **words)
    return replace(panel, picture=final, graph=graph)


def view_context(page: Page, context: PlotContext) -> PlotContext:
    # A view may draw in another (the probe in the input space), so list all that are open.
    views = *page.boxes, *page.layout.boxes(page.layout.size)
    return replace(restyled(context, page.style) if page.edits else context, views=views)


def first_picture(page: Page, view: str, context: PlotContext) -> Picture:
    """A map is coarse as yet, and in a figure it has the extent that it should at least show."""
    plot = plot_named(view)
    if plot.kind is not Map:
        return plot.draw(context)
    coarse = replace(context, detail=0)
    if not page.edits:
        return plot.draw(coarse)
    natural = plot.draw(looking_at(coarse, None))
    assert isinstance(natural, Map)
    return map_picture(page, view, coarse, wanted_extent(context, natural))


def map_picture(page: Page, view: str, context: PlotContext, extent: Extent) -> Map:
    picture = plot_named(view).draw(looking_at(context, extent))
    assert isinstance(picture, Map)
    is_stretched = page.style.stretched or not picture.axes[1]  # a line has no shape to keep
    return replace(picture, equal_axes=picture.equal_axes and not is_stretched)


def looking_at(context: PlotContext, extent: Extent | None) -> PlotContext:
    return replace(context, viewpoint=replace(context.viewpoint, extent=extent))


def finished(page: Page, panel: Panel) -> Panel:
    """With the user's names for its axes, and markers that suit its size.

    Larger text makes each logical pixel larger, which markers and lines must not follow.
    """
    if not page.edits:
        return panel
    picture, graph, style = panel.picture, panel.graph, page.style
    markers, lines, zoom = 1.0, 1.0, style.text_scale
    if isinstance(picture, Map | Scene):
        width, height = graph.box[2:] if graph else picture_size(panel)
        pixels = graph.to_pixels(picture.points.places) * zoom if graph else None
        size = width * zoom, height * zoom
        markers, lines = marker_scale(picture.points, size, pixels), line_scale(size)
    panel = replace(panel, picture=renamed(picture, style.axis_names), axes=axis_names(picture))
    return replace(panel, marker_scale=markers * style.marker_scale / zoom, line_scale=lines / zoom)


def _placed(page: Page, view: str, context: PlotContext, caption_rows: int | None) -> Panel:
    """A view by itself carries the figure's title and caption. Several share a heading."""
    title, layout = plot_named(view).title_for(context.data.form), page.layout
    left, top, width, height = page.boxes[view]
    look = layout.camera(view), layout.lifted
    panel = Panel(title, Picture(), (width, height), *look, (left, top), caption_rows, view=view)
    panel = replace(panel, keeps_spare=caption_rows is not None)
    if not page.edits:
        return panel
    wording = own_caption_of(page)
    if len(page.boxes) == 1:
        lead = lead_of(context, view, title_of(page))
        return replace(panel, title=title_of(page), role="figure", lead=lead, wording=wording)
    heading = Panel(title_of(page), Picture(), page.area, role="figure", wording=wording)
    heading = replace(heading, lead=lead_of(context, ALL, heading.title))
    start = heading.surround.box[1]
    if page.size.scale:  # its text is large, and would leave a small pane no picture
        layout = replace(layout, splits=tuple(min(0.6, max(0.4, share)) for share in layout.splits))
    left, top, width, height = layout.boxes((page.area[0], max(1, page.area[1] - start)))[view]
    is_first = view == next(iter(page.boxes))
    panel = replace(panel, size=(width, height), corner=(left, top + start))
    return replace(panel, heading=heading if is_first else None)


def _scene_merit(room: Size) -> float:
    return min(room[0], _SCENE_SHAPE * room[1]) * room[1]


def _cut_to_fit(panel: Panel, listing: Listing) -> Panel:
    """The caption that says so takes room too, so the cells are counted twice."""

    def showing(count: int) -> Panel:
        return replace(panel, picture=listing.first(count))

    def fitting(panel: Panel) -> int:
        return listing.count_in(picture_size(panel))

    count = len(listing.rows)
    return panel if fitting(panel) == count else showing(fitting(showing(count)))
