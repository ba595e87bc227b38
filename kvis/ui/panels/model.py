"""The choice of model, its settings and its formula."""

from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtGui import QAction, QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from kvis.core.devices import DEVICES
from kvis.core.settings import Settings, setting
from kvis.models import MODELS
from kvis.models.contracts import ModelSettings
from kvis.ui.form import Fold, Form
from kvis.ui.views import painting
from kvis.ui.widgets import action, button, column, label, row
from kvis.ui.workbench import Workbench


@dataclass(frozen=True)
class _Hardware(Settings):
    device: str = setting(
        "auto", DEVICES, "Device", "Where a network trains; a GPU pays only for large ones."
    )


class ModelPanel(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._last = {model.name: model.for_drawing() for model in MODELS}
        self.choices: dict[str, QAction] = {}
        families = row()
        for number, model in enumerate(MODELS, 1):
            choose = partial(self._choose, model.name)
            choice = action(self, model.title, choose, f"Ctrl+{number}")
            choice.setIconText(model.family)
            choice.setCheckable(True)
            self.choices[model.name] = choice
            tile = button(choice)
            tile.setProperty("role", "tile")
            tile.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            families.addWidget(tile, 1)
        self.form, self.rare = (
            Form(bench, lambda: bench.experiment.model, self._set, rare=rare)
            for rare in (False, True)
        )
        self.hardware = Form(bench, lambda: _Hardware(bench.request.device), self._set_hardware)
        self.fold = Fold(bench, self.rare, self.hardware)
        self.formula = Formula(bench)
        self.setLayout(
            column(label("MODEL", "heading"), families, self.form, self.formula, self.fold)
        )
        bench.edited.connect(self._refresh)
        self._refresh()

    def _choose(self, name: str) -> None:
        if name != self._bench.experiment.model.name:
            model = self._last[name].with_classes(self._bench.data.classes)
            self._set(model, model.title, None)
        self._refresh()

    def _set(self, model: ModelSettings, action: str, gesture: object) -> None:
        self._bench.edit(replace(self._bench.experiment, model=model), action, gesture)

    def _set_hardware(self, hardware: _Hardware, action: str, gesture: object) -> None:
        self._bench.ask(device=hardware.device)

    def _refresh(self) -> None:
        model = self._bench.experiment.model
        self._last[model.name] = model
        for name, choice in self.choices.items():
            choice.setChecked(name == model.name)


class Formula(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self.setFixedHeight(32)
        self.setAccessibleName("Formula")
        for signal in (bench.published, bench.edited, bench.typeset):
            signal.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        bench = self._bench
        if not bench.snapshot.number:  # loading matplotlib would hold up the first picture
            return
        path = bench.typesetter.path(bench.experiment.model.formula)
        if path.isEmpty():
            return
        box = path.boundingRect()
        size = min(18, self.width() / box.width())
        with QPainter(self) as painter:
            painting.smooth(painter).translate(self.width() / 2, self.height() - 10)
            painter.scale(size, size)
            painter.translate(-box.center().x(), 0)
            painter.fillPath(path, QColor(self._bench.theme.ink))
