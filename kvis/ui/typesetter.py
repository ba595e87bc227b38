"""Formulas as painter paths. matplotlib is slow, so each is typeset once, by a background job."""

from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QPainterPath

from kvis.core.arrays import Array
from kvis.core.steps import at_once
from kvis.ui.jobs import Jobs
from kvis.ui.views import painting


class Typesetter(QObject):
    finished = Signal()  # a formula is ready

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self._jobs = jobs
        self._paths: dict[str, QPainterPath] = {}
        self.outlines: dict[str, list[Array]] = {}  # for the formulas that are ready

    def path(self, formula: str, *, is_authored: bool = False) -> QPainterPath:
        """The formula at a font size of 1. It is empty until `finished` is emitted."""
        if formula not in self._paths:
            self._paths[formula] = QPainterPath()
            steps = at_once(partial(outlines_of, formula, is_authored=is_authored))
            self._jobs.start("", steps, partial(self.keep, formula), queue="previews")
        return self._paths[formula]

    def keep(self, formula: str, outlines: list[Array]) -> None:
        self.outlines[formula] = outlines
        path = self._paths[formula] = QPainterPath()
        path.setFillRule(Qt.FillRule.WindingFill)
        for outline in outlines:
            path.addPolygon(painting.polygon(outline))
        self.finished.emit()


def outlines_of(formula: str, *, is_authored: bool) -> list[Array]:
    from kvis.export.typesetting import authored_outlines, outlines

    return authored_outlines(formula) if is_authored else outlines(formula)
