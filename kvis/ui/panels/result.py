"""The figures of the model on show."""

from itertools import zip_longest

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from kvis.lab.results import Row, result_rows
from kvis.ui.widgets import STRETCH, column, holding, label, row, tip
from kvis.ui.workbench import Workbench


class ResultPanel(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self.rows: list[Row] = []
        self._lines: list[tuple[QWidget, QLabel, QLabel]] = []
        self._note = label(role="note")
        self._column = column(row(label("RESULT", "heading"), STRETCH, self._note), 2, gap=2)
        self.setLayout(self._column)
        bench.published.connect(self._refresh)

    def _refresh(self) -> None:
        snapshot = self._bench.snapshot
        if snapshot.fitted and snapshot.training:
            experiment = snapshot.experiment
            baseline = None if experiment.data.equal_axes else experiment.baseline
            self.rows = result_rows(snapshot.fitted, snapshot.training, snapshot.held_out, baseline)
        else:
            self.rows = [Row(old.label, "–", old.help) for old in self.rows]
        self._note.setText("from a sample" if snapshot.sampled else "")
        while len(self._lines) < len(self.rows):
            self._add_line()
        for (line, name, value), shown in zip_longest(self._lines, self.rows):
            line.setVisible(shown is not None)
            if shown:
                name.setText(shown.label)
                value.setText(shown.text)
                line.setToolTip(tip(shown.help))

    def _add_line(self) -> None:
        name, value = label(role="muted"), label(role="figure")
        value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        value.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        line = holding(row(name, value))
        self._column.addWidget(line)
        self._lines.append((line, name, value))
