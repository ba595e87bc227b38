"""What every view has, and what every view of a picture does."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Generic, TypeVar

import numpy as np
from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent, QSinglePointEvent
from PySide6.QtWidgets import QWidget

from kvis.core.arrays import Array
from kvis.core.palette import Theme
from kvis.engine.engine import NO_MODEL
from kvis.engine.messages import ViewResult
from kvis.plots import Plot
from kvis.plots.marks import LegendEntry, Picture, Points
from kvis.plots.text import caption
from kvis.ui.state import AppState
from kvis.ui.tools import nearest
from kvis.ui.views.pairs import PairPicker
from kvis.ui.widgets import STRETCH, holding, row

Shown = TypeVar("Shown", bound=Picture)
_ARROWS: dict[int, tuple[int, int]] = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0)}
_ARROWS |= {Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


class View(QWidget):
    changed = Signal()  # its caption or legend may have
    wanted = Signal()  # it asks for a pane
    wants_beside = Signal(str)  # it asks for a pane for the view of this name, and keeps its own
    moved = Signal()  # its camera or its extent has

    def __init__(self, app: AppState, name: str, title: str) -> None:
        super().__init__()
        self.app, self.name, self._title = app, name, title
        self.group, self.pane = "", 1  # as for a plot
        self.takes: tuple[str, ...] = ("points",)
        self.buttons: list[QAction] = []  # for its pane's header
        self.footer: QWidget | None = None  # controls to go under it
        self.setAccessibleName(title)
        self.setMinimumSize(160, 70)

    @property
    def title(self) -> str:
        return self._title

    @property
    def theme(self) -> Theme:
        return self.app.appearance.theme

    @property
    def magnification(self) -> float:
        return self.app.appearance.magnification

    @property
    def is_offered(self) -> bool:
        return self.app.data.form in self.takes

    @property
    def caption(self) -> str:
        return ""

    @property
    def legend(self) -> tuple[LegendEntry, ...]:
        return ()

    @property
    def spare_legend(self) -> tuple[LegendEntry, ...]:
        """Entries that an edit may bring, for which the pane keeps room."""
        return ()

    def fit(self) -> None:
        """Show everything again, if the view can be moved."""

    def zoom(self, factor: float) -> None:
        """Come closer, if the view can."""


class PictureView(View, Generic[Shown]):
    """Receives a plot's pictures from the engine. A subclass draws them."""

    rings_selection = True  # if not, it has another way to show a large one
    shows_model = True  # if not, it stays bright while a change of model waits for Train

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot.name, plot.title)
        self.group, self.pane, self.takes = plot.group, plot.pane, plot.takes
        self._plot = plot
        self._pair = PairPicker(app) if plot.of_a_pair else None
        if self._pair:
            self.footer = holding(row(STRETCH, self._pair))
        self.picture: Shown | None = None
        self.result: ViewResult | None = None  # that the picture came with
        self.stale = False  # the model or the plot has failed since this picture
        self.is_dimmed = False  # the picture belongs to an earlier model or to other data
        self.ids: Array = np.empty(0, dtype=np.int64)  # of the points drawn
        self.pixels: Array = np.empty((0, 2))
        self.crowd: Points | None = None  # the same points, if some of them have no marker
        self._is_drawn = self._is_reported = False
        self._painting_time = 0.0
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        app.appearance.theme_changed.connect(self.redraw)
        app.pointer.pointed.connect(self.update)
        app.engine.switched.connect(self._forget)
        app.appearance.magnified.connect(self._follow_magnification)

    @property
    def title(self) -> str:
        return self._plot.title_for(self.app.data.form)

    @property
    def is_offered(self) -> bool:
        return self._plot.suits(self.app.data)

    @property
    def caption(self) -> str:
        if self.stale or not self.picture:
            return ""
        return caption(self.picture.caption, self.picture.advice)

    @property
    def legend(self) -> tuple[LegendEntry, ...]:
        return self.picture.legend if self.picture else ()

    @property
    def spare_legend(self) -> tuple[LegendEntry, ...]:
        return self.picture.spare_legend if self.picture else ()

    @property
    def area(self) -> tuple[float, float]:
        """In the picture's pixels, which a presentation magnifies."""
        times = self.magnification
        return self.width() / times, self.height() / times

    @property
    def ratio(self) -> float:
        """The screen's pixels for each of the picture's."""
        return self.devicePixelRatioF() * self.magnification

    def position(self, event: QSinglePointEvent) -> Array:
        return np.array([event.position().x(), event.position().y()]) / self.magnification

    @property
    def hint(self) -> str:
        """Words for the middle of the view, such as why there is no model."""
        if self.picture:
            return "" if self.stale else self.picture.hint
        return NO_MODEL if self.stale else ""

    @property
    def up_to_date(self) -> bool:
        return self._is_drawn or not self.isVisible()

    def set_footer(self, *parts: QWidget | int | None) -> None:
        self.footer = holding(row(*parts, *filter(None, [self._pair]), gap=6))

    def take(self, picture: Shown) -> None:
        self.picture = picture

    def redraw(self) -> None:
        """Ask for the picture to be drawn again. A view extends it to mark its canvas as dirty."""
        self._is_drawn = False
        self.update()

    @contextmanager
    def drawing(self) -> Iterator[None]:
        """A view draws its picture inside this block, and calls `_report` when it shows."""
        started, self._is_drawn = perf_counter(), True
        yield
        self._painting_time = perf_counter() - started

    def _report(self) -> None:
        if self.result and self._is_drawn and not self._is_reported:
            self._is_reported = True
            self.app.engine.report_painted(self.name, self._painting_time)

    def point_at(self, at: Array) -> int | None:
        row = nearest(self.pixels, at)
        return None if row is None else int(self.ids[row])

    def select_at(self, at: Array, event: QSinglePointEvent) -> None:
        """Shift adds to the selection."""
        point, adding = self.point_at(at), event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        kept = self.app.pointer.selection if adding else self.app.pointer.selection[:0]
        self.app.pointer.select(kept if point is None else np.union1d(kept, point))

    def receive(self) -> None:
        """Take the engine's newest picture, if that is another."""
        result = self.app.engine.snapshot.results.get(self.name)
        if result is None or result is self.result:
            return
        self.result, self.stale, self._is_reported = result, result.picture is None, False
        if result.picture:
            self.take(result.picture)  # type: ignore[arg-type]
            if self._pair:
                self._pair.refresh()
        self.is_dimmed = self._should_dim()
        self.changed.emit()
        self.redraw()
        if not self.isVisible():
            self.app.engine.report_painted(self.name, 0.0)

    def _should_dim(self) -> bool:
        if self.result is None:
            return False
        model, shown = self.app.experiment.model, self.result.settings
        is_other_model = self.shows_model and shown is not None and type(shown) is not type(model)
        is_late = self.app.engine.is_outdated(self.result.request.experiment)
        return self.stale or is_other_model or is_late

    def follow_age(self) -> None:
        if self._should_dim() != self.is_dimmed:
            self.is_dimmed = not self.is_dimmed
            self.redraw()

    def _forget(self) -> None:
        self.picture = self.result = None
        self.stale = self.is_dimmed = False
        self.ids, self.pixels, self.crowd = self.ids[:0], self.pixels[:0], None
        self.changed.emit()
        self.redraw()

    def _follow_magnification(self) -> None:
        self.resizeEvent(QResizeEvent(self.size(), self.size()))
        self.redraw()

    def leaveEvent(self, event: QEvent) -> None:
        self.app.pointer.hover(None)


def arrow(key: int) -> Array | None:
    """An arrow key as a step to the right and downwards."""
    return np.array(_ARROWS[key]) if key in _ARROWS else None
