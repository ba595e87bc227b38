"""The few settings and figures that a step shows."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QWidget

from kvis.data.presets import Recipe
from kvis.engine.experiment import Preparation
from kvis.lessons.measures import key_of
from kvis.models.contracts import ModelSettings
from kvis.plots.text import caption
from kvis.ui.form import Form
from kvis.ui.magnifying import magnify_type
from kvis.ui.panels.result import ResultPanel
from kvis.ui.state import AppState
from kvis.ui.widgets import column, label

_SETTING_WIDTH = 290


class Controls(QWidget):
    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app, self._keys, self._in_a_row = app, tuple[str, ...](), False
        self.forms = [
            Form(app, read, self._set, only=lambda group, key: key_of(group, key) in self._keys)
            for read in (
                lambda: app.experiment.recipe,
                lambda: app.experiment.preparation,
                lambda: app.experiment.shown_model,
            )
        ]
        self.result, self._figures = ResultPanel(app), label(role="muted", wrap=True)
        self._figures.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._forms = column(*self.forms, self.result, self._figures)
        self.setLayout(self._forms)
        self.result.refreshed.connect(self._follow_result)

    def show_controls(self, keys: tuple[str, ...], *, in_a_row: bool) -> None:
        self._keys, self._in_a_row = keys, in_a_row
        directions = QBoxLayout.Direction
        direction = directions.LeftToRight if in_a_row else directions.TopToBottom
        widest = round(_SETTING_WIDTH * self._app.magnification)
        magnify_type(self, self._app.magnification)
        for form in self.forms:
            form.refresh()
            form.rows.setDirection(direction)
            form.rows.setSpacing(24 if in_a_row else 4)
            form.setMaximumWidth(widest * len(form.fields) if in_a_row else 2**20)
            form.setVisible(bool(form.fields))
            self._forms.setStretchFactor(form, 100 * len(form.fields) * in_a_row)
        self._forms.setStretchFactor(self._figures, 150 * in_a_row)
        self._forms.setDirection(direction)
        self.setContentsMargins(*(12 * in_a_row, 0) * 2)
        self._forms.setSpacing(24 if in_a_row else 4)
        self.result.setVisible("result" in keys and not in_a_row)
        self._figures.setVisible("result" in keys and in_a_row)
        self._follow_result()

    def _follow_result(self) -> None:
        if self._in_a_row:
            figures = (f"{row.label} {row.text}" for row in self.result.rows)
            self._figures.setText(caption(*(name.replace(" ", "\u00a0") for name in figures)))

    def _set(self, value: Recipe | Preparation | ModelSettings, name: str, gesture: object) -> None:
        experiment = self._app.experiment
        if isinstance(value, Recipe):
            experiment = experiment.with_recipe(value)
        elif isinstance(value, Preparation):
            experiment = replace(experiment, preparation=value)
        else:
            experiment = experiment.with_shown_model(value)
        self._app.edit(experiment, name, gesture)
