"""Model ▸ Before and After, which shows the SVM on a network's kernel at both moments."""

from functools import partial

from PySide6.QtGui import QAction

from kvis.models.convnets.settings import CnnSettings
from kvis.models.nets.model import MlpSettings
from kvis.ui.state import AppState
from kvis.ui.views.panes import Panes
from kvis.ui.widgets import action

_SPLITS = 0.5, 0.64, 0.64


def before_and_after(app: AppState, panes: Panes) -> QAction:
    help = "Fit the SVM on the network's own kernel, before training and after it."
    made = action(panes, "&Before and After", partial(_show, app, panes), help=help)

    def offer() -> None:
        made.setVisible(panes.views["before-after"].is_offered)

    app.kind_changed.connect(offer)
    offer()
    return made


def _show(app: AppState, panes: Panes) -> None:
    """The user's network stays as it is. Any other model gives way to the usual one."""
    experiment, is_flat = app.experiment, app.data.has_coordinates
    with app.notices.warning(), app.engine.together():
        if experiment.model.family not in (MlpSettings.family, CnnSettings.family):
            model = experiment.default_model(MlpSettings if is_flat else CnnSettings)
            app.edit(experiment.with_model(model), model.title)
        if not is_flat:
            app.engine.look(own_kernel="last")
        views = "before-lift", "input" if is_flat else "curves", "after-lift", "before-after"
        panes.show_views(views, _SPLITS)
