"""Everything that decides a result, as one frozen value."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.kinds import Number
from kvis.core.settings import Settings, setting
from kvis.data.dataset import DataKind, Dataset
from kvis.data.gamedata import GameData
from kvis.data.images.imageset import ImageSet
from kvis.data.presets import SEEDS, Recipe
from kvis.data.scaling import SCALINGS, Scaler
from kvis.engine.trained import Trained
from kvis.kernels import ExplicitMap, Gaussian
from kvis.models import MODELS, models_for
from kvis.models.contracts import ModelSettings, Problem
from kvis.models.fitted import Fitted
from kvis.models.svm.settings import SvmSettings
from kvis.plots.context import PlotContext
from kvis.plots.plane import Plane
from kvis.studies.base import StudyInput

_HOMEWORK_ROWS = 50
_USUAL_HOLDOUT = 0.2
_IMAGES_FOR_SETTINGS = 500
_NO_PROBLEM = Problem(np.zeros((1, 1)), np.zeros(1, int), np.zeros(1, int), ())


@dataclass(frozen=True)
class Preparation(Settings):
    holdout: float = setting(
        0.0,
        Number(0, 0.95, slider=(0, 0.9)),
        "Held out",
        "The share of each class that is kept from training, to test the model on; drawn hollow.",
    )
    scale: str = setting(
        "none",
        SCALINGS,
        "Scaling",
        "Brings the columns to one size for the model; the axes keep their own units.",
        rare=True,
    )
    seed: int = setting(
        0, SEEDS, "Model seed", "Decides a network's first weights and its batches.", rare=True
    )

    @classmethod
    def for_table(cls, data: Dataset) -> Self:
        """A small table of two columns is homework, which should come out as in the book."""
        large = len(data) > _HOMEWORK_ROWS
        scale = "standard" if large or len(data.features) > 2 else "none"
        return cls(_USUAL_HOLDOUT if large and not data.has_test_set else 0, scale)

    @classmethod
    def for_images(cls, data: Dataset) -> Self:
        return cls(0 if data.has_test_set else _USUAL_HOLDOUT)


@dataclass(frozen=True, eq=False)
class Experiment:
    data: Dataset
    model: ModelSettings
    preparation: Preparation = Preparation()
    recipe: Recipe | None = None  # what the points began as, if a preset
    touched: bool = False  # whether they have been edited since they were loaded
    # A saved model is for this very experiment, so `replace` leaves it behind.
    trained: Trained | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "data", self.data.refilled(~self.held_out))

    @classmethod
    def opening(cls) -> Self:
        """The solved example that the window starts with."""
        return cls(Recipe().generate(), SvmSettings.for_drawing(), recipe=Recipe())

    @cached_property
    def held_out(self) -> Array:
        return self.data.held_out(self.preparation.holdout)

    @property
    def kind(self) -> DataKind:
        return self.data.kind

    @property
    def waits_for_train(self) -> bool:
        """Whether training is too slow to follow every edit."""
        return self.kind != "points"

    @property
    def obstacle(self) -> str:
        """Why nothing can be trained yet; empty if something can."""
        present = np.flatnonzero(np.bincount(self.data.y[~self.held_out]))
        if len(present) >= 2 or self.kind == "games":
            return ""
        data = self.data
        if isinstance(data, ImageSet) and len(data.unsorted) and len(np.unique(data.y)) < 2:
            return "Label images of two classes: select some, pick a class above, press Label."
        if not len(data):
            return (
                "Drop images onto two classes, or open a folder with a subfolder for each."
                if self.kind == "images"
                else "Draw points of two classes, or pick a preset."
            )
        if len(np.unique(data.y)) >= 2:
            return f"Too many {self.kind} are held out: training needs two classes."
        only = data.classes[data.y[0]]
        return f"All {self.kind} are in class {only}. Add some of a second class."

    def problem(self) -> tuple[Problem, Scaler]:
        """The training points as the model receives them."""
        if isinstance(self.data, GameData):
            return Problem.of_game(self.data.game, self.preparation.seed), _unscaled()
        data = self.data.take(~self.held_out) if self.held_out.any() else self.data
        return self._problem(data, self.model)

    def _problem(self, data: Dataset, model: ModelSettings) -> tuple[Problem, Scaler]:
        batch = data.batch() if isinstance(data, ImageSet) else None
        if batch is None or model.reads_pixels:
            scaler = Scaler.fit(self.preparation.scale, data.X)
            X = scaler(data.X)
        else:
            X, scaler = data.X, _unscaled()
        return Problem(X, data.y, data.ids, data.classes, self.preparation.seed, batch), scaler

    def suited(self, model: ModelSettings) -> ModelSettings:
        """With what depends on the size of the features, such as γ, set for this data."""
        most = _IMAGES_FOR_SETTINGS if self.kind == "images" else len(self.data)
        rows = self.data.sample(most, ~self.held_out)
        if not len(rows):
            return model
        return model.suited_to(self._problem(self.data.take(rows), model)[0])

    @property
    def study_input(self) -> StudyInput:
        preparation = self.preparation
        return StudyInput(self.data, self.held_out, preparation.scale, preparation.seed, self.model)

    def context(self, fitted: Fitted | None, **more: Any) -> PlotContext:
        hint, study_input = self.obstacle, self.study_input
        return PlotContext(self.data, self.held_out, fitted, hint, study_input=study_input, **more)

    def plane(self, columns: tuple[int, ...] = ()) -> Plane:
        if self.kind != "points":  # no other view shows it
            return Plane.of(self.data.take(slice(0)), columns=(0, 1))
        return Plane.of(self.data, self.preparation.scale, columns)

    @property
    def baseline(self) -> float:
        """The accuracy of naming the commonest training class, on the held-out points if any."""
        y = self.data.y
        judged = y[self.held_out] if self.held_out.any() else y
        return float((judged == np.bincount(y[~self.held_out]).argmax()).mean())

    def with_trained(self, trained: Trained | None) -> Self:
        copy = replace(self)
        object.__setattr__(copy, "trained", trained)
        return copy

    def as_trained(self) -> Self:
        """With its saved model's settings, without the changes that wait for Train."""
        if not (self.trained and self.trained.settings):
            return self
        return replace(self, model=self.trained.settings).with_trained(self.trained)

    def with_data(self, data: Dataset) -> Self:
        return replace(self, data=data, touched=True)

    def with_recipe(self, recipe: Recipe) -> Self:
        preparation = self.preparation if self.recipe else Preparation(seed=self.preparation.seed)
        return self._with_source(recipe.generate(), preparation, recipe)

    def with_table(self, data: Dataset, preparation: Preparation) -> Self:
        """Homework keeps the model's settings; a larger table gets a γ that fits it."""
        new = self._with_source(data, replace(preparation, seed=self.preparation.seed), None)
        if new.obstacle or (len(data) <= _HOMEWORK_ROWS and len(data.features) <= 2):
            return new
        return replace(new, model=new.suited(new.model))

    def with_images(self, data: ImageSet, preparation: Preparation | None = None) -> Self:
        preparation = preparation or Preparation.for_images(data)
        new = self._with_source(data, replace(preparation, seed=self.preparation.seed), None)
        if new.obstacle:  # until some are labelled, the others show what pixels to expect
            sample = data.take(slice(_IMAGES_FOR_SETTINGS))
            sample = sample.with_images(data.unsorted.take(slice(_IMAGES_FOR_SETTINGS)), 0)
            return replace(new, model=replace(new, data=sample).suited(new.model))
        return replace(new, model=new.suited(new.model))

    def with_game(self, name: str) -> Self:
        return self._with_source(
            GameData.named(name), Preparation(seed=self.preparation.seed), None
        )

    def resolved(self) -> Self:
        """For the window, where a word such as gamma=scale would change with every point drawn."""
        if self.kind == "games":  # whose words stand for the same numbers throughout
            return self
        if self.obstacle:
            problem = replace(_NO_PROBLEM, X=np.ones((1, len(self.data.features))))
        else:
            problem = self.problem()[0]
        try:
            return replace(self, model=self.model.resolved(problem)).with_trained(self.trained)
        except KvisError:  # training will report it, and the window is the place to mend it
            return self

    @property
    def shown_model(self) -> ModelSettings:
        """For a form: with the numbers that a game's settings of `auto` stand for."""
        return self.model.resolved(self.problem()[0]) if self.kind == "games" else self.model

    def with_shown_model(self, changed: ModelSettings) -> Self:
        """What the form has left alone stays `auto`, and so goes on following the game."""
        shown = self.shown_model
        if shown is not self.model:
            kept = (k for k in shown.declarations() if getattr(shown, k) == getattr(changed, k))
            changed = replace(changed, **{key: getattr(self.model, key) for key in kept})
        return replace(self, model=changed)

    def with_class_name(self, index: int, name: str) -> Self:
        model = self.model.with_class_renamed(self.data.classes[index], name)
        return replace(self.with_data(self.data.with_class_name(index, name)), model=model)

    def _model_for(self, data: Dataset) -> ModelSettings:
        model = self.model
        if isinstance(data, ImageSet):
            usual = next((kind for kind in MODELS if kind.name == "cnn"), SvmSettings)
            return model if model.takes_images else usual()
        if isinstance(data, GameData):
            return model if model.takes_games else models_for("games")[0]()
        if self.kind != "points":  # settings for pixels would not suit points
            return (model if model.takes_points else SvmSettings).for_drawing()
        return model

    def _with_source(self, data: Dataset, preparation: Preparation, recipe: Recipe | None) -> Self:
        model = self._model_for(data).with_classes(data.classes)
        kernel, features = getattr(model, "kernel", None), len(data.features)
        if isinstance(kernel, ExplicitMap) and not kernel.known_map(features):
            usual = ExplicitMap() if ExplicitMap().known_map(features) else Gaussian.for_drawing()
            model = model.with_value("kernel", usual)
        return replace(
            self,
            data=data,
            model=model,
            preparation=preparation,
            recipe=recipe,
            touched=False,
        )


def _unscaled() -> Scaler:
    return Scaler(np.zeros(1, np.float32), np.ones(1, np.float32))
