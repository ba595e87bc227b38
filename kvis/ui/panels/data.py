"""Where the points come from, and how they are prepared."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtGui import QAction, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QToolButton, QWidget

from kvis.core.palette import class_colour
from kvis.data.dataset import TaskName
from kvis.data.games import GameData
from kvis.data.images.batch import Framing
from kvis.data.images.imageset import ImageSet
from kvis.data.presets import PRESETS, Recipe
from kvis.data.scaling import SCALINGS
from kvis.data.values import ValueSet
from kvis.engine.experiment import Preparation
from kvis.engine.jobs import Job
from kvis.kernels import ExplicitMap
from kvis.models.svm.settings import SvmSettings
from kvis.plots.plane import Plane
from kvis.plots.text import caption, shortened
from kvis.project.document import Storage
from kvis.tasks import TASKS
from kvis.ui.files.opening import Opener
from kvis.ui.form import Fold, Form
from kvis.ui.state import AppState
from kvis.ui.views import painting
from kvis.ui.widgets import STRETCH, Picker, action, button, column, holding, label, row, tip

_THUMBNAIL = 38  # pixels
_TILES_IN_A_ROW = {"classify": 4, "regress": 5, "novelty": 4}
_REPLACED = "The preset has replaced the points that you edited. Undo brings them back."


class DataPanel(QWidget):
    def __init__(self, app: AppState, opener: Opener) -> None:
        super().__init__()
        self._app = app
        self._measured: dict[Storage, ValueSet] = {}  # a table whose values another task set aside
        self.presets: dict[str, QAction] = {}
        grids = {task: QGridLayout() for task in TASKS}
        for name, preset in PRESETS.items():
            choice = self.presets[name] = action(self, preset.title, partial(self._choose, name))
            choice.setCheckable(True)
            is_tile = name not in ("stripes", "line") and len(preset.features) < 3
            if is_tile:  # the others are only in the menu
                choice.setIcon(_thumbnail(name))
                grid, across = grids[preset.task], _TILES_IN_A_ROW[preset.task]
                grid.addWidget(_tile(choice, _THUMBNAIL), *divmod(grid.count(), across))
        for task, grid in grids.items():
            grid.setSpacing(4)
            grid.setContentsMargins(0, 0, 0, 0)
            for place in range(_TILES_IN_A_ROW[task]):
                grid.setColumnStretch(place, 1)
        self._tiles = {task: holding(grid) for task, grid in grids.items()}
        self.task = Picker("Task", {name: task.title for name, task in TASKS.items()})
        self.task.setToolTip(tip(" ".join(task.help for task in TASKS.values())))
        self.task.setMinimumContentsLength(11)
        self.task.activated.connect(lambda: self.choose_task(self.task.currentData()))
        self.line = action(self, "On a Line, &Lifted to (x, x²)", self._lift_a_line)
        self._source = label(role="note", wrap=True)
        hint = "Show the generated sets of points again."
        self.show_presets = action(self, "Presets", self._refresh, help=hint)
        self.show_presets.setCheckable(True)
        self._origin: object = None  # of the data that they were asked for beside
        self._links = holding(row(_link(opener.columns), _link(opener.test)))
        images = opener.images
        self.classes_link = _link(images.classes)
        self._image_links = holding(row(self.classes_link, _link(images.test)))
        links = row(self._links, self._image_links, _link(self.show_presets), STRETCH)
        self._table = holding(column(self._source, links, gap=0))
        framing = partial(Form, app, lambda: getattr(app.data, "framing", None), self._reframe)
        self.framing, self.rare_framing = framing(rare=False), framing(rare=True)
        self._reframing: Job | None = None
        recipe = partial(Form, app, lambda: app.experiment.recipe, self._generate)
        self.recipe, self.rare_recipe = recipe(without=("preset",)), recipe(rare=True)
        preparing = partial(Form, app, lambda: app.experiment.preparation, self._prepare)
        self.preparation, self.rare = preparing(rare=False), preparing(rare=True)
        self.seed = preparing(rare=True, without=("scale",))
        self.fold = Fold(app, holding(column(self.rare_framing, self.rare_recipe, self.rare)))
        self._rule = label(role="note", wrap=True)
        games = row(*(map(_tile, opener.games.values())))
        self._games = holding(column(games, self._rule, self.seed))
        self.open_link: QToolButton = _link(opener.open)
        heading = row(label("DATA", "heading"), 6, self.task, STRETCH, self.open_link)
        forms = self.framing, self.recipe, self.preparation, self.fold
        self.setLayout(column(heading, *self._tiles.values(), self._games, 2, self._table, *forms))
        app.edited.connect(self._refresh)
        self._refresh()

    def _choose(self, name: str) -> None:
        experiment = self._app.experiment
        last = experiment.recipe or Recipe()
        old, new = PRESETS[last.preset], PRESETS[name]
        is_alike = old.task == new.task and (old.features == new.features or name == "line")
        recipe = replace(last, preset=name) if is_alike else Recipe.of(name)
        self._app.load(experiment.with_recipe(recipe), PRESETS[name].title)

    def choose_task(self, name: TaskName) -> None:
        app, task = self._app, TASKS[name]
        with app.notices.warning():
            if task is app.experiment.task:
                return
            if isinstance(app.data, ValueSet) and not app.experiment.is_drawing:
                self._measured = {app.document.storage: app.data}
            measured = self._measured.get(app.document.storage)
            experiment = app.experiment.with_task(task.name, measured)
            if app.experiment.waits_for_train:  # so that undo brings the model back
                app.document.version.with_model = app.with_model()
            (app.load if experiment.is_drawing else app.edit)(experiment, task.title)
        self._refresh()

    def _lift_a_line(self) -> None:
        model = replace(SvmSettings.for_drawing(), kernel=ExplicitMap("x, x^2"))
        experiment = self._app.experiment.with_recipe(Recipe("line", count=30))
        self._app.load(replace(experiment, model=model), PRESETS["line"].title)
        self._app.view_wanted.emit("lift")

    def _generate(self, recipe: Recipe, action: str, gesture: object) -> None:
        app = self._app
        experiment = app.experiment.with_recipe(recipe)
        if app.experiment.touched:
            app.notices.tell(_REPLACED)
            app.load(experiment, action, gesture=gesture)
        else:
            app.edit(experiment, action, gesture)
            app.bring_into_view(experiment.data.X, experiment.data.targets)

    def _reframe(self, framing: Framing, action: str, gesture: object) -> None:
        app, data = self._app, self._app.data
        assert isinstance(data, ImageSet)
        if self._reframing:
            self._reframing.cancelled = True

        def adopt(reframed: ImageSet) -> None:
            if app.data is data:
                experiment = app.experiment.with_data(reframed)
                model = experiment.suited(experiment.model)
                app.edit(replace(experiment, model=model), action, gesture)

        self._reframing = app.jobs.start("Resizing the images", data.reframed(framing), adopt)

    def _prepare(self, preparation: Preparation, action: str, gesture: object) -> None:
        self._app.edit(replace(self._app.experiment, preparation=preparation), action, gesture)

    def _refresh(self) -> None:
        experiment = self._app.experiment
        data, recipe, scale = experiment.data, experiment.recipe, experiment.preparation.scale
        for name, choice in self.presets.items():
            choice.setChecked(bool(recipe and recipe.preset == name) and not experiment.touched)
        for form in self.recipe, self.rare_recipe:
            form.setVisible(recipe is not None)
        if data.origin != self._origin:
            self._origin = data.origin
            self.show_presets.setChecked(False)
        # Beside the user's own file, a stray click on one would replace it.
        has_tiles = (data.has_coordinates and data.equal_axes) or self.show_presets.isChecked()
        for task, tiles in self._tiles.items():
            tiles.setVisible(has_tiles and task == data.task)
        self.task.choose(data.task)
        self.task.setVisible(data.has_rows)
        self._links.setVisible(data.has_coordinates)
        self._image_links.setVisible(isinstance(data, ImageSet))
        self.classes_link.setVisible(data.task == "classify")
        for form in self.framing, self.rare_framing:
            # The user's own model takes its images only as they came.
            form.setVisible(isinstance(data, ImageSet) and not experiment.model.is_foreign)
        self._rule.setText(data.game.rule if isinstance(data, GameData) else "")
        self._games.setVisible(not data.has_rows)
        self.preparation.setVisible(data.has_rows)
        self.fold.setVisible(data.has_rows)
        self._table.setVisible(data.has_rows and not data.equal_axes)
        count = len(data) + len(getattr(data, "unsorted", ()))
        size = f"{count:,} {'rows' if data.has_coordinates else data.kind}"
        is_scaled = scale != "none" and not experiment.model.is_foreign
        scaling = f"scaling: {SCALINGS.titles[scale].lower()}" if is_scaled else ""
        details = caption(size, "with a test set" if data.has_test_set else "", scaling)
        self._source.setText(caption(shortened(data.source, 40), details))


def _tile(target: QAction, size: int = 18) -> QToolButton:
    made = button(target, "tile", size=size)
    made.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return made


def _link(target: QAction) -> QToolButton:
    return button(target, "link", with_text=True, size=14)


def _thumbnail(preset: str) -> QIcon:
    data = Recipe(preset, count=420 if preset == "checkerboard" else 180, noise=0.06).generate()
    places, paints = (
        Plane.of(data).places_of(data),
        TASKS[data.task].paints(data, np.arange(len(data))),
    )
    pixels = (places * (1, -1) / np.abs(places).max() * 0.47 + 0.5) * _THUMBNAIL
    image = painting.canvas(_THUMBNAIL, _THUMBNAIL, 3)
    with QPainter(image) as painter:
        for paint in np.unique(paints).tolist():
            painting.smooth(painter).setPen(painting.pen(class_colour(paint), 2.2))
            painter.drawPoints(painting.polygon(pixels[paints == paint]))
    image.setDevicePixelRatio(1)
    return QIcon(QPixmap.fromImage(image))
