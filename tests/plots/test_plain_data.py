"""A picture goes from the worker to the GUI thread, so it must hold no model and no closure."""

import io
import pickle
from dataclasses import replace
from pathlib import Path

import pytest

from kvis.kernels import ExplicitMap, Linear
from kvis.models.contracts import Classifier
from kvis.models.fitted import Fitted
from kvis.plots import PLOTS, plots_for
from kvis.plots.context import PlotContext
from kvis.plots.viewpoint import Viewpoint
from kvis.project import read_project
from tests.engine.digits import digits
from tests.engine.support import MLP, SVM, preset, solved
from tests.plots.support import context_of, whole_lab

EVERY_VIEW = tuple(plot.name for plot in PLOTS)


class PlainPickler(pickle.Pickler):
    """Pickle itself refuses lambdas and nested functions."""

    def reducer_override(self, value):
        assert not isinstance(value, Classifier | Fitted | PlotContext), type(value)
        assert not type(value).__module__.startswith("torch"), type(value)
        return NotImplemented


def images(name):
    experiment = solved(digits(name))
    sketch = experiment.data.batch(slice(1))
    viewpoint = Viewpoint(pair=None, sketch=sketch, activation=(1, 1, 1))
    return experiment.context(experiment.trained.fitted, viewpoint=viewpoint)


def outdated_studies():
    context = whole_lab().context()
    return context_of(preset(), findings=context.findings)


CONTEXTS = {
    "pinned model and studies": lambda: whole_lab().context(),
    "outdated studies": outdated_studies,
    "linear kernel": lambda: context_of(preset(replace(SVM, kernel=Linear()))),
    "explicit map": lambda: context_of(preset(replace(SVM, kernel=ExplicitMap()), "circles")),
    "network": lambda: context_of(preset(replace(MLP, epochs=2), "three-classes")),
    "convolutional network": lambda: images("cnn"),
    "kernel network": lambda: images("ckn"),
    "svm on images": lambda: images("svm"),
    "game": lambda: read_project(
        Path(__file__).parents[1] / "lab" / "version-1" / "game-dqn.kvis"
    ).context(),
}


@pytest.mark.parametrize("name", CONTEXTS)
def test_every_picture_is_plain_data(name):
    context = replace(CONTEXTS[name](), views=EVERY_VIEW, detail=0.3)
    assert context.fitted
    for plot in plots_for(context.kind):
        PlainPickler(io.BytesIO()).dump(plot.draw(context))


def test_the_pickler_finds_a_model_behind_a_bound_method():
    with pytest.raises(AssertionError, match="Fitted"):
        PlainPickler(io.BytesIO()).dump([context_of(preset()).fitted.predict])
