"""The export dialog's tab for the size of text and markers, and a switch for each kind of mark."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from kvis.project.figure import LEAST_SCALE, MOST_SCALE, SWITCHES, TITLE
from kvis.ui.dialogs.figure_draft import Draft
from kvis.ui.dialogs.figure_form import form_in
from kvis.ui.widgets import Slider, label, row

if TYPE_CHECKING:
    from kvis.export.preview import Preview

_STEPS = 20  # of a slider, to each whole factor


class MarksTab(QWidget):
    def __init__(self, draft: Draft, hidden_on_screen: tuple[str, ...]) -> None:
        super().__init__()
        self._draft, self._hidden = draft, hidden_on_screen
        self._points = 0.0  # of the smallest text at its usual size, if the page has a true size
        ends = round(LEAST_SCALE * _STEPS), round(MOST_SCALE * _STEPS)
        titles = {"text_scale": "Text", "marker_scale": "Markers"}
        self.sliders = {key: Slider(f"{title} size", *ends) for key, title in titles.items()}
        self._figures = {key: label(role="muted") for key in titles}
        rows = form_in(self)
        for key, slider in self.sliders.items():
            self._figures[key].setFixedWidth(self.fontMetrics().horizontalAdvance("88.8 pt") + 4)
            rows.addRow(titles[key], row(slider, self._figures[key], gap=8))
            slider.valueChanged.connect(partial(self._scale, key))
        self.equal_axes = QCheckBox("One unit on both axes")
        self.equal_axes.setToolTip("Without it, the plane is stretched to fill the page")
        self.equal_axes.clicked.connect(lambda on: draft.restyle(stretched=not on))
        self.switches = {kind: QCheckBox(title, self) for kind, title in SWITCHES.items()}
        for kind, switch in self.switches.items():
            switch.clicked.connect(partial(self._switch, kind))
            switch.hide()
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(8)
        rows.addRow(self.equal_axes)
        rows.addRow(label("SHOW", "heading"))
        rows.addRow(self._grid)
        draft.changed.connect(self._refresh)
        self._refresh()

    def follow(self, preview: "Preview") -> None:
        """Offer the kinds of mark that this picture has."""
        page = preview.page
        self._points = page.text_points / page.style.text_scale if page.size.scale else 0
        self.equal_axes.setVisible(preview.has_equal_axes)
        kinds = [kind for kind in SWITCHES if kind in (*preview.kinds, "caption", TITLE)]
        for kind, switch in self.switches.items():
            self._grid.removeWidget(switch)
            switch.setVisible(kind in kinds)
        for place, kind in enumerate(kinds):
            self._grid.addWidget(self.switches[kind], *divmod(place, 2))
        self._refresh()

    def _scale(self, key: str, steps: int) -> None:
        self._draft.restyle(self.sliders[key], **{key: steps / _STEPS})

    def _switch(self, kind: str) -> None:
        """What agrees with the screen is not kept, so that it goes on following the screen."""
        on = self.switches[kind].isChecked()
        marks = {name: was for name, was in self._draft.style.marks.items() if name != kind}
        self._draft.restyle(marks=marks if on == (kind not in self._hidden) else marks | {kind: on})

    def _refresh(self) -> None:
        style = self._draft.style
        for key, slider in self.sliders.items():
            slider.show_value(round(getattr(style, key) * _STEPS))
            self._figures[key].setText(f"{getattr(style, key):.0%}")
        if self._points:
            self._figures["text_scale"].setText(f"{self._points * style.text_scale:.1f} pt")
        self.equal_axes.setChecked(not style.stretched)
        for kind, switch in self.switches.items():
            switch.setChecked(style.marks.get(kind, kind not in self._hidden))
