"""Formulas as painter paths. matplotlib is slow, so each is typeset once, by a background job."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainterPath

from kvis.core.arrays import Array
from kvis.core.steps import at_once
from kvis.ui.views import painting

if TYPE_CHECKING:
    from kvis.ui.state import AppState


class Typesetter:
    def __init__(self, app: "AppState") -> None:
        self._app = app
        self._paths: dict[str, QPainterPath] = {}
        self.outlines: dict[str, list[Array]] = {}  # for the formulas that are ready

    def path(self, formula: str) -> QPainterPath:
        """The formula at a font size of 1. It is empty until `AppState.typeset` is emitted."""
        if formula not in self._paths:
            self._paths[formula] = QPainterPath()
            steps = at_once(partial(outlines_of, formula))
            self._app.start("", steps, partial(self.keep, formula), lane="previews")
        return self._paths[formula]

    def keep(self, formula: str, outlines: list[Array]) -> None:
        self.outlines[formula] = outlines
        path = self._paths[formula] = QPainterPath()
        path.setFillRule(Qt.FillRule.WindingFill)
        for outline in outlines:
            path.addPolygon(painting.polygon(outline))
        self._app.typeset.emit()


def outlines_of(formula: str) -> list[Array]:
    from kvis.export.formula import authored_outlines

    return authored_outlines(formula)
