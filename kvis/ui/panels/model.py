"""The choice of model, its settings and its formula."""

import math
from dataclasses import replace
from functools import partial

from PySide6.QtGui import QAction, QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from kvis.core.devices import DEVICES, present_devices
from kvis.core.steps import at_once
from kvis.models import MODELS, models_for
from kvis.models.baselines.base import BASELINE
from kvis.models.settings import ModelSettings
from kvis.models.svm.settings import SvmSettings
from kvis.ui.fields import VariantField
from kvis.ui.form import LABEL_WIDTH, Fold, Form
from kvis.ui.panels.evidence import EvidenceButton
from kvis.ui.panels.own_model import OwnModel
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.widgets import Picker, action, button, column, holding, label, row


class ModelPanel(QWidget):
    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app = app
        self._last: dict[str, ModelSettings] = {}
        self._origin: object = None  # of the data that those settings were for
        self.choices: dict[str, QAction] = {}
        for number, model in enumerate(MODELS, 1):
            choose = partial(self._choose, model.name)
            keys = [f"Ctrl+{number}"] if number < 10 else []
            self.choices[model.name] = action(self, model.title, choose, *keys)
        self.own = OwnModel(app, self)
        # A family's button, such as Kernel machine, selects its model that was used last.
        self._members = {model.family: model.name for model in reversed(MODELS)}
        self.families: dict[str, QAction] = {}
        self._tiles: dict[str, QWidget] = {}
        families = row()
        for family in dict.fromkeys(model.family for model in MODELS):
            self.families[family] = action(self, family, partial(self._choose_family, family))
            tile = self._tiles[family] = button(self.families[family], "tile")
            tile.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            families.addWidget(tile, len(family) + 4)
        self.hard_margin = action(self, "&Hard Margin (C = ∞)", self._toggle_hard_margin)
        self._soft = SvmSettings.for_drawing().C
        for choice in (*self.choices.values(), *self.families.values(), self.hard_margin):
            choice.setCheckable(True)
        self.learner = Picker("Learner")
        self.learner.activated.connect(lambda: self._choose(self.learner.currentData()))
        form = partial(Form, app, lambda: app.experiment.shown_model, self._change)
        self.form, self.rare = form(rare=False), form(rare=True)
        self.device, name = Picker("Device"), label("Device")
        self.device.activated.connect(lambda: app.engine.ask(device=self.device.currentData()))
        self._offer_devices({"cpu": DEVICES.titles["cpu"]})
        name.setFixedWidth(LABEL_WIDTH)
        hardware = holding(row(name, self.device))
        hardware.setToolTip("Where a model trains; a GPU pays only for large ones.")
        self.fold = Fold(app, self.rare, hardware)
        self.fold.toggle.toggled.connect(self._refresh)
        self.formula = Formula(app)
        self.evidence = EvidenceButton(app)
        choices = self.own, families, self.learner, self.own.outline
        parts = self.form, self.evidence, self.formula, self.fold
        self.setLayout(column(label("MODEL", "heading"), *choices, *parts))
        self.evidence.follow_edit()
        app.edited.connect(self._refresh)
        app.kind_changed.connect(self._last.clear)
        self.fold.toggle.toggled.connect(self._look_for_devices)
        self._refresh()

    def _choose(self, name: str) -> None:
        if name != self._app.experiment.model.name:
            model, old = self._last.get(name), self._app.experiment.model
            if model is None:
                kind = next(kind for kind in MODELS if kind.name == name)
                model = self._app.experiment.default_model(kind)
            model = model.with_kernel_of(old).with_classes(self._app.data.classes)
            self._set(model, model.title, None)
        self._refresh()

    def choose_kernel(self, name: str) -> None:
        """A model that has no kernel gives way to the SVM."""
        if "kernel" not in self.form.fields | self.rare.fields:
            self._choose(SvmSettings.name)
        field = (self.form.fields | self.rare.fields)["kernel"]
        assert isinstance(field, VariantField)
        field.pick(name)

    def _choose_family(self, family: str) -> None:
        offered = [model.name for model in self._offered if model.family == family]
        self._choose(self._members[family] if self._members[family] in offered else offered[0])

    @property
    def _offered(self) -> list[type[ModelSettings]]:
        return models_for(self._app.experiment.data.form)

    def _look_for_devices(self) -> None:
        """Only when asked, as it loads torch."""
        self.fold.toggle.toggled.disconnect(self._look_for_devices)
        self._app.jobs.start("", at_once(present_devices), self._offer_devices, queue="previews")

    def _offer_devices(self, present: dict[str, str]) -> None:
        self.device.clear()
        for name, title in ({"auto": DEVICES.titles["auto"]} | present).items():
            self.device.addItem(title, name)
        self.device.setCurrentIndex(self.device.findData(self._app.engine.request.device))

    def _toggle_hard_margin(self) -> None:
        model = self._app.experiment.model
        assert isinstance(model, SvmSettings)
        hard = math.isinf(model.C)
        changed = replace(model, C=self._soft if hard else math.inf)
        self._set(changed, "Soft Margin" if hard else "Hard Margin", None)

    def _set(self, model: ModelSettings, action: str, gesture: object) -> None:
        self._app.edit(self._app.experiment.with_model(model), action, gesture)

    def _change(self, shown: ModelSettings, action: str, gesture: object) -> None:
        self._app.edit(self._app.experiment.with_shown_model(shown), action, gesture)

    def _refresh(self) -> None:
        model, data = self._app.experiment.model, self._app.data
        if data.kind == "images" and data.origin != self._origin:
            self._last.clear()  # mirroring, say, suits photographs and not digits
        self._last[model.name], self._origin = model, data.origin
        for name, choice in self.choices.items():
            choice.setChecked(name == model.name)
            choice.setVisible(any(other.name == name for other in self._offered))
        self._members[model.family] = model.name
        for family, choice in self.families.items():
            choice.setChecked(family == model.family)
            is_offered = any(other.family == family for other in self._offered)
            is_wanted = family != BASELINE or family == model.family or self.fold.toggle.isChecked()
            self._tiles[family].setVisible(is_offered and is_wanted)
        has_margin = isinstance(model, SvmSettings) and model.nu == "off"
        self.hard_margin.setEnabled(has_margin and self._app.data.task == "classify")
        self.hard_margin.setChecked(isinstance(model, SvmSettings) and math.isinf(model.C))
        if isinstance(model, SvmSettings) and math.isfinite(model.C):
            self._soft = model.C
        # The picker of models stays hidden for a family's default, until More is opened.
        kin = [other for other in self._offered if other.family == model.family]
        if self.learner.currentData() != model.name or self.learner.count() != len(kin):
            self.learner.clear()
            for other in kin:
                self.learner.addItem(other.title, other.name)
            self.learner.setCurrentIndex(self.learner.findData(model.name))
        asked = self.fold.toggle.isChecked() or kin[:1] != [type(model)]
        asked |= self._app.data.form in ("images", "values")
        asked |= model.family == BASELINE  # which no one model stands for
        self.learner.setVisible(len(kin) > 1 and asked)
        self.formula.setVisible(bool(model.formula))


class Formula(QWidget):
    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._app = app
        self.setFixedHeight(32)
        self.setAccessibleName("Formula")
        self._source = ""
        app.engine.published.connect(self._follow)
        app.edited.connect(self._follow)
        app.typesetter.finished.connect(self.update)

    def _follow(self) -> None:
        source, snapshot = self._app.experiment.model.formula, self._app.engine.snapshot
        # Loading matplotlib any earlier would hold up the first solved picture.
        if (self._source or snapshot.settled or snapshot.trained()) and source != self._source:
            self._source = source
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._source:
            return
        path = self._app.typesetter.path(self._source)
        if path.isEmpty():
            return
        box = path.boundingRect()
        size = min(18, (self.width() - 8) / box.width(), (self.height() - 4) / box.height())
        # A tall formula, such as one with a root, moves its baseline to stay inside.
        baseline = max(self.height() - 10, 2 - size * box.top())
        with QPainter(self) as painter:
            painting.smooth(painter).translate(self.width() / 2, baseline)
            painter.scale(size, size)
            painter.translate(-box.center().x(), 0)
            painter.fillPath(path, QColor(self._app.appearance.theme.ink))
