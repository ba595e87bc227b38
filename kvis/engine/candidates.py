"""Models that are worth trying on the data, with the settings that the window would give them."""

from dataclasses import replace

from kvis.engine.experiment import Experiment
from kvis.kernels import Linear
from kvis.models import models_for
from kvis.models.pretrained.model import PretrainedSettings, is_downloaded
from kvis.models.settings import ModelSettings
from kvis.plots.compare.ranking import has_rare_class
from kvis.studies.trials import Trial

# The quick ones first, so that the table soon has something to say.
_LINEAR = {"points": ("logistic", "svm"), "values": ("ridge",), "images": ()}
_OTHERS = {
    "points": ("svm", "knn", "forest", "mlp"),
    "values": ("svm", "ridge", "gp", "knn", "forest", "mlp"),
    "images": ("svm", "ridge", "ckn", "cnn"),
}
_STIFFER = 10  # the SVM is also tried with this many times its C


def candidates(experiment: Experiment) -> list[Trial]:
    """A table's columns are standardised, unless the user has chosen another scaling."""
    data, preparation = experiment.data, experiment.preparation
    if data.has_coordinates and not experiment.is_drawing and preparation.scale == "none":
        experiment = replace(experiment, preparation=replace(preparation, scale="standard"))
    kinds = {kind.name: kind for kind in models_for(data.form)}

    def usual(name: str) -> ModelSettings:
        return experiment.default_model(kinds[name])

    models = [usual(name).with_value("kernel", Linear()) for name in _LINEAR[data.form]]
    svm, *others = map(usual, _OTHERS[data.form])
    models += svm, svm.with_value("C", min(1e12, _STIFFER * vars(svm)["C"]))
    if has_rare_class(data, experiment.held_out):
        models.append(svm.with_value("class_weight", "balanced"))
    models += others
    if data.form == "images" and is_downloaded(PretrainedSettings.source):
        models.append(usual(PretrainedSettings.name))
    return [Trial.of(replace(experiment.study_input, model=model)) for model in models]
