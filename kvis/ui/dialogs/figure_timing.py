"""An animation's length, speed, holds and way back, in the export dialog."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QWidget

from kvis.core.settings import Number
from kvis.project.timing import FRAMES, HOLD, SPEED, Timing
from kvis.ui.dialogs.figure_draft import Draft
from kvis.ui.widgets import label, tip

_FIELDS = {  # by the field of `Timing`: its title, its limits, its unit and its help
    "frames": ("Length", FRAMES, "frames", "Of the motion, one way. More make a larger file."),
    "per_second": ("Speed", SPEED, "frames a second", "From 20 up, the motion looks smooth."),
    "first_hold": ("Hold first", HOLD, "s", "How long the first picture stands still."),
    "last_hold": ("Hold last", HOLD, "s", "How long the last picture stands still."),
}


class TimingRows:
    """Rows of a form, which show while the figure is animated."""

    def __init__(self, draft: Draft, rows: QFormLayout, *, of_game: bool) -> None:
        self._draft, self._rows, self._of_game = draft, rows, of_game
        self.boxes: dict[str, QDoubleSpinBox] = {}
        for key, (title, kind, unit, help) in _FIELDS.items():
            box = self.boxes[key] = _box(title, kind, unit)
            box.setToolTip(tip(help))
            box.valueChanged.connect(partial(self._choose, key, kind))
            rows.addRow(title, box)
        self.back = QCheckBox("There and back")
        self.back.setToolTip(tip("After the last hold, play the motion backwards."))
        self.back.clicked.connect(self._choose_way)
        self.total = label(role="note")
        for part in self.back, self.total:
            rows.addRow("", part)
        draft.changed.connect(self._refresh)
        self._refresh()

    @property
    def timing(self) -> Timing:
        edits = self._draft.edits
        return edits.timing or Timing.usual(edits.motion, self._of_game)

    def _choose(self, key: str, kind: Number, value: float) -> None:
        changed = replace(self.timing, **{key: kind.check(value)})  # type: ignore[arg-type]
        self._draft.change(self.boxes[key], timing=changed)

    def _choose_way(self, is_on: bool) -> None:
        self._draft.change(timing=replace(self.timing, there_and_back=is_on))

    def _refresh(self) -> None:
        timing = self.timing
        parts: list[QWidget] = [*self.boxes.values(), self.back, self.total]
        for part in parts:
            self._rows.setRowVisible(part, self._draft.edits.motion != "still")
        for key, box in self.boxes.items():
            with QSignalBlocker(box):
                box.setValue(getattr(timing, key))
        self.back.setChecked(timing.there_and_back)
        motion = timing.frames / timing.per_second
        self.total.setText(f"The motion takes {motion:.3g} s, and the loop {timing.seconds:.3g} s.")


def _box(title: str, kind: Number, unit: str) -> QDoubleSpinBox:
    box = QDoubleSpinBox(minimum=kind.low, maximum=kind.high, decimals=0 if kind.whole else 1)
    box.setSingleStep(1 if kind.whole else 0.5)
    box.setSuffix(f" {unit}")
    box.setKeyboardTracking(False)
    box.setAccessibleName(title)
    box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
    return box
