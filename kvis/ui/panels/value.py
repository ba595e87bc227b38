"""The value that is painted on the plane, for regression."""

import numpy as np
from PySide6.QtWidgets import QWidget

from kvis.core.palette import shade
from kvis.data.values import ValueSet
from kvis.plots.text import figure
from kvis.ui.state import AppState
from kvis.ui.views.legend import class_icon
from kvis.ui.widgets import Slider, label, row

_STEPS = 20


class ValuePicker(QWidget):
    """Its slider spans the colour scale. On a line it is hidden, as the height is the value."""

    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app = app
        self.slider = Slider("Value to paint", 0, _STEPS)
        self.slider.setToolTip("The value that new points get")
        self.slider.setFixedWidth(96)
        self.slider.setValue(_STEPS)
        self._swatch, self._number = label(), label(role="figure")
        self._number.setMinimumWidth(40)
        self.setLayout(row(10, label("value", "muted"), self.slider, self._swatch, self._number))
        self.slider.valueChanged.connect(self._choose)
        for signal in (app.refit_wanted, app.edited, app.appearance.theme_changed):
            signal.connect(self._choose)
        self._choose()

    def _choose(self) -> None:
        app, data, share = self._app, self._app.data, self.slider.value() / _STEPS
        self.setHidden(not isinstance(data, ValueSet) or app.plane.has_heights)
        if isinstance(data, ValueSet):
            low, high = data.value_range
            digits = 2 - int(np.floor(np.log10(high - low)))  # a value that one would type
            value = float(np.clip(round(low + share * (high - low), digits), low, high))
            if value != app.pointer.pen.value:
                app.pointer.set_pen(value=value)
            self._number.setText(figure(value))
            self._swatch.setPixmap(class_icon(shade(share), app.appearance.theme).pixmap(20))
