"""The views of the kernel lab that have controls of their own."""

from dataclasses import astuple
from typing import ClassVar

import numpy as np
from PySide6.QtCore import QSignalBlocker, QVariantAnimation
from PySide6.QtGui import QHideEvent, QShowEvent

from kvis.core.errors import KvisError
from kvis.core.settings import parse
from kvis.data.dataset import COORDINATE
from kvis.plots import Plot
from kvis.plots.marks import Picture, Scene
from kvis.plots.own_kernel.networks import TITLES
from kvis.plots.surface import Bumps
from kvis.plots.theory.maps import Maps
from kvis.plots.viewpoint import OWN_KERNELS
from kvis.ui.form import Form
from kvis.ui.state import AppState
from kvis.ui.views.flat import FlatView
from kvis.ui.views.scene import SceneView
from kvis.ui.widgets import STRETCH, Entry, Picker, Slider, action, button, label


class ToolView(FlatView):
    """While it is on show, a click on the input plane uses its tool and draws nothing."""

    tool: ClassVar[str]
    _earlier = ""

    def showEvent(self, event: QShowEvent) -> None:
        if self.app.pointer.pen.tool != self.tool:
            self._earlier = self.app.pointer.pen.tool
            self.app.pointer.set_pen(tool=self.tool)

    def hideEvent(self, event: QHideEvent) -> None:
        if self.app.pointer.pen.tool == self.tool:
            tool = "move" if self._earlier in ("", "probe") else self._earlier
            self.app.pointer.set_pen(tool=tool)


class ProbeView(ToolView):
    tool = "probe"

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.entry = Entry()
        self.entry.setAccessibleName("Place to probe")
        self.entry.returnPressed.connect(self._read)
        self.other_way = label("click the input space, or", "note")
        self.set_footer(self.other_way, self.entry)
        app.edited.connect(self._suggest)
        self._suggest()

    def _suggest(self) -> None:
        count = len(self.app.data.features)
        place = f"a place, such as {'0.5' if count == 1 else '0.5, -1'}"
        self.entry.setPlaceholderText(f"type {place if count <= 2 else f'{count:,} numbers'}")

    def _read(self) -> None:
        app, texts = self.app, self.entry.text().strip(" ()").replace(",", " ").split()
        with app.notices.warning():
            count, values = len(app.data.features), [parse("x", COORDINATE, t) for t in texts]
            if len(values) != count:
                raise KvisError(f"Type one number for each feature: {count}, not {len(values)}.")
            app.engine.look(probe=tuple(values))
            app.bring_into_view(np.array(values))


class BeforeAfterView(FlatView):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.kernel = Picker("The network’s kernel", {kind: TITLES[kind] for kind in OWN_KERNELS})
        self.kernel.setSizeAdjustPolicy(Picker.SizeAdjustPolicy.AdjustToContents)
        self.kernel.activated.connect(self._choose)
        self.set_footer(label("SVM on", "note"), self.kernel, STRETCH)

    def _choose(self) -> None:
        self.app.engine.look(own_kernel=self.kernel.currentData())

    def take(self, picture: Picture) -> None:
        super().take(picture)
        self.kernel.choose(self.app.engine.request.viewpoint.own_kernel)


class BumpsView(SceneView):
    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.slider = Slider("Bumps", 0, 0)
        self.slider.setFixedWidth(180)
        self.slider.valueChanged.connect(self._sum)
        self._adding = QVariantAnimation(self, startValue=0)
        self._adding.valueChanged.connect(self.slider.setValue)
        self.slider.sliderPressed.connect(self._adding.stop)
        self.play = action(self, "Add the bumps one by one", self._play, glyph="ph.play")
        ends = label("none", "note"), label("all", "note")
        self.set_footer(button(self.play, size=14), ends[0], self.slider, ends[1], STRETCH)

    def take(self, picture: Scene) -> None:
        super().take(picture)
        wanted = self.app.engine.request.viewpoint.bumps
        total = picture.total if isinstance(picture, Bumps) else 0
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(total)
        self.slider.show_value(total if wanted is None else wanted)

    def _sum(self, count: int) -> None:
        self.app.engine.look(bumps=count if count < self.slider.maximum() else None)

    def _play(self) -> None:
        self._adding.stop()
        self._adding.setEndValue(self.slider.maximum())
        self._adding.setDuration(min(8000, 400 * self.slider.maximum()))
        self.slider.setValue(0)
        self._adding.start()


class MapsView(ToolView):
    tool = "move"

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.footer = self.form = Form(app, self._maps, self._set_maps)
        self.form.setContentsMargins(10, 0, 10, 0)
        app.pointer.pointed.connect(self._choose)
        app.refit_wanted.connect(self.form.refresh)
        self._selection = app.pointer.selection

    def _maps(self) -> Maps:
        return Maps.of(self.app.engine.request.viewpoint.maps, len(self.app.data.features))

    def _set_maps(self, maps: Maps, action: str, gesture: object) -> None:
        self.app.engine.look(maps=astuple(maps))

    def _choose(self) -> None:
        """One selected point becomes t, and the former t becomes s. Two become both."""
        app, earlier = self.app, self._selection
        self._selection = selection = app.pointer.selection
        if self.isVisible() and selection is not earlier and 1 <= len(selection) <= 2:
            kept = [key for key in app.engine.request.viewpoint.chosen if key not in selection]
            app.engine.look(chosen=(*kept, *selection.tolist())[-2:])
