"""The button of the user's own model, and the way back into their program for what was tuned."""

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QSizePolicy, QWidget

from kvis.engine.experiment import Experiment
from kvis.plots.text import shortened
from kvis.ui.state import AppState
from kvis.ui.widgets import action, button, column, label


class OwnModel(QWidget):
    """It shows only while the data is that which the model came with."""

    def __init__(self, app: AppState, parent: QWidget) -> None:
        super().__init__(parent)
        self._app, self.outline = app, label(role="note", wrap=True)
        self.outline.setParent(parent)  # which puts it above the parameters
        self._last: Experiment | None = None  # that had the user's model
        self.choice = action(self, "Your Own Model", self._choose)
        self.choice.setCheckable(True)
        help = "The parameters that you have set here, as a line of Python for your own model"
        self.copy = action(self, "Copy &Changed Parameters", self._copy, help=help)
        tile = button(self.choice, "tile")
        tile.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setLayout(column(tile))
        app.edited.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        now = self._app.experiment
        self._last = now if now.model.is_foreign else self._last
        own = self._last.model if self._last and self._last.model.takes_data(now.data) else None
        self.setVisible(own is not None)
        self.choice.setVisible(own is not None)
        self.choice.setChecked(now.model.is_foreign)
        self.copy.setVisible(now.model.is_foreign and not now.model.is_given)
        if own:
            self.choice.setIconText(f"Your {own.title}")
        self.copy.setEnabled(bool(now.model.changes))
        self.outline.setText(shortened(now.model.outline, 160))
        self.outline.setVisible(now.model.is_foreign and now.model.outline != now.model.title)

    def _choose(self) -> None:
        """On the same rows, a model that came fitted comes back as it was."""
        own, now = self._last, self._app.experiment
        if own and not now.model.is_foreign:
            new = now.with_model(own.model.with_classes(now.data.classes))
            is_same = own.data is now.data and own.preparation == now.preparation
            self._app.edit(new.with_trained(own.trained) if is_same else new, own.model.title)
        self._refresh()

    def _copy(self) -> None:
        changes = self._app.experiment.model.changes
        if all(map(str.isidentifier, changes)):
            arguments = ", ".join(f"{path}={value!r}" for path, value in changes.items())
        else:
            arguments = f"**{changes!r}"
        line = f"model.set_params({arguments})"
        QGuiApplication.clipboard().setText(line)
        self._app.notices.tell(f"Copied {shortened(line, 120)}")
