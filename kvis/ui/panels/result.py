"""The figures of the model on show."""

from itertools import zip_longest

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QWidget

from kvis.engine.experiment import Experiment
from kvis.engine.results import Row
from kvis.models.settings import ModelSettings
from kvis.plots.text import caption
from kvis.ui.state import AppState
from kvis.ui.widgets import STRETCH, column, holding, label, row, tip

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class ResultPanel(QWidget):
    refreshed = Signal()

    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app = app
        self.rows: list[Row] = []
        self._lines: list[tuple[QWidget, QLabel, QLabel, QLabel]] = []
        self.pinned: dict[str, str] = {}
        self._note, self._second = label(role="note"), _second_column("note", "pinned")
        heading = row(label("RESULT", "heading"), STRETCH, self._note, self._second)
        self.owner = label(role="note", wrap=True)  # with manual training: whose figures they are
        self.owner.hide()
        self._column = column(heading, self.owner, 2, gap=1)
        self.setLayout(self._column)
        self._shown: tuple[Experiment, ModelSettings | None] = app.experiment, None
        app.engine.published.connect(self._refresh)
        app.engine.aged.connect(self._follow_age)

    def _follow_age(self) -> None:
        """Figures of an earlier model are greyed out."""
        experiment, settings = self._shown
        waits = experiment.waits_for_train and settings not in (None, self._app.experiment.model)
        self.setEnabled(not (waits or self._app.engine.is_outdated(experiment)))
        name = settings.title if settings and experiment.waits_for_train and self.rows else ""
        if name and waits:
            is_same_kind = type(settings) is type(self._app.experiment.model)
            name += ", with earlier settings" if is_same_kind else ", the last model trained"
        other_size = self._app.engine.snapshot.other_size
        self.owner.setText(other_size.framing_note if other_size else name)
        self.owner.setVisible(bool(self.owner.text()))

    def _refresh(self) -> None:
        snapshot = self._app.engine.snapshot
        hidden = self._app.engine.request.viewpoint.hidden
        is_other_task = snapshot.experiment.task is not self._shown[0].task
        if snapshot.rows or snapshot.experiment.waits_for_train or is_other_task:
            self.rows = [one for one in snapshot.rows if one.kind not in hidden]
        else:
            self.rows = [Row(old.label, "–", old.help) for old in self.rows]
        self.pinned = {other.key: other.text for other in snapshot.pinned_rows}
        self._shown = snapshot.experiment, snapshot.settings
        self._follow_age()
        has_pin = self._app.engine.request.pin is not None
        none = "" if self.rows or snapshot.other_size else "no model yet"
        sample = "from a sample" if snapshot.sampled else ""
        self._note.setText(caption(sample, "on show" if has_pin else "", none))
        self._second.setVisible(has_pin)
        while len(self._lines) < len(self.rows):
            self._add_line()
        for (line, name, value, other), shown in zip_longest(self._lines, self.rows):
            line.setVisible(shown is not None)
            other.setVisible(has_pin)
            if shown:
                name.setText(shown.label)
                value.setText(shown.text)
                other.setText(self.pinned.get(shown.key, "–"))
                line.setToolTip(tip(shown.help))
        self.refreshed.emit()

    def _add_line(self) -> None:
        name = label(role="muted", wrap=True)  # beside a pinned figure, a long one takes two lines
        value, other = label(role="figure"), _second_column("muted")
        value.setAlignment(_RIGHT)
        value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        parts = row(name, value, other)
        parts.setStretch(0, 1)
        line = holding(parts)
        self._column.addWidget(line)
        self._lines.append((line, name, value, other))


def _second_column(role: str, text: str = "") -> QLabel:
    made = label(text, role)
    made.setAlignment(_RIGHT)
    made.setMinimumWidth(84)  # for an interval
    made.hide()
    return made
