"""Choosing the two classes that a view of one f is about."""

from itertools import combinations

from kvis.models.contracts import Classifier
from kvis.plots.text import shortened
from kvis.ui.state import AppState
from kvis.ui.widgets import Picker

_MOST_MEASURED = 300  # entries; Qt takes 0.1 s to measure the pairs of 100 classes


class PairPicker(Picker):
    """It hides while there is no choice. All of them show the same pair."""

    def __init__(self, app: AppState, *, with_overview: bool = False) -> None:
        super().__init__("Classes to divide")
        self._app, self._with_overview = app, with_overview
        self._places: dict[tuple[int, int] | None, int] = {}  # of the pairs, in its list
        self._offered: object = None  # the classes that those are of
        self.setToolTip("The two classes that this view is about")
        self.setMinimumWidth(80)
        self.hide()
        self.activated.connect(lambda index: app.engine.look(pair=[*self._places][index]))

    def refresh(self) -> None:
        snapshot, viewpoint = self._app.engine.snapshot, self._app.engine.request.viewpoint
        model = snapshot.fitted and snapshot.experiment.data.has_rows and snapshot.fitted.model
        labels = model.labels.tolist() if isinstance(model, Classifier) else []
        if (offered := (labels, snapshot.experiment.data.classes)) != self._offered:
            self._offered = offered
            self._offer(labels, [shortened(name, 14) for name in offered[1]])
        self.setCurrentIndex(self._places.get(viewpoint.pair, 0))
        self.setVisible(len(labels) > 2 and viewpoint.layer is None)

    def _offer(self, labels: list[int], names: list[str]) -> None:
        pairs: dict[tuple[int, int] | None, str] = {
            (a, b): f"{names[a]} vs {names[b]}" for a, b in combinations(labels, 2)
        }
        pairs |= {None: "All classes, no plane"} if self._with_overview else {}
        self._places = {pair: place for place, pair in enumerate(pairs)}
        self.clear()
        policies, is_long = Picker.SizeAdjustPolicy, len(pairs) > _MOST_MEASURED
        self.setMinimumContentsLength(max(map(len, pairs.values())) if is_long else 0)
        by_length = policies.AdjustToMinimumContentsLengthWithIcon
        self.setSizeAdjustPolicy(by_length if is_long else policies.AdjustToContents)
        self.addItems(list(pairs.values()))
