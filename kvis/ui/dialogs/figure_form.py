"""The choices of the export dialog."""

from dataclasses import dataclass, field

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from kvis.core.errors import KvisError
from kvis.core.palette import DARK, LIGHT, Theme
from kvis.core.settings import Number, parse
from kvis.engine.experiment import Experiment
from kvis.export.files import FIGURES, MOST_ANIMATION_PIXELS, animation_formats
from kvis.export.page import ALL, LEAST_SIDE, MOST_SIDE, SIZES, Size, like_screen
from kvis.export.storyboard import Sweep, sweepable
from kvis.plots import PLOTS, plots_for
from kvis.project.layout import Layout
from kvis.ui.widgets import STRETCH, Picker, holding, label, row

_SCREEN, _CUSTOM = "Shape on screen", "Custom"
_SHARPNESS = 3  # output pixels per screen pixel: enough for a slide
_MOTIONS = {
    "still": "None",
    "lift": "The lift",
    "play": "The game being played",
    "turn": "A turn of the camera",
    "training": "Training",
    "sweep": "A sweep of one setting",
}


@dataclass
class ExportOptions:
    """The dialog's choices, remembered from one export to the next."""

    view: str = ALL
    size: str = _SCREEN
    pixels: tuple[int, int] = (1600, 1200)  # if the size is custom
    colours: str = ""  # by default, the window's
    transparent: bool = False
    suffixes: dict[bool, str] = field(default_factory=dict)  # keyed by whether it is animated


class FigureForm(QWidget):
    changed = Signal()

    def __init__(
        self, experiment: Experiment, layout: Layout, options: ExportOptions, theme: Theme
    ) -> None:
        super().__init__()
        self._layout, self._options, self._settings = layout, options, sweepable(experiment)
        views = {ALL: "All panes"} | {
            plot.name: plot.title_for(experiment.data.form)
            for plot in plots_for(experiment.data.form)
        }
        self.view = Picker("View", views, options.view)
        unfit = "play" if experiment.data.has_rows else "lift", "" if self._settings else "sweep"
        self.motion = Picker("Animation", {m: t for m, t in _MOTIONS.items() if m not in unfit})
        self.setting = Picker("Setting", {k: d.label for k, d in self._settings.items()})
        self.first, self.last = QLineEdit(), QLineEdit()
        self.first.setAccessibleName("From")
        self.last.setAccessibleName("To")
        self.shape = Picker("Size", {s: s for s in (_SCREEN, *SIZES, _CUSTOM)}, options.size)
        self.sides = _side("Width", options.pixels[0]), _side("Height", options.pixels[1])
        colours = options.colours or ("dark" if theme is DARK else "light")
        self.colours = Picker("Colours", {"light": "Light", "dark": "Dark"}, colours)
        self.transparent = QCheckBox("Transparent background")
        self.transparent.setChecked(options.transparent)
        self.format, self._extent = Picker("Format"), label(role="note")
        self._range = holding(row(self.first, label("to"), self.last, gap=6))

        form = self._form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(8)
        pixels = holding(row(self.sides[0], label("×"), self.sides[1], STRETCH, gap=6))
        for title, part in (
            *(("View", self.view), ("Animation", self.motion), ("Setting", self.setting)),
            *(("From", self._range), ("Size", self.shape), ("Pixels", pixels), ("", self._extent)),
            *(("Colours", self.colours), ("Format", self.format), ("", self.transparent)),
        ):
            form.addRow(title, part)
        self.setting.activated.connect(self._suggest_range)
        self.motion.activated.connect(self._follow_motion)
        self.format.activated.connect(self._follow_format)
        self.colours.activated.connect(self._follow_colours)
        for side in self.sides:
            side.valueChanged.connect(self._follow_side)
        for picker in (self.view, self.setting, self.shape):
            picker.activated.connect(self._refresh)
        for signal in (self.first.textEdited, self.last.textEdited, self.transparent.clicked):
            signal.connect(self._refresh)
        self._suggest_range()
        self._follow_motion()

    @property
    def theme(self) -> Theme:
        return DARK if self.colours.currentData() == "dark" else LIGHT

    @property
    def _is_animation(self) -> bool:
        return bool(self.motion.currentData() != "still")

    def page_size(self) -> Size:
        """The chosen size; for an animation, reduced to the most pixels that it may have."""
        name = self.shape.currentData()
        if name == _CUSTOM:
            size = Size(self._options.pixels)
        elif name == _SCREEN:
            sharpness = 1.5 if self._is_animation else _SHARPNESS
            size = like_screen(self._layout, self.view.currentData(), sharpness)
        else:
            size = SIZES[name]
        excess = size.pixels[0] * size.pixels[1] / MOST_ANIMATION_PIXELS
        return rescaled(size, 0.999 / excess**0.5) if self._is_animation and excess > 1 else size

    def sweep(self) -> Sweep:
        key, kind = self.setting.currentData(), self._kind()
        numbers = Number(kind.low, kind.high, whole=kind.whole)
        return Sweep(key, *(parse(key, numbers, end.text()) for end in (self.first, self.last)))

    def _kind(self) -> Number:
        kind = self._settings[self.setting.currentData()].kind
        assert isinstance(kind, Number)
        return kind

    def _suggest_range(self) -> None:
        if not self._settings:
            return
        for end, value in zip((self.first, self.last), self._kind().slider or (), strict=True):
            end.setText(f"{value:g}")

    def _follow_motion(self) -> None:
        motion, shown = self.motion.currentData(), self._layout.boxes(self._layout.size)
        scenes = [plot.name for plot in PLOTS if plot.is_scene]
        fitting = {"lift": ["lift"], "play": ["game"], "turn": scenes}.get(motion)
        view = self.view.currentData()
        if fitting and not set(fitting) & set(shown if view == ALL else [view]):
            self.view.choose(fitting[0])
        formats = animation_formats() if self._is_animation else FIGURES
        self.format.fill(formats, self._options.suffixes.get(self._is_animation, ""))
        self._refresh()

    def _follow_format(self) -> None:
        self._options.suffixes[self._is_animation] = self.format.currentData()
        self._refresh()

    def _follow_colours(self) -> None:
        self._options.colours = self.colours.currentData()
        self._refresh()

    def _follow_side(self) -> None:
        self._options.pixels = self.sides[0].value(), self.sides[1].value()
        self.shape.choose(_CUSTOM)
        self._refresh()

    def _refresh(self) -> None:
        options, can_be_clear = self._options, self.format.currentData() not in (".gif", ".mp4")
        options.size = self.shape.currentData()
        self.transparent.setEnabled(can_be_clear)
        self.transparent.setChecked(can_be_clear and self.transparent.isChecked())
        options.transparent = self.transparent.isChecked()
        for part in (self.setting, self._range):
            self._form.setRowVisible(part, self.motion.currentData() == "sweep")
        self._show_size()
        self.changed.emit()

    def _show_size(self) -> None:
        try:
            size = self.page_size()
        except KvisError:  # which the dialog reports
            self._extent.clear()
            return
        for side, pixels in zip(self.sides, size.pixels, strict=True):
            with QSignalBlocker(side):
                side.setValue(pixels)
        width, height = (25.4 * pixels / size.per_inch for pixels in size.pixels)
        on_paper = f"{width:.0f} × {height:.0f} mm at {size.per_inch:.0f} dpi"
        self._extent.setText("" if self._is_animation else on_paper)


def rescaled(size: Size, factor: float) -> Size:
    """The same picture in another number of pixels."""
    width, height = (max(LEAST_SIDE, round(side * factor)) for side in size.pixels)
    return Size((width, height), size.per_inch * factor, size.least_scale * factor)


def _side(name: str, pixels: int) -> QSpinBox:
    side = QSpinBox(minimum=LEAST_SIDE, maximum=MOST_SIDE)
    side.setKeyboardTracking(False)
    side.setAccessibleName(name)
    side.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    side.setValue(pixels)
    return side
