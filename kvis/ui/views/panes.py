"""The four panes, and which view each holds. A view is on screen at most once."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QApplication, QSplitter, QWidget

from kvis.data.dataset import Form
from kvis.plots import PLOTS, Plot
from kvis.plots.images.gallery import Gallery
from kvis.plots.table import TablePicture
from kvis.plots.volume import has_three_numbers
from kvis.project.layout import Layout
from kvis.studies import STUDIES
from kvis.ui.state import AppState
from kvis.ui.views.base import PictureView, View
from kvis.ui.views.columns import ColumnsView, DependenceView, ImportanceView, LoadingsView
from kvis.ui.views.compare import CompareView
from kvis.ui.views.flat import FlatView
from kvis.ui.views.footers import BeforeAfterView, BumpsView, MapsView, ProbeView
from kvis.ui.views.gallery import GalleryView
from kvis.ui.views.game import GameView, PlayView
from kvis.ui.views.input_3d import Input3dView
from kvis.ui.views.lift import LiftView
from kvis.ui.views.map import MapView
from kvis.ui.views.overview import OverviewView
from kvis.ui.views.pad import PadView, StepsView
from kvis.ui.views.pane import Pane
from kvis.ui.views.pinned import PinnedMap, PinnedScene
from kvis.ui.views.points import PointsView
from kvis.ui.views.random_networks import RandomNetworksView
from kvis.ui.views.scene import SceneView
from kvis.ui.views.study import StudyView
from kvis.ui.views.suspects import SuspectsView
from kvis.ui.views.table import TableView
from kvis.ui.views.tradeoff import TradeoffView
from kvis.ui.views.why import ConfusionView, WhyRowView
from kvis.ui.views.why_image import WhyImageView

_GAP, _LEAST_WIDTH = 8, 480
_WHOLE = 100_000  # a splitter takes sizes as proportions
_LEADERS = {"after-lift": "before-lift"}  # their cameras move together, as the pinned views' do


_SCENES = {"bumps": BumpsView, "input-3d": Input3dView}
_FLAT: dict[str, Callable[[AppState, Plot], View]] = {
    "confusion": ConfusionView,
    "why-row": WhyRowView,
    "probe": ProbeView,
    "tangent": ProbeView,
    "before-after": BeforeAfterView,
    "maps": MapsView,
    "random-networks": RandomNetworksView,
    "pad": PadView,
    "stages": StepsView,
    "game": GameView,
    "compare": CompareView,
    "play": PlayView,
    "roc": TradeoffView,
    "precision": TradeoffView,
    "importance": ImportanceView,
    "dependence": DependenceView,
    "weights": ColumnsView,
    "loadings": LoadingsView,
    "overview": OverviewView,
}
_STUDIES: dict[str, type[StudyView]] = {"why-image": WhyImageView, "suspects": SuspectsView}


def view_of(plot: Plot, app: AppState, made: Mapping[str, View]) -> View:
    leader = made.get(_LEADERS.get(plot.name, plot.name.removeprefix("pinned-")))
    if isinstance(leader, MapView):
        return PinnedMap(app, plot, leader)
    if isinstance(leader, SceneView):
        return PinnedScene(app, plot, leader)
    if plot.name in _FLAT:
        return _FLAT[plot.name](app, plot)
    if study := next((study for study in STUDIES if study.name == plot.name), None):
        return _STUDIES.get(plot.name, StudyView)(app, plot, study)
    if plot.is_scene:
        return _SCENES.get(plot.name, SceneView)(app, plot)
    if plot.kind is TablePicture:
        return TableView(app, plot)
    if plot.kind is Gallery:
        return GalleryView(app, plot)
    return FlatView(app, plot)


class Panes(QSplitter):
    rearranged = Signal()  # a view has come, gone or moved
    dragged = Signal()  # the user has moved a splitter

    def __init__(self, app: AppState) -> None:
        super().__init__(Qt.Orientation.Horizontal, handleWidth=_GAP, childrenCollapsible=False)
        self._app = app
        self.setMinimumWidth(_LEAST_WIDTH)  # or wide footers would push the window off the screen
        self.input = MapView(app, PLOTS[0])
        self.lift = LiftView(app, PLOTS[1])
        self.points = PointsView(app)
        self.views: dict[str, View] = {view.name: view for view in (self.input, self.lift)}
        for plot in PLOTS[2:]:
            self.views[plot.name] = view_of(plot, app, self.views)
        self.views[self.points.name] = self.points
        views = [*self.views.values()]
        # Sorted out once, as `isinstance` is slow on widgets and a drag asks at every move.
        self._picture_views = {view.name: view for view in views if isinstance(view, PictureView)}
        self._study_views = [view for view in views if isinstance(view, StudyView)]
        first = Layout()
        self._form: Form = "points"  # of the data that the panes were last suited to
        self._is_3d = False  # whether that data had just three features
        self.panes = [Pane(app, views, self.views[name]) for name in first.panes]
        for view in views:
            view.wanted.connect(self._reveal_sender)
            view.wants_beside.connect(self._reveal_beside)
            for part in filter(None, (view, view.footer)) if view.name not in first.panes else ():
                part.setParent(self.panes[1])  # until it is given a pane of its own
                part.hide()
        self.active = self.panes[0]  # the last to have had the focus
        self._maximised = False
        self._side = 0  # the empty width on the left of the panes, and on the right
        self._closed: set[Pane] = set()

        self._columns = []
        for panes in (self.panes[:2], self.panes[2:]):
            column = QSplitter(Qt.Orientation.Vertical, handleWidth=_GAP, childrenCollapsible=False)
            for pane in panes:
                column.addWidget(pane)
                pane.picked.connect(self._pick)
                pane.toggled.connect(self.toggle_maximised)
                pane.closed.connect(self.close_pane)
            self.addWidget(column)
            self._columns.append(column)
        for splitter in (self, *self._columns):
            splitter.splitterMoved.connect(self.dragged)
        self._split(first.splits)
        qt = QApplication.instance()
        assert isinstance(qt, QApplication)
        qt.focusChanged.connect(self._follow_focus)
        app.view_wanted.connect(lambda name: self.reveal(self.views[name]))
        # During a drag, a signal to each of the many views would take a millisecond every time.
        app.engine.drawn.connect(self._hand_out_pictures)
        app.engine.aged.connect(self._pass_on_age)
        app.dragged.connect(self._pass_on_drag)
        app.kind_changed.connect(self._follow_kind)
        app.source_changed.connect(self._follow_kind)
        self._follow_kind()
        if app.experiment.model.is_foreign:
            own = Layout.first_for_own(app.experiment)
            self.show_views(own.panes, own.splits, own.closed)

    def _hand_out_pictures(self) -> None:
        for name in self._app.engine.snapshot.results:
            if view := self._picture_views.get(name):
                view.receive()

    def _pass_on_age(self) -> None:
        for view in self._picture_views.values():
            view.follow_age()

    def _pass_on_drag(self) -> None:
        """The first move was an edit, which all views have followed."""
        shown = [pane.view for pane in self.panes]
        for view in self._study_views:
            if view.job or view in shown:
                view.follow_edit()

    @property
    def shown(self) -> list[Pane]:
        if self._maximised:
            return [self.active]
        return [pane for pane in self.panes if pane not in self._closed]

    @property
    def pictures(self) -> list[PictureView[Any]]:
        """The views on screen that show a picture."""
        return [pane.view for pane in self.shown if isinstance(pane.view, PictureView)]

    @property
    def _size(self) -> tuple[int, int]:
        top = max(c.contentsMargins().top() for c in self._columns if not c.isHidden())
        return self.width() - 2 * self._side, self.height() - 2 * top

    def arrangement(self) -> Layout:
        request = self._app.engine.request
        return Layout(
            tuple(pane.view.name for pane in self.panes),
            self._measured_splits(),
            self.panes.index(self.active) if self._maximised else None,
            self._size,
            {name: view.camera for name, view in self.views.items() if isinstance(view, SceneView)},
            self.lift.lifted,
            request.viewpoint,
            dict(request.findings),
            request.pin,
            tuple(sorted(map(self.panes.index, self._closed))),
            self._app.document.storage.figure,
            rows=self.points.listing.query,
        )

    def show_views(
        self, names: tuple[str, ...], splits: tuple[float, ...], closed: tuple[int, ...] = ()
    ) -> None:
        self._maximised, self._closed = False, {self.panes[place] for place in closed}
        for pane, name in zip(self.panes, names, strict=True):
            self.place(pane, self.views[name])
        self._splits = splits
        self._show()

    def rearrange(self, layout: Layout) -> None:
        """Move the views and the splitters, and leave the focus where it is."""
        closed = {self.panes[place] for place in layout.closed}
        if layout.panes != tuple(pane.view.name for pane in self.panes) or closed != self._closed:
            focused = self.window().focusWidget()
            self.show_views(layout.panes, layout.splits, layout.closed)
            (focused if focused and focused.isVisible() else self.shown[0].view).setFocus()
        self._split(layout.splits)

    def limit(self, size: tuple[int, int] | None) -> None:
        """Keep the panes to this size, in the middle of their room; with None, they fill it."""
        room, shown = self.contentsRect(), [c for c in self._columns if not c.isHidden()]
        width, height = size or (room.width(), room.height())
        side, top = max(0, room.width() - width) // 2, max(0, room.height() - height) // 2
        splits = self._measured_splits()
        for column in shown:
            column.setContentsMargins(
                *(side * (column is shown[0]), top), *(side * (column is shown[-1]), top)
            )
        if side != self._side:
            self._side = side
            self._split(splits)

    def close_pane(self, pane: Pane) -> None:
        if len(self._closed | {pane}) < len(self.panes):
            self._splits = self._measured_splits()
            self._closed.add(pane)
            self._maximised = False
            self._show()

    def open_panes(self) -> None:
        self.show_views(tuple(pane.view.name for pane in self.panes), self._measured_splits())

    def arrange(self, layout: Layout) -> None:
        layout = layout.suited_to(self._app.experiment.data.form)
        self._app.engine.request.findings.clear()
        self._app.engine.request.findings.update(layout.findings)
        self._app.engine.ask(pin=layout.pin)
        for view in self.views.values():
            if isinstance(view, StudyView):
                view.follow_project()
        self.show_views(layout.panes, layout.splits, layout.closed)
        for name, view in self.views.items():
            if isinstance(view, SceneView) and not isinstance(view, PinnedScene):
                view.set_camera(layout.camera(name))
        self.lift.set_lifted(layout.lifted)
        viewpoint = layout.viewpoint
        self._app.engine.ask(viewpoint=replace(viewpoint, plane=viewpoint.plane or self._app.plane))
        self.points.listing.ask(layout.rows)
        self._app.refit_wanted.emit()
        if viewpoint.extent and self.input.is_offered:
            self.input.show_extent(viewpoint.extent)
        self.shown[0].view.setFocus()
        if layout.maximised is not None:
            self.toggle_maximised(self.panes[layout.maximised])

    def _split(self, splits: tuple[float, ...]) -> None:
        self._splits = splits
        side = self._side / max(1, self.contentsRect().width() - _GAP)  # it is part of a column
        shares = side + splits[0] * (1 - 2 * side), *splits[1:]
        for splitter, share in zip((self, *self._columns), shares, strict=True):
            splitter.setSizes([round(_WHOLE * share), round(_WHOLE * (1 - share))])

    def _measured_splits(self) -> tuple[float, ...]:
        """A splitter with a side out of sight keeps its last share."""
        sizes = [splitter.sizes() for splitter in (self, *self._columns)]
        sizes[0] = [max(0, size - self._side) for size in sizes[0]]
        return tuple(
            first / (first + second) if first and second else share
            for (first, second), share in zip(sizes, self._splits, strict=True)
        )

    def place(self, pane: Pane, view: View) -> None:
        if view is not pane.view:
            other = next((other for other in self.panes if other.view is view), None)
            displaced = pane.release()
            if other:
                other.release()
                other.hold(displaced)
            pane.hold(view)
            self._ask()
        view.setFocus()

    def _pick(self, pane: Pane, view: View) -> None:
        """The views of the lab and the studies cannot be read in less than half a column."""
        self.place(pane, view)
        if view.group and not self._maximised:
            side, is_lower = divmod(self.panes.index(pane), 2)
            splits = [*self._measured_splits()]
            splits[1 + side] = (min if is_lower else max)(splits[1 + side], 0.5)
            self._split(tuple(splits))
        self.rearranged.emit()

    def reveal(self, view: View) -> None:
        if not view.is_offered:
            return
        pane = next((pane for pane in self.panes if pane.view is view), self.panes[view.pane])
        if pane in self._closed and not self._maximised:
            self._splits = self._measured_splits()
            self._closed.remove(pane)
            self._show()
        self.place(self.active if self._maximised else pane, view)
        self.rearranged.emit()

    def toggle_maximised(self, pane: Pane) -> None:
        self._splits = self._measured_splits()
        self.active, self._maximised = pane, not self._maximised
        self._show()
        pane.view.setFocus()

    def _show(self) -> None:
        shown = self.shown
        for pane in self.panes:
            pane.setVisible(pane in shown)
            pane.show_maximised(self._maximised)
        for column in self._columns:
            column.setVisible(any(map(column.isAncestorOf, shown)))
        self._split(self._splits)
        self.active = self.active if self.active in shown else shown[0]
        self._ask()
        self.rearranged.emit()

    def _ask(self) -> None:
        for view in self.pictures:
            if isinstance(view, ProbeView):
                view.other_way.setVisible(self.input in self.pictures)
        self._app.engine.ask(plots=tuple(view.name for view in self.pictures))

    def _follow_kind(self) -> None:
        now = replace(self.arrangement(), splits=self._splits)
        before, self._form = self._form, self._app.data.form
        was_3d, self._is_3d = self._is_3d, has_three_numbers(self._app.data)
        if (before, was_3d) == (self._form, self._is_3d) and self.views["input-3d"].is_offered:
            suited = now
        else:
            suited = now.flat().suited_to(self._form, after=before)
            suited = suited.in_3d() if self._is_3d else suited
        if suited is not now:
            with self._app.engine.together():
                self.show_views(suited.panes, suited.splits, suited.closed)
                self._app.engine.look(pair=suited.viewpoint.pair)
        self._ask()

    def _reveal_sender(self) -> None:
        view = self.sender()
        assert isinstance(view, View)
        self.reveal(view)

    def _reveal_beside(self, name: str) -> None:
        """It never takes the sender's pane, and spares the views that lead to one another."""
        view, kept = self.views[name], ("input", "confusion", "why-row", self.points.name)
        if self._maximised:
            self.toggle_maximised(self.active)
        if all(pane.view is not view for pane in self.panes):
            others = [pane for pane in self.panes if pane.view is not self.sender()]
            spare = [pane for pane in others if pane.view.name not in kept] or others
            self._pick(spare[0] if name == "input" else spare[-1], view)
        self.reveal(view)

    def _follow_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        for pane in self.panes:
            if any(part and pane.isAncestorOf(part) for part in (old, new)):
                pane.update()
        if new and not self._maximised:
            self.active = next((p for p in self.panes if p.isAncestorOf(new)), self.active)
