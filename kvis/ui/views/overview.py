"""The overview by t-SNE or PCA, in which a lasso selects points or images to label."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QMouseEvent, QPainter
from PySide6.QtWidgets import QMenu, QWidgetAction

from kvis.core.arrays import Array
from kvis.models.fitted import Fitted
from kvis.models.layered import Layered
from kvis.plots import Plot
from kvis.plots.items import Drawing, Item
from kvis.plots.marks import Picture
from kvis.plots.overview import OverviewMap, photo_of
from kvis.plots.shapes import border, tagged, thumbnail
from kvis.studies.overview import METHODS, Overview
from kvis.ui.form import Form
from kvis.ui.magnifying import keep_width
from kvis.ui.state import AppState
from kvis.ui.views.items import MOST_FRAMED, draw_items
from kvis.ui.views.lasso import Lasso
from kvis.ui.views.study import StudyView
from kvis.ui.widgets import STRETCH, Picker, action, attach_menu, button, holding, row, tip

_ENLARGED, _FRAMED = 80, 48  # pixels
_ASKS = "Press Run to map the pretrained network's features. That may download the network."


class OverviewView(StudyView):
    shows_model = rings_selection = False
    study: Overview

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot, Overview)
        self._lasso: Lasso | None = None
        self.method = Picker("Method", METHODS)
        self.method.setMinimumContentsLength(6)
        self.method.setToolTip(tip(Overview.declarations()["method"].help))
        self.method.activated.connect(self._choose_method)
        self.form = Form(app, lambda: self.study, self._set_study, rare=True)
        self.form.setContentsMargins(10, 8, 10, 8)
        self.form.setMinimumWidth(280)
        runner = button(self.toggle, "tile", with_text=True, size=14)
        keep_width(runner, 76, app)
        self.more = button(action(self, "Settings", self.form.refresh), "link", with_text=True)
        menu = QMenu(self.more)
        entry = QWidgetAction(menu)
        entry.setDefaultWidget(self.form)
        menu.addAction(entry)
        attach_menu(self.more, menu)
        self._commands = row(gap=4)
        self.footer = holding(row(runner, self.method, self.more, STRETCH, self._commands, gap=6))
        app.pointer.selected.connect(self.redraw)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def offer(self, label: QAction, *others: QAction) -> None:
        """What can be done with a selection. The first has a button, and all are in its menu."""
        labeller = button(label, "tile")
        self._commands.addWidget(labeller)
        label.visibleChanged.connect(lambda: labeller.setVisible(label.isVisible()))
        self.addActions([label, *others])
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    @property
    def _fitted(self) -> Fitted | None:
        """The model stays through edits, or each new label would start the map afresh."""
        snapshot = self.app.engine.snapshot
        is_own = snapshot.experiment.data.origin == self.app.data.origin
        return snapshot.fitted if is_own and snapshot.progress.state != "training" else None

    @property
    def _waits_for_model(self) -> bool:
        snapshot = self.app.engine.snapshot
        has_layers = snapshot.fitted and isinstance(snapshot.fitted.model, Layered)
        is_training = snapshot.progress.state == "training"
        return bool(has_layers and is_training and self.study.of == "features")

    @property
    def _asks_first(self) -> bool:
        """Opening a project must not load a network that it names."""
        return not self._fitted and self.study.uses_network(self.app.experiment.study_input)

    def _catch_up(self) -> None:
        if not self._asks_first:
            super()._catch_up()

    def take(self, picture: Picture) -> None:
        super().take(picture)
        self.method.choose(self.study.method)
        if self.is_offered and not (
            self.job or self._refusal or isinstance(self.picture, OverviewMap)
        ):
            if self._asks_first:
                self.picture = Drawing(hint=_ASKS)
            elif self._waits_for_model:
                self.picture = Drawing(hint="This is made when training ends or is paused.")

    def _choose_method(self) -> None:
        self._set_study(replace(self.study, method=self.method.currentData()), "", None)

    def lay_out(self) -> list[Item]:
        """Rings round a whole cluster would hide it, so the rest is faded instead."""
        selection = self.app.pointer.selection
        if not (isinstance(self.picture, OverviewMap) and len(selection) > MOST_FRAMED):
            return super().lay_out()
        count = tagged(np.array([48.0, 12.0]), f"{len(selection):,} selected", "accent")
        return self.veiled([*self.picture.with_selection(selection).items(self.area), *count])

    def draw_over(self, painter: QPainter) -> None:
        draw_items(painter, self._enlarged(), self.app)
        draw_items(painter, self._lasso.items if self._lasso else (), self.app)

    def _enlarged(self) -> Iterator[Item]:
        """A few selected images in their frames, and the one under the cursor above its place."""
        picture, pointer = self.picture, self.app.pointer
        if not (isinstance(picture, OverviewMap) and len(picture.rows) == len(self.ids)):
            return
        if (images := picture.images) is None:
            return

        def shown(at: int, middle: Array, side: int) -> list[Item]:
            photo, label = photo_of(images, picture.rows[at]), int(picture.points.labels[at])
            return thumbnail(middle, side, photo, label)

        framed = pointer.selection if len(pointer.selection) <= MOST_FRAMED else self.ids[:0]
        for at in np.flatnonzero(np.isin(self.ids, framed)).tolist():
            yield from shown(at, self.pixels[at], _FRAMED)
            x, y = self.pixels[at] - _FRAMED / 2 - 4
            yield border((x, y, _FRAMED + 8, _FRAMED + 8), "accent", 2)
        for at in np.flatnonzero(self.ids == pointer.hovered).tolist():
            half = _ENLARGED / 2 + 4
            middle = (self.pixels[at] - (0, half + 8)).clip(half, np.subtract(self.area, half))
            yield from shown(at, middle, _ENLARGED)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            adding = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._lasso = Lasso(self.app.pointer, self.position(event), adding=adding)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = self.position(event)
        self.app.pointer.hover(None if self._lasso else self.point_at(at))
        if self._lasso:
            self._lasso.reach(at)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        lasso, self._lasso = self._lasso, None
        if lasso and lasso.is_click:
            self.select_at(self.position(event), event)
        elif lasso:
            lasso.select(self.ids, self.pixels)
        self.update()
