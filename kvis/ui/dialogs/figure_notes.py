"""The tools over the export preview, which place text, formulas and arrows."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QWidget

from kvis.project.figure import MOST_NOTES, Note, NoteKind
from kvis.ui.dialogs.figure_draft import Draft
from kvis.ui.dialogs.figure_form import entry, show_text
from kvis.ui.widgets import action, button, label, row

_TOOLS: dict[NoteKind, tuple[str, str, str]] = {
    "text": ("Text", "ph.text-t", "Click where the text is to go."),
    "formula": ("Formula", "ph.radical", "Click where the formula is to go."),
    "arrow": ("Arrow", "ph.arrow-up-right", "Drag to what the arrow is to point at."),
}
_PROMPTS = {"text": "Text", "formula": r"TeX, such as \frac{2}{\|w\|}", "arrow": "A label, if any"}


class NoteBar(QWidget):
    """It holds the chosen tool and the selected note."""

    changed = Signal()

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft = draft
        self.tool: NoteKind | None = None
        self.selected: int | None = None
        self.tools = {
            kind: action(self, title, partial(self.choose, kind), glyph=glyph, help=help)
            for kind, (title, glyph, help) in _TOOLS.items()
        }
        for tool in self.tools.values():
            tool.setCheckable(True)
        self.text, self._hint = entry("The note's text"), label(role="note")
        self.delete = action(self, "Delete", self.remove, glyph="ph.trash")
        keys = QKeySequence.StandardKey
        self.undo = action(self, "Undo", draft.undo, keys.Undo, glyph="ph.arrow-counter-clockwise")
        self.redo = action(
            self, "Redo", draft.redo, keys.Redo, "Ctrl+Shift+Z", glyph="ph.arrow-clockwise"
        )
        self._delete = button(self.delete)
        tools = (button(tool, with_text=True) for tool in self.tools.values())
        parts = row(
            *tools, 8, self._hint, self.text, self._delete, 8, button(self.undo), button(self.redo)
        )
        for part in (self._hint, self.text):
            parts.setStretchFactor(part, 1)
        self._hint.setMinimumWidth(1)
        self.setLayout(parts)
        self.text.textEdited.connect(self._type)
        draft.changed.connect(self._refresh)
        self._refresh()

    @property
    def note(self) -> Note | None:
        notes = self._draft.edits.notes
        return (
            notes[self.selected]
            if self.selected is not None and self.selected < len(notes)
            else None
        )

    def choose(self, kind: NoteKind | None) -> None:
        """Choosing the tool in hand puts it down."""
        self.select(None)
        self.tool = None if kind == self.tool else kind
        self._refresh()

    def select(self, index: int | None) -> None:
        """Text that was left empty could not be found again, so it goes."""
        note, left = self.note, self.selected
        if note and left is not None and left != index and not (note.text.strip() or note.tip):
            self.remove(self.text)
            index = index and index - (index > left)
        self.selected = index
        self._refresh()

    def add(self, note: Note, gesture: object) -> None:
        notes = self._draft.edits.notes
        self.tool, self.selected = None, len(notes)
        self._draft.change(gesture, notes=(*notes, note))

    def put(self, note: Note, gesture: object) -> None:
        """In place of the selected one."""
        notes = (
            note if n == self.selected else old for n, old in enumerate(self._draft.edits.notes)
        )
        self._draft.change(gesture, notes=tuple(notes))

    def remove(self, gesture: object = None) -> None:
        gone, self.selected = self.selected, None
        notes = (note for index, note in enumerate(self._draft.edits.notes) if index != gone)
        self._draft.change(gesture, notes=tuple(notes))

    def edit_text(self) -> None:
        self.text.setFocus()
        self.text.selectAll()

    def _type(self, text: str) -> None:
        if note := self.note:
            self.put(replace(note, text=text), self.text)

    def _refresh(self) -> None:
        note, is_full = self.note, len(self._draft.edits.notes) >= MOST_NOTES
        self.selected = self.selected if note else None
        for kind, tool in self.tools.items():
            tool.setChecked(kind == self.tool)
            tool.setEnabled(not is_full)
        self.undo.setEnabled(self._draft.can_undo)
        self.redo.setEnabled(self._draft.can_redo)
        hint = f"A figure has at most {MOST_NOTES} notes." if is_full else ""
        self._hint.setText(_TOOLS[self.tool][2] if self.tool else hint)
        self._hint.setVisible(not note)
        self.text.setVisible(bool(note))
        self._delete.setVisible(bool(note))
        if note:
            self.text.setPlaceholderText(_PROMPTS[note.kind])
            show_text(self.text, note.text)
        self.changed.emit()
