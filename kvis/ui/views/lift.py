"""The feature-space view, with the controls that raise the input plane into it."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QVariantAnimation

from kvis.plots import Plot
from kvis.plots.games import COLOURINGS, INSET, States
from kvis.plots.images.scenes import ImageLift
from kvis.plots.items import Item
from kvis.plots.marks import Scene
from kvis.ui.state import AppState
from kvis.ui.views.pairs import PairPicker
from kvis.ui.views.scene import SceneView
from kvis.ui.widgets import STRETCH, Picker, Slider, action, button, holding, label, row

_NOTCHES = 840  # which up to eight layers divide
_DURATION = 4000  # milliseconds


class LiftView(SceneView):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self._rise = QVariantAnimation(self)
        self.slider = Slider("Lift", 0, _NOTCHES)
        self.slider.setValue(_NOTCHES)
        self.slider.setSingleStep(_NOTCHES // 20)
        self.slider.setFixedWidth(130)
        self.slider.valueChanged.connect(self._lift)
        self.slider.sliderPressed.connect(self._rise.stop)
        self._rise.valueChanged.connect(self.slider.setValue)
        slider = self.slider
        for signal in (self._rise.stateChanged, slider.sliderPressed, slider.sliderReleased):
            signal.connect(self._follow_motion)
        help = "Raise the flat input plane into the feature space."
        self.play = action(self, "Play the &Lift", self._play, "U", glyph="ph.play", help=help)
        self.picker = PairPicker(app, with_overview=True)
        self._start = label("flat", "note")
        ends = self._start, label("lifted", "note")
        player = button(self.play, size=14)
        self.next_layer = action(self, "Next La&yer", self._step, "Y", glyph="ph.skip-forward")
        self._stepper = button(self.next_layer, size=14)
        self._stepper.hide()
        self._raiser = holding(row(player, self._stepper, ends[0], self.slider, ends[1], gap=6))
        self.layer = Picker("Layer")
        self.layer.setToolTip("Where on their way through the model the images are seen")
        self.layer.setMinimumContentsLength(20)
        self.layer.activated.connect(lambda: app.engine.look(layer=self.layer.currentData()))
        self.layer.hide()
        self._layers: dict[int | None, str] = {}
        colouring = self.colouring = Picker("Colouring", COLOURINGS)
        colouring.setMinimumContentsLength(15)
        colouring.activated.connect(lambda: app.engine.look(colouring=colouring.currentData()))
        colouring.hide()
        self.footer = holding(row(self._raiser, self.layer, colouring, STRETCH, self.picker, gap=6))

    def take(self, picture: Scene) -> None:
        super().take(picture)
        engine = self.app.engine
        data, viewpoint = engine.snapshot.experiment.data, engine.request.viewpoint
        self.picker.refresh()
        self._stepper.setVisible(bool(picture.stops))
        if picture.origin:
            self._start.setText("input" if picture.origin.has_heights else "flat")
        self._raiser.setVisible(data.has_coordinates)
        self.layer.setVisible(isinstance(picture, ImageLift))
        self.colouring.setVisible(not data.has_rows)
        self.colouring.setCurrentIndex(self.colouring.findData(viewpoint.colouring))
        for command in self.play, self.next_layer:
            command.setEnabled(data.has_coordinates)
        if isinstance(picture, ImageLift):
            self._offer_layers(picture)

    def _gist(self, scene: Scene) -> str:
        is_cut = self.app.data.form == "points" and scene.has_plane and scene.is_metric
        return "the same points, lifted and cut by a plane" * (is_cut and self.lifted == 1)

    def insets(self) -> Iterator[Item]:
        """A game's frame under the cursor."""
        yield from super().insets()
        if isinstance(self.picture, States):
            for point in np.flatnonzero(self.ids == self.app.pointer.hovered).tolist():
                at = self.pixels[point]
                left = at[0] + 16 if at[0] + INSET[0] + 18 < self.area[0] else at[0] - INSET[0] - 16
                top = max(2, min(at[1] - INSET[1] / 2, self.area[1] - INSET[1] - 2))
                yield from self.picture.inset(point, np.array([left, top]))

    def _offer_layers(self, picture: ImageLift) -> None:
        layers = picture.layers
        if layers != self._layers:
            self._layers = layers
            self.layer.clear()
            for number, title in layers.items():
                self.layer.addItem(title, number)
        self.layer.setCurrentIndex([*layers].index(picture.layer))

    def set_lifted(self, share: float) -> None:
        self._rise.stop()
        self.slider.setValue(round(share * _NOTCHES))

    @property
    def _legs(self) -> int:
        return len(self.picture.stops) + 1 if self.picture else 1

    def _play(self) -> None:
        self._glide(0, _NOTCHES, round(_DURATION * self._legs**0.7))

    def _step(self) -> None:
        """From the last layer it starts again, flat."""
        leg, start = _NOTCHES // self._legs, self.slider.value() % _NOTCHES
        end = (start // leg + 1) * leg
        self._glide(start, end, _DURATION * (2 if end == _NOTCHES else 1) // 3)

    def _glide(self, start: int, end: int, duration: int) -> None:
        self.wanted.emit()
        self._rise.stop()
        self._rise.setStartValue(start)
        self._rise.setEndValue(end)
        self._rise.setDuration(duration)
        self.slider.setValue(start)
        self._rise.start()

    def _follow_motion(self) -> None:
        is_playing = self._rise.state() == QVariantAnimation.State.Running
        self.set_moving(is_playing or self.slider.isSliderDown())

    def _lift(self, notch: int) -> None:
        self.lifted = notch / _NOTCHES
        self.changed.emit()
        self.moved.emit()
        self.redraw()
