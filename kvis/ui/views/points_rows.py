"""What the table of points lists. It asks the model, and sorts and filters, on other threads."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from kvis.core.arrays import Array, is_among
from kvis.core.errors import KvisError
from kvis.core.steps import at_once
from kvis.engine.experiment import Experiment
from kvis.engine.jobs import Job
from kvis.models.fitted import Fitted
from kvis.plots.rows.columns import Column, table_columns
from kvis.plots.rows.query import RowQuery, listed_rows
from kvis.plots.rows.verdicts import Verdicts
from kvis.ui.state import AppState

MANY_ROWS = 20_000  # of more, only those in sight are scored unless the query needs all


class TableRows(QObject):
    changed = Signal()

    def __init__(self, app: AppState, parent: QObject) -> None:
        super().__init__(parent)
        self._app, self.experiment, self.query = app, app.experiment, RowQuery()
        self.rows: Array | None = None  # as listed; None for all, in their own order
        self.verdicts, self.trouble = Verdicts(), ""
        self.columns: list[Column] = []
        self.is_shown = False  # while it is not, nothing is computed
        self._in_sight = np.empty(0, np.int64)
        self._scored: tuple[Experiment, Fitted] | None = None  # that the verdicts are of
        self._scoring: tuple[Job, Experiment, Fitted, Array | None] | None = None
        self._sorting: Job | None = None
        self._cell: tuple[int, int] | None = None
        app.edited.connect(self._follow_edit)
        app.dragged.connect(self._follow_drag)
        app.engine.published.connect(self._score)
        app.engine.looked.connect(self._follow_cell)
        app.jobs.progressed.connect(self._notice_stop)

    @property
    def cell(self) -> tuple[int, int] | None:
        """Of the confusion matrix, whose rows alone are listed."""
        cell, data = self._app.engine.request.viewpoint.cell, self.experiment.data
        return cell if cell and data.form == "points" and max(cell) < len(data.classes) else None

    @property
    def is_stale(self) -> bool:
        """Whether the verdicts are of an earlier model."""
        return self._scored is None or self._app.engine.is_outdated(self._scored[0])

    @property
    def is_busy(self) -> bool:
        return bool(self._sorting or (self._needs_all and self._scoring))

    @property
    def lacks_verdicts(self) -> bool:
        """Whether the rows wait for predictions, to be sorted or filtered by them."""
        is_partial = len(self.verdicts.ids) < len(self._scored[0].data) if self._scored else True
        return self._needs_all and is_partial

    @property
    def _needs_all(self) -> bool:
        return self.query.needs_verdicts or bool(self.cell)

    def _columns(self) -> list[Column]:
        if not (self.is_shown and self.experiment.data.has_coordinates):
            return []  # thousands of columns would slow down every edit
        return table_columns(self.experiment.data, self.experiment.held_out, self.verdicts)

    def show(self, is_shown: bool) -> None:
        self.is_shown = is_shown
        self.columns = self.columns or self._columns()
        self.ask(self.query)

    def ask(self, query: RowQuery) -> None:
        self.query, self._cell = query, self.cell
        self._score()
        self._list()

    def see(self, ids: Array) -> None:
        """These points are in sight, or nearly."""
        self._in_sight = np.sort(ids)
        self._score()

    def _follow_cell(self) -> None:
        if self.cell != self._cell:
            self.ask(self.query)

    def _follow_drag(self) -> None:
        """The rows keep their places until the model has followed."""
        self.experiment = self._app.experiment
        self.columns = self._columns()
        if self.is_shown:  # or else `show` announces it
            self.changed.emit()

    def _follow_edit(self) -> None:
        old, self.experiment = self.experiment.data, self._app.experiment
        data = self.experiment.data
        if data.origin != old.origin:
            self.query, self.rows = RowQuery(), None
        elif self.rows is not None and data.ids is not old.ids:  # until they are listed anew
            places = data.ids.searchsorted(old.ids)
            self.rows = places[self.rows[is_among(old.ids, data.ids)[self.rows]]]
        if not (self._scored and self._suits(self._scored[0])):
            self.verdicts, self._scored = Verdicts(), None
        self.columns = self._columns()
        self.ask(self.query)

    def _suits(self, scored: Experiment) -> bool:
        """Whether what a model says of its rows can stand beside the rows as they are now."""
        data = self.experiment.data
        return (scored.data.origin, len(scored.data.classes)) == (data.origin, len(data.classes))

    def _score(self) -> None:
        snapshot = self._app.engine.snapshot
        experiment, fitted, data = snapshot.experiment, snapshot.fitted, snapshot.experiment.data
        if not (self.is_shown and data.has_coordinates and self._suits(experiment)):
            return
        if not (fitted and fitted.suits(data.classes)):
            if snapshot.settled and self._scored:
                self._take(None, Verdicts())
            return
        is_large = len(data) > MANY_ROWS
        wanted = self._in_sight if is_large and not (self._needs_all and snapshot.settled) else None
        if self._scoring:
            job, *asked, ids = self._scoring
            is_asked = asked == [experiment, fitted] and (ids is None) == (wanted is None)
            if is_asked or not job.title:  # a short job ends first, or none might ever end
                return
            job.cancelled, self._scoring = True, None
        if wanted is not None and self._needs_all and not self.lacks_verdicts:
            return  # the earlier model's stay until training ends
        rows = np.arange(len(data)) if wanted is None else _found(data.ids, wanted)
        known = self.verdicts.ids if self._scored == (experiment, fitted) else rows[:0]
        if len(known) == len(data) or len(_found(known, data.ids[rows])) == len(rows):
            return
        title = f"Predicting {len(data):,} rows" if is_large and wanted is None else ""
        then = partial(self._take, (experiment, fitted))
        steps = Verdicts.of(fitted, data, rows)
        job = self._app.jobs.start(title, steps, then, queue="verdicts", failed=self._fail)
        self._scoring = job, experiment, fitted, wanted

    def _take(self, scored: tuple[Experiment, Fitted] | None, verdicts: Verdicts) -> None:
        self._scoring = None if scored else self._scoring
        if not scored or self._suits(scored[0]):
            self._scored, self.verdicts = scored, verdicts
            self.columns = self._columns()
        self._score()
        if self._needs_all:
            self._list()
        else:
            self.changed.emit()

    def _fail(self, why: str) -> None:
        self._scoring, self._scored, self.verdicts, self.trouble = None, None, Verdicts(), why
        self.columns = self._columns()
        self.changed.emit()

    def _notice_stop(self, job: Job) -> None:
        """If the user stops the predicting, the sort and filters that wait for it are dropped."""
        if self._scoring and job is self._scoring[0] and job.cancelled:
            self._scoring = None
            self.query = self.query.without_verdicts()
            self._app.engine.look(cell=None)
            self.ask(self.query)

    def _list(self) -> None:
        query, experiment, self.trouble = self.query, self.experiment, ""
        if self._sorting:
            self._sorting.cancelled, self._sorting = True, None
        if not (query.filters or query.sort or self.cell):
            self.rows = None
        elif self.is_shown and self.columns and not self.lacks_verdicts:
            work = partial(_listed, query, self.columns, experiment, self.cell)
            if len(experiment.data) <= MANY_ROWS:
                self.rows, self.trouble = work()
            else:
                self._sorting = self._app.jobs.start(
                    "", at_once(work), self._take_rows, queue="rows"
                )
        self.changed.emit()

    def _take_rows(self, found: tuple[Array, str]) -> None:
        (self.rows, self.trouble), self._sorting = found, None
        self.changed.emit()


def _found(ids: Array, wanted: Array) -> Array:
    """The rows of those of the wanted ids that are there."""
    rows = ids.searchsorted(wanted)
    is_within = rows < len(ids)
    return rows[is_within][ids[rows[is_within]] == wanted[is_within]]


def _listed(
    query: RowQuery, columns: list[Column], experiment: Experiment, cell: tuple[int, int] | None
) -> tuple[Array, str]:
    """A condition that cannot be tested is left out, and the text says why."""
    data, held_out = experiment.data, experiment.held_out
    try:
        return listed_rows(query, columns, data, held_out, cell), ""
    except KvisError as error:
        return listed_rows(replace(query, column=""), columns, data, held_out, cell), str(error)
