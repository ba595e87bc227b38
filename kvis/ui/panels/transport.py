"""Train, pause, step, reset, and the timeline."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from kvis.lab.player import Player
from kvis.plots.text import caption
from kvis.ui.look import set_glyph
from kvis.ui.widgets import Slider, action, button, label, row
from kvis.ui.workbench import Workbench

_PATIENCE = 350  # milliseconds without an answer before the user is told that work goes on


class Transport(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, self._slow = bench, False
        self.reset = action(
            self,
            "&Reset",
            partial(bench.command, Player.reset),
            "R",
            glyph="ph.arrow-counter-clockwise",
            help="Go back to the untrained model.",
        )
        self.play = action(self, "&Train or Pause", self._toggle, "T", glyph="ph.play-fill")
        self.step = action(
            self,
            "&Step",
            partial(bench.command, Player.step),
            "S",
            glyph="ph.skip-forward",
            help="One iteration of the solver, or one epoch.",
        )
        self.timeline = Slider("Timeline", 0, 0)
        self.timeline.setToolTip("Drag back through the training")
        self.timeline.setMinimumWidth(60)
        self.timeline.setMaximumWidth(260)
        self.timeline.valueChanged.connect(self._seek)
        self.status = label(role="muted")
        self.status.setFixedWidth(178)
        buttons = map(button, (self.reset, self.play, self.step))
        self.setLayout(row(*buttons, 4, self.timeline, 6, self.status, gap=2))
        self._watch = QTimer(self, interval=_PATIENCE)
        self._watch.timeout.connect(self._check)
        self._watch.start()
        bench.published.connect(self._follow_snapshot)

    @property
    def _running(self) -> bool:
        return self._slow or self._bench.snapshot.progress.state == "training"

    def _toggle(self) -> None:
        self._bench.command(Player.pause if self._running else Player.play)

    def _seek(self, frame: int) -> None:
        self._bench.command(partial(Player.seek, frame=frame))

    def _check(self) -> None:
        if not self._bench.answered:
            self._slow = True
            self._refresh()

    def _follow_snapshot(self) -> None:
        self._slow = False
        self._watch.start()
        self._refresh()

    def _refresh(self) -> None:
        snapshot = self._bench.snapshot
        progress = snapshot.progress
        set_glyph(
            self.play, "ph.pause-fill" if self._running else "ph.play-fill", self._bench.theme
        )
        for control in (self.reset, self.play, self.step):
            control.setEnabled(not snapshot.experiment.obstacle)
        self.timeline.setEnabled(progress.frames > 0)
        if not self.timeline.isSliderDown() and self._bench.answered:
            self.timeline.blockSignals(True)
            # With one frame there is nowhere to go, and the grip belongs at the end.
            self.timeline.setRange(min(0, progress.frames - 2), progress.frames - 1)
            self.timeline.setValue(progress.frame)
            self.timeline.blockSignals(False)
        text = caption(
            progress.state,
            f"{snapshot.experiment.model.step_name} {progress.step:,}",
            "" if progress.device == "cpu" else progress.device.upper(),
        )
        self.status.setText("working…" if self._slow else text if progress.frames else "")
