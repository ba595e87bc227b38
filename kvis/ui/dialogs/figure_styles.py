"""Saving a figure's style under a name, and using a saved one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from kvis.core.errors import KvisError
from kvis.core.files import write_atomically
from kvis.plots.text import shortened
from kvis.project.figure import FigureStyle
from kvis.project.figure_json import STYLE_SUFFIX, read_style, style_bytes
from kvis.ui.dialogs.base import ask_what_to_open, ask_where_to_save
from kvis.ui.dialogs.figure_draft import Draft
from kvis.ui.widgets import Picker, action, button, row

_OWN, _PLAIN, _OTHER = "", "/plain", "/other"  # no file can have these names
_MOST_LISTED = 50


class StylePicker(QWidget):
    """It lists the styles in one folder. The one that the figure now has is selected."""

    def __init__(self, draft: Draft, folder: Path, say: Callable[[str], object]) -> None:
        super().__init__()
        self._draft, self._folder, self._say = draft, folder, say
        self.picker = Picker("Style")
        help = (
            "the size, colours, names and switches, for other figures and for kvis export --style"
        )
        self.save = action(self, "Save As…", self._ask_for_path, help=help)
        parts = row(self.picker, button(self.save, "link"))
        parts.setStretch(0, 1)
        self.setLayout(parts)
        self._paths = {
            path.name: path for path in sorted(folder.glob(f"*{STYLE_SUFFIX}"))[:_MOST_LISTED]
        }
        self._used: dict[str, FigureStyle] = {}
        self.picker.activated.connect(self._choose)
        draft.changed.connect(self._refresh)
        self._refresh()

    def _plain(self) -> FigureStyle:
        return FigureStyle(
            self._draft.style.shape, self._draft.style.pixels, self._draft.style.theme
        )

    def _choose(self) -> None:
        name = self.picker.currentData()
        if name == _OTHER:
            ask_what_to_open(self, "Use a Style", [f"Style (*{STYLE_SUFFIX})"], self._use)
        elif name == _PLAIN:
            self._draft.change(style=self._plain())
        elif name:
            self._use(self._paths[name])
        self._refresh()

    def _use(self, path: Path) -> None:
        try:
            style, now = read_style(path), self._draft.style
        except KvisError as error:
            self._say(str(error))
            return
        style = replace(style, shape=style.shape or now.shape, theme=style.theme or now.theme)
        self._remember(path, style)
        self._draft.change(style=style)

    def _ask_for_path(self) -> None:
        with suppress(OSError):  # then the user chooses another place
            self._folder.mkdir(parents=True, exist_ok=True)
        write = partial(self._write, self._draft.style)
        ask_where_to_save(
            self, "Save Style", str(self._folder / "my style"), {STYLE_SUFFIX: "Style"}, write
        )

    def _write(self, style: FigureStyle, path: Path) -> None:
        try:
            write_atomically(path, style_bytes(style))
        except KvisError as error:
            self._say(str(error))
            return
        self._remember(path, style)

    def _remember(self, path: Path, style: FigureStyle) -> None:
        self._paths[path.name] = path
        self._used = {path.name: style} | {n: s for n, s in self._used.items() if n != path.name}
        self._refresh()

    def _refresh(self) -> None:
        style = self._draft.style
        named = next((name for name, used in self._used.items() if used == style), _OWN)
        current = named or (_PLAIN if style == self._plain() else _OWN)
        titles = {_OWN: "Edited"} if current == _OWN else {}
        titles |= {_PLAIN: "Plain"} | {n: shortened(p.stem, 40) for n, p in self._paths.items()}
        self.picker.fill(titles | {_OTHER: "From a file…"}, current)
