"""Everything that decides a result, as one frozen value."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.kinds import Number
from kvis.core.settings import Settings, setting
from kvis.data.dataset import Dataset
from kvis.data.presets import SEEDS, Recipe
from kvis.data.scaling import SCALINGS, Scaler
from kvis.models.contracts import ModelSettings, Problem
from kvis.models.svm.settings import SvmSettings

_HOMEWORK_ROWS = 50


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


@dataclass(frozen=True, eq=False)
class Experiment:
    data: Dataset
    model: ModelSettings
    preparation: Preparation = Preparation()
    recipe: Recipe | None = None  # what the points began as, if a preset
    touched: bool = False  # whether they have been edited since they were loaded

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

    def with_data(self, data: Dataset) -> Self:
        return replace(self, data=data, touched=True)

    def with_recipe(self, recipe: Recipe) -> Self:
        scale = self.preparation.scale if self.recipe else "none"
        return self._with_source(recipe.generate(), scale, recipe)

    def with_table(self, data: Dataset) -> Self:
        """A small table is taken for homework, whose numbers should come out as in the book."""
        return self._with_source(data, "standard" if len(data) > _HOMEWORK_ROWS else "none", None)

    def with_class_name(self, index: int, name: str) -> Self:
        model = self.model.with_class_renamed(self.data.classes[index], name)
        return replace(self.with_data(self.data.with_class_name(index, name)), model=model)

    def _with_source(self, data: Dataset, scale: str, recipe: Recipe | None) -> Self:
        return replace(
            self,
            data=data,
            model=self.model.with_classes(data.classes),
            preparation=replace(self.preparation, scale=scale),
            recipe=recipe,
            touched=False,
        )
