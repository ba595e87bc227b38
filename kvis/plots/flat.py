"""Any flat picture but a map, as items in pixels."""

from collections.abc import Iterator
from itertools import product

from kvis.plots.cells import Patch, lay_out_grid
from kvis.plots.graph import lay_out_charts
from kvis.plots.images.gallery import Gallery
from kvis.plots.items import Drawing, Hotspot, Item, Polygon, Size, corners
from kvis.plots.marks import Charts, Grid, Line, Picture
from kvis.plots.table import TablePicture, lay_out_table


def items_of(picture: Picture, size: Size) -> list[Item]:
    if isinstance(picture, Charts):
        lines, labels = lay_out_charts(picture, size)
        return [*lines, *labels]
    if isinstance(picture, Grid):
        patches, labels = lay_out_grid(picture, size)
        blots = (
            Polygon(corners((p.left, p.top, p.width, p.height)), p.paint, p.opacity)
            for p in patches
        )
        return [*blots, *labels, *_cell_spots(picture, patches)]
    if isinstance(picture, Gallery):
        return list(picture.items(size, whole=True))
    if isinstance(picture, TablePicture):
        return lay_out_table(picture, size)
    assert isinstance(picture, Drawing)
    return picture.items(size)


def _cell_spots(grid: Grid, patches: list[Patch]) -> Iterator[Item]:
    for cell, patch in zip(product(grid.labels, grid.labels), patches, strict=False):
        box, picked = (patch.left, patch.top, patch.width, patch.height), cell == grid.picked
        if picked:
            yield Line(corners(box), width=2)
        yield Hotspot(
            box, "Click to see these in the gallery.", looks={"cell": None if picked else cell}
        )
