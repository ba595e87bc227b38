"""The input space in 3D, with the choice of its three columns."""

from functools import partial

from kvis.plots import Plot
from kvis.plots.categories import columns_of
from kvis.plots.input_3d import Input3d
from kvis.plots.marks import LegendEntry, Scene
from kvis.plots.text import shortened
from kvis.ui.state import AppState
from kvis.ui.views.scene import SceneView
from kvis.ui.widgets import STRETCH, Picker, holding, label, row


class Input3dView(SceneView):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self._names: dict[int, str] = {}
        self.pickers = [Picker(f"Column {way}") for way in ("across", "in depth", "up")]
        for axis, picker in enumerate(self.pickers):
            picker.setToolTip(picker.accessibleName())
            picker.setMinimumContentsLength(10)
            picker.activated.connect(partial(self._pick, axis))
        self._choices = holding(row(label("axes", "note"), *self.pickers, gap=6))
        self._choices.hide()
        self.set_footer(self._choices, STRETCH)

    def _own(self, entries: tuple[LegendEntry, ...]) -> tuple[LegendEntry, ...]:
        """Its legend is always whole, as that of the flat input space is."""
        return entries

    def take(self, picture: Scene) -> None:
        super().take(picture)
        assert self.result
        data = self.result.request.experiment.data
        self._choices.setVisible(isinstance(picture, Input3d) and not data.equal_axes)
        if not isinstance(picture, Input3d):
            return
        if (names := columns_of(data)) != self._names:
            self._names = names
            for picker in self.pickers:
                picker.clear()
                picker.addItems([shortened(name, 40) for name in names.values()])
        for picker, column in zip(self.pickers, picture.columns, strict=True):
            picker.setCurrentIndex([*names].index(column))

    def _pick(self, axis: int, index: int) -> None:
        """A column that another axis has changes places with this one's."""
        assert isinstance(self.picture, Input3d)
        columns = list(self.app.engine.request.viewpoint.columns_3d or self.picture.columns)
        column = [*self._names][index]
        if column in columns:
            columns[columns.index(column)] = columns[axis]
        columns[axis] = column
        self.app.engine.look(columns_3d=tuple(columns))
