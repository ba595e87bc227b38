"""All that a project holds, as one value."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kvis.core.steps import Steps
from kvis.data import libsvm
from kvis.data.dataset import Dataset
from kvis.data.scaling import Scaler
from kvis.lab.experiment import Experiment
from kvis.lab.layout import Layout
from kvis.lab.trained import Trained
from kvis.lab.training import Training
from kvis.models.fitted import Fitted
from kvis.models.svm.libsvm import ModelFile
from kvis.models.svm.settings import SvmSettings
from kvis.plots.subject import Curves, Subject


@dataclass(frozen=True, eq=False)
class Project:
    experiment: Experiment
    layout: Layout = field(default_factory=Layout)

    @classmethod
    def of_libsvm_model(cls, file: ModelFile, *data: libsvm.SparseRows, width: int = 0) -> Self:
        """Its points are the support vectors, with room for the features of the data to come."""
        schema = libsvm.schema_of(file.vectors, *data, width=width)
        model, classes = file.model(schema)
        y = np.repeat(model.labels, model.counts)
        name = file.vectors.name
        points = Dataset.of(
            model.vectors, y, classes, schema.features, source=name, equal_axes=False
        )
        # The file does not hold C. It is at least the largest α, and usually just that.
        settings = SvmSettings(model.kernel, C=np.abs(model.coefficients).max().clip(1e-12, 1e12))
        trained = Trained(Fitted(model, Scaler.fit("none", model.vectors)))
        return cls(Experiment(replace(points, schema=schema), settings).with_trained(trained))

    def with_model(self) -> Steps[Self]:
        """Trains, if the project was saved before it had a model."""
        experiment = self.experiment
        if experiment.trained or experiment.obstacle:
            return self
        training = Training(experiment)
        yield from training.to_the_end()
        return replace(self, experiment=experiment.with_trained(training.trained()))

    def subject(self) -> Subject:
        experiment, trained = self.experiment, self.experiment.trained
        viewpoint = self.layout.viewpoint
        return Subject(
            experiment.data,
            experiment.held_out,
            fitted=trained.fitted if trained else None,
            hint=experiment.obstacle,
            viewpoint=replace(viewpoint, plane=viewpoint.plane or experiment.plane()),
            curves=Curves(trained.readings if trained else (), experiment.model.step_name),
            memory={"lift": trained.alignment} if trained and trained.alignment else {},
        )
