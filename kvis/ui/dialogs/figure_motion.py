"""The export dialog's tab for animations."""

from PySide6.QtWidgets import QWidget

from kvis.core.errors import KvisError
from kvis.core.settings import Number, parse
from kvis.engine.experiment import Experiment
from kvis.export.page import ALL
from kvis.export.storyboard import Sweep, sweepable
from kvis.plots import PLOTS
from kvis.project.layout import Layout
from kvis.ui.dialogs.figure_draft import Draft
from kvis.ui.dialogs.figure_form import entry, form_in, show_text
from kvis.ui.dialogs.figure_timing import TimingRows
from kvis.ui.widgets import Picker, holding, label, row

_MOTIONS = {
    "still": "None",
    "lift": "The lift",
    "play": "The game being played",
    "turn": "A turn of the camera",
    "training": "Training",
    "sweep": "A sweep of one setting",
}


class MotionTab(QWidget):
    def __init__(self, draft: Draft, experiment: Experiment, layout: Layout) -> None:
        super().__init__()
        self._draft, self._layout, self._settings = draft, layout, sweepable(experiment)
        unfit = {"play" if experiment.data.has_rows else "lift", "" if self._settings else "sweep"}
        offered = {m: t for m, t in _MOTIONS.items() if m not in unfit or m == draft.edits.motion}
        self.motion = Picker("Animation", offered)
        self.setting = Picker("Setting", {k: d.label for k, d in self._settings.items()})
        self.first, self.last = entry("From"), entry("To")
        self._range = holding(row(self.first, label("to"), self.last, gap=6))
        self.rows = form_in(self)
        for title, part in (
            ("Animation", self.motion),
            ("Setting", self.setting),
            ("From", self._range),
        ):
            self.rows.addRow(title, part)
        self.timing = TimingRows(draft, self.rows, of_game=not experiment.data.has_rows)
        self.motion.activated.connect(self._choose_motion)
        self.setting.activated.connect(
            lambda: draft.change(sweep=self._whole_range(self.setting.currentData()))
        )
        for end in (self.first, self.last):
            end.textEdited.connect(self._type_range)
        draft.changed.connect(self._refresh)
        self._refresh()

    def sweep(self) -> Sweep:
        key, *ends = self._draft.edits.sweep
        kind = self._kind(key)
        numbers = Number(kind.low, kind.high, whole=kind.whole)
        return Sweep(key, *(parse(key, numbers, end) for end in ends))

    def _kind(self, key: str) -> Number:
        if key not in self._settings:
            raise KvisError(f"This model has no setting {key} to sweep. Choose another.")
        kind = self._settings[key].kind
        assert isinstance(kind, Number)
        return kind

    def _whole_range(self, key: str) -> tuple[str, ...]:
        return key, *(f"{end:g}" for end in self._kind(key).slider or ())

    def _type_range(self) -> None:
        key = self._draft.edits.sweep[0]
        self._draft.change(self._range, sweep=(key, self.first.text(), self.last.text()))

    def _choose_motion(self) -> None:
        """Also a view that can show it, and for a sweep a setting."""
        motion, edits = self.motion.currentData(), self._draft.edits
        view, sweep = edits.view, edits.sweep
        scenes = [plot.name for plot in PLOTS if plot.is_scene]
        fitting = {"lift": ["lift"], "play": ["game"], "turn": scenes}.get(motion)
        shown = self._layout.boxes(self._layout.size) if view == ALL else [view]
        if fitting and not set(fitting) & set(shown):
            view = fitting[0]
        if motion == "sweep" and not (sweep and sweep[0] in self._settings) and self._settings:
            sweep = self._whole_range(next(iter(self._settings)))
        timing = edits.timing if motion == edits.motion else None
        self._draft.change(motion=motion, view=view, sweep=sweep, timing=timing)

    def _refresh(self) -> None:
        edits = self._draft.edits
        self.motion.choose(edits.motion)
        for part in (self.setting, self._range):
            self.rows.setRowVisible(part, edits.motion == "sweep")
        if edits.sweep:
            self.setting.choose(edits.sweep[0])
            show_text(self.first, edits.sweep[1])
            show_text(self.last, edits.sweep[2])
