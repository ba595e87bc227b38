"""The button that gives a Gaussian process the settings with the greatest evidence."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QSizePolicy, QWidget

from kvis.core.steps import at_once
from kvis.engine.experiment import Experiment
from kvis.engine.jobs import Job
from kvis.models.evidence import with_greatest_evidence
from kvis.models.gp import GpSettings
from kvis.models.settings import ModelSettings
from kvis.ui.state import AppState
from kvis.ui.widgets import action, button, row


class EvidenceButton(QWidget):
    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app = app
        self._job: Job | None = None
        help = "Find the γ, noise and amplitude under which the training values are likeliest"
        self.maximise = action(self, "Maximise the &Evidence", self._start, help=help)
        tile = button(self.maximise, "tile")
        tile.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setLayout(row(tile))
        app.edited.connect(self.follow_edit)
        app.dragged.connect(self._cancel)

    def follow_edit(self) -> None:
        """An edit ends a search, whose answer would be for other points or undo the change."""
        self._cancel()
        is_offered = isinstance(self._app.experiment.model, GpSettings)
        self.setVisible(is_offered)
        self.maximise.setVisible(is_offered)
        self.maximise.setEnabled(is_offered and not self._app.experiment.obstacle)

    def _cancel(self) -> None:
        if self._job:
            self._job.cancelled, self._job = True, None

    def _start(self) -> None:
        self._cancel()
        work = at_once(partial(_search, self._app.experiment))
        self._job = self._app.jobs.start(
            "Maximising the evidence", work, self._adopt, queue="evidence"
        )

    def _adopt(self, model: ModelSettings) -> None:
        if model == self._app.experiment.model:
            self._app.notices.tell("These settings already have the greatest evidence.")
        else:
            self._app.edit(replace(self._app.experiment, model=model), "Maximise the Evidence")


def _search(experiment: Experiment) -> GpSettings:
    assert isinstance(experiment.model, GpSettings)
    return with_greatest_evidence(experiment.model, experiment.problem()[0])
