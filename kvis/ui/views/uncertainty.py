"""Choosing what is shown of a Gaussian process's spread, or of a classifier's probabilities."""

from kvis.plots.marks import Map, UncertainMap
from kvis.ui.state import AppState
from kvis.ui.widgets import Picker


class UncertaintyPicker(Picker):
    """It hides unless the model on show has such a distribution."""

    def __init__(self, app: AppState) -> None:
        super().__init__("Uncertainty")
        self._app = app
        self._choices: dict[str, str] = {}
        self.setToolTip("What to show of how sure the model is")
        self.setSizeAdjustPolicy(Picker.SizeAdjustPolicy.AdjustToContents)
        self.setMinimumWidth(80)
        self.hide()
        self.activated.connect(lambda: app.engine.look(uncertainty=self.currentData()))

    def follow(self, picture: Map) -> None:
        choices = picture.choices if isinstance(picture, UncertainMap) else {}
        if choices != self._choices:
            self._choices = choices
            self.clear()
            for name, title in choices.items():
                self.addItem(title, name)
            self.setVisible(bool(choices))
        self.setCurrentIndex(max(0, self.findData(self._app.engine.request.viewpoint.uncertainty)))
