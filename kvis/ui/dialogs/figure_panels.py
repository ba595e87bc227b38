"""The export dialog's tab for a row or grid of panels."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from kvis.core.settings import Choice, Number, Settings, Variant
from kvis.engine.experiment import Experiment
from kvis.export.page import ALL
from kvis.export.variants import MODEL, values_in, variable
from kvis.project.figure import MOST_PANELS, Variation
from kvis.project.layout import Layout
from kvis.ui.dialogs.figure_draft import Draft
from kvis.ui.dialogs.figure_form import entry, form_in, show_text
from kvis.ui.widgets import Picker, label

_FIRST_CHOICES = {MODEL: ("svm", "mlp"), "kernel": ("linear", "poly", "rbf")}
_HOW = (
    "Each value gets a panel with a model of its own, trained on the same points. "
    f"A figure has at most {MOST_PANELS} panels."
)


class PanelsTab(QWidget):
    def __init__(self, draft: Draft, experiment: Experiment, layout: Layout) -> None:
        super().__init__()
        self._draft, self._experiment, self._layout = draft, experiment, layout
        self._known = variable(experiment)
        saved = {variation.key: variation.key for variation in draft.edits.panels}
        titles = saved | {key: declaration.label for key, declaration in self._known.items()}
        self.keys = (
            Picker("Across", {"": "One panel"} | titles),
            Picker("Down", {"": "One row"} | titles),
        )
        self.values = entry("Values across"), entry("Values down")
        self._allowed = label(role="note", wrap=True), label(role="note", wrap=True)
        self._rows, self._how = form_in(self), label(role="note", wrap=True)
        for index, title in enumerate(("Across", "Down")):
            self._rows.addRow(title, self.keys[index])
            self._rows.addRow("Values", self.values[index])
            self._rows.addRow("", self._allowed[index])
            self.keys[index].activated.connect(partial(self._choose, index))
            self.values[index].textEdited.connect(partial(self._type, index))
        self._rows.addRow(self._how)
        draft.changed.connect(self._refresh)
        self._refresh()

    def _choose(self, index: int, _: int) -> None:
        edits, key = self._draft.edits, self.keys[index].currentData()
        panels, view = list(edits.panels), edits.view
        if [key] == [variation.key for variation in panels[index : index + 1]]:
            return
        panels[index : index + 1] = [Variation(key, self._suggested(key))] if key else []
        if panels and view == ALL:
            view = self._layout.main_view
        self._draft.change(panels=tuple(panels), view=view)

    def _type(self, index: int, text: str) -> None:
        panels = list(self._draft.edits.panels)
        panels[index] = Variation(panels[index].key, values_in(text))
        self._draft.change(self.values[index], panels=tuple(panels))

    def _suggested(self, key: str) -> tuple[str, ...]:
        """A few values round the present one, so that there is at once something to look at."""
        if key not in self._known:
            return ()
        experiment, kind = self._experiment, self._known[key].kind
        entries = *experiment.shown_model.entries(), *experiment.preparation.entries()
        now: Any = next((value for name, _, value in entries if name == key), experiment.model)
        if isinstance(kind, Variant) and isinstance(now, Settings):
            names = [option.name for option in kind.options]
            first = [name for name in _FIRST_CHOICES.get(key, names[:3]) if name in names]
            return tuple(dict.fromkeys([*first, now.name] if len(first) > 1 else names[:3]))
        if isinstance(kind, Choice):
            return tuple(kind.titles)[:4]
        if isinstance(kind, Number):
            return _round_about(kind, now)
        return ("4", "16", "(16, 16)") if key == "hidden" else ()

    def _refresh(self) -> None:
        edits = self._draft.edits
        for index, (picker, box) in enumerate(zip(self.keys, self.values, strict=True)):
            variation = edits.panels[index] if index < len(edits.panels) else None
            picker.choose(variation.key if variation else "")
            picker.setEnabled(edits.motion == "still")
            box.setEnabled(edits.motion == "still")
            self._rows.setRowVisible(picker, index <= len(edits.panels))
            self._rows.setRowVisible(box, bool(variation))
            self._rows.setRowVisible(self._allowed[index], bool(variation))
            if variation and values_in(box.text()) != variation.values:
                show_text(box, ", ".join(variation.values))
            if variation and variation.key in self._known:
                self._allowed[index].setText(
                    f"Each is {self._known[variation.key].kind.describe()}."
                )
        self._how.setText(_HOW if edits.motion == "still" else "An animation has a single panel.")


def _round_about(kind: Number, now: float | str) -> tuple[str, ...]:
    low, high = kind.slider or (kind.low, kind.high)
    if isinstance(now, str) or not low <= now <= high:
        now = (max(low, 1e-3) * high) ** 0.5 if kind.slider else max(low, 1)
    factor = 10 if kind.log else 2
    if not now or (kind.whole and now <= 4):
        step = 1 if kind.whole else (high - low) / 4
        values = [max(low, now - step) + n * step for n in range(3)]
    else:
        middle = min(max(now, low * factor), high / factor)
        values = [middle / factor, middle, middle * factor]
    texts = (f"{value:.0f}" if kind.whole else f"{float(f'{value:.2g}'):g}" for value in values)
    return tuple(dict.fromkeys(texts))
