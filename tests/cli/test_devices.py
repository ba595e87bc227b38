"""Which device the commands train on, with a pretend GPU."""

from dataclasses import replace
from pathlib import Path

import pytest

from kvis.cli import main
from kvis.core.steps import finish
from kvis.engine.pin import Pin
from kvis.lessons.lesson import LESSON, Lesson, Step
from kvis.models.nets import run
from kvis.models.nets.model import MlpSettings
from kvis.project import Project, write_project
from kvis.project.layout import Layout
from tests.engine.support import preset
from tests.models.pretend_gpu import pretend_gpu

FAULTS = {
    "cuda": "CUDA error: no kernel image is available for execution on the device\nFor debugging…",
    "mps": "MPS backend out of memory (MPS allocated: 0 bytes). Tried to allocate 256 bytes.",
}


@pytest.fixture(autouse=True)
def _every_network_is_worth_a_gpu(monkeypatch):
    monkeypatch.setattr(run, "_GPU_WORK", 0)


@pytest.mark.parametrize(("name", "cause"), [("cuda", "no kernel image"), ("mps", "out of memory")])
def test_auto_takes_the_cpu_if_the_gpu_fails_and_says_why(fit, capsys, name, cause):
    expected = fit("moons --model mlp --device cpu", epochs=20)
    with pretend_gpu(name, FAULTS[name]):
        result = fit("moons --model mlp", epochs=20)
        assert fit("moons")["warnings"] == []  # an SVM of points never wanted the GPU
        assert main(["fit", "moons", "--model", "mlp", "--device", name]) == 2
    assert (result["device"], result["train_accuracy"]) == ("cpu", expected["train_accuracy"])
    [warning] = set(result["warnings"]) - set(expected["warnings"])
    assert (cause in warning, warning.endswith("), so the model trains on the CPU.")) == (
        True,
        True,
    )
    [refusal] = capsys.readouterr().err.splitlines()
    assert (cause in refusal, "Choose the CPU" in refusal) == (True, True)


@pytest.mark.parametrize(
    "line",
    [
        "predict untrained.kvis moons",
        "export untrained.kvis a.py",
        "export pinned.kvis a.py",
        "export a.kvislesson a.pdf",
        "export trained.kvis a.gif --view input --size 200x200 --animate training",
    ],
)
def test_the_choice_reaches_every_training(kvis, line):
    project = Project(preset(MlpSettings(epochs=1)))
    trained = finish(project.with_model("cpu"))
    pin = Pin(replace(project.experiment, model=MlpSettings(epochs=2)))
    pinned = replace(trained, layout=Layout(pin=finish(pin.refitted(preset(count=20), "cpu"))))
    for name, each in {"untrained": project, "trained": trained, "pinned": pinned}.items():
        finish(write_project(each, Path(f"{name}.kvis")))
    step = Step("One", project=replace(project, layout=Layout(maximised=0)))
    finish(LESSON.write(Lesson("A", (step,)), Path("a.kvislesson")))
    with pretend_gpu() as gpu:
        kvis(f"{line} --device cpu")
        assert gpu.operations == 0
        kvis(line)
        assert gpu.operations > 0
