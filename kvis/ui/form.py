"""Forms made from the declarations of settings."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QWidget

from kvis.core.settings import Declaration, Settings
from kvis.models.settings import ModelSettings
from kvis.ui.fields import Field, FormulaField, VariantField, field_for
from kvis.ui.magnifying import keep_width
from kvis.ui.state import AppState
from kvis.ui.style import set_glyph
from kvis.ui.widgets import action, button, column, label, row, tip

LABEL_WIDTH = 88


class Form(QWidget):
    """Either the common or the rare settings of a group, kept in step with the document."""

    def __init__(
        self,
        app: AppState,
        read: Callable[[], Settings | None],
        write: Callable[[Any, str, object], None],
        *,
        rare: bool = False,
        without: tuple[str, ...] = (),
        only: Callable[[Settings, str], bool] | None = None,
    ) -> None:
        """`write` gets (settings, action, gesture). `only` picks what to show, rare or not."""
        super().__init__()
        self._app, self._read, self._write = app, read, write
        self._rare, self._without, self._only = rare, without, only
        self.fields: dict[str, Field] = {}
        self._made: dict[int, tuple[QWidget, Field]] = {}  # by id(declaration)
        self._shown: list[int] = []
        self._headings: dict[str, QWidget] = {}  # by group
        self._refreshed_for: tuple[object, ...] = ()
        self.rows = column()
        self.setLayout(self.rows)
        app.edited.connect(self._follow_edit)
        self.refresh()

    @property
    def settings(self) -> Settings | None:
        return self._read()

    def _follow_edit(self) -> None:
        """Refresh only if the settings changed, as most edits just move points."""
        if (self._read(), self._app.data.origin) != self._refreshed_for:
            self.refresh()

    def refresh(self) -> None:
        settings = self._read()
        self._refreshed_for = settings, self._app.data.origin
        entries = [
            (key, declaration, value)
            for key, declaration, value in (settings.entries() if settings else ())
            if settings and self._shows(settings, key, declaration)
        ]
        shown = [id(declaration) for _, declaration, _ in entries]
        if shown != self._shown:
            self._shown = shown
            self._arrange([(key, declaration) for key, declaration, _ in entries])
        for key, _, value in entries:
            self.fields[key].show_value(value)

    def _shows(self, settings: Settings, key: str, declaration: Declaration) -> bool:
        is_rare, task = declaration.rare, self._app.data.task
        if isinstance(settings, ModelSettings):
            if key in settings.unused(task):
                return False
            is_rare &= key not in settings.prominent(task)
        if self._only:
            return self._only(settings, key)
        return is_rare == self._rare and key not in self._without

    def _arrange(self, declarations: list[tuple[str, Declaration]]) -> None:
        self.fields, groups = {}, [declaration.group for _, declaration in declarations]
        headed = set(groups) - {""} if self._rare or len(set(groups)) > 1 else set()
        for place, (key, declaration) in enumerate(declarations):
            if (group := declaration.group) in headed and groups.index(group) == place:
                if group not in self._headings:
                    self._headings[group] = label(group, "note")
                self.rows.removeWidget(self._headings[group])
                self.rows.addWidget(self._headings[group])
            if id(declaration) not in self._made:
                self._made[id(declaration)] = self._line(key, declaration)
            line, self.fields[key] = self._made[id(declaration)]
            self.rows.removeWidget(line)
            self.rows.addWidget(line)
        for made, (line, _) in self._made.items():
            line.setVisible(made in self._shown)
        for group, heading in self._headings.items():
            heading.setVisible(group in headed)

    def _line(self, key: str, declaration: Declaration) -> tuple[QWidget, Field]:
        field, name = field_for(self._app, declaration), label(declaration.label)
        width = LABEL_WIDTH // (2 if isinstance(field, FormulaField) else 1)
        keep_width(name, width, self._app)
        if declaration.group:  # a parameter's own name may be long, and breaks after an underscore
            name.setText(declaration.label.replace("_", "_\N{ZERO WIDTH SPACE}"))
            name.setWordWrap(True)
        line = QWidget()
        line.setLayout(row(name, field))
        line.setToolTip(tip(declaration.help))
        name.setVisible(not isinstance(field, VariantField))

        def choose(value: Any, gesture: object) -> None:
            settings = self._read()
            if settings and (changed := settings.with_value(key, value)) != settings:
                with self._app.notices.warning():
                    self._write(changed, f"Change {declaration.label}", gesture)
            self.refresh()

        field.chosen.connect(choose)
        return line, field


class Fold(QWidget):
    """Rarer settings, hidden until they are asked for."""

    def __init__(self, app: AppState, *contents: QWidget) -> None:
        super().__init__()
        self._app, self._contents = app, contents
        self.toggle = action(self, "More", self._follow)
        self.toggle.setCheckable(True)
        self.toggle.setToolTip("Show or hide the rarer settings")
        opener = button(self.toggle, "quiet", with_text=True, size=12)
        self.setLayout(column(opener, *contents))
        self._follow()

    def _follow(self) -> None:
        shown = self.toggle.isChecked()
        set_glyph(
            self.toggle, "ph.caret-down" if shown else "ph.caret-right", self._app.appearance.theme
        )
        for content in self._contents:
            content.setVisible(shown)
