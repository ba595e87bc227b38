"""The nodes at which a study records a model's predictions, so that they can be drawn later."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, grid_points, require
from kvis.core.palette import MOST_CLASSES
from kvis.core.steps import Steps

# From points to the winning classes and their leads, or else to zeros and the predicted values.
Decide = Callable[[Array], tuple[Array, Array]]
_MOST_NODES = 100_000


@dataclass(frozen=True, eq=False)
class PictureGrid:
    """Over the input space's plane. Along a line it has two equal rows, and by default none."""

    extent: tuple[float, float, float, float] = (0.0, 1.0, 0.0, 1.0)  # left, right, bottom, top
    shape: tuple[int, int] = (0, 0)  # rows, from the bottom up, and columns
    points_at: Callable[[Array], Array] = np.asarray  # from places on the plane to the data's rows

    @property
    def corners(self) -> Array:
        """As rows of the data. They tell one plane from another."""
        return self.points_at(grid_points(np.array(self.extent[:2]), np.array(self.extent[2:])))

    def blank(self, *models: int, has_classes: bool) -> dict[str, Array]:
        """A finding's arrays for so many models."""
        shape = *models, *self.shape
        arrays = {"extent": np.array(self.extent, float), "heights": np.full(shape, np.nan)}
        return arrays | ({"winners": np.zeros(shape, np.int8)} if has_classes else {})

    def recording(self, decide: Decide, arrays: dict[str, Array], *model: int) -> Steps[None]:
        """Fill in one model's part of those arrays."""
        xs = np.linspace(*self.extent[:2], self.shape[1])
        places = grid_points(xs, np.linspace(*self.extent[2:], self.shape[0]))
        winners, heights = np.zeros((2, len(places)))
        for some in blocks(len(places), 1, cells=512):
            winners[some], heights[some] = decide(self.points_at(places[some]))
            yield None
        heights[np.isinf(heights)] = np.nan
        arrays["heights"][model] = heights.reshape(self.shape)
        if "winners" in arrays:
            arrays["winners"][model] = winners.reshape(self.shape)


def thaw_grid(stored: SavedArrays, *models: int) -> dict[str, Array]:
    extent = stored.take("extent", float, 4)
    require((np.abs(extent) < 1e120).all() and (extent[::2] < extent[1::2]).all(), "extent")
    heights = stored.take("heights", float, *models, None, None, gaps=True)
    rows, columns = heights.shape[-2:]
    is_grid = min(rows, columns) >= 2 and rows * columns <= _MOST_NODES
    require((is_grid or rows == columns == 0) and not (np.abs(heights) > 1e300).any(), "heights")
    if not stored.has("winners"):
        return {"extent": extent, "heights": heights}
    winners = stored.take("winners", int, *heights.shape)
    require(((winners >= 0) & (winners < MOST_CLASSES)).all(), "winners")
    return {"extent": extent, "heights": heights, "winners": winners.astype(np.int8)}
