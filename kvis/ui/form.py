"""Controls made from the declarations of settings."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QWidget

from kvis.core.kinds import Choice, ClassWeights, Kind, Number
from kvis.core.settings import Declaration, Settings, Variant, parse
from kvis.ui.look import set_glyph
from kvis.ui.widgets import Entry, Picker, Slider, action, button, column, label, literal, row, tip
from kvis.ui.workbench import Workbench

_NOTCHES = 240
_LABEL_WIDTH, _NUMBER_WIDTH = 88, 60


class Field(QWidget):
    chosen = Signal(object, object)  # a value, and the gesture that it is part of

    def show_value(self, value: Any) -> None:
        raise NotImplementedError


class TextField(Field):
    def __init__(self, bench: Workbench, declaration: Declaration) -> None:
        super().__init__()
        self._bench, self._name, self._shown = bench, declaration.label, ""
        kind = declaration.kind
        # A word such as gamma=scale would change its value with every point drawn.
        self._kind: Kind = replace(kind, words=()) if isinstance(kind, Number) else kind
        self.entry = Entry()
        self.entry.setAccessibleName(declaration.label)
        self.entry.editingFinished.connect(self._read)
        self.entry.returnPressed.connect(self.setFocus)  # so that keys are commands again
        self._row = row(self.entry, gap=8)
        self.setLayout(self._row)

    def show_value(self, value: Any) -> None:
        self._shown = self._kind.show(value)
        if isinstance(value, float) and len(self._shown) > 6:
            brief = np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", "")
            self._shown = min(self._shown, brief, key=len)
        if not self.entry.isModified():
            self.entry.setText(self._shown)
            self.entry.setCursorPosition(0)

    def _read(self) -> None:
        text, typed = self.entry.text(), self.entry.isModified()
        self.entry.setText(self._shown)
        if typed:
            with self._bench.warning():
                self.chosen.emit(parse(self._name, self._kind, text), None)


class SliderField(TextField):
    def __init__(self, bench: Workbench, declaration: Declaration, kind: Number) -> None:
        super().__init__(bench, declaration)
        assert kind.slider
        self._number, self._gesture = kind, object()
        low, high = kind.slider
        self._from_zero = kind.log and low == 0  # the first notch is off; five decades follow
        ends = (1e-5 * high if self._from_zero else low), high
        self._low, self._high = (math.log(end) if kind.log else end for end in ends)
        notches = round(self._high - self._low) if kind.whole and not kind.log else _NOTCHES
        self.slider = Slider(declaration.label, 0, notches)
        self.slider.setSingleStep(max(1, notches // 60))
        self.slider.setPageStep(max(1, notches // 6))
        self.slider.valueChanged.connect(self._slide)
        self.slider.sliderPressed.connect(self._grip)
        self.entry.setFixedWidth(_NUMBER_WIDTH)
        self._row.insertWidget(0, self.slider, 1)
        QWidget.setTabOrder(self.slider, self.entry)

    def show_value(self, value: float) -> None:
        super().show_value(value)
        if value != self._value_at(self.slider.value()):
            along = math.log(max(value, 1e-300)) if self._number.log else value
            share = min(1, max(0, (along - self._low) / (self._high - self._low)))
            self.slider.show_value(round(share * self.slider.maximum()))

    def _value_at(self, notch: int) -> float:
        if self._from_zero and notch == 0:
            return 0.0
        along = self._low + (self._high - self._low) * notch / self.slider.maximum()
        value = float(f"{math.exp(along):.2g}") if self._number.log else round(along, 2)
        return round(value) if self._number.whole else value

    def _grip(self) -> None:
        self._gesture = object()

    def _slide(self, notch: int) -> None:
        self.chosen.emit(self._value_at(notch), self._gesture)


class WeightsField(TextField):
    """Typed, with examples for these classes in a menu."""

    def __init__(self, bench: Workbench, declaration: Declaration) -> None:
        super().__init__(bench, declaration)
        examples = action(self, "Examples", self._offer)
        set_glyph(examples, "ph.caret-down", bench.theme)
        self.entry.addAction(examples, Entry.ActionPosition.TrailingPosition)

    def _offer(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for value in (*ClassWeights.words, *(((name, 5.0),) for name in self._bench.data.classes)):
            menu.addAction(literal(self._kind.show(value)), partial(self.chosen.emit, value, None))
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))


class ChoiceField(Field):
    def __init__(self, name: str, titles: dict[str, str]) -> None:
        super().__init__()
        self._keys = list(titles)
        self.picker = Picker(name)
        self.picker.addItems(list(titles.values()))
        self.picker.activated.connect(self._pick)
        self.setLayout(row(self.picker))

    def show_value(self, value: Any) -> None:
        self.picker.setCurrentIndex(self._keys.index(value))

    def _pick(self, index: int) -> None:
        self.chosen.emit(self._keys[index], None)


class VariantField(ChoiceField):
    """Each option comes back with the settings that it was left with."""

    def __init__(self, name: str, kind: Variant) -> None:
        super().__init__(name, {option.name: option.title for option in kind.options})
        self._last = {option.name: option.for_drawing() for option in kind.options}

    def show_value(self, value: Settings) -> None:
        self._last[value.name] = value
        super().show_value(value.name)

    def _pick(self, index: int) -> None:
        self.chosen.emit(self._last[self._keys[index]], None)


def _field(bench: Workbench, declaration: Declaration) -> Field:
    kind = declaration.kind
    if isinstance(kind, Variant):
        return VariantField(declaration.label, kind)
    if isinstance(kind, Choice):
        return ChoiceField(declaration.label, dict(kind.titles))
    if isinstance(kind, Number) and kind.slider:
        return SliderField(bench, declaration, kind)
    if isinstance(kind, ClassWeights):
        return WeightsField(bench, declaration)
    return TextField(bench, declaration)


class Form(QWidget):
    """Either the common or the rare settings of a group, kept in step with the document."""

    def __init__(
        self,
        bench: Workbench,
        read: Callable[[], Settings | None],
        write: Callable[[Any, str, object], None],
        *,
        rare: bool = False,
        without: tuple[str, ...] = (),
    ) -> None:
        """`write` gets the changed group, the action's name and its gesture."""
        super().__init__()
        self._bench, self._read, self._write = bench, read, write
        self._rare, self._without = rare, without
        self.fields: dict[str, Field] = {}
        self._made: dict[int, tuple[QWidget, Field]] = {}  # by declaration, shown or not
        self._shown: list[int] = []
        self._rows = column()
        self.setLayout(self._rows)
        bench.edited.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        settings = self._read()
        entries = [
            (key, declaration, value)
            for key, declaration, value in (settings.entries() if settings else ())
            if declaration.rare == self._rare and key not in self._without
        ]
        shown = [id(declaration) for _, declaration, _ in entries]
        if shown != self._shown:
            self._shown = shown
            self._arrange([(key, declaration) for key, declaration, _ in entries])
        for key, _, value in entries:
            self.fields[key].show_value(value)

    def _arrange(self, declarations: list[tuple[str, Declaration]]) -> None:
        self.fields = {}
        for key, declaration in declarations:
            if id(declaration) not in self._made:
                self._made[id(declaration)] = self._line(key, declaration)
            line, self.fields[key] = self._made[id(declaration)]
            self._rows.removeWidget(line)
            self._rows.addWidget(line)
        for made, (line, _) in self._made.items():
            line.setVisible(made in self._shown)

    def _line(self, key: str, declaration: Declaration) -> tuple[QWidget, Field]:
        field, name = _field(self._bench, declaration), label(declaration.label)
        name.setFixedWidth(_LABEL_WIDTH)
        line = QWidget()
        line.setLayout(row(name, field))
        line.setToolTip(tip(declaration.help))
        name.setVisible(not isinstance(field, VariantField))

        def choose(value: Any, gesture: object) -> None:
            settings = self._read()
            if settings and (changed := settings.with_value(key, value)) != settings:
                with self._bench.warning():
                    self._write(changed, f"Change {declaration.label}", gesture)
            self.refresh()

        field.chosen.connect(choose)
        return line, field


class Fold(QWidget):
    """Rarer settings, hidden until they are asked for."""

    def __init__(self, bench: Workbench, *contents: QWidget) -> None:
        super().__init__()
        self._bench, self._contents = bench, contents
        self.toggle = action(self, "More", self._follow)
        self.toggle.setCheckable(True)
        self.toggle.setToolTip("Show or hide the rarer settings")
        opener = button(self.toggle, with_text=True, size=12)
        opener.setProperty("role", "quiet")
        self.setLayout(column(opener, *contents))
        self._follow()

    def _follow(self) -> None:
        shown = self.toggle.isChecked()
        set_glyph(self.toggle, "ph.caret-down" if shown else "ph.caret-right", self._bench.theme)
        for content in self._contents:
            content.setVisible(shown)
