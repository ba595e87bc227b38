"""Choosing the two classes that a view of one f is about."""

from itertools import combinations

from kvis.models.contracts import Classifier
from kvis.plots.text import shortened
from kvis.ui.state import AppState
from kvis.ui.widgets import Picker


class PairPicker(Picker):
    """It hides while there is no choice. All of them show the same pair."""

    def __init__(self, app: AppState, *, with_overview: bool = False) -> None:
        super().__init__("Classes to divide")
        self._app, self._with_overview = app, with_overview
        self._pairs: dict[tuple[int, int] | None, str] = {}
        self.setToolTip("The two classes that this view is about")
        self.setSizeAdjustPolicy(Picker.SizeAdjustPolicy.AdjustToContents)
        self.setMinimumWidth(80)
        self.hide()
        self.activated.connect(lambda index: app.engine.look(pair=[*self._pairs][index]))

    def refresh(self) -> None:
        snapshot, viewpoint = self._app.engine.snapshot, self._app.engine.request.viewpoint
        model = snapshot.fitted and snapshot.experiment.data.has_rows and snapshot.fitted.model
        labels = model.labels.tolist() if isinstance(model, Classifier) else []
        names = [shortened(name, 14) for name in snapshot.experiment.data.classes]
        pairs: dict[tuple[int, int] | None, str] = {
            (a, b): f"{names[a]} vs {names[b]}" for a, b in combinations(labels, 2)
        }
        pairs |= {None: "All classes, no plane"} if self._with_overview else {}
        if pairs != self._pairs:
            self._pairs = pairs
            self.clear()
            self.addItems(list(pairs.values()))
        self.setCurrentIndex([*pairs].index(viewpoint.pair) if viewpoint.pair in pairs else 0)
        self.setVisible(len(labels) > 2 and viewpoint.layer is None)
