"""The drawing tools' buttons."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from kvis.ui.panels.value import ValuePicker
from kvis.ui.state import AppState
from kvis.ui.tools import TOOLS
from kvis.ui.widgets import Slider, action, button, row


class PenBar(QWidget):
    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app = app
        self.tools: dict[str, QAction] = {}
        for name, tool in TOOLS.items():
            choose, look = partial(self._choose, name), {"glyph": tool.icon, "help": tool.help}
            self.tools[name] = action(self, tool.title, choose, tool.key, **look)
        self.snap = action(self, "Snap to &Grid", self._toggle_snap, "G", glyph="ph.magnet")
        for choice in (*self.tools.values(), self.snap):
            choice.setCheckable(True)
        self._size = Slider("Brush size", 4, 80)
        self._size.setToolTip("Brush size")
        self._size.setFixedWidth(56)
        self._size.setPageStep(6)
        self._size.setValue(app.pointer.pen.radius)
        self._size.valueChanged.connect(lambda radius: app.pointer.set_pen(radius=radius))
        self.sizes = [
            action(self, text, partial(self._size.triggerAction, step), key)
            for text, step, key in (
                ("Larger Brush", Slider.SliderAction.SliderPageStepAdd, "]"),
                ("Smaller Brush", Slider.SliderAction.SliderPageStepSub, "["),
            )
        ]
        self.value = ValuePicker(app)
        buttons = {name: button(tool) for name, tool in self.tools.items()}
        self._probe = buttons["probe"]
        self._snap = button(self.snap)
        policy = self._snap.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or the classes would jump when the tool changes
        self._snap.setSizePolicy(policy)
        self.setLayout(row(*buttons.values(), 4, self._size, 2, self._snap, self.value, gap=2))
        app.pointer.pen_changed.connect(self._refresh)
        app.kind_changed.connect(self._follow_kind)
        self._refresh()

    def _follow_kind(self) -> None:
        draws = self._app.data.has_coordinates
        self.setVisible(draws)
        for command in (*self.tools.values(), self.snap, *self.sizes):
            command.setEnabled(draws)
        if self._app.data.task == "novelty":  # there is nothing to label with
            self.tools["relabel"].setEnabled(False)
            if self._app.pointer.pen.tool == "relabel":
                self._choose("move")

    def _choose(self, name: str) -> None:
        if name == "probe" and "tangent" not in self._app.engine.request.plots:
            self._app.view_wanted.emit(name)
        self._app.pointer.set_pen(tool=name)

    def _toggle_snap(self) -> None:
        self._app.pointer.set_pen(snap=not self._app.pointer.pen.snap)

    def _refresh(self) -> None:
        pen = self._app.pointer.pen
        for name, choice in self.tools.items():
            choice.setChecked(name == pen.tool)
        self._probe.setVisible(
            bool({"probe", "tangent"} & {pen.tool, *self._app.engine.request.plots})
        )
        self.snap.setChecked(pen.snap)
        self._snap.setVisible(pen.snap or pen.tool in ("point", "move"))
        self._size.setEnabled(TOOLS[pen.tool].is_round)
