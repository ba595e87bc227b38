"""A study's picture as it fills in, with its settings and the button that runs or stops it."""

from collections import deque
from dataclasses import replace

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent

from kvis.core.steps import Steps
from kvis.engine.engine import NO_MODEL
from kvis.engine.jobs import Job
from kvis.models.fitted import Fitted
from kvis.plots import Plot
from kvis.plots.context import PlotContext
from kvis.plots.items import Drawing
from kvis.plots.marks import Picture
from kvis.studies.base import Finding, Study, StudyInput
from kvis.ui.form import Form
from kvis.ui.magnifying import keep_width
from kvis.ui.state import AppState
from kvis.ui.style import set_glyph
from kvis.ui.views.flat import FlatView
from kvis.ui.widgets import action, button, holding, row

_REST = 700  # milliseconds without an edit before a study that is out of date runs again
_MODEL_REST = 200  # the same after a new model, for a study that only explains it


class StudyView(FlatView):
    """It draws for itself, so that a study's progress does not make the worker redraw all views."""

    def __init__(self, app: AppState, plot: Plot, kind: type[Study]) -> None:
        super().__init__(app, plot)
        self._draw, self.study = plot.draw, kind()
        self.job: Job | None = None
        self._found: deque[Finding] = deque()  # the job's latest
        self._refusal, self._held = "", False
        self._beside: object = None  # the pinned model's settings and the plane, as last seen
        self._model: object = None  # likewise, the model on screen
        self._resting = QTimer(self, singleShot=True)
        self._resting.timeout.connect(self._catch_up)
        self.toggle = action(self, "Run", self._toggle)
        self.form = Form(app, lambda: self.study, self._set_study)
        runner = button(self.toggle, "tile", with_text=True, size=14)
        keep_width(runner, 76, app)
        self.footer = holding(row(runner, self.form, gap=12))
        app.jobs.progressed.connect(self._follow_job)
        app.edited.connect(self.follow_edit)
        if kind.needs_fitted:
            app.engine.published.connect(self._follow_model)
        self._show_state()

    @property
    def finding(self) -> Finding | None:
        return self.app.engine.request.findings.get(self.name)

    @property
    def up_to_date(self) -> bool:
        return super().up_to_date and not self._resting.isActive()

    @property
    def _is_current(self) -> bool:
        finding = self.finding
        if not (finding and self.is_offered):
            return False
        return finding.fingerprint == self.study.fingerprint(self._context().for_studies)

    @property
    def _fitted(self) -> Fitted | None:
        """The model on screen, if the study needs it, and once it has stopped changing."""
        snapshot, experiment = self.app.engine.snapshot, self.app.engine.request.experiment
        is_ready = snapshot.progress.state != "training"
        if not (self.study.needs_fitted and is_ready and experiment.trains_as(snapshot.experiment)):
            return None
        return snapshot.fitted

    @property
    def _waits_for_model(self) -> bool:
        return self.study.needs_fitted and not self._fitted

    def _context(self) -> PlotContext:
        request, fitted = self.app.engine.request, self._fitted
        experiment, pin = request.experiment, request.pin
        context = experiment.context(fitted, findings=request.findings, viewpoint=request.viewpoint)
        if self._waits_for_model:
            context = replace(context, hint=context.hint or self._why_no_model())
        elif fitted and (trained_with := self.app.engine.snapshot.settings):
            # In manual training, the settings may have changed since.
            study_input = replace(experiment.study_input, model=trained_with)
            context = replace(context, study_input=study_input)
        return pin.beside(context) if pin else context

    def _why_no_model(self) -> str:
        shown = self.app.engine.snapshot.context
        if self.app.engine.snapshot.progress.state == "training":
            return "This is measured when training ends or is paused."
        return (shown.hint if shown else "") or NO_MODEL

    def run(self) -> None:
        self.stop()
        if self._waits_for_model:
            return
        self._refusal, self._found = "", deque(maxlen=1)
        study = self.study.with_workers(self.app.jobs.n_jobs)
        steps = _collected(study, self._context().for_studies, self._found)
        jobs = self.app.jobs
        self.job = jobs.start("", steps, lambda _: None, queue=self.name, failed=self._refuse)
        self._show_state()

    def stop(self) -> None:
        if self.job:
            self.job.cancelled, self.job = True, None
            self._show_state()

    def follow_project(self) -> None:
        """Findings have been opened."""
        self.stop()
        self.study = self.finding.study if self.finding else type(self.study)()
        self._refusal = ""
        self.form.refresh()

    def take(self, picture: Picture) -> None:
        if not self.is_offered:  # a picture that was on its way when other data was opened
            return
        self._follow_views()
        picture = self._draw(self._context())
        if self._refusal:
            picture = Drawing(hint=self._refusal)
        is_starting = self.job and picture.hint and not picture.caption
        self.picture = replace(picture, hint="Starting…") if is_starting else picture

    def _refresh(self) -> None:
        self.take(Drawing())
        self.changed.emit()
        self.redraw()

    def _toggle(self) -> None:
        self._held = self.job is not None
        if self.job:
            self.stop()
        else:
            self.run()

    def _set_study(self, study: Study, action: str, gesture: object) -> None:
        self.study, self._held = study, False
        self.run()

    def _refuse(self, why: str) -> None:
        self._refusal = why
        self._refresh()

    def _follow_job(self, job: Job) -> None:
        if job is self.job:
            if self._found:
                self.app.engine.request.findings[self.name] = self._found[-1]
            if job.done:
                self.job = None
                self._show_state()
            self._refresh()

    def follow_edit(self) -> None:
        if self.job and (not self._found or not self._is_current):
            self.stop()
        self._rest()

    def _rest(self) -> None:
        if self.isVisible():  # or else it catches up when it is shown
            self._resting.start(_MODEL_REST if self.study.needs_fitted else _REST)

    def _follow_model(self) -> None:
        model = self._fitted and self._fitted.model
        if (self.isVisible() or self.job) and model is not self._model:
            self._model, self._refusal = model, ""
            self.follow_edit()
            self._refresh()

    def _follow_views(self) -> None:
        """Pinning a model and choosing a slice or a column are no edits, but studies show them."""
        pin = self.app.engine.request.pin
        chosen = self.app.plane, self.app.engine.request.viewpoint.column
        beside = pin and (pin.experiment.model, pin.experiment.preparation), *chosen
        if beside != self._beside:
            self._beside = beside
            self.follow_edit()

    def _catch_up(self) -> None:
        """A study that the user has stopped stays so."""
        if self.isVisible() and not (self.job or self._held or self._is_current):
            self.run()

    def _complete(self) -> None:
        """As `_catch_up`, but it also runs again if something other than Stop interrupted it."""
        is_whole = self._is_current and self.finding and self.finding.share == 1
        if self.isVisible() and not (self.job or self._held or is_whole):
            self.run()

    def _show_state(self) -> None:
        self.toggle.setText("Stop" if self.job else "Run")
        self.toggle.setToolTip("Stop this study" if self.job else "Run this study afresh")
        set_glyph(self.toggle, "ph.stop" if self.job else "ph.play", self.theme)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()
        self._resting.start(0)


def _collected(study: Study, study_input: StudyInput, latest: deque[Finding]) -> Steps[None]:
    for finding in study.run(study_input):
        latest.append(finding)
        yield finding.share
