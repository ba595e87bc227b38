"""Random networks beside their Gaussian process, with a slider for their width."""

from PySide6.QtCore import QSignalBlocker

from kvis.models.nets.drawn import MOST_WIDTH, most_width
from kvis.plots import Plot
from kvis.plots.marks import Picture
from kvis.plots.regression.random_networks import RandomNetworks
from kvis.ui.state import AppState
from kvis.ui.views.flat import FlatView
from kvis.ui.widgets import STRETCH, Slider, label


class RandomNetworksView(FlatView):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.slider = Slider("Width", 0, _doublings(MOST_WIDTH))
        self.slider.setFixedWidth(180)
        self.slider.setPageStep(2)
        self.slider.valueChanged.connect(self._choose)
        self._number = label("", "note")
        self.set_footer(label("Width", "note"), self.slider, self._number, STRETCH)

    def take(self, picture: Picture) -> None:
        super().take(picture)
        self.slider.setEnabled(isinstance(picture, RandomNetworks))
        most = (
            most_width(picture.draws.kernel) if isinstance(picture, RandomNetworks) else MOST_WIDTH
        )
        width = min(most, self.app.engine.request.viewpoint.random_width)
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(_doublings(most))
        self.slider.show_value(_doublings(width))
        self._number.setText(f"{width:,}")

    def _choose(self, doublings: int) -> None:
        self._number.setText(f"{2**doublings:,}")
        self.app.engine.look(random_width=2**doublings)


def _doublings(width: int) -> int:
    return width.bit_length() - 1
