"""Any flat picture but a map, as items in pixels."""

from kvis.plots.canvas import Blot, Drawing, Item, Size, corners
from kvis.plots.cells import lay_out_grid
from kvis.plots.graph import lay_out_charts
from kvis.plots.ledger import Ledger, lay_out_ledger
from kvis.plots.marks import Charts, Grid, Picture


def items_of(picture: Picture, size: Size) -> list[Item]:
    if isinstance(picture, Charts):
        lines, labels = lay_out_charts(picture, size)
        return [*lines, *labels]
    if isinstance(picture, Grid):
        patches, labels = lay_out_grid(picture, size)
        blots = (
            Blot(corners((p.left, p.top, p.width, p.height)), p.paint, p.opacity) for p in patches
        )
        return [*blots, *labels]
    if isinstance(picture, Ledger):
        return lay_out_ledger(picture, size)
    assert isinstance(picture, Drawing)
    return picture.items(size)
