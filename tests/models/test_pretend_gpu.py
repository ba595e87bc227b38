"""Every model trains and predicts on a pretend GPU, and gives what it gives on the CPU."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from kvis.core.devices import device_lock
from kvis.core.steps import finish
from kvis.engine.trainer import Trainer
from kvis.features import MAPS
from kvis.kernels import Polynomial
from kvis.models import MODELS
from kvis.models.baselines.forest import ForestSettings
from kvis.models.baselines.neighbours import NeighboursSettings
from kvis.models.ckn.model import Encoder
from kvis.models.ckn.settings import CknSettings
from kvis.models.convnets import run as convnet_run
from kvis.models.convnets.settings import CnnSettings, FriedSettings
from kvis.models.dqn.settings import DqnSettings
from kvis.models.features.model import FeaturesSettings
from kvis.models.gp import GpSettings
from kvis.models.logistic import LogisticSettings
from kvis.models.nets import training
from kvis.models.nets.model import MlpSettings
from kvis.models.nets.wide import WideSettings
from kvis.models.perceptron import PerceptronSettings
from kvis.models.pretrained import backbone
from kvis.models.pretrained.model import PretrainedSettings
from kvis.models.rfm import RfmSettings
from kvis.models.ridge import RidgeSettings
from kvis.models.svm.joint import method
from kvis.models.svm.settings import SvmSettings
from kvis.project import Project, read_project, write_project
from tests.engine.digits import digits
from tests.engine.support import game
from tests.models.oracle import KERNELS
from tests.models.pixels import save_tiny_network
from tests.models.pretend_gpu import Refused, pretend_gpu
from tests.models.test_svm_types import TYPES, assert_agrees, random_case
from tests.models.training import finished, preset, stripes, trained
from tests.models.values import value_preset

POINTS, GREY, COLOUR = preset("three-classes", 60), stripes(count=24), stripes((3, 12, 12), 24)
VALUES = value_preset("saddle")
CPU_ONLY = PerceptronSettings, RidgeSettings, GpSettings, LogisticSettings
CPU_ONLY += RfmSettings, NeighboursSettings, ForestSettings, WideSettings
CNN = CnnSettings(epochs=1, batch_size=12, dropout=0.1)
CKN = CknSettings(input="patch", whiten="on", filters=(4, 6), patches=200)
CASES = {
    "svm": (SvmSettings(), GREY),
    "svm-polynomial": (SvmSettings(Polynomial()), GREY),
    "mlp": (MlpSettings(epochs=2, dropout=0.1, l1=1e-4, l2=1e-4), POINTS),
    "mlp-images": (MlpSettings(epochs=1, optimizer="rmsprop"), COLOUR),
    "cnn-grey": (replace(CNN, augment="shift"), GREY),
    "cnn-colour": (replace(CNN, augment="mirror"), COLOUR),
    "cnn-fast": (replace(CNN, design="fast", update="muon", smoothing=0.1, dropout=0), COLOUR),
    "cnn-validated": (replace(CNN, validation=0.5, augment="warp"), stripes(count=60)),
    "fried": (FriedSettings(epochs=1), stripes((1, 16, 16), 12)),
    "ckn-nystrom": (CknSettings(input="patch", method="nystrom", patches=500), COLOUR),
    "ckn-gaussian": (CknSettings(input="gradient", method="gaussian", patches=500), GREY),
    "ckn-supervised": (replace(CKN, epochs=1, augment="warp", copies=24, C="auto"), COLOUR),
    "dqn": (DqnSettings(steps=600), game().problem()[0]),
} | {f"features-{name}": (FeaturesSettings(name, n_components=16), GREY) for name in MAPS}


@pytest.fixture
def gpu():
    with pretend_gpu() as gpu:
        yield gpu


def test_no_model_is_left_out():
    elsewhere = {*CPU_ONLY, PretrainedSettings}  # they have tests of their own below
    assert {type(settings) for settings, _ in CASES.values()} | elsewhere == set(MODELS)


@pytest.mark.parametrize(("settings", "problem"), CASES.values(), ids=CASES)
def test_a_model_trains_goes_on_and_predicts_as_on_the_cpu(settings, problem, monkeypatch):
    monkeypatch.setattr(convnet_run, "has_fast_bfloat16", lambda: False)

    def history(device):
        run = finished(settings.start(problem, device))
        first = run.freeze()
        assert (run.device, run.carry_on(problem, settings)) == (device, True)
        resumed = run if settings.is_solver else settings.resume(problem, device, first, run.steps)
        for each in run, resumed:
            each.advance(each.steps + 1, np.inf)
        return (
            first.q_values(np.ones((1, *first.image))) if problem.game else first.scores(problem.X)
        )

    expected = history("cpu")
    with pretend_gpu() as gpu:
        scores = history("mps")
    assert gpu.operations > 20
    np.testing.assert_allclose(scores, expected, atol=0.02 * np.abs(expected).max())


@pytest.mark.parametrize("kind", [SvmSettings, FeaturesSettings, *CPU_ONLY])
def test_a_kernel_machine_on_points_stays_on_the_cpu_and_says_so(gpu, kind):
    run = finished(kind().start(POINTS if "points" in kind.takes else VALUES, "mps"))
    assert (run.device, "on the CPU" in run.warnings[-1]) == ("cpu", True)


def test_work_that_is_too_large_to_do_at_once(gpu, monkeypatch):
    monkeypatch.setattr(method, "_LARGE", 0)
    monkeypatch.setattr(training, "_GPU_WORK", 1 << 20)
    monkeypatch.setattr(training, "_GPU_CELLS", 1 << 12)
    for settings in SvmSettings(), replace(CNN, dropout=0, augment="mirror"):
        scores, expected = (trained(settings, COLOUR, d).scores(COLOUR.X) for d in ("mps", "cpu"))
        np.testing.assert_allclose(scores, expected, atol=0.02 * np.abs(expected).max())


@pytest.mark.parametrize("name", ["cnn", "fried"])
def test_pictures_and_predictions_follow_the_chosen_device(name, tmp_path):
    experiment = finish(Project(digits(name)).with_model("cpu")).experiment
    finish(write_project(Project(experiment), tmp_path / "a.kvis"))
    X = experiment.problem()[0].X

    def outputs(model):
        return np.hstack([model.scores(X).T, model.activations(X, 0).reshape(len(X), -1)])

    def is_on_the_gpu(fitted):
        before = gpu.operations
        np.testing.assert_allclose(outputs(fitted.model), expected, atol=1e-4)
        return gpu.operations > before

    expected = outputs(experiment.trained.fitted.model)
    with pretend_gpu() as gpu:
        for device in "mps", "cpu", "auto":
            project = finish(read_project(tmp_path / "a.kvis").with_model(device))
            assert is_on_the_gpu(project.experiment.trained.fitted) == (device != "cpu")
        trainer = Trainer(experiment)
        for device in "mps", "cpu", "mps":
            trainer.adopt(experiment, device)
            assert is_on_the_gpu(trainer.frame.fitted) == (device != "cpu")


@pytest.mark.parametrize("large", [0, 10**6], ids=["only sums come back", "rows come back"])
@pytest.mark.parametrize("kind", TYPES)
def test_each_svm_on_a_table_agrees_with_scikit_learn(gpu, kind, large, monkeypatch):
    monkeypatch.setattr(method, "_LARGE", large)
    for kernel in KERNELS[:3]:
        problem, settings = random_case(kind, np.random.default_rng(0), 100, 20, kernel)
        run, before = settings.start(problem, "mps"), gpu.operations
        assert_agrees(finished(run).freeze(), problem, settings)
        assert (run.device, run.freeze().device) == ("mps", "mps")
        assert gpu.operations > before


def test_a_pretrained_network_moves_there_and_back(tmp_path):
    pytest.importorskip("transformers")
    settings = PretrainedSettings(save_tiny_network(tmp_path))
    expected = backbone.Backbone(settings.source).features(COLOUR.images, "cpu")
    with pretend_gpu() as gpu:
        model = trained(settings, GREY, "mps")
        before, features = gpu.operations, model.read(COLOUR.images.take(slice(12)))
        assert gpu.operations > before
        rest = backbone.backbone(settings.source).features(COLOUR.images.take(slice(12, 24)), "cpu")
    np.testing.assert_allclose(np.vstack([features, rest]), expected, atol=1e-5)


def test_a_kernel_networks_pictures_are_made_there(gpu):
    model, x = trained(CKN, COLOUR, "mps"), COLOUR.X[0]
    twin = replace(model, encoder=Encoder(model.encoder.banks))
    for picture in (
        lambda m: m.scores(x[None]),
        lambda m: m.activations(x[None], 1),
        lambda m: m.stages(x, 1)[-1].values,
        lambda m: m.account(x, 0, (1, 2, 3)).patch,
    ):
        before = gpu.operations
        expected = picture(twin)
        assert gpu.operations == before
        np.testing.assert_allclose(picture(model), expected, atol=1e-5)
        assert gpu.operations > before
    twin.use_device("mps")  # as a reopened model is told to
    before = gpu.operations
    twin.scores(COLOUR.X[1:2])
    assert gpu.operations > before


def test_two_models_predict_while_a_third_trains(gpu):
    models = [trained(CASES[name][0], GREY, "mps") for name in ("svm", "features-fastfood")]
    expected, is_trained = [model.scores(GREY.X) for model in models], threading.Event()

    def predict(model):
        scores = [model.scores(GREY.X)]
        while not is_trained.is_set():
            scores.append(model.scores(GREY.X))
        return scores

    with ThreadPoolExecutor(2) as pool:
        found = pool.map(predict, models)
        try:
            trained(CNN, GREY, "mps")
        finally:
            is_trained.set()
        for scores, right in zip(found, expected, strict=True):
            np.testing.assert_allclose(scores, [right] * len(scores), atol=1e-5)
    assert len(gpu.threads) == 3


MISTAKES = {
    "two devices": lambda x: x + torch.ones(2),
    "float64": lambda x: x.double(),
    "as an array": lambda x: np.asarray(x),
    "CPU's generator": lambda x: x.bernoulli_(0.5, generator=torch.Generator()),
    "another thread": lambda x: ThreadPoolExecutor(1).submit(x.sum).result(),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_pretend_gpu_refuses(gpu, mistake):
    with device_lock("mps"):
        x = torch.ones(2).to("mps")
        assert (x.device.type, x.cpu().device.type) == ("mps", "cpu")
        with pytest.raises(Refused, match=mistake):
            MISTAKES[mistake](x)
