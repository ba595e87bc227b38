"""A banner that offers pretrained features for a small folder of photographs."""

from PySide6.QtCore import QObject

from kvis.engine.cautions import pretrained_advice
from kvis.models.pretrained.model import PretrainedSettings
from kvis.ui.panels.banners import Banners
from kvis.ui.state import AppState
from kvis.ui.widgets import action


class PretrainedHint(QObject):
    def __init__(self, app: AppState, banners: Banners) -> None:
        super().__init__(banners)
        self._app, self._banners = app, banners
        self._storage: object = None  # of the work that the hint is about
        help = "Switches the model. Its network is downloaded once, when you press Train."
        self.accept = action(self, "Use Pretrained Features", self._accept, help=help)
        self.banner = banners.add_question(self.accept)
        app.edited.connect(self._follow_edit)

    def offer(self) -> None:
        """Call it when images have been opened."""
        self._storage = self._app.document.storage
        self._banners.say(self.banner, pretrained_advice(self._app.experiment))

    def _accept(self) -> None:
        experiment = self._app.experiment
        model = experiment.default_model(PretrainedSettings)
        self._app.edit(experiment.with_model(model), model.title)

    def _follow_edit(self) -> None:
        experiment = self._app.experiment
        is_same_work = self._app.document.storage is self._storage
        if not (
            is_same_work and experiment.data.form == "images" and experiment.model.reads_pixels
        ):
            self._banners.say(self.banner, "")
