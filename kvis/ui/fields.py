"""A control for each kind of setting."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QMenu, QWidget

from kvis.core.settings import (
    Choice,
    ClassWeights,
    Declaration,
    Number,
    NumberOrWord,
    Settings,
    Variant,
    parse,
)
from kvis.expressions.tree import FormulaError
from kvis.expressions.typed import Typed
from kvis.kernels import ExplicitMap
from kvis.ui.state import AppState
from kvis.ui.style import set_glyph
from kvis.ui.widgets import Entry, FittedEntry, Picker, Slider, action, literal, row

_NOTCHES, _BEYOND = 240, 10  # slider positions; the 10 beyond the end mean ∞, if that is allowed
_NUMBER_WIDTH = 60


class Field(QWidget):
    chosen = Signal(object, object)  # a value, and the gesture that it is part of

    def show_value(self, value: Any) -> None:
        raise NotImplementedError


class TextField(Field):
    def __init__(self, app: AppState, declaration: Declaration, entry: Entry | None = None) -> None:
        super().__init__()
        self._app, self._name, self._shown = app, declaration.label, ""
        self._kind = declaration.kind
        # Refuse gamma=scale here, as its value would change with every point drawn.
        if type(self._kind) is Number and "scale" in self._kind.words:
            self._kind = replace(self._kind, words=())
        self.entry = entry or Entry()
        self.entry.setAccessibleName(declaration.label)
        self.entry.editingFinished.connect(self._read)
        self.entry.returnPressed.connect(self._leave)
        self._row = row(self.entry, gap=8)
        self.setLayout(self._row)

    def show_value(self, value: Any) -> None:
        self._shown = self._kind.show(value)
        if isinstance(value, float) and len(self._shown) > 6:
            brief = np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", "")
            self._shown = min(self._shown, brief, key=len)
        if value == math.inf:
            self._shown = "∞"
        if not self.entry.isModified():
            self.entry.setText(self._shown)
            self.entry.setCursorPosition(0)

    def _leave(self) -> None:
        self.setFocus()  # leave the text box, so that keys work as shortcuts again

    def _read(self) -> None:
        text, typed = self.entry.text(), self.entry.isModified()
        self.entry.setText(self._shown)
        if typed:
            with self._app.notices.warning():
                self.chosen.emit(parse(self._name, self._kind, text), None)


class SliderField(TextField):
    def __init__(self, app: AppState, declaration: Declaration, kind: Number) -> None:
        super().__init__(app, declaration, FittedEntry(_NUMBER_WIDTH))
        assert kind.slider
        self._number, self._gesture = kind, object()
        low, high = kind.slider
        self._from_zero = kind.log and low == 0  # position 0 means 0, then five decades follow
        ends = (1e-5 * high if self._from_zero else low), high
        self._low, self._high = (math.log(end) if kind.log else end for end in ends)
        notches = round(self._high - self._low) if kind.whole and not kind.log else _NOTCHES
        self._notches = notches
        self.slider = Slider(declaration.label, 0, notches + _BEYOND * kind.infinite)
        self.slider.setSingleStep(max(1, notches // 60))
        self.slider.setPageStep(max(1, notches // 6))
        self.slider.valueChanged.connect(self._slide)
        self.slider.sliderPressed.connect(self._begin_drag)
        self._row.insertWidget(0, self.slider, 1)

    def show_value(self, value: float | str) -> None:
        super().show_value(value)
        if isinstance(value, str):
            self.slider.show_value(0)
        elif value != self._value_at(self.slider.value()):
            along = math.log(max(value, 1e-300)) if self._number.log else value
            share = min(1, max(0, (along - self._low) / (self._high - self._low)))
            self.slider.show_value(round(share * self._notches) + _BEYOND * (value == math.inf))

    def _value_at(self, notch: int) -> float:
        if self._from_zero and notch == 0:
            return 0.0
        if notch > self._notches:
            return math.inf
        along = self._low + (self._high - self._low) * notch / self._notches
        value = float(f"{math.exp(along):.2g}") if self._number.log else round(along, 2)
        return round(value) if self._number.whole else value

    def _begin_drag(self) -> None:
        self._gesture = object()

    def _slide(self, notch: int) -> None:
        self.chosen.emit(self._value_at(notch), self._gesture)


class ExampledField(TextField):
    """A text box with a menu of examples."""

    def __init__(self, app: AppState, declaration: Declaration, entry: Entry | None = None) -> None:
        super().__init__(app, declaration, entry)
        self.offer = action(self, "Examples", self._offer, help="Down opens them too")
        set_glyph(self.offer, "ph.caret-down", app.appearance.theme)
        self.entry.addAction(self.offer, Entry.ActionPosition.TrailingPosition)

    def examples(self) -> dict[str, Any]:
        raise NotImplementedError

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down:
            self._offer()
        else:
            super().keyPressEvent(event)

    def _offer(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for title, value in self.examples().items():
            menu.addAction(title, partial(self._take, value))
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _take(self, value: Any) -> None:
        self.entry.setModified(False)
        self.chosen.emit(value, None)


class WordedSliderField(SliderField, ExampledField):
    """Its menu has the words that may stand in place of a number, such as None."""

    def examples(self) -> dict[str, Any]:
        return {literal(word): word for word in self._number.words}


class WeightsField(ExampledField):
    def examples(self) -> dict[str, Any]:
        values = *ClassWeights.words, *(((name, 5.0),) for name in self._app.data.classes)
        return {literal(self._kind.show(value)): value for value in values}


class FormulaField(ExampledField):
    """A wrong formula stays in the box, with the mistake selected so that it can be fixed."""

    def examples(self) -> dict[str, Any]:
        assert isinstance(self._kind, Typed)
        is_map, features = self._kind.most > 1, len(self._app.data.features)
        return {
            f"{title}\t{text}": text
            for title, text in self._kind.examples.items()
            if not is_map or ExplicitMap(text).fits(features)
        }

    def _read(self) -> None:
        text = self.entry.text()
        if not self.entry.isModified():
            return
        try:
            parse(self._name, self._kind, text)
        except FormulaError as error:
            self._app.notices.warn(str(error))
            self.entry.setSelection(error.start, error.end - error.start)
            self._mark(f"border-color: {self._app.appearance.theme.negative};")
        else:
            super()._read()

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        if not self.entry.isModified():
            self._mark("")

    def _mark(self, style: str) -> None:
        if style != self.entry.styleSheet():
            self.entry.setStyleSheet(style)

    def _leave(self) -> None:
        with suppress(FormulaError):
            parse(self._name, self._kind, self.entry.text())
            super()._leave()


class ChoiceField(Field):
    def __init__(self, name: str, titles: dict[str, str]) -> None:
        super().__init__()
        self._keys, self.picker = list(titles), Picker(name, titles)
        self.picker.activated.connect(self._pick)
        self.setLayout(row(self.picker))

    def show_value(self, value: Any) -> None:
        self.picker.setCurrentIndex(self._keys.index(value))

    def _pick(self, index: int) -> None:
        self.chosen.emit(self._keys[index], None)


class VariantField(ChoiceField):
    """A choice of kernel. Each kernel remembers the settings that it last had on this data."""

    def __init__(self, app: AppState, name: str, kind: Variant) -> None:
        super().__init__(name, {option.name: option.title for option in kind.options})
        self._app, self._options = app, kind.options
        self._last: dict[tuple[object, str], Settings] = {}

    def _key(self, name: str) -> tuple[object, str]:
        """All drawings have the same scale, so they share their remembered settings."""
        data = self._app.data
        return None if data.equal_axes else data.origin, name

    def show_value(self, value: Settings) -> None:
        self._last[self._key(value.name)] = value
        super().show_value(value.name)

    def pick(self, name: str) -> None:
        self._pick(self._keys.index(name))

    def _pick(self, index: int) -> None:
        option, experiment = self._options[index], self._app.experiment
        kernel = self._last.get(self._key(option.name))
        self.chosen.emit(kernel or experiment.default_kernel(experiment.model, option), None)


def field_for(app: AppState, declaration: Declaration) -> Field:
    kind = declaration.kind
    if isinstance(kind, Variant):
        return VariantField(app, declaration.label, kind)
    if isinstance(kind, Choice):
        return ChoiceField(declaration.label, dict(kind.titles))
    if isinstance(kind, NumberOrWord) and kind.slider and kind.words:
        return WordedSliderField(app, declaration, kind)
    if isinstance(kind, Number) and kind.slider:
        return SliderField(app, declaration, kind)
    if isinstance(kind, ClassWeights):
        return WeightsField(app, declaration)
    if isinstance(kind, Typed):
        return FormulaField(app, declaration)
    return TextField(app, declaration)
