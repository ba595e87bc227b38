"""The user's estimator as a model's settings. Each gets a subclass, with its parameters."""

from copy import deepcopy
from dataclasses import dataclass, field, make_dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import clone

from kvis.core.arrays import Array, SavedArrays
from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset, TaskName
from kvis.models.contracts import Model, Problem
from kvis.models.foreign.columns import Columns
from kvis.models.foreign.fitting import Fit
from kvis.models.foreign.parameters import Parameter, parameters, to_estimator
from kvis.models.foreign.run import EstimatorRun
from kvis.models.foreign.structure import blamed, is_search, parameters_of, taken_apart, title_of
from kvis.models.settings import OWN_FAMILY, Code, ModelSettings, Run

# What each of an SVM's kernels has no use for.
_UNUSED = {
    "linear": ("gamma", "degree", "coef0"),
    "rbf": ("degree", "coef0"),
    "sigmoid": ("degree",),
}
_WITH_SPACES = "sklearn.svm", "sklearn.linear_model", "sklearn.neural_network"


@dataclass(frozen=True, eq=False)
class Source:
    """What the user has brought."""

    estimator: Any  # an unfitted copy
    columns: Columns
    origin: tuple[str, ...]  # of the data that the columns are those of
    form: str
    values: tuple[tuple[str, Any], ...]  # each class's name, and its value in y

    @classmethod
    def of(cls, estimator: Any, columns: Columns, data: Dataset, values: dict[str, Any]) -> Self:
        with blamed(estimator, "while being copied"):
            unfitted = deepcopy(clone(estimator, safe=False))  # a frozen one clones as itself
        columns = replace(columns, configuration=get_config())
        return cls(unfitted, columns, data.origin, data.form, tuple(values.items()))

    @cached_property
    def parameters(self) -> list[Parameter]:
        return list({one.key: one for one in parameters(self.estimator)}.values())

    @cached_property
    def settings(self) -> type["EstimatorSettings"]:
        """Their defaults are the user's values."""
        declared = [
            (one.key, Any, field(default=one.first, metadata={"declaration": one.declaration}))
            for one in self.parameters
        ]
        return make_dataclass(
            "EstimatorSettings",
            [("values", Any, field(default=self.values)), *declared],
            bases=(EstimatorSettings,),
            namespace={"source": self, "title": title_of(self.estimator), "takes": (self.form,)}
            | {"reads_pixels": not self.columns.images},  # the columns take them from 0 to 255
            frozen=True,
        )

    @property
    def modules(self) -> list[str]:
        """That a fit needs, for another process to import beforehand."""
        parts = self.estimator, *parameters_of(self.estimator).values()
        own = {type(part).__module__ for part in parts if hasattr(part, "fit")} - {"__main__"}
        frames = {self.columns.container} & {"pandas", "polars"}
        return [Fit.__module__, *sorted(own | frames)]

    def __reduce__(self) -> tuple[Any, ...]:
        """For joblib's workers, which make the class again."""
        return Source, (self.estimator, self.columns, self.origin, self.form, self.values)


@dataclass(frozen=True)
class EstimatorSettings(ModelSettings):
    name = "own"
    family = OWN_FAMILY
    is_foreign = True
    has_steps = False
    step_name = "fit"
    source: ClassVar[Source]

    values: tuple[tuple[str, Any], ...] = ()  # as the source's, after classes were renamed

    @property
    def formula(self) -> str:
        return ""

    @property
    def takes_blanks(self) -> bool:
        return self.source.columns.has_blanks is not None

    def key_for(self, name: str) -> str:
        common = (one for one in self.source.parameters if not one.declaration.rare)
        return next((one.key for one in common if one.name == name), name)

    def takes_data(self, data: Dataset) -> bool:
        return data.origin == self.source.origin

    def start(self, problem: Problem, device: str = "auto") -> Run:
        return EstimatorRun(self.fit_of(problem))

    def fit_of(self, problem: Problem) -> Fit:
        values = self._values_of(problem.classes)
        if (images := self.source.columns.images) and problem.images:
            if problem.images.shape != images.framing.shape:
                raise KvisError(
                    f"Your {self.title} takes images as {images.framing}. Go back to that."
                )
            problem = replace(problem, X=problem.X.astype(np.float32))
        return Fit(self.source.estimator, self.changes, self.source.columns, problem, values)

    @property
    def changes(self) -> dict[str, Any]:
        now = ((one, getattr(self, one.key)) for one in self.source.parameters)
        return {one.path: to_estimator(value) for one, value in now if value != one.first}

    @property
    def may_have_space(self) -> bool:
        kinds = type(taken_apart(self.source.estimator)[1]).__mro__
        return any(kind.__module__.startswith(_WITH_SPACES) for kind in kinds)

    @property
    def outline(self) -> str:
        estimator = self.source.estimator
        steps, final = taken_apart(estimator)
        chain = " → ".join(type(part).__name__ for part in (*steps, final))
        return f"{type(estimator).__name__} over {chain}" if is_search(estimator) else chain

    def code(self, problem: Problem, steps: int) -> Code:
        raise KvisError(f"A script cannot hold your {self.title}, which is in your own program.")

    def _values_of(self, classes: tuple[str, ...]) -> Array:
        """A class that was added in the window gets a value that sorts after the others."""
        known, values = dict(self.values), list[Any]()
        for (old, value), name in zip(self.values, classes, strict=False):
            if old not in classes:  # it was renamed while another model was on show
                known.setdefault(name, value)
        for name in classes:
            last = max([*known.values(), *values], default=-1)
            values.append(known.get(name, f"{last}+" if isinstance(last, str) else last + 1))
        return np.array(values)

    def thaw(self, stored: SavedArrays, features: int) -> Model:
        raise KvisError("A file never holds a model of the user's own.")

    def unused(self, task: TaskName) -> tuple[str, ...]:
        keys = self.declarations()
        kernels = ((key, getattr(self, key)) for key in keys if key.endswith("_kernel"))
        others = (key.removesuffix("kernel") + n for key, k in kernels for n in _UNUSED.get(k, ()))
        return tuple(key for key in others if key in keys)

    def with_class_renamed(self, old: str, new: str) -> Self:
        return replace(self, values=tuple((new if n == old else n, v) for n, v in self.values))

    def with_classes(self, classes: tuple[str, ...]) -> Self:
        kept = tuple(pair for pair in self.values if pair[0] in classes)
        return self if kept == self.values else replace(self, values=kept)

    def __reduce__(self) -> tuple[Any, ...]:
        return _settings, (self.source, dict(vars(self)))

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _settings(source: Source, values: dict[str, Any]) -> EstimatorSettings:
    return source.settings(**values)
