"""The kinds of mark that a user can switch off, and a picture without them.

A `Line`, `Polygon`, `Surface` or `LegendEntry` names its kind, and `Plot.draw` removes the hidden
ones. What a picture lays out later, such as a formula or an arrow, its plot must leave out itself,
and name in `Picture.kinds`.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from kvis.core.errors import KvisError, quoted
from kvis.plots.marks import Map, Picture, Points, Scene

HIDEABLE = {
    "boundary": "Boundary",
    "margins": "Margins or tube",
    "slacks": "Slacks or residuals",
    "arrow": "Arrow w",
    "rings": "Rings",
    "crosses": "Crosses",
    "contours": "Contours",
    "shading": "Shading",
    "plane": "Plane",
    "sheet": "Lifted sheet",
    "net": "Net",
    "floor": "Floor",
    "legend": "Legend",
    "caption": "Caption",
    # Of the Mathematics view, the table of α and the result rows.
    "dual": "Dual problem and α",
    "gap": "Duality gap",
    "solver": "Solver's notes",
    "kernel": "φ and k in formulas",  # only with the linear kernel, where φ(x) = x
    "loss": "Loss",
    "bias": "Bias b",
    # Of the Gram matrix.
    "eigenvalues": "Eigenvalues and Mercer's test",
    "eigenfunctions": "Eigenfunctions",
    # Of a Gaussian process, of the random networks, and of the approximations of a kernel.
    "noise": "Band with noise",
    "process": "Gaussian process and histograms",
    "nystrom": "Nyström",
    "fastfood": "Fastfood",
    # Of partial dependence.
    "individual": "Single rows",
    # Of the Layers view.
    "later_layers": "Layers after the open one",
}
HIDDEN_AT_FIRST = ("net",)  # so add to `Viewpoint.hidden` with `switched`, and do not replace it
Shown = TypeVar("Shown", bound=Picture)


def switched(hidden: Iterable[str], kinds: Iterable[str], *, on: bool) -> tuple[str, ...]:
    """What is hidden once these kinds are switched on or off, in the order of HIDEABLE."""
    kinds = list(kinds)
    if unknown := [kind for kind in kinds if kind not in HIDEABLE]:
        raise KvisError(f"There is no mark {quoted(unknown[0])}; there are {', '.join(HIDEABLE)}.")
    after = set(hidden) - set(kinds) if on else {*hidden, *kinds}
    return tuple(kind for kind in HIDEABLE if kind in after)


def kinds_of(*pictures: Picture) -> tuple[str, ...]:
    """The kinds that these results of `Plot.draw` have, whether they are shown or hidden."""
    return tuple(kind for kind in HIDEABLE if any(kind in picture.kinds for picture in pictures))


def drawn_kinds(picture: Map | Scene) -> set[str]:
    """Those of which it holds at least one mark."""
    lines = picture.lines
    has: dict[str, Any] = {
        "rings": picture.points.support.any(),
        "crosses": picture.points.wrong.any(),
    }
    kinds = {line.kind for line in lines if line.kind and not np.isnan(line.places[:, 0]).all()}
    if isinstance(picture, Map):
        kinds |= {area.kind for area in picture.areas}
        has["shading"] = bool(picture.field)
    else:
        kinds |= {mark.kind for mark in (picture.surface, picture.isosurface) if mark}
        has |= {"plane": picture.has_plane, "floor": not picture.upright}
        has |= {"margins": bool(picture.margins), "net": bool(picture.surface and picture.origin)}
        has["shading"] = bool(picture.height_field) or "sheet" in kinds
    return (kinds | {kind for kind, is_there in has.items() if is_there}) - {""}


def without_hidden(picture: Shown, hidden: tuple[str, ...]) -> Shown:
    """A scene's floor and shading go when it is turned into geometry, by `Picture.hidden`."""

    def kept(marks: Iterable[Any]) -> tuple[Any, ...]:
        return tuple(mark for mark in marks if mark.kind not in hidden)

    kinds = {*picture.kinds, *(entry.kind for entry in picture.legend)}
    kinds |= {name for name in ("legend", "caption") if getattr(picture, name)}
    changes: dict[str, Any] = {
        name: () if "legend" in hidden else kept(getattr(picture, name))
        for name in ("legend", "spare_legend")
    }
    if "caption" in hidden:
        changes |= {"caption": "", "advice": ""}
    if isinstance(picture, Map | Scene):
        kinds |= drawn_kinds(picture)
        changes |= {"points": plainer(picture.points, hidden), "lines": kept(picture.lines)}
    if isinstance(picture, Map):
        changes["areas"] = kept(picture.areas)
        changes["field"] = None if "shading" in hidden else picture.field
    if isinstance(picture, Scene):
        changes["shadows"] = () if "floor" in hidden else kept(picture.shadows)
        for name in ("surface", "isosurface"):
            changes[name] = next(iter(kept(filter(None, [getattr(picture, name)]))), None)
        changes["has_plane"] = picture.has_plane and "plane" not in hidden
        changes["margins"] = () if "margins" in hidden else picture.margins
    return replace(picture, kinds=frozenset(kinds & set(HIDEABLE)), hidden=hidden, **changes)


def plainer(points: Points, hidden: tuple[str, ...]) -> Points:
    """Without their rings or their crosses, if those are hidden."""
    if "rings" in hidden:
        points = replace(points, support=np.zeros_like(points.support), bounded=None)
    return replace(points, wrong=np.zeros_like(points.wrong)) if "crosses" in hidden else points
