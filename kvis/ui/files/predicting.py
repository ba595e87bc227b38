"""Applying the current model to another file's rows, or to a folder's images."""

from collections import Counter
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from kvis.core.files import save
from kvis.core.steps import Steps
from kvis.data.sources import Source
from kvis.engine.experiment import Experiment
from kvis.export.files import image_predictions_csv, with_predictions
from kvis.plots.text import shortened
from kvis.project.predicting import Predictions, predict, predict_images
from kvis.ui.dialogs.base import ask_for_folder, ask_what_to_open, ask_where_to_save
from kvis.ui.files.opening import ROW_FILTERS, read_rows
from kvis.ui.state import AppState
from kvis.ui.widgets import action

_MOST_NAMED = 4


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

    def _classify(self, experiment: Experiment, folder: Path) -> None:
        steps = _classified(experiment, folder)
        self._app.start(f"Predicting {folder.name}", steps, partial(self._offer, folder))

    def _browse(self) -> None:
        with self._app.warning():
            if self._app.experiment.kind == "images":
                classify = partial(self._classify, self._app.trained())
                ask_for_folder(self._window, "Images to Predict", classify)
                return
            read = partial(self._read, self._app.trained())
            ask_what_to_open(self._window, "Rows to Predict", ROW_FILTERS, read)

    def _read(self, experiment: Experiment, path: Path) -> None:
        then = partial(self._apply, experiment, path)
        read_rows(self._window, self._app, path, "Which sheet holds the rows to predict?", then)

    def _apply(self, experiment: Experiment, path: Path, source: Source) -> None:
        steps = _predicted(experiment, source)
        self._app.start(f"Predicting {path.name}", steps, partial(self._offer, path))

    def _offer(self, source: Path, outcome: tuple[bytes, str]) -> None:
        name = str(source.with_name(f"{source.stem}-predicted"))
        kinds = {".tsv": "Table"} if source.suffix.lower() == ".tsv" else {".csv": "Table"}
        write = partial(self._save, *outcome)
        ask_where_to_save(self._window, "Save Predictions", name, kinds, write)

    def _save(self, content: bytes, summary: str, path: Path) -> None:
        steps = save(path, content, summary)
        self._app.start(f"Saving {path.name}", steps, self._app.tell, lane="saves")


def _predicted(experiment: Experiment, source: Source) -> Steps[tuple[bytes, str]]:
    assert experiment.trained
    predictions = yield from predict(experiment, experiment.trained.fitted, source)
    return with_predictions(source, predictions, experiment), _summary(predictions)


def _classified(experiment: Experiment, folder: Path) -> Steps[tuple[bytes, str]]:
    assert experiment.trained
    predictions = yield from predict_images(experiment, experiment.trained.fitted, [folder])
    return image_predictions_csv(predictions), _summary(predictions)


def _summary(predictions: Predictions) -> str:
    counts = Counter(filter(None, predictions.labels)).most_common()
    named = [f"{count:,} {shortened(name)}" for name, count in counts[:_MOST_NAMED]]
    tally = ", ".join([*named, "and others"] if len(counts) > _MOST_NAMED else named)
    return " ".join((f"Predicted: {tally or 'no row'}.", *predictions.warnings))
