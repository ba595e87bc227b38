"""The export dialog's first tab: the view, the size, the colours and the format."""

from dataclasses import dataclass, field

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.export.files import FIGURES, animation_formats
from kvis.export.page import ALL, size_of
from kvis.plots import PLOTS
from kvis.project.figure import CUSTOM, LEAST_SIDE, MOST_LETTERS, MOST_SIDE, SCREEN, FigureStyle
from kvis.project.layout import Layout
from kvis.ui.dialogs.figure_draft import Draft
from kvis.ui.widgets import STRETCH, Entry, Picker, holding, label, row

_SHAPES = {
    SCREEN: "Shape on screen",
    "slide": "Slide, 16:9",
    "column": "Paper column, 88 mm",
    "page": "Paper width, 180 mm",
    CUSTOM: "Custom",
}
_THEMES = {"light": "Light", "dark": "Dark", "bw": "Black and white"}


@dataclass
class ExportOptions:
    """What the dialog remembers from one project to the next."""

    style: FigureStyle = field(default_factory=FigureStyle)  # its size and theme, if chosen
    suffixes: dict[bool, str] = field(default_factory=dict)  # keyed by whether it is animated


def form_in(tab: QWidget) -> QFormLayout:
    form = QFormLayout(tab)
    form.setContentsMargins(12, 12, 12, 12)
    form.setVerticalSpacing(8)
    form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return form


def entry(name: str, hint: str = "") -> Entry:
    made = Entry()
    made.setAccessibleName(name)
    made.setPlaceholderText(hint)
    made.setMaxLength(MOST_LETTERS)
    return made


def show_text(box: QLineEdit, text: str) -> None:
    """Setting the same text again would move the cursor of someone who is typing."""
    if box.text() != text:
        box.setText(text)
        box.setCursorPosition(0)


class PageTab(QWidget):
    def __init__(
        self, draft: Draft, data: Dataset, layout: Layout, options: ExportOptions, styles: QWidget
    ) -> None:
        super().__init__()
        self._draft, self._layout, self._options = draft, layout, options
        views = {ALL: "All panes"} | {
            p.name: p.title_for(data.form) for p in PLOTS if p.suits(data)
        }
        self.view, self.shape = Picker("View", views), Picker("Size", _SHAPES)
        self.sides = _side("Width"), _side("Height")
        self.colours, self.format = Picker("Colours", _THEMES), Picker("Format")
        self.transparent = QCheckBox("Transparent background")
        self._extent = label(role="note")
        pixels = holding(row(self.sides[0], label("×"), self.sides[1], STRETCH, gap=6))
        rows = form_in(self)
        for title, part in (
            *(("View", self.view), ("Size", self.shape), ("Pixels", pixels), ("", self._extent)),
            *(("Colours", self.colours), ("Format", self.format), ("", self.transparent)),
            ("Style", styles),
        ):
            rows.addRow(title, part)
        self.view.activated.connect(lambda: draft.change(view=self.view.currentData()))
        self.shape.activated.connect(self._choose_shape)
        self.colours.activated.connect(lambda: draft.restyle(theme=self.colours.currentData()))
        self.transparent.clicked.connect(lambda on: draft.restyle(transparent=on))
        self.format.activated.connect(self._choose_format)
        for side in self.sides:
            side.valueChanged.connect(self._choose_pixels)
        draft.changed.connect(self._refresh)
        self._refresh()

    @property
    def _is_animation(self) -> bool:
        return self._draft.edits.motion != "still"

    @property
    def can_be_clear(self) -> bool:
        return self.format.currentData() not in (".gif", ".mp4")

    def _choose_shape(self) -> None:
        if (shape := self.shape.currentData()) == CUSTOM:
            self._choose_pixels()
        else:
            self._draft.restyle(shape=shape)

    def _choose_pixels(self) -> None:
        pixels = self.sides[0].value(), self.sides[1].value()
        self._draft.restyle(self.sides, shape=CUSTOM, pixels=pixels)

    def _choose_format(self) -> None:
        self._options.suffixes[self._is_animation] = self.format.currentData()
        self._draft.changed.emit()  # some formats have no transparency

    def _refresh(self) -> None:
        edits, style = self._draft.in_force, self._draft.style
        self.view.choose(edits.view)
        self.shape.setItemText(0, "To suit the panels" if edits.panels else _SHAPES[SCREEN])
        self.shape.choose(style.shape)
        self.colours.choose(style.theme)
        formats = animation_formats() if self._is_animation else FIGURES
        self.format.fill(formats, self._options.suffixes.get(self._is_animation, ""))
        self.transparent.setEnabled(self.can_be_clear)
        self.transparent.setChecked(self.can_be_clear and style.transparent)
        try:
            size = size_of(self._layout, edits)
        except KvisError:  # which the dialog reports
            self._extent.clear()
            return
        for side, pixels in zip(self.sides, size.pixels, strict=True):
            with QSignalBlocker(side):
                side.setValue(pixels)
        width, height = (25.4 * pixels / size.per_inch for pixels in size.pixels)
        on_paper = f"{width:.0f} × {height:.0f} mm at {size.per_inch:.0f} dpi"
        self._extent.setText("" if self._is_animation else on_paper)


def _side(name: str) -> QSpinBox:
    side = QSpinBox(minimum=LEAST_SIDE, maximum=MOST_SIDE)
    side.setKeyboardTracking(False)
    side.setAccessibleName(name)
    side.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    return side
