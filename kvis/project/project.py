"""All that a project holds, as one value."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kvis.core.steps import Steps
from kvis.data import libsvm
from kvis.data.dataset import Dataset
from kvis.data.scaling import Scaler
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment
from kvis.engine.trained import Trained
from kvis.engine.training import Training
from kvis.models.fitted import Fitted
from kvis.models.svm.libsvm import ModelFile
from kvis.models.svm.model import SvmModel
from kvis.plots import PLOTS
from kvis.plots.context import PlotContext
from kvis.plots.readings import Curves
from kvis.project.layout import Layout
from kvis.studies import STUDIES
from kvis.studies.base import Study


@dataclass(frozen=True, eq=False)
class Project:
    experiment: Experiment
    layout: Layout = field(default_factory=Layout)
    left_out: tuple[str, ...] = ()  # the user's own models, which its file only names

    @classmethod
    def of_libsvm_model(cls, file: ModelFile, *data: libsvm.SparseRows, width: int = 0) -> Self:
        """The support vectors become the points, widened to the features of `data` or `width`.

        A regression's file does not hold their values, so they get the model's own.
        """
        schema = libsvm.schema_of(file.vectors, *data, width=width)
        model, classes = file.model(schema)
        X, name = model.vectors, file.vectors.name
        y = (
            np.repeat(model.labels, model.counts)
            if isinstance(model, SvmModel)
            else np.zeros(len(X))
        )
        classes, fitted = classes or ("points",), Fitted(model, Scaler.fit("none", X))
        points = Dataset.of(X, y, classes, schema.features, source=name, equal_axes=False)
        points = replace(points, schema=schema, task=file.task)
        if file.task == "regress":
            points = ValueSet.over(points, fitted.predict(X))
        experiment = Experiment(points, file.settings).with_trained(Trained(fitted))
        return cls(experiment, Layout.opening(points))

    def with_model(self, device: str = "auto") -> Steps[Self]:
        """Train the model and the pinned model, if the project was saved without them.

        A saved model will predict on that device.
        """
        if self.experiment.obstacle:
            return self
        experiment, pin = (yield from self.experiment.at_trained_size()), self.layout.pin
        if experiment.trained:
            experiment.trained.fitted.model.use_device(device)
        else:
            training = Training(experiment, device)
            yield from training.to_the_end()
            experiment = experiment.with_trained(training.trained())
        if pin and not pin.suits(experiment.study_input):
            pin = yield from pin.refitted(experiment, device)
        viewpoint = self.layout.viewpoint.resized_for(experiment.data)
        layout = replace(self.layout, pin=pin, viewpoint=viewpoint)
        return replace(self, experiment=experiment, layout=layout)

    def with_findings(self, views: Collection[str]) -> Steps[Self]:
        """Run the studies that these views show, unless their saved results are up to date."""
        project = self
        offered = {plot.name for plot in PLOTS if plot.suits(self.experiment.data)} & set(views)
        for kind in (kind for kind in STUDIES if kind.name in offered):
            saved = self.layout.findings.get(kind.name)
            project = yield from project.with_finding(saved.study if saved else kind())
        return project

    def with_finding(self, study: Study) -> Steps[Self]:
        """Likewise, for one study with these settings."""
        findings, study_input = dict(self.layout.findings), self.context().for_studies
        saved = findings.get(study.name)
        if saved and saved.fingerprint == study.fingerprint(study_input):
            findings[study.name] = replace(saved, study=study)
        else:
            for finding in study.run(study_input):
                findings[study.name] = finding
                yield finding.share
        return replace(self, layout=replace(self.layout, findings=findings))

    def context(self) -> PlotContext:
        experiment, trained = self.experiment, self.experiment.trained
        experiment, viewpoint = experiment.as_trained(), self.layout.viewpoint
        context = experiment.context(
            trained.fitted if trained else None,
            findings=self.layout.findings,
            viewpoint=replace(viewpoint, plane=viewpoint.plane or experiment.plane()),
            curves=Curves(trained.readings if trained else (), experiment.model.step_name),
            memory={"lift": trained.alignment} if trained and trained.alignment else {},
        )
        if trained and trained.seen is not None:
            context = context.unless_seen(trained.seen)
        return self.layout.pin.beside(context) if self.layout.pin else context
