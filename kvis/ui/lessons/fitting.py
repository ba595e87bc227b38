"""Keeps the panes of a lesson's step in shapes that suit their pictures, at any size."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from PySide6.QtCore import QEvent, QObject, Qt

from kvis.lessons.shaping import fitted, open_views, proportions
from kvis.project import Project
from kvis.project.layout import Layout
from kvis.ui.lessons.controller import LessonController
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes

_RESIZES = QEvent.Type.Resize, QEvent.Type.ContentsRectChange, QEvent.Type.Show


class PaneFitter(QObject):
    """The user's own work and the editor are left alone, and so is a splitter that was dragged."""

    def __init__(self, app: AppState, lessons: LessonController, panes: Panes) -> None:
        super().__init__(panes)
        self._app, self._lessons, self._panes = app, lessons, panes
        self._dragged = WeakKeyDictionary[Project, Layout]()
        self._is_fitting = False
        panes.installEventFilter(self)
        # Later, as a step that is being opened has yet to maximise its pane.
        panes.rearranged.connect(self.fit, Qt.ConnectionType.QueuedConnection)
        panes.dragged.connect(self._follow_drag)
        lessons.restart.triggered.connect(self._follow_restart)
        app.appearance.magnified.connect(self.fit)

    @property
    def _project(self) -> Project | None:
        step, on_show = self._lessons.step, self._lessons.on_show
        return (
            on_show if step and step.project is on_show and not self._lessons.is_editing else None
        )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _RESIZES:
            self.fit()
        return False

    def _follow_drag(self) -> None:
        if project := self._project:
            self._dragged[project] = self._panes.arrangement()

    def _follow_restart(self) -> None:
        if (project := self._project) and self._dragged.pop(project, None):
            self.fit()

    def fit(self) -> None:
        if self._is_fitting:
            return
        project, panes = self._project, self._panes
        if not project:
            panes.limit(None)
            return
        now, times = panes.arrangement(), self._app.appearance.magnification
        views, room = open_views(now), panes.contentsRect()
        # Starting from the step's own layout, the result does not depend on earlier sizes.
        base = project.layout if open_views(project.layout) == views else now
        dragged = self._dragged.get(project)
        is_same_data = self._app.data.origin == project.experiment.data.origin
        shapes = proportions(project if is_same_data else Project(self._app.experiment), views)
        best = fitted(base, shapes, (room.width() / times, room.height() / times))
        if dragged and open_views(dragged) == views:
            best = replace(dragged, size=best.size)
        self._is_fitting = True
        try:
            panes.limit((round(best.size[0] * times), round(best.size[1] * times)))
            if now.maximised is None:
                with self._app.engine.together():
                    panes.rearrange(best)
        finally:
            self._is_fitting = False
