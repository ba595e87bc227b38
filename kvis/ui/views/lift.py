"""The feature-space view, with the controls that raise the input plane into it."""

from itertools import combinations

from PySide6.QtCore import QEasingCurve, QVariantAnimation

from kvis.plots import Plot
from kvis.plots.marks import Scene
from kvis.plots.text import shortened
from kvis.ui.views.renderer import Renderer
from kvis.ui.views.scene import SceneView
from kvis.ui.widgets import STRETCH, Picker, Slider, action, button, holding, label, row
from kvis.ui.workbench import Workbench

_NOTCHES = 840  # which up to eight layers divide
_DURATION = 2400  # milliseconds


class LiftView(SceneView):
    def __init__(self, bench: Workbench, plot: Plot, renderer: Renderer) -> None:
        super().__init__(bench, plot, renderer)
        self._rise = QVariantAnimation(self)
        self._rise.setEasingCurve(QEasingCurve.Type.InOutSine)
        self.slider = Slider("Lift", 0, _NOTCHES)
        self.slider.setValue(_NOTCHES)
        self.slider.setSingleStep(_NOTCHES // 20)
        self.slider.setFixedWidth(130)
        self.slider.valueChanged.connect(self._lift)
        self.slider.sliderPressed.connect(self._rise.stop)
        self._rise.valueChanged.connect(self.slider.setValue)
        help = "Raise the flat input plane into the feature space."
        self.play = action(self, "Play the &Lift", self._play, "U", glyph="ph.play", help=help)
        self._pairs: list[tuple[int, int] | None] = []
        self._titles: list[str] = []
        self.picker = Picker("Classes to divide")
        self.picker.setToolTip("The two classes whose plane is shown")
        self.picker.setSizeAdjustPolicy(Picker.SizeAdjustPolicy.AdjustToContents)
        self.picker.setMinimumWidth(80)
        self.picker.hide()
        self.picker.activated.connect(self._pick)
        ends = label("flat", "note"), label("lifted", "note")
        player = button(self.play, size=14)
        self.next_layer = action(self, "Next La&yer", self._step, "Y", glyph="ph.skip-forward")
        self._stepper = button(self.next_layer, size=14)
        self._stepper.hide()
        parts = player, self._stepper, ends[0], self.slider, ends[1], STRETCH, self.picker
        self.footer = holding(row(*parts, gap=6))

    @property
    def caption(self) -> str:
        return self.picture.caption_at(self.lifted) if self.picture else ""

    def take(self, picture: Scene) -> None:
        super().take(picture)
        snapshot = self.bench.snapshot
        labels = snapshot.fitted.model.labels.tolist() if snapshot.fitted else []
        names = [shortened(name, 14) for name in snapshot.experiment.data.classes]
        pairs = list(combinations(labels, 2))
        titles = [*(f"{names[a]} vs {names[b]}" for a, b in pairs), "All classes, no plane"]
        if titles != self._titles:
            self._pairs, self._titles = [*pairs, None], titles
            self.picker.clear()
            self.picker.addItems(titles)
        wanted = self.bench.request.viewpoint.pair
        self.picker.setCurrentIndex(self._pairs.index(wanted) if wanted in self._pairs else 0)
        self.picker.setVisible(len(labels) > 2)
        self._stepper.setVisible(bool(picture.stops))

    def set_lifted(self, share: float) -> None:
        self._rise.stop()
        self.slider.setValue(round(share * _NOTCHES))

    def _pick(self, index: int) -> None:
        self.bench.look(pair=self._pairs[index])

    @property
    def _legs(self) -> int:
        return len(self.picture.stops) + 1 if self.picture else 1

    def _play(self) -> None:
        self._glide(0, _NOTCHES, round(_DURATION * self._legs**0.7))

    def _step(self) -> None:
        """From the last layer it starts again, flat."""
        leg, start = _NOTCHES // self._legs, self.slider.value() % _NOTCHES
        self._glide(start, (start // leg + 1) * leg, _DURATION // 2)

    def _glide(self, start: int, end: int, duration: int) -> None:
        self.wanted.emit()
        self._rise.stop()
        self._rise.setStartValue(start)
        self._rise.setEndValue(end)
        self._rise.setDuration(duration)
        self.slider.setValue(start)
        self._rise.start()

    def _lift(self, notch: int) -> None:
        self.lifted = notch / _NOTCHES
        self.changed.emit()
        self.moved.emit()
        self.redraw()
