"""From values on a grid in space to the triangles of a surface, by marching cubes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.steps import check_cancelled
from kvis.plots.marks import Isosurface, Line, segments

NET_CELLS = 8  # a grid has a multiple of so many cells each way, so that the net lies on its nodes
_TINY = 1e-20  # of the largest value; it stays above 0 in single precision


@dataclass(frozen=True, eq=False)
class Shell:
    """The surface between the nodes of a cubic grid that are inside and those that are not."""

    places: Array  # (n, 3), in steps of the grid. Each lies on the edge between two nodes
    normals: Array  # (n, 3), likewise
    triangles: Array  # (m, 3) rows of `places`
    side: int  # nodes each way
    paint: int

    @classmethod
    def of(cls, inside: Array, gaps: Array, paint: int) -> Self | None:
        """`gaps` is how far each node's value is from the level, or NaN where it has no value.

        Values are taken to be linear along each edge (Lewiner et al. 2003, by scikit-image).
        None if the surface misses the grid.
        """
        from skimage.measure import marching_cubes

        check_cancelled()
        is_known = ~np.isnan(gaps)
        if inside[is_known].all() or not inside[is_known].any():
            return None
        sizes = np.abs(np.nan_to_num(gaps))
        sizes = np.maximum(sizes / (sizes.max() or 1), _TINY)
        places, triangles, normals, _ = marching_cubes(np.where(inside, sizes, -sizes), 0.0)
        shell = cls(places.astype(float), normals.astype(float), triangles, len(inside), paint)
        if is_known.all():
            return shell
        return shell.keeping(np.asarray(shell.at_ends(is_known).all(axis=(0, 2))))

    def at_ends(self, grid: Array) -> Array:
        """(2, m, 3): the grid's values at both ends of the edge of each triangle's corners."""
        ends = (grid[tuple(end(self.places).astype(int).T)] for end in (np.floor, np.ceil))
        return np.array([values[self.triangles] for values in ends])

    def keeping(self, triangles: Array) -> Self:
        """With only the marked triangles, and their corners."""
        used, corners = np.unique(self.triangles[triangles], return_inverse=True)
        places, normals = self.places[used], self.normals[used]
        return replace(self, places=places, normals=normals, triangles=corners.reshape(-1, 3))

    def within(self, bounds: Array) -> Array:
        """Its places, if the grid spans these bounds (3, 2)."""
        return bounds[:, 0] + self.places / (self.side - 1) * np.ptp(bounds, axis=1)

    def lines(self, bounds: Array) -> tuple[Line, Line]:
        """Where it meets the box's walls, and where evenly spaced planes inside the box cut it."""
        pairs = np.sort(self.triangles[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2).astype(np.int64))
        starts, ends = np.divmod(np.unique(pairs @ (len(self.places), 1)), len(self.places))
        at, last = self.places[starts], self.side - 1
        is_level = at == self.places[ends]
        on_wall = (is_level & (at % last == 0)).any(axis=1)
        on_net = (is_level & (at % (last // NET_CELLS) == 0)).any(axis=1) & ~on_wall
        places = self.within(bounds)
        rim, net = (segments(places[starts[own]], places[ends[own]]) for own in (on_wall, on_net))
        return (
            Line(rim, self.paint, 1.5, opacity=0.9, kind="boundary"),
            Line(net, self.paint, 0.8, opacity=0.3, kind="contours"),
        )


def class_shells(winners: Array, leads: Array) -> Iterator[Shell]:
    """Each border between two classes once, in the colour of the one that is more enclosed.

    That is the class with fewer nodes on the box's walls, so a ball has its own colour.
    """
    on_walls = np.ones(winners.shape, dtype=bool)
    on_walls[1:-1, 1:-1, 1:-1] = False
    present = np.unique(winners[~np.isnan(leads)])
    counts = np.array([(winners[on_walls] == label).sum() for label in present], dtype=float)
    # Of two classes that share the walls about evenly, the colour must not flicker in training.
    if len(present) == 2 and counts[0] > 0.5 * counts[1]:
        counts[0] = np.inf
    order = present[np.argsort(counts, kind="stable")].tolist()
    for place, label in enumerate(order[:-1]):
        shell = Shell.of(winners == label, leads, label)
        if shell and place:
            is_earlier = np.isin(shell.at_ends(winners), order[:place]).max(axis=0)
            shell = shell.keeping(~is_earlier.min(axis=1))
        if shell:
            yield shell


def joined(shells: list[Shell], bounds: Array, opacity: float) -> Isosurface | None:
    """As one mark, in the data's units."""
    if not any(len(shell.triangles) for shell in shells):
        return None
    counts = [len(shell.places) for shell in shells]
    firsts = np.cumsum([0, *counts[:-1]])
    return Isosurface(
        np.vstack([shell.within(bounds) for shell in shells]),
        np.vstack([shell.normals for shell in shells]),
        np.vstack([shell.triangles + first for shell, first in zip(shells, firsts, strict=True)]),
        np.repeat([shell.paint for shell in shells], counts),
        opacity,
    )
