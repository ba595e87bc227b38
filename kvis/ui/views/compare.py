"""The table of the models tried. It notes each one that is trained, even while it is not shown."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox, QMenu, QWidgetAction

from kvis.core.steps import at_once
from kvis.engine.candidates import candidates
from kvis.engine.experiment import Experiment
from kvis.engine.jobs import Job
from kvis.engine.messages import Command
from kvis.models.fitted import Fitted
from kvis.plots import Plot
from kvis.plots.compare.ranking import measures_for, words_of
from kvis.plots.items import Drawing, Hotspot, Item
from kvis.plots.marks import Picture
from kvis.studies.base import Finding, Study, StudyInput
from kvis.studies.compare import Compare, subject_of
from kvis.studies.trials import MEASURES, Trial
from kvis.ui.form import Form
from kvis.ui.magnifying import keep_width
from kvis.ui.state import AppState
from kvis.ui.views.study import StudyView
from kvis.ui.widgets import STRETCH, Picker, action, attach_menu, button, column, holding, row, tip

_MOST_KEPT = 6  # trained models of images, which a click brings back without training
_NOTCH = 40  # of the wheel's angle, for one row


class CompareView(StudyView):
    """Its `study` is the table. A job scores a copy, whose scores are taken over as they come."""

    study: Compare
    shows_model = False

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot, Compare)
        self._others: dict[str, Compare] = {}  # the tables of earlier data, for undo
        self._trained: dict[str, Experiment] = {}
        self._passing: tuple[object, str] = None, ""  # a drag, and the trial that it added
        self._storage: object = None  # of the work that the table was last changed in
        self._basis = ""  # that the job measures on
        self._first = 0.0  # the row at the top
        help = "Add a few models that suit this data, and score them."
        self.suggest = action(
            self, "Try Candidate Models", self._suggest, help=help, short="Try Candidates"
        )
        self.clear = action(self, "Clear the Table", self._clear)
        self.measure = Picker("Measure")
        self.measure.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.measure.setToolTip(tip(Compare.declarations()["measure"].help))
        self.measure.activated.connect(self._choose_measure)
        self._lay_footer()
        app.engine.published.connect(self._note_trained)

    def _lay_footer(self) -> None:
        self.form.deleteLater()
        self.form = Form(self.app, lambda: self.study, self._set_study, without=("measure",))
        self.form.setMinimumWidth(280)
        self.options, holder = QMenu(self), QWidgetAction(self)
        holder.setDefaultWidget(holding(column(self.form, margin=8)))
        self.options.addActions([holder, self.clear])
        more = button(action(self, "Folds and rows", tuple, glyph="ph.sliders-horizontal"), size=16)
        attach_menu(more, self.options)
        runner = button(self.toggle, "tile", with_text=True, size=14)
        keep_width(runner, 76, self.app)
        parts = runner, button(self.suggest, "tile", with_text=True), STRETCH, self.measure, more
        self.footer = holding(row(*parts, gap=6))

    @property
    def _given(self) -> StudyInput:
        given = self._context().study_input
        assert given
        return given

    @property
    def _fitted(self) -> Fitted | None:
        """Where changes wait for Train, the model on show is the one that was trained last."""
        snapshot, experiment = self.app.engine.snapshot, self.app.experiment
        is_own = experiment.waits_for_train and experiment.follows(snapshot.experiment)
        return snapshot.fitted if is_own else None

    @property
    def _is_current(self) -> bool:
        return not self.is_offered or not self.study.with_shown(self._given).pending(self._given)

    def _keep(self, study: Compare, share: float | None = None, note: str = "") -> None:
        """A table of one model that nobody has looked at is left out of the project."""
        self.study, old = study, self.finding
        if old or len(study.trials) > 2 or self.isVisible():
            share = (old.share if old else 1.0) if share is None else share
            is_done = self.is_offered and not study.pending(self._given)
            fingerprint = study.fingerprint(self._given) if is_done else ""
            note = note or (old.note if old else "")
            finding = Finding(study, fingerprint, {}, 1.0 if is_done else share, note)
            self.app.engine.request.findings[self.name] = finding
        if self.isVisible():
            self._refresh()

    def _note(self, trial: Trial) -> None:
        self._follow_data()
        self._storage = self.app.document.storage
        if trial.key not in self.study.scores:
            self._passing = self.app.document.gesture, trial.key
            self._keep(self.study.with_trials([trial]))

    def _note_trained(self) -> None:
        snapshot, experiment = self.app.engine.snapshot, self.app.experiment
        has_ended = snapshot.progress.is_complete or snapshot.progress.state == "stopped"
        is_own = experiment.trains_as(snapshot.experiment) and not snapshot.progress.outdated
        if not (self.is_offered and has_ended and is_own and snapshot.fitted):
            return
        self._note(trial := Trial.of(experiment.study_input))
        if experiment.waits_for_train:
            self._trained.pop(trial.key, None)
            earlier = list(self._trained.items())[1 - _MOST_KEPT :]
            self._trained = dict(earlier) | {trial.key: self.app.with_model()}
            self._refresh()

    def _follow_data(self) -> None:
        if (subject := subject_of(self.app.data)) != self.study.subject:
            self.stop()
            self._others[self.study.subject] = self.study
            self._trained, self._first, self._refusal = {}, 0, ""
            self.app.engine.request.findings.pop(self.name, None)
            self._keep(self._others.get(subject) or self.study.for_data(self.app.data))

    def follow_edit(self) -> None:
        self._follow_data()
        gesture, key = self._passing
        is_same_drag = gesture is not None and gesture is self.app.document.gesture
        if is_same_drag and key != Trial.of(self.app.experiment.study_input).key:
            self._passing = None, ""
            self._keep(self.study.without(key))
            if not self.app.experiment.waits_for_train:  # it goes on by itself
                self.stop()
        if self.job and self._basis != self.study.basis(self._given):
            self.stop()
        self._refusal = ""
        self._rest()

    def _catch_up(self) -> None:
        """Images take minutes, so they wait for Run."""
        if not self.app.experiment.waits_for_train:
            super()._catch_up()

    def follow_project(self) -> None:
        """Arranging the panes, or undoing that, must not cost the same work its table."""
        if self._storage is self.app.document.storage:
            self._keep(self.study)
            return
        super().follow_project()
        self._trained, self._first, self._storage = {}, 0, self.app.document.storage
        self._follow_data()

    def run(self) -> None:
        if not self.is_offered:
            return
        self._note(Trial.of(self._given))
        self._basis = self.study.basis(self._given)
        super().run()

    def _toggle(self) -> None:
        """With nothing left to do, Run measures all again."""
        if not self.job and self._is_current:
            again = (trial.key for trial in self.study.trials if trial.model)
            self._keep(self.study.with_scores(dict.fromkeys(again)))
        super()._toggle()

    def _set_study(self, study: Study, action: str, gesture: object) -> None:
        assert isinstance(study, Compare)
        self._held = False
        self._keep(study)
        self.follow_edit()

    def _follow_job(self, job: Job) -> None:
        if job is not self.job:
            return
        if job.done:
            self.job = None
            self._show_state()
        if self._found and isinstance((found := self._found[-1]).study, Compare):
            self._keep(self.study.with_scores(found.study.scores), found.share, found.note)
        if job.done and not job.failure and not self._is_current:  # more were tried meanwhile
            self._rest()

    def _choose_measure(self) -> None:
        self._first = 0
        self._keep(replace(self.study, measure=self.measure.currentData()))

    def _suggest(self) -> None:
        experiment = self.app.experiment
        self.wanted.emit()

        def add(trials: list[Trial]) -> None:
            if subject_of(experiment.data) == subject_of(self.app.data):
                self._note(Trial.of(self._given))
                self._held = False
                self._keep(self.study.with_trials(trials))
                self.run()

        if experiment.obstacle:
            self.app.notices.warn(experiment.obstacle)
        else:
            self.app.jobs.start("", at_once(partial(candidates, experiment)), add, queue="previews")

    def _clear(self) -> None:
        self._remove(*self.study.scores)

    def _remove(self, *keys: str) -> None:
        """The model on show stays."""
        was_running, shown = self.job is not None, Trial.of(self._given).key
        self._keep(self.study.without(*(key for key in keys if key != shown)))
        if was_running:
            self.run()

    def _apply(self, spot: Hotspot) -> None:
        app, key, old = self.app, spot.settings["trial"], self.app.experiment
        trial = next((trial for trial in self.study.trials if trial.key == key), None)
        if trial is None or key == Trial.of(old.study_input).key:
            return
        title = words_of(trial, old.data.task)[0]
        if not (trial.model and trial.model.takes_data(old.data)):
            app.notices.warn(f"{title} is not here. Bring it with kvis.show(X, y, model=…).")
            return
        given = trial.applied_to(old.study_input)
        scale = given.scale if trial.is_scaled else old.preparation.scale
        preparation = replace(old.preparation, scale=scale, seed=given.seed)
        new = replace(old, model=given.model, preparation=preparation, threshold=trial.threshold)
        kept = self._trained.get(key)
        if kept and kept.data is new.data and kept.preparation == preparation:
            new = kept
        with app.engine.together():
            app.edit(new, f"Bring Back {title}")
            if new.waits_for_train and not new.trained:
                app.engine.command(Command("play"))

    def take(self, picture: Picture) -> None:
        super().take(picture)
        if self.is_offered:
            keys = measures_for(self.app.data, self.app.experiment.held_out)
            if set(keys) != {self.measure.itemData(n) for n in range(self.measure.count())}:
                self.measure.fill({key: m.title for key, m in MEASURES.items() if key in keys})
            self.measure.choose(self.study.measure if self.study.measure in keys else keys[0])

    def lay_out(self) -> list[Item]:
        if not (isinstance(picture := self.picture, Drawing) and picture.lay_out):
            return super().lay_out()
        scrolled = partial(picture.lay_out, first=int(self._first))  # type: ignore[call-arg]
        items = replace(picture, lay_out=scrolled).items(self.area)
        self.spots = [item for item in items if isinstance(item, Hotspot)]
        return items

    def _scroll(self, rows: float) -> None:
        self._first = max(0, min(self._first + rows, len(self.study.trials) - len(self.spots)))
        self.redraw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._scroll(-event.angleDelta().y() / _NOTCH)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """At the top and the bottom, the arrows scroll."""
        ends = {Qt.Key.Key_Up: (self.spots[:1], -1), Qt.Key.Key_Down: (self.spots[-2:-1], 1)}
        spots, rows = ends.get(Qt.Key(event.key()), ([], 0))
        if self._is_keyed and self.spot in spots:
            self._scroll(rows)
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            super().mousePressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu, key = QMenu(self), self.spot.settings.get("trial") if self.spot else None
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if key and key != Trial.of(self._given).key:
            menu.addAction("Remove from the Table", partial(self._remove, key))
        menu.addAction(self.clear)
        menu.popup(event.globalPos())
