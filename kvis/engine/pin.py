"""A model kept for comparison. It follows the data and the split, and keeps its settings."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kvis.core.errors import explain
from kvis.core.steps import Steps
from kvis.engine.experiment import Experiment
from kvis.engine.training import Training
from kvis.plots.context import PlotContext
from kvis.studies.base import StudyInput


@dataclass(frozen=True, eq=False)
class Pin:
    experiment: Experiment  # with its trained model, unless that failed
    trouble: str = ""
    memory: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        alignment = experiment.trained and experiment.trained.alignment
        return cls(experiment, memory={"lift": alignment} if alignment else {})

    def suits(self, study_input: StudyInput) -> bool:
        """Whether it was fitted, or failed to fit, on exactly these points and this split."""
        own, data = self.experiment, study_input.data
        mine = own.data.X, own.data.targets, own.data.ids, own.held_out
        arrays = zip(mine, (data.X, data.targets, data.ids, study_input.held_out), strict=True)
        tried = bool(own.trained or self.trouble) and own.data.task == data.task
        return tried and all(a is b or np.array_equal(a, b) for a, b in arrays)

    def refitted(self, other: Experiment, device: str = "auto") -> Steps[Self]:
        """Fit it on the other's points and split. With the same features it keeps its scaling."""
        own = self.experiment
        experiment = replace(
            other,
            model=own.model.with_classes(other.data.classes),
            preparation=replace(own.preparation, holdout=other.preparation.holdout),
            threshold=own.threshold if own.data.origin == other.data.origin else 0.0,
        )
        if own.data.features != other.data.features:
            model = other.carried_over(experiment.model) if own.is_drawing else experiment.model
            experiment = replace(other, model=other.suited(model), threshold=0.0)
        if own.data.task != other.data.task:
            experiment = replace(experiment, model=experiment.model.for_task(other.data.task))
        memory = self.memory if own.data.origin == other.data.origin else {}
        if not own.model.takes_data(other.data):
            why = f"The pinned model, {own.model.title}, is not for this task."
            return type(self)(experiment, why)
        try:
            training = Training(experiment, device)
            yield from training.to_the_end(recording=False)
        except Exception as error:
            return type(self)(experiment, explain(error))
        return type(self)(experiment.with_trained(training.trained()), "", memory)

    def beside(self, context: PlotContext) -> PlotContext:
        """The context, with this model on its points."""
        assert context.study_input
        own, suits = self.experiment, self.suits(context.study_input)
        # Until it has caught up, the last fit stands in, or the picture would blink in a drag.
        alike = (own.data.origin, own.data.classes) == (context.data.origin, context.data.classes)
        fitted = own.trained.fitted if own.trained and alike and not context.hint else None
        waiting = self.trouble if suits else "Fitting the pinned model anew…"
        hint = "" if fitted else context.hint or waiting
        pinned = replace(context, fitted=fitted, hint=hint, study_input=own.study_input)
        pinned = replace(pinned, memory=self.memory, views=(), lagging=not suits)
        return replace(context, pinned=pinned)
