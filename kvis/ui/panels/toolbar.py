"""The bar above the panes. A lesson or a presentation shows only part of it."""

from collections.abc import Collection

from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from kvis.ui.editing import Editor
from kvis.ui.widgets import STRETCH, action, attach_menu, button, holding, row

_LEAST_WIDTH, _HEIGHT = 900, 32


class Toolbar(QWidget):
    def __init__(
        self, pens: QWidget, classes: QWidget, transport: QWidget, editor: Editor, exports: QMenu
    ) -> None:
        super().__init__()
        opening = action(self, "Export", lambda: None, glyph="ph.export")
        export = button(opening, "tile", with_text=True)
        attach_menu(export, exports)
        self._tools, self._transport = holding(row(pens, 8, classes)), transport
        self._export, self._clear = export, button(editor.clear)
        history = holding(row(button(editor.undo), button(editor.redo), self._clear, gap=2))
        self._history = history
        parts = row(self._tools, STRETCH, transport, STRETCH, history, 4, export)
        parts.setStretchFactor(transport, 40)
        self.setLayout(parts)
        self.setFixedHeight(_HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        # Between two kinds of data it holds the parts of both, which must not widen the window.
        self.setMinimumWidth(_LEAST_WIDTH)

    def show_parts(self, parts: Collection[str] | None, *, presents: bool) -> None:
        """Among "tools" and "transport"; None hides the bar."""
        has_tools, has_transport = (name in (parts or ()) for name in ("tools", "transport"))
        self._tools.setVisible(has_tools)
        self._clear.setVisible(has_tools)
        self._transport.setVisible(has_transport)
        self._export.setVisible(not presents)
        self._history.setVisible(not presents)  # the presentation's own buttons take its room
        self.setMinimumWidth(1 if presents else _LEAST_WIDTH)
        self.setMaximumHeight(2**20 if presents else _HEIGHT)
        self.setVisible(has_tools or has_transport if presents else parts is not None)
