"""The Export menu: figures, tables of numbers, the data, the model and a script."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QWidget

from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.engine.experiment import Experiment
from kvis.engine.messages import Snapshot
from kvis.export.files import save_data, save_libsvm_model, save_script
from kvis.export.formats import DATA, MODELS, NETWORKS, SCRIPTS
from kvis.export.onnx import save_onnx
from kvis.export.page import ALL
from kvis.models.convnets.model import ConvnetModel
from kvis.models.dqn.policy import Policy
from kvis.models.nets.model import MlpModel
from kvis.project.layout import POINTS_VIEW
from kvis.ui.dialogs.base import ask_where_to_save
from kvis.ui.dialogs.figure import FigureDialog
from kvis.ui.dialogs.figure_form import ExportOptions
from kvis.ui.dialogs.numbers import NumbersDialog
from kvis.ui.files.projects import ProjectController
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action

Writer = Callable[[Experiment, Path], Steps[str]]


class Exporter(QObject):
    def __init__(
        self, app: AppState, window: QWidget, panes: Panes, projects: ProjectController
    ) -> None:
        super().__init__(window)
        self._app, self._window, self._panes, self._projects = app, window, panes, projects
        self._options = ExportOptions()
        self.figure = action(self, "&Figure or Animation…", self._ask_for_figure, "Ctrl+E")
        self.numbers = action(self, "&Numbers…", self._show_numbers, "Ctrl+T")
        self.data = action(self, "&Data…", partial(self._ask, DATA, save_data, False))
        self.model = action(self, "LIBSVM &Model…", partial(self._ask, MODELS, save_libsvm_model))
        self.script = action(self, "Python &Script…", partial(self._ask, SCRIPTS, save_script))
        self.onnx = action(self, "&ONNX Network…", partial(self._ask, NETWORKS, save_onnx))
        self.menu = QMenu("&Export", window)
        self.menu.addActions(
            [self.figure, self.numbers, self.data, self.model, self.script, self.onnx]
        )
        app.kind_changed.connect(self._follow_kind)
        app.published.connect(self._follow_model)

    def _follow_model(self) -> None:
        fitted = self._app.snapshot.fitted
        self.onnx.setEnabled(isinstance(fitted and fitted.model, MlpModel | ConvnetModel | Policy))

    def _follow_kind(self) -> None:
        for what, choice in (("data", self.data), ("model", self.model), ("script", self.script)):
            choice.setVisible(what in self._app.data.exports)

    def _current(self) -> Snapshot:
        snapshot = self._app.snapshot
        if snapshot.trouble and not snapshot.fitted:
            raise KvisError(f"There is no model to export. {snapshot.trouble}")
        if snapshot.context is None or snapshot.experiment is not self._app.experiment:
            raise KvisError(
                "The model has not caught up with the last edit. Try again in a moment."
            )
        return snapshot

    def _ask_for_figure(self) -> None:
        view = self._panes.active.view.name
        self._options.view = ALL if view == POINTS_VIEW else view
        with self._app.warning():
            layout, stem = self._panes.arrangement(), self._projects.stem
            FigureDialog(
                self._window, self._app, self._current(), layout, self._options, stem
            ).open()

    def _show_numbers(self) -> None:
        with self._app.warning():
            context = self._current().context
            self._app.trained()
            assert context
            title = self._panes.active.view.title
            NumbersDialog(self._window, self._app, context, title, self._projects.stem).open()

    def _ask(self, kinds: dict[str, str], writer: Writer, needs_model: bool = True) -> None:
        app = self._app

        def save(path: Path) -> None:
            app.start(f"Exporting {path.name}", writer(experiment, path), app.tell, lane="saves")

        with app.warning():
            experiment = app.trained() if needs_model else app.experiment
            # Add a suffix, so that pressing Enter does not overwrite the user's own table.
            name = f"{self._projects.stem}-kvis"
            ask_where_to_save(self._window, "Export", name, kinds, save)
