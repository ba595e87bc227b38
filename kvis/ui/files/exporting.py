"""The commands that write results: the Export menu, and predictions for a table or a folder."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from kvis.core.errors import KvisError, counted
from kvis.core.files import save
from kvis.core.steps import Steps
from kvis.data.sources import Source
from kvis.engine.experiment import Experiment
from kvis.engine.messages import Snapshot
from kvis.export import files
from kvis.export.onnx import save_onnx
from kvis.export.script import save_script
from kvis.models.fitted import Fitted
from kvis.models.layered import Network
from kvis.models.nets.model import Mlp
from kvis.plots.readings import Curves
from kvis.plots.text import figure, shortened
from kvis.plots.threshold import threshold_note
from kvis.project import Project
from kvis.project.predicting import Predictions, predict, predict_images
from kvis.ui.dialogs.base import ask_for_folder, ask_what_to_open, ask_where_to_save
from kvis.ui.dialogs.numbers import NumbersDialog
from kvis.ui.dialogs.reading import read_rows
from kvis.ui.files.figures import Figures
from kvis.ui.files.opening import ROW_FILTERS
from kvis.ui.files.projects import ProjectController
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action

Writer = Callable[[Experiment, Path], Steps[str]]
_MOST_NAMED = 4


class Exporter(QObject):
    def __init__(
        self, app: AppState, window: QWidget, panes: Panes, projects: ProjectController, home: Path
    ) -> None:
        super().__init__(window)
        self._app, self._window, self._panes, self._projects = app, window, panes, projects
        self.figures = Figures(app, window, panes, projects, home / "styles")
        self.figure = action(self, "&Figure or Animation…", self._ask_for_figure, "Ctrl+E")
        self.web_page = action(self, "&Web Page…", self._ask_for_web_page)
        self.numbers = action(self, "&Numbers…", self._show_numbers, "Ctrl+T")
        self.data = self._command("&Data…", files.DATA, files.save_data)
        self.labels = self._command("&Labels…", files.LABELS, files.save_labels)
        self.model = self._command("LIBSVM &Model…", files.MODELS, files.save_libsvm_model)
        self.script = self._command("Python &Script…", files.SCRIPTS, save_script)
        self.onnx = self._command("&ONNX Network…", files.NETWORKS, save_onnx)
        self.menu = QMenu("&Export", window)
        self.menu.addActions(self.findChildren(QAction))
        app.kind_changed.connect(self._follow_kind)
        app.engine.published.connect(self._follow_model)
        self._follow_kind()

    def _follow_model(self) -> None:
        fitted = self._app.engine.snapshot.fitted
        model = fitted and fitted.model
        self.onnx.setEnabled(isinstance(model, Network | Mlp) and not model.is_given)

    def _follow_kind(self) -> None:
        for what in ("data", "labels", "model", "script"):
            getattr(self, what).setVisible(what in self._app.data.exports)

    def _current(self) -> Snapshot:
        snapshot = self._app.engine.snapshot
        if snapshot.trouble and not snapshot.fitted:
            raise KvisError(f"There is no model to export. {snapshot.trouble}")
        if snapshot.context is None or snapshot.experiment is not self._app.experiment:
            raise KvisError(
                "The model has not caught up with the last edit. Try again in a moment."
            )
        return snapshot

    def _ask_for_figure(self) -> None:
        with self._app.notices.warning():
            self.figures.edit(self._current())

    def _ask_for_web_page(self) -> None:
        app, stem = self._app, self._projects.stem

        def save(path: Path) -> None:
            steps = _web_page(project, stem, path, app.engine.request.device, curves)
            app.jobs.start(f"Writing {path.name}", steps, app.notices.tell, queue="figures")

        with app.notices.warning():
            context = self._current().context
            project = Project(app.trained(), self._panes.arrangement())
            curves = context.curves if context and context.curves.now is None else None
            ask_where_to_save(self._window, "Export Web Page", stem, files.WEB_PAGES, save)

    def _show_numbers(self) -> None:
        with self._app.notices.warning():
            context = self._current().context
            self._app.trained()
            assert context
            title = self._panes.active.view.title
            NumbersDialog(self._window, self._app, context, title, self._projects.stem).open()

    def _command(self, text: str, kinds: dict[str, str], writer: Writer) -> QAction:
        return action(self, text, partial(self._ask, kinds, writer))

    def _ask(self, kinds: dict[str, str], writer: Writer) -> None:
        app = self._app

        def save(path: Path) -> None:
            steps = writer(experiment, path)
            app.jobs.start(f"Exporting {path.name}", steps, app.notices.tell, queue="saves")

        with app.notices.warning():
            experiment = app.experiment if kinds in (files.DATA, files.LABELS) else app.trained()
            # Add a suffix, so that pressing Enter does not overwrite the user's own table.
            name = f"{self._projects.stem}-kvis"
            ask_where_to_save(self._window, "Export", name, kinds, save)


def _web_page(
    project: Project, title: str, path: Path, device: str, curves: Curves | None
) -> Steps[str]:
    yield None
    from kvis.export.web.pages import save_project_page

    return (yield from save_project_page(project, title, path, device, curves=curves))


class Predictor(QObject):
    def __init__(self, app: AppState, window: QWidget) -> None:
        super().__init__(window)
        self._app, self._window = app, window
        self.predict = action(self, "Pre&dict a Table…", self._browse, "Ctrl+D")
        app.kind_changed.connect(self._follow_kind)

    def _follow_kind(self) -> None:
        data = self._app.data
        self.predict.setEnabled(data.has_rows)
        self.predict.setText(f"Pre&dict a {'Folder' if data.kind == 'images' else 'Table'}…")

    def _browse(self) -> None:
        with self._app.notices.warning():
            if self._app.experiment.kind == "images":
                apply = partial(self._apply, self._app.trained())
                ask_for_folder(self._window, "Images to Predict", apply)
                return
            read = partial(self._read, self._app.trained())
            ask_what_to_open(self._window, "Rows to Predict", ROW_FILTERS, read)

    def _read(self, experiment: Experiment, path: Path) -> None:
        then = partial(self._apply, experiment, path)
        read_rows(self._window, self._app, path, "the rows to predict", then)

    def _apply(self, experiment: Experiment, path: Path, source: Source | None = None) -> None:
        steps = _predicted(experiment, path if source is None else source)
        self._app.jobs.start(f"Predicting {path.name}", steps, partial(self._offer, path))

    def _offer(self, source: Path, outcome: tuple[bytes, str]) -> None:
        name = str(source.with_name(f"{source.stem}-predicted"))
        kinds = {".tsv": "Table"} if source.suffix.lower() == ".tsv" else {".csv": "Table"}
        write = partial(self._save, *outcome)
        ask_where_to_save(self._window, "Save Predictions", name, kinds, write)

    def _save(self, content: bytes, summary: str, path: Path) -> None:
        steps = save(path, content, summary)
        self._app.jobs.start(f"Saving {path.name}", steps, self._app.notices.tell, queue="saves")


def _predicted(experiment: Experiment, source: Source | Path) -> Steps[tuple[bytes, str]]:
    """The CSV file and a summary, for rows or for a folder of images."""
    fitted = files.trained_of(experiment).fitted
    if isinstance(source, Path):
        predictions = yield from predict_images(experiment, fitted, [source], probabilities=True)
        title = experiment.task.prediction_title("class")
        return files.image_predictions_csv(predictions, title), _summary(predictions, fitted)
    predictions = yield from predict(experiment, fitted, source, probabilities=True)
    return files.with_predictions(source, predictions, experiment), _summary(predictions, fitted)


def _summary(predictions: Predictions, fitted: Fitted) -> str:
    labels = list(filter(None, predictions.labels))
    tallies = {"classify": _tally, "regress": _span, "novelty": _outliers}
    tally = tallies[fitted.model.task](labels) if labels else "no row"
    how = f", with the {note}" if (note := threshold_note(fitted)) else ""
    return " ".join((f"Predicted{how}: {tally}.", *predictions.warnings))


def _tally(labels: list[str]) -> str:
    counts = Counter(labels).most_common()
    named = [f"{count:,} {shortened(name)}" for name, count in counts[:_MOST_NAMED]]
    return ", ".join([*named, "and others"] if len(counts) > _MOST_NAMED else named)


def _outliers(labels: list[str]) -> str:
    return f"{counted(labels.count('-1'), 'outlier')} among {len(labels):,}"


def _span(values: list[str]) -> str:
    low, high = (figure(end(map(float, values))) for end in (min, max))
    return low if len(values) == 1 else f"{len(values):,} values, from {low} to {high}"
