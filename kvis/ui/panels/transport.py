"""Train, pause, step, reset, and the timeline."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtWidgets import QWidget

from kvis.engine.messages import Command
from kvis.plots.text import caption
from kvis.ui.state import AppState
from kvis.ui.style import set_glyph
from kvis.ui.widgets import STRETCH, Slider, action, button, label, row, show_text, tip

_PATIENCE = 350  # milliseconds without an answer before the user is told that work goes on


class Transport(QWidget):
    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app, self._slow = app, False
        self._told: bool | None = None  # to train or not, until the worker has answered
        glyph, help = "ph.arrow-counter-clockwise", "Go back to the untrained model."
        self.reset = action(self, "&Reset", self._reset, "R", glyph=glyph, help=help)
        self.play = action(self, "&Train or Pause", self._toggle, "T", glyph="ph.play-fill")
        step = partial(app.engine.command, Command("step"))
        help = "One iteration of the solver, one epoch, one batch of images, or 500 moves."
        self.step = action(self, "&Step", step, "S", glyph="ph.skip-forward", help=help)
        self.timeline = Slider("Timeline", 0, 0)
        self.timeline.setToolTip("Drag back through the training")
        self.timeline.setMinimumWidth(60)
        self.timeline.setMaximumWidth(260)
        self.timeline.valueChanged.connect(self._seek)
        self.status = label(role="muted")
        self._fit_status()
        app.appearance.magnified.connect(self._fit_status)
        self._play = button(self.play)
        buttons = button(self.reset), self._play, button(self.step)
        parts = row(STRETCH, *buttons, 4, self.timeline, 6, self.status, STRETCH, gap=2)
        parts.setStretchFactor(self.timeline, 40)
        self.setLayout(parts)
        self._watch = QTimer(self, interval=_PATIENCE)
        self._watch.timeout.connect(self._check)
        self._watch.start()
        app.engine.published.connect(self._follow_snapshot)

    @property
    def _running(self) -> bool:
        """Points start training with any edit, and the others only when they are told to."""
        app = self._app
        if app.experiment.waits_for_train and self._told is not None:
            return self._told
        busy = self._slow and not app.experiment.waits_for_train
        return busy or app.engine.snapshot.progress.state == "training"

    def _fit_status(self) -> None:
        times = self._app.appearance.type_magnification
        self.status.setMinimumWidth(round(178 * times))
        self.status.setMaximumWidth(round(360 * times))

    def _reset(self) -> None:
        """A model that waits for Train is long work, so undo brings it back."""
        app, snapshot = self._app, self._app.engine.snapshot
        if app.experiment.waits_for_train and (snapshot.fitted or snapshot.other_size):
            app.document.version.with_model = app.with_model()
            app.edit(replace(app.experiment), "Reset")
        app.engine.command(Command("reset"))

    def _toggle(self) -> None:
        self._told = not self._running
        self._app.engine.command(Command("play" if self._told else "pause"))

    def _seek(self, frame: int) -> None:
        self._app.engine.command(Command("seek", frame))

    def _check(self) -> None:
        if not self._app.engine.answered:
            self._slow = True
            self._refresh()

    def _follow_snapshot(self) -> None:
        self._slow, self._told = False, None if self._app.engine.answered else self._told
        self._watch.start()
        self._refresh()

    def _refresh(self) -> None:
        snapshot = self._app.engine.snapshot
        progress = snapshot.progress
        glyph = "ph.pause-fill" if self._running else "ph.play-fill"
        set_glyph(self.play, glyph, self._app.appearance.theme)
        is_given = snapshot.experiment.model.is_given
        for control in (self.reset, self.play, self.step):
            control.setEnabled(not (snapshot.experiment.obstacle or is_given))
        self.timeline.setEnabled(progress.frames > 0 and not is_given)
        if not self.timeline.isSliderDown() and self._app.engine.answered:
            with QSignalBlocker(self.timeline):
                # With one frame there is nowhere to go, and the grip belongs at the end.
                self.timeline.setRange(min(0, progress.frames - 2), progress.frames - 1)
                self.timeline.setValue(progress.frame)
        waits = snapshot.experiment.waits_for_train
        model = snapshot.settings or snapshot.experiment.model
        where = progress.device.upper() if waits or progress.device != "cpu" else ""
        phase = progress.phase or f"{model.step_name} {progress.step:,}" * (not model.is_foreign)
        is_direct = model.is_direct(snapshot.experiment.data.task) and progress.state == "converged"
        is_direct &= not (snapshot.fitted and snapshot.fitted.model.is_iterated)
        text = "fitted in one go" if is_direct else caption(progress.state, phase, where)
        if model.is_foreign and progress.state == "finished":
            text = "as you fitted it"
        if progress.outdated and not snapshot.experiment.obstacle:
            text = "changes wait for Train"
        elif progress.state == "waiting":
            text = "press Train" if waits and not snapshot.experiment.obstacle else ""
        if is_given:
            text, waits = "as you trained it" * bool(snapshot.fitted), False
        self.status.setToolTip(tip(text))
        self.status.setText("working…" if self._slow and not progress.phase else text)
        goes_on = progress.state == "finished" and not (progress.outdated or model.is_solver)
        self.play.setIconText("Pause" if self._running else "Train more" if goes_on else "Train")
        show_text(self._play, waits)
