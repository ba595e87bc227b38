"""Everything that decides a result, as one frozen value."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.kinds import Number
from kvis.core.settings import Settings, setting
from kvis.data.dataset import Dataset
from kvis.data.presets import SEEDS, Recipe
from kvis.data.scaling import SCALINGS, Scaler
from kvis.kernels import ExplicitMap, Gaussian
from kvis.lab.trained import Trained
from kvis.models.contracts import ModelSettings, Problem
from kvis.models.fitted import Fitted
from kvis.models.svm.settings import SvmSettings
from kvis.plots.plane import Plane
from kvis.plots.subject import Subject
from kvis.studies.base import Material

_HOMEWORK_ROWS = 50
_TABLE_HOLDOUT = 0.2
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
        return cls(_TABLE_HOLDOUT if large and not data.has_test_set else 0, scale)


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
    def obstacle(self) -> str:
        """Why nothing can be trained yet; empty if something can."""
        present = np.flatnonzero(np.bincount(self.data.y[~self.held_out]))
        if len(present) >= 2:
            return ""
        if not len(self.data):
            return "Draw points of two classes, or pick a preset."
        if len(np.unique(self.data.y)) >= 2:
            return "Too many points are held out: training needs two classes."
        return f"All points are in class {self.data.classes[self.data.y[0]]}. Add a second class."

    def problem(self) -> tuple[Problem, Scaler]:
        """The training points as the model receives them."""
        data = self.data.take(~self.held_out)
        scaler = Scaler.fit(self.preparation.scale, data.X)
        return Problem(
            scaler(data.X), data.y, data.ids, data.classes, self.preparation.seed
        ), scaler

    @property
    def material(self) -> Material:
        preparation = self.preparation
        return Material(self.data, self.held_out, preparation.scale, preparation.seed, self.model)

    def subject(self, fitted: Fitted | None, **more: Any) -> Subject:
        hint, material = self.obstacle, self.material
        return Subject(self.data, self.held_out, fitted, hint, material=material, **more)

    def plane(self, columns: tuple[int, ...] = ()) -> Plane:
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
        return replace(new, model=new.model.suited_to(new.problem()[0]))

    def resolved(self) -> Self:
        """For the window, where a word such as gamma=scale would change with every point drawn."""
        if self.obstacle:
            problem = replace(_NO_PROBLEM, X=np.ones((1, len(self.data.features))))
        else:
            problem = self.problem()[0]
        try:
            return replace(self, model=self.model.resolved(problem)).with_trained(self.trained)
        except KvisError:  # training will report it, and the window is the place to mend it
            return self

    def with_class_name(self, index: int, name: str) -> Self:
        model = self.model.with_class_renamed(self.data.classes[index], name)
        return replace(self.with_data(self.data.with_class_name(index, name)), model=model)

    def _with_source(self, data: Dataset, preparation: Preparation, recipe: Recipe | None) -> Self:
        model = self.model.with_classes(data.classes)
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
