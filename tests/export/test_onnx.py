import json
import os
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.data.images.batch import Framing
from kvis.data.images.imageset import ImageSet
from kvis.data.values import ValueSet
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.training import Training
from kvis.export import onnx_graph
from kvis.export.onnx import save_onnx
from kvis.models.convnets.settings import CnnSettings, FriedSettings
from kvis.models.nets.model import ACTIVATIONS, MlpSettings
from kvis.models.svm.settings import SvmSettings
from tests.models.training import stripes

NETS = {
    "cnn": CnnSettings(depth=2),
    "fast": CnnSettings(depth=2, design="fast"),
    "lenet": CnnSettings().with_value("preset", "lenet"),
    "fried": FriedSettings(channels=(4, 6), units=300),
    "mlp": MlpSettings(),
}


def solved(data, model, scale="standard"):
    experiment = Experiment(data, model, Preparation(scale=scale))
    training = Training(experiment, "cpu")
    finish(training.to_the_end(recording=False))
    return experiment.with_trained(training.trained())


def table(offset=50.0):
    X = np.random.default_rng(0).normal(size=(40, 3)) * (1, 30, 0.5) + (0, offset, -2)
    return Dataset.of(X, 2 * (X[:, 0] > 0), ("é", "unused", 'a "b"'), ("p", "q", "r"))


def exported(experiment, folder):
    path = folder / "net.onnx"
    note = finish(save_onnx(experiment, path))
    onnx.checker.check_model(path, full_check=True)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    import onnxruntime  # only now, with its telemetry off

    return onnxruntime.InferenceSession(path), note


@pytest.mark.parametrize("model", NETS.values(), ids=NETS)
@pytest.mark.parametrize(
    ("side", "colour", "scale"),
    [(8, "grey", "none"), (28, "grey", "range"), (70, "colour", "standard")],
)
def test_onnxruntime_gives_the_logits_from_raw_pixels(model, side, colour, scale, tmp_path):
    framing = Framing(side, colour=colour)
    problem = stripes(framing.shape, 9)
    data = ImageSet.of_batch(problem.images, problem.y, "ABC", framing, "stripes")
    experiment = solved(data, replace(model, epochs=2), scale)
    session, note = exported(experiment, tmp_path)
    assert "pixels from 0 to 255, as float32" in note
    new = np.random.default_rng(1).integers(0, 256, (5, *framing.shape), np.uint8)
    (logits,) = session.run(["logits"], {"input": new.astype(np.float32)})
    expected = experiment.trained.fitted.scores(new.reshape(5, -1)).T
    np.testing.assert_allclose(logits, expected, atol=1e-4)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_network_of_a_table_holds_its_scaling_and_names(activation, tmp_path):
    experiment = solved(table(), MlpSettings(activation=activation, epochs=3))
    session, X = exported(experiment, tmp_path)[0], experiment.data.X
    (logits,) = session.run(None, {"input": X.astype(np.float32)})
    np.testing.assert_allclose(logits, experiment.trained.fitted.scores(X).T, atol=1e-4)
    names = session.get_modelmeta().custom_metadata_map
    assert json.loads(names["classes"]) == ["é", 'a "b"']
    assert json.loads(names["features"]) == ["p", "q", "r"]


def test_large_numbers_that_lie_close_together_enter_in_double_precision(tmp_path):
    experiment = solved(table(offset=1.7e9), MlpSettings(epochs=3))
    (session, note), X = exported(experiment, tmp_path), experiment.data.X
    assert "float64" in note
    (logits,) = session.run(None, {"input": X})
    np.testing.assert_allclose(logits, experiment.trained.fitted.scores(X).T, atol=1e-4)


def test_nothing_is_written_without_a_network_the_packages_or_agreement(tmp_path, monkeypatch):
    network = solved(table(), MlpSettings(epochs=1))

    def refused(experiment, cause):
        with pytest.raises(KvisError, match=cause):
            exported(experiment, tmp_path)
        assert not list(tmp_path.iterdir())

    refused(network.with_trained(None), "no trained model")
    refused(solved(table(), SvmSettings()), "holds only a network")
    monkeypatch.setitem(onnx_graph._ACTIVATIONS, "tanh", "Relu")
    refused(network, "other answers")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    refused(network, "pip install onnx onnxruntime")


@pytest.mark.slow
def test_a_regression_gives_values_in_their_own_units(tmp_path):
    points = table()
    data = ValueSet.over(points, 1e9 + points.X[:, 0])
    experiment = solved(data, MlpSettings(epochs=3))
    session, _ = exported(experiment, tmp_path)
    (values,) = session.run(["value"], {"input": data.X.astype(np.float32)})
    assert values[:, 0] == pytest.approx(experiment.trained.fitted.predict(data.X), abs=1e-3)
