"""The views of a table's columns. A click on a column chooses it, and slices along it."""

from time import perf_counter

from PySide6.QtWidgets import QWidget

from kvis.engine.jobs import Job
from kvis.plots import Plot
from kvis.plots.categories import columns_of
from kvis.plots.columns.importance import finding_on_table
from kvis.plots.items import Hotspot
from kvis.plots.marks import Picture
from kvis.plots.text import shortened
from kvis.studies.base import Study
from kvis.studies.dependence import Dependence
from kvis.studies.importance import Importance
from kvis.ui.form import Form
from kvis.ui.state import AppState
from kvis.ui.style import set_glyph
from kvis.ui.views.flat import FlatView
from kvis.ui.views.study import StudyView
from kvis.ui.widgets import STRETCH, Picker, action, button, column, holding, label, row

_QUICK = 0.6  # seconds


class ColumnsView(FlatView):
    def _apply(self, spot: Hotspot) -> None:
        """A classifier's slice needs a second column: the last one, or else the chart's first."""
        app, chosen = self.app, spot.looks["column"]
        ranked, columns = (spot.looks["column"] for spot in self.spots), columns_of(app.data)
        others = [c for c in (*app.plane.columns, *ranked, *columns) if c != chosen]
        is_curve = app.data.task == "regress" and len(app.plane.columns) != 2
        if chosen not in columns:  # the picture is still that of other data
            return
        with app.engine.together():
            app.engine.look(column=chosen)
            if len(columns) > 2 or (others and is_curve):
                app.slice_through((chosen,) if is_curve else (chosen, others[0]))


class LoadingsView(ColumnsView):
    shows_model = False


class _ColumnStudyView(StudyView):
    """Its footer is one line, which More extends."""

    def __init__(self, app: AppState, plot: Plot, kind: type[Study], *parts: QWidget) -> None:
        super().__init__(app, plot, kind)
        self.rare = Form(app, lambda: self.study, self._set_study, rare=True)
        self.more = action(self, "More", self._fold)
        self.more.setCheckable(True)
        self.more.setToolTip("Show or hide the rarer settings")
        opener = button(self.more, "quiet", with_text=True, size=12)
        line = row(self.footer, *parts, STRETCH, opener, gap=6)
        self.footer = holding(column(line, self.rare))
        self._started = 0.0
        self._fold()

    def _fold(self) -> None:
        is_open = self.more.isChecked()
        self.rare.setVisible(is_open)
        set_glyph(self.more, "ph.caret-down" if is_open else "ph.caret-right", self.theme)

    def run(self) -> None:
        self._started = perf_counter()
        super().run()

    def _follow_job(self, job: Job) -> None:
        """A quick run replaces the last picture in one go, so that the chart does not blink."""
        if job.done or not self.finding or perf_counter() > self._started + _QUICK:
            super()._follow_job(job)

    def follow_project(self) -> None:
        super().follow_project()
        self.rare.refresh()


class ImportanceView(_ColumnStudyView, ColumnsView):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot, Importance)
        self.form.findChild(Picker).setMinimumContentsLength(13)  # type: ignore[union-attr]

    def take(self, picture: Picture) -> None:
        super().take(picture)
        self.form.setVisible(self.app.data.task == "classify")  # it has only the measure


class DependenceView(_ColumnStudyView):
    def __init__(self, app: AppState, plot: Plot) -> None:
        picker = Picker("Column")
        super().__init__(app, plot, Dependence, label("along", "note"), picker)
        self._columns: dict[int, str] = {}
        self.picker = picker
        self.picker.setMinimumContentsLength(18)
        self.picker.activated.connect(lambda place: app.engine.look(column=[*self._columns][place]))

    def take(self, picture: Picture) -> None:
        super().take(picture)
        if not self.is_offered:
            return
        if (columns := columns_of(self.app.data)) != self._columns:
            self._columns = columns
            self.picker.clear()
            self.picker.addItems([shortened(name, 60) for name in columns.values()])
        chosen = self.app.engine.request.viewpoint.column
        if chosen is None and (finding := finding_on_table(self._context(), self.name)):
            chosen = int(finding.arrays["column"])
        self.picker.setCurrentIndex([*columns].index(chosen) if chosen in columns else -1)
