"""Lays out any 2D picture but the input space for a size."""

from kvis.plots.axes import lay_out_charts
from kvis.plots.cells import lay_out_grid
from kvis.plots.images.gallery import Gallery
from kvis.plots.items import Drawing, Item, Size
from kvis.plots.marks import Charts, Grid, Picture
from kvis.plots.table import TablePicture, lay_out_table


def items_of(picture: Picture, size: Size) -> list[Item]:
    if isinstance(picture, Charts):
        return list(lay_out_charts(picture, size))
    if isinstance(picture, Grid):
        return list(lay_out_grid(picture, size))
    if isinstance(picture, Gallery):
        return list(picture.items(size, whole=True))
    if isinstance(picture, TablePicture):
        return lay_out_table(picture, size)
    assert isinstance(picture, Drawing)
    return picture.items(size)
