"""Everything that decides a result, as one frozen value."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.settings import Number, Settings, setting
from kvis.core.steps import Steps
from kvis.data.dataset import DataKind, Dataset, TaskName
from kvis.data.games import GameData
from kvis.data.images.imageset import ImageSet
from kvis.data.presets import SEEDS, Recipe
from kvis.data.scaling import SCALINGS, Scaler
from kvis.data.values import ValueSet
from kvis.engine.trained import Trained
from kvis.engine.training_policy import POLICIES, TrainingPolicy
from kvis.kernels import ExplicitMap, Gaussian
from kvis.models import models_for
from kvis.models.contracts import Problem
from kvis.models.fitted import Fitted
from kvis.models.settings import ModelSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots.context import PlotContext
from kvis.plots.plane import Plane
from kvis.studies.base import StudyInput
from kvis.tasks import TASKS
from kvis.tasks.base import Figure, Task

_HOMEWORK_ROWS = 50
_USUAL_HOLDOUT = 0.2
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
        """A small table of two columns is taken for homework: it is neither scaled nor split."""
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
    threshold: float = 0.0  # as `Fitted.threshold`; it plays no part in training
    # The id and the target of each suspect that the user has found to be right.
    kept_labels: tuple[tuple[int, float], ...] = ()
    # A saved model belongs to exactly this experiment, so `replace` drops it.
    trained: Trained | None = field(default=None, init=False)
    # Or a model of its images at another size, which cannot take them as they are now.
    other_size: Trained | None = field(default=None, init=False)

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
    def task(self) -> Task:
        return TASKS[self.data.task]

    @property
    def is_drawing(self) -> bool:
        """Whether the points are a preset or drawn by hand, and not from a file."""
        return self.data.equal_axes

    @property
    def policy(self) -> TrainingPolicy:
        return POLICIES[self.kind]

    @property
    def waits_for_train(self) -> bool:
        """Whether training is too slow to follow every edit."""
        return not self.policy.is_live

    def follows(self, earlier: "Experiment") -> bool:
        """Whether this is an edit of the same work, so that its training may carry on."""
        if isinstance(self.data, GameData):  # no edit changes a game
            return self.data is earlier.data
        is_same_model = self.waits_for_train or type(self.model) is type(earlier.model)
        # A model knows its classes by number, and deleting a class renumbers the later ones.
        now, then = self.data.classes, earlier.data.classes
        is_renumbered = any(
            a != b and (a in then or b in now) for a, b in zip(now, then, strict=False)
        )
        return self.data.origin == earlier.data.origin and is_same_model and not is_renumbered

    def trains_as(self, other: "Experiment") -> bool:
        """Whether they differ at most in the threshold and the kept labels, so training stands."""
        parts = "data", "model", "preparation"
        if any(getattr(self, part) is not getattr(other, part) for part in parts):
            return False
        own, theirs = self.any_trained, other.any_trained
        is_same = own.fitted.is_same_model(theirs.fitted) if own and theirs else own is theirs
        return is_same or (self.threshold, self.kept_labels) != (other.threshold, other.kept_labels)

    @cached_property
    def obstacle(self) -> str:
        """Why nothing can be trained yet; empty if something can."""
        if self.model.is_given and not self.held_out.all():  # rows of one class can be scored
            return ""
        return self.data.obstacle(self.held_out)

    def problem(self) -> tuple[Problem, Scaler]:
        """The training points as the model receives them."""
        if isinstance(self.data, GameData):
            return Problem.of_game(self.data.game, self.preparation.seed), Scaler.identity()
        data = self.data.take(~self.held_out) if self.held_out.any() else self.data
        return self._problem(data, self.model)

    def _problem(self, data: Dataset, model: ModelSettings) -> tuple[Problem, Scaler]:
        batch = data.batch() if isinstance(data, ImageSet) else None
        if batch is None or model.reads_pixels:
            scaler = model.scaler(self.preparation.scale, data.X)
            X = scaler(data.X)
        else:
            X, scaler = data.X, Scaler.identity()
        if model.takes_blanks:
            X = np.where(data.blanks, np.nan, X)
        rows = X, data.targets, data.ids
        return Problem(*rows, data.classes, self.preparation.seed, batch, task=data.task), scaler

    def suited(self, model: ModelSettings) -> ModelSettings:
        """The model with its settings that depend on the data's scale, such as γ, chosen anew."""
        rows = self.data.sample(self.data.most_for_settings, ~self.held_out)
        if not len(rows):
            return model
        return model.suited_to(self._problem(self.data.take(rows), model)[0])

    @property
    def study_input(self) -> StudyInput:
        data, recipe, scale, seed = (
            self.data,
            self.recipe,
            self.preparation.scale,
            self.preparation.seed,
        )
        if recipe and (self.touched or len(data) != recipe.count or data.has_test_set):
            recipe = None
        given = data, self.held_out, scale, seed, self.model, recipe
        return StudyInput(*given, threshold=self.threshold)

    def context(self, fitted: Fitted | None, **more: Any) -> PlotContext:
        hint, study_input = self.obstacle, self.study_input
        fitted = fitted and fitted.at_threshold(self.threshold)
        more |= {"study_input": study_input, "kept_labels": self.kept_labels}
        return PlotContext(self.data, self.held_out, fitted, hint, **more)

    def plane(self, columns: tuple[int, ...] | None = None) -> Plane:
        if not self.data.has_coordinates:  # then no view shows the plane
            return Plane.of(self.data.take(slice(0)), columns=(0, 1))
        return Plane.of(self.data, self.preparation.scale, columns)

    @property
    def baseline(self) -> Figure | None:
        return self.task.baseline(self.data, self.held_out)

    @property
    def shown_baseline(self) -> Figure | None:
        """For the result rows. In a drawing, anyone can see the share of the commonest class."""
        return None if self.is_drawing and self.task.is_metric_a_share else self.baseline

    def with_trained(self, trained: Trained | None) -> Self:
        """The model is given this experiment's threshold, so all that uses it decides alike."""
        new = replace(self)
        trained = trained and trained.at_threshold(self.threshold)
        object.__setattr__(new, "other_size" if trained and trained.framing else "trained", trained)
        return new

    def with_threshold(self, threshold: float) -> Self:
        """It needs no training, so a saved model stays."""
        new = copy(self)  # `replace` would fill a large table's blanks again at each move of a drag
        object.__setattr__(new, "threshold", float(threshold))
        for name in ("trained", "other_size"):
            if trained := getattr(self, name):
                object.__setattr__(new, name, trained.at_threshold(new.threshold))
        return new

    def with_labels_kept(self, rows: Array) -> Self:
        """It changes no result, so a saved model stays."""
        kept = zip(self.data.ids[rows].tolist(), self.data.targets[rows].tolist(), strict=True)
        new = copy(self)
        object.__setattr__(new, "kept_labels", tuple(dict([*self.kept_labels, *kept]).items()))
        return new

    def with_model(self, model: ModelSettings) -> Self:
        """Another kind of model has an f in other units, so it starts at its own threshold."""
        threshold = self.threshold if type(model) is type(self.model) else 0.0
        return replace(self, model=model, threshold=threshold)

    @property
    def given(self) -> Trained | None:
        """Its model, if that is one that kvis never trains."""
        return Trained(self.model.given(self.data), "finished") if self.model.is_given else None

    @property
    def any_trained(self) -> Trained | None:
        return self.trained or self.other_size

    def at_trained_size(self) -> Steps[Self]:
        """With the images as its saved model takes them, if they were resized after training."""
        if not (self.other_size and self.other_size.framing and isinstance(self.data, ImageSet)):
            return self
        data = yield from self.data.reframed(self.other_size.framing)
        return replace(self, data=data).with_trained(replace(self.other_size, framing=None))

    def as_trained(self) -> Self:
        """With the settings that its saved model was trained with, ignoring later changes."""
        if not (self.trained and self.trained.settings):
            return self
        return replace(self, model=self.trained.settings).with_trained(self.trained)

    def with_data(self, data: Dataset) -> Self:
        return replace(self, data=data, touched=True)

    def with_recipe(self, recipe: Recipe) -> Self:
        preparation = self.preparation if self.recipe else Preparation(seed=self.preparation.seed)
        return self._with_source(recipe.generate(), preparation, recipe)

    def with_table(self, data: Dataset, preparation: Preparation) -> Self:
        """Changed settings are kept, but a table that is not homework gets a γ that fits."""
        new = self._with_source(data, replace(preparation, seed=self.preparation.seed), None)
        if new.obstacle:
            return new
        was_table = self.data.has_coordinates and not self.is_drawing
        is_alike = was_table and data.task == self.data.task != "regress"
        model = new.model if is_alike else new.carried_over(new.model)
        is_homework = len(data) <= _HOMEWORK_ROWS and len(data.features) <= 2
        return replace(new, model=model if is_homework else new.suited(model))

    def default_model(self, kind: type[ModelSettings]) -> ModelSettings:
        """The window's first settings for it. But for a drawing, they are those of `kvis fit`."""
        model = kind.for_drawing() if self.is_drawing else self.suited(kind())
        return model.for_task("novelty") if self.data.task == "novelty" else model

    def default_kernel(self, model: ModelSettings, kind: type[Settings]) -> Settings:
        """The first settings of a kernel that is chosen for this model."""
        kernel = kind.for_drawing()
        if self.is_drawing:
            return kernel
        return getattr(self.suited(model.with_value("kernel", kernel)), "kernel", kernel)

    def carried_over(self, model: ModelSettings) -> ModelSettings:
        """A drawing's model, with this data's default for each setting that was not changed."""
        first, default = model.for_drawing(), self.default_model(type(model))
        same = (key for key in model.declarations() if getattr(model, key) == getattr(first, key))
        return replace(model, **{key: getattr(default, key) for key in same})

    def with_images(self, data: ImageSet, preparation: Preparation | None = None) -> Self:
        preparation = preparation or Preparation.for_images(data)
        new = self._with_source(data, replace(preparation, seed=self.preparation.seed), None)
        if (
            new.obstacle
        ):  # there are too few labels, so choose settings on the unlabelled images too
            first = slice(data.most_for_settings)
            sample = data.take(first).with_images(data.unsorted.take(first), 0)
            return replace(new, model=replace(new, data=sample).suited(new.model))
        return replace(new, model=new.suited(new.model))

    def with_task(self, task: TaskName, measured: ValueSet | None = None) -> Self:
        """A drawing gives way to the task's first preset. A file's rows stay.

        They get back the values of `measured`, if they are its rows and the task needs labels.
        """
        if self.is_drawing:
            return self.with_recipe(Recipe.of(TASKS[task].first_preset))
        data = self.data
        lacks_labels = task == "regress" or (task == "classify" and len(data.classes) < 2)
        if measured is not None and lacks_labels and measured.has_rows_of(data):
            data = ValueSet.over(replace(data, schema=measured.schema), measured.values)
        new = self._with_source(data.with_task(task), self.preparation, None)
        is_same_model = type(new.model) is type(self.model)
        model = new.carried_over(new.model) if is_same_model else new.default_model(type(new.model))
        return replace(new, model=model, touched=self.touched)

    def with_game(self, name: str) -> Self:
        preparation = Preparation(seed=self.preparation.seed)
        return self._with_source(GameData.named(name), preparation, None)

    def resolved(self) -> Self:
        """With numbers in place of words such as gamma=scale, which each new point would change."""
        if not self.data.has_rows:  # a game's `auto` settings never change their values
            return self
        if self.obstacle:
            problem = replace(
                _NO_PROBLEM, X=np.ones((1, len(self.data.features))), task=self.data.task
            )
        else:
            problem = self.problem()[0]
        try:
            return replace(self, model=self.model.resolved(problem)).with_trained(self.any_trained)
        except KvisError:  # training will report it in the window, where the user can fix it
            return self

    @property
    def shown_model(self) -> ModelSettings:
        """For a form: with the numbers that a game's settings of `auto` stand for."""
        return self.model if self.data.has_rows else self.model.resolved(self.problem()[0])

    def with_shown_model(self, changed: ModelSettings) -> Self:
        """Settings that the form did not change keep the value `auto`."""
        shown = self.shown_model
        if shown is not self.model:
            kept = (k for k in shown.declarations() if getattr(shown, k) == getattr(changed, k))
            changed = replace(changed, **{key: getattr(self.model, key) for key in kept})
        return replace(self, model=changed)

    def with_class_name(self, index: int, name: str) -> Self:
        model = self.model.with_class_renamed(self.data.classes[index], name)
        return replace(self.with_data(self.data.with_class_name(index, name)), model=model)

    def without_class(self, index: int) -> Self:
        data = self.data.without_class(index)
        model = self.model.with_classes(data.classes)
        return replace(self.with_data(data), model=model, threshold=0.0)

    def _model_for(self, data: Dataset) -> ModelSettings:
        """The current model if it takes this data; otherwise the data's default."""
        model, fitting = self.model, models_for(data.form)
        if not model.takes_data(data):
            usual = (kind for kind in fitting if kind.name == data.default_model)
            first = next(usual, fitting[0])
            model = first.for_drawing() if data.equal_axes else first()
        # Settings that were chosen for pixels would not suit points.
        return model.for_drawing() if data.has_coordinates and data.kind != self.kind else model

    def _with_source(self, data: Dataset, preparation: Preparation, recipe: Recipe | None) -> Self:
        model = self._model_for(data).with_classes(data.classes)
        # Settings that were chosen for a file's values would not suit other values.
        if data.task != self.data.task or (data.task == "regress" and not self.is_drawing):
            model = model.for_task(data.task)
        kernel, features = getattr(model, "kernel", None), len(data.features)
        if isinstance(kernel, ExplicitMap) and not kernel.fits(features):
            usual = ExplicitMap() if ExplicitMap().fits(features) else Gaussian.for_drawing()
            model = model.with_value("kernel", usual)
        return type(self)(data, model, preparation, recipe)
