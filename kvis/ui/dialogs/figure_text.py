"""The export dialog's tab for the title, the caption, the axes' names and the classes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import (
    QColorDialog,
    QFrame,
    QPlainTextEdit,
    QScrollArea,
    QToolButton,
    QWidget,
)

from kvis.core.palette import LIGHT, MOST_DRAWN_CLASSES, PRINT, class_colour
from kvis.data.dataset import Dataset
from kvis.plots.text import shortened
from kvis.project.figure import MOST_LETTERS
from kvis.ui.dialogs.figure_draft import Draft
from kvis.ui.dialogs.figure_form import entry, show_text
from kvis.ui.widgets import STRETCH, Entry, action, button, column, empty, holding, label, row, tip

if TYPE_CHECKING:
    from kvis.export.preview import Preview


class TextTab(QScrollArea):
    def __init__(self, draft: Draft, data: Dataset) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self._draft, self._usual = draft, {"titles": "", "captions": ""}
        self.title, self.caption = entry("Title", "No title"), QPlainTextEdit()
        self.caption.setAccessibleName("Caption")
        self.caption.setPlaceholderText("No caption")
        self.caption.setProperty("role", "box")
        self.caption.setTabChangesFocus(True)
        self.caption.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 18)
        self.resets = {
            which: action(self, "Reset", partial(self._reset, which), help="as the model suggests")
            for which in self._usual
        }
        self.axes: dict[str, Entry] = {}
        self._axes, self._axes_heading = column(), label("AXES", "heading")
        has_classes = data.task == "classify" and data.has_rows
        names = data.classes[:MOST_DRAWN_CLASSES] if has_classes else ()
        self.classes = {name: self._name_box(name, "class_names") for name in names}
        self.swatches = [self._swatch(index, name) for index, name in enumerate(names)]
        page = holding(
            column(
                row(label("TITLE", "heading"), STRETCH, button(self.resets["titles"], "link")),
                self.title,
                row(label("CAPTION", "heading"), STRETCH, button(self.resets["captions"], "link")),
                *(self.caption, self._axes_heading, self._axes),
                *[label("CLASSES", "heading")] * bool(names),
                *(row(*pair) for pair in zip(self.swatches, self.classes.values(), strict=True)),
                STRETCH,
                margin=12,
            )
        )
        page.setProperty("role", "page")
        self.setWidget(page)
        self.title.textEdited.connect(partial(self._write, "titles", self.title))
        self.caption.textChanged.connect(self._type_caption)
        draft.changed.connect(self._refresh)
        self._refresh()

    def follow(self, preview: "Preview") -> None:
        self._usual = {"titles": preview.usual_title, "captions": preview.usual_caption}
        if preview.axes != [*self.axes]:
            empty(self._axes)
            self.axes = {name: self._name_box(name, "axis_names") for name in preview.axes}
            for box in self.axes.values():
                self._axes.addWidget(box)
        self._refresh()

    def _name_box(self, name: str, which: str) -> Entry:
        box = entry(f"Name for {shortened(name)}", shortened(name, 60))
        box.setToolTip(tip(f"In the data: {shortened(name, 200)}"))

        def rename(text: str) -> None:
            names = _with(getattr(self._draft.style, which), name, text, usual=name)
            self._draft.restyle(box, **{which: names})

        box.textEdited.connect(rename)
        return box

    def _swatch(self, index: int, name: str) -> QToolButton:
        return button(
            action(
                self,
                f"Colour of {shortened(name)}".replace("&", "&&"),
                partial(self._ask_colour, index),
            ),
            size=16,
        )

    def _colour(self, index: int) -> str:
        return replace(LIGHT, class_colours=self._draft.style.colours).class_colour(index)

    def _ask_colour(self, index: int) -> None:
        dialog = QColorDialog(QColor(self._colour(index)), self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for place in range(min(dialog.customCount(), MOST_DRAWN_CLASSES)):
            dialog.setCustomColor(place, QColor(class_colour(place)))
        dialog.colorSelected.connect(partial(self._choose_colour, index))
        dialog.open()

    def _choose_colour(self, index: int, chosen: QColor) -> None:
        colours, name = [*self._draft.style.colours, *[""] * (index + 1)], chosen.name().upper()
        colours[index] = "" if name == class_colour(index) else name
        while colours and not colours[-1]:
            colours.pop()
        self._draft.restyle(colours=tuple(colours))

    def _type_caption(self) -> None:
        self._write("captions", self.caption, self.caption.toPlainText()[:MOST_LETTERS])

    def _write(self, which: str, box: QWidget | None, text: str) -> None:
        edits = self._draft.edits
        texts = _with(getattr(edits, which), edits.view, text, self._usual[which])
        self._draft.change(box, **{which: texts})

    def _reset(self, which: str) -> None:
        self._write(which, None, self._usual[which])

    def _refresh(self) -> None:
        edits, style = self._draft.edits, self._draft.style
        show_text(self.title, edits.titles.get(edits.view, self._usual["titles"]))
        caption = edits.captions.get(edits.view, self._usual["captions"])
        if caption != self.caption.toPlainText():
            with QSignalBlocker(self.caption):
                self.caption.setPlainText(caption)
        for which, reset in self.resets.items():
            reset.setEnabled(edits.view in getattr(edits, which))
        self._axes_heading.setVisible(bool(self.axes))
        for boxes, names in ((self.axes, style.axis_names), (self.classes, style.class_names)):
            for name, box in boxes.items():
                show_text(box, names.get(name, name[:MOST_LETTERS]))
        is_grey = style.theme == PRINT.name
        for index, swatch in enumerate(self.swatches):
            sample = QPixmap(16, 16)
            sample.fill(QColor(PRINT.class_colour(index) if is_grey else self._colour(index)))
            swatch.defaultAction().setIcon(QIcon(sample))
            swatch.defaultAction().setEnabled(not is_grey)


def _with(texts: Mapping[str, str], key: str, text: str, usual: str) -> dict[str, str]:
    """The usual text is not kept, so that it goes on following the model and the data."""
    others = {name: kept for name, kept in texts.items() if name != key}
    return others if text == usual else others | {key[:MOST_LETTERS]: text}
