"""A step's panes, set side by side or stacked, and limited, so that each suits its picture.

The window, handouts, slides and web pages all use this one rule. Of the arrangements in which
every picture has a shape that suits it, it takes the one with the largest Σ share × log(area),
where a view's share is the part of the panes that the step's author gave it. If any shape would
do, that is the author's own arrangement.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kvis.plots.proportions import Proportions, proportions_of
from kvis.project import Project
from kvis.project.layout import Layout

Room = tuple[float, float]  # a width and a height, in logical pixels
AROUND = 64, 104  # what a pane's title, axes and legend take of its width and its height
_LEAST_PICTURE = 40
_REARRANGING = 0.12  # how much larger the pictures must become, for the panes to change places
_CRAMPING = 3  # the weight of a picture that is smaller than it can be read at
_EMPTINESS = 0.75  # the share of a picture's empty sides that does not count as its area
_SPLITS = [share / 100 for share in range(20, 81)]


@dataclass(frozen=True)
class _View:
    name: str
    share: float
    shape: Proportions

    def heights(self, width: float) -> tuple[float, float]:
        """The least and the most that suit a pane of this width."""
        picture = max(width - AROUND[0], _LEAST_PICTURE)
        return picture / self.shape.widest + AROUND[1], picture / self.shape.narrowest + AROUND[1]

    def score(self, width: float, height: float) -> float:
        width, height = (max(side, 1) for side in (width - AROUND[0], height - AROUND[1]))
        least = self.shape.least
        cramped = _CRAMPING * math.log(min(1, width / least[0], height / least[1]))
        empty = abs(math.log(width / height / self.shape.own)) if self.shape.own else 0
        return self.share * (math.log(width * height) + cramped - _EMPTINESS * empty)


Column = Sequence[_View]  # one view, or two from the top down


@dataclass(frozen=True)
class _Fit:
    score: float
    columns: Sequence[Column]
    widths: list[float]
    height: float
    tops: list[float]  # the height of each column's first pane


def shaped(project: Project, room: Room) -> Layout:
    """The project's layout, fitted for a figure. Its `size` is the part of the room in use."""
    layout = project.layout.suited_to(project.experiment.data.form)
    return fitted(layout, proportions(project, tuple(layout.boxes((1, 1)))), room)


def proportions(project: Project, views: Sequence[str]) -> dict[str, Proportions]:
    experiment, viewpoint = project.experiment, project.layout.viewpoint
    plane = viewpoint.plane or experiment.plane()
    return {view: proportions_of(view, experiment.data, plane, viewpoint.extent) for view in views}


def fitted(layout: Layout, shapes: Mapping[str, Proportions], room: Room) -> Layout:
    """With just the views of `shapes` open. Those that stay in their places keep their panes."""
    columns = _columns(layout, shapes)
    best = _best(columns, room)
    if best.columns is not columns:
        names = [view.name if view else "" for c in (*best.columns, ())[:2] for view in _two(c)]
        spare = (name for name in layout.panes if name not in shapes)
        layout = replace(layout, panes=tuple(name or next(spare) for name in names))
    size = max(1, math.floor(sum(best.widths))), max(1, math.floor(best.height))
    if layout.maximised is not None and len(shapes) == 1:
        return replace(layout, size=size)
    splits = [*layout.splits]
    splits[0] = best.widths[0] / sum(best.widths) if best.widths[1:] else splits[0]
    for column, top in zip(best.columns, best.tops, strict=True):
        if column[1:]:
            splits[1 + layout.panes.index(column[0].name) // 2] = top / best.height
    closed = tuple(place for place, name in enumerate(layout.panes) if name not in shapes)
    return replace(layout, splits=tuple(splits), size=size, closed=closed, maximised=None)


def picture_score(layout: Layout, shapes: Mapping[str, Proportions], room: Room) -> float:
    """The sum that `fitted` maximises, by which rooms can be compared."""
    return _best(_columns(layout, shapes), room).score


def open_views(layout: Layout) -> tuple[str, ...]:
    """As the window shows them, and so with the table of points."""
    if layout.maximised is not None:
        return (layout.panes[layout.maximised],)
    return tuple(name for place, name in enumerate(layout.panes) if place not in layout.closed)


def _best(columns: list[Column], room: Room) -> _Fit:
    own = max(_fits(columns, room), key=lambda fit: fit.score)
    others = (fit for other in _rearranged(columns) for fit in _fits(other, room))
    rival = max(others, key=lambda fit: fit.score, default=own)
    return rival if rival.score > own.score + _REARRANGING else own


def _two(column: Column) -> tuple[_View | None, ...]:
    return (*column, None, None)[:2]


def _columns(layout: Layout, shapes: Mapping[str, Proportions]) -> list[Column]:
    sides = [[name for name in layout.panes[at : at + 2] if name in shapes] for at in (0, 2)]
    across = (layout.splits[0], 1 - layout.splits[0]) if all(sides) else (1, 1)
    columns: list[Column] = []
    for names, width, top in zip(sides, across, layout.splits[1:], strict=True):
        shares = zip(names, (top, 1 - top) if names[1:] else (1,), strict=False)
        columns.append([_View(name, width * share, shapes[name]) for name, share in shares])
    return [column for column in columns if column]


def _rearranged(columns: list[Column]) -> list[list[Column]]:
    """The other ways to set two or three views, in the same order."""
    views = [view for column in columns for view in column]
    cuts = (1, 2) if len(views) in (2, 3) else ()
    return [[*filter(None, (views[:at], views[at:]))] for at in cuts if at != len(columns[0])]


def _fits(columns: Sequence[Column], room: Room) -> Iterator[_Fit]:
    for split in _SPLITS if columns[1:] else (1,):
        offered = list(zip(columns, (split * room[0], (1 - split) * room[0]), strict=False))
        tallest = (sum(view.heights(width)[1] for view in column) for column, width in offered)
        height = min(room[1], *tallest)
        widths = [min(width, _widest(column, height)) for column, width in offered]
        tops, score = [], 0.0
        for column, width in zip(columns, widths, strict=True):
            tops.append(top := _top(column, width, height))
            score += sum(map(_View.score, column, (width, width), (top, height - top)))
        yield _Fit(score, columns, widths, height, tops)


def _widest(column: Column, height: float) -> float:
    pictures = max(height - AROUND[1] * len(column), _LEAST_PICTURE)
    return AROUND[0] + pictures / sum(1 / view.shape.widest for view in column)


def _top(column: Column, width: float, height: float) -> float:
    """The height of the first pane: its share, as nearly as the shapes of both panes allow."""
    if not column[1:]:
        return height
    first, second = (view.heights(width) for view in column)
    wanted = height * column[0].share / (column[0].share + column[1].share)
    top = min(max(wanted, first[0], height - second[1]), first[1], height - second[0])
    return min(max(top, 0.1 * height), 0.9 * height)
