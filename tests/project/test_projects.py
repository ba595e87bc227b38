"""A project reopens as it was saved."""

import dataclasses
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment, Preparation
from kvis.engine.training import Training
from kvis.kernels import ExplicitMap
from kvis.models import MODELS
from kvis.models.nets.model import ACTIVATIONS
from kvis.plots import PLOTS
from kvis.plots.camera import Camera
from kvis.plots.extent import Extent
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project, read_project, write_project
from kvis.project.layout import Layout
from tests.engine.support import EVERY_MODEL, MLP, SVM, Session, drawn, preset, solved, survey
from tests.plots.support import whole_lab


def assert_same(a, b, place="project"):
    """Field by field, so that a field that is added later and not saved is noticed."""
    if dataclasses.is_dataclass(a):
        assert type(a) is type(b), place
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name), f"{place}.{field.name}")
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, place, strict=True)
    elif isinstance(a, Mapping):
        assert_same(tuple(a.items()), tuple(b.items()), place)
    elif isinstance(a, tuple):
        assert isinstance(b, tuple), place
        for index, pair in enumerate(zip(a, b, strict=True)):
            assert_same(*pair, f"{place}[{index}]")
    else:
        assert a == b, place


@pytest.fixture(scope="module")
def reopened(tmp_path_factory):
    path = tmp_path_factory.mktemp("projects") / "a.kvis"
    return lambda project: read_project(finish(write_project(project, path)))


svms = st.builds(
    lambda model, gamma, **values: replace(model, **values).with_texts({"gamma": gamma})[0],
    st.sampled_from([model for model in EVERY_MODEL.values() if model.is_solver]),
    st.sampled_from(["scale", "auto", "0.123456789012345"]),
    C=st.floats(0.01, 10),
    class_weight=st.sampled_from(["none", "balanced"]),
    max_iter=st.sampled_from([0, 3, 300]),
)
mlps = st.builds(
    replace,
    st.just(MLP),
    hidden=st.lists(st.integers(1, 5), min_size=1, max_size=3).map(tuple),
    activation=st.sampled_from(list(ACTIVATIONS)),
    epochs=st.integers(1, 3),
)
class_names = st.lists(st.text(min_size=1), min_size=2, max_size=4, unique=True)
views = ["points", *(plot.name for plot in PLOTS)]
shares = st.floats(0.01, 0.99)
cameras = st.builds(
    Camera, st.floats(-22, 360), st.floats(-60, 89), st.floats(0.4, 12), st.tuples(shares, shares)
)
layouts = st.builds(
    Layout,
    st.permutations(views).map(lambda order: tuple(order[:4])),
    st.tuples(shares, shares, shares),
    st.none() | st.integers(0, 3),
    st.tuples(st.integers(1, 9000), st.integers(1, 9000)),
    st.dictionaries(st.sampled_from(["lift", "surface"]), cameras),
    st.floats(0, 1),
    st.builds(
        Viewpoint,
        st.none() | shares.map(lambda s: Extent(-s, s, 1e9, 1e9 + s)),
        st.sampled_from([None, (0, 1), (1, 3)]),
    ),
)


@st.composite
def projects(draw, models):
    classes, model = draw(class_names), draw(models)
    preparation = {
        "holdout": draw(st.sampled_from([0, 0.3])),
        "scale": draw(st.sampled_from(["none", "standard", "range"])),
    }
    if draw(st.booleans()):
        preparation["scale"] = preparation["scale"].replace("none", "standard")
        if isinstance(getattr(model, "kernel", None), ExplicitMap):  # the usual one needs 2D
            model = model.with_value("phi", "x1, x2, norm(x)^2")
        experiment = survey(model, classes, 16, draw(st.integers(0, 99)), **preparation)
        plane = experiment.plane(draw(st.sampled_from([(), (3, 1)])))
    else:
        y = draw(st.lists(st.integers(0, len(classes) - 1), max_size=9))
        X = draw(arrays(int, (len(y), 2), elements=st.integers(-20, 20))) / 7
        data = Dataset.of(X, y, classes).added(np.eye(2) / 3, 0).added(-np.eye(2) / 3, 1)
        data = data.removed(np.arange(draw(st.integers(0, 1))))
        experiment = Experiment(data, model, Preparation(**preparation), Recipe(), touched=True)
        plane = None
    layout = draw(layouts)
    layout = replace(layout, viewpoint=replace(layout.viewpoint, plane=plane))
    return Project(solved(experiment), layout)


@pytest.mark.parametrize("models", [svms, mlps], ids=["svm", "mlp"])
@settings(max_examples=30)
@given(data=st.data())
def test_any_project_reopens_as_it_was_and_predicts_without_training(reopened, models, data):
    project = data.draw(projects(models))
    with pytest.MonkeyPatch.context() as patch:
        for model in MODELS:
            patch.setattr(model, "start", lambda *_: pytest.fail("it trained again"))
        again = finish(reopened(project).with_model())
    assert_same(project, again)
    if project.experiment.trained:
        X = project.experiment.data.X * 1.1
        before, after = (p.experiment.trained.fitted.scores(X) for p in (project, again))
        assert np.array_equal(before, after)


@pytest.mark.parametrize(
    "experiment",
    [
        drawn([], []),
        drawn([(1, 2)], [1]),
        preset(replace(SVM, class_weight=(("B", 2.5),))),
        Experiment(preset().data.with_test_set(Dataset.of([(1, 1)], [0], "Z")), SVM),
    ],
    ids=["empty", "one class", "weights", "test set"],
)
def test_a_project_without_a_model_reopens_and_trains_if_it_can(reopened, experiment):
    again = reopened(Project(experiment))
    assert_same(Project(experiment), again)
    assert_same(solved(experiment), finish(again.with_model()).experiment)


def test_a_diverged_network_is_saved_as_stopped(reopened):
    project = Project(solved(preset(replace(MLP, optimizer="sgd", learning_rate=1e9))))
    assert project.experiment.trained.ending == "stopped"
    assert_same(project, reopened(project))


def test_the_lift_reopens_facing_the_same_way(reopened):
    project = Project(solved(preset()))
    landmarks = project.experiment.data.X
    turned = draw_feature_space(project.context()).points.places[:, [1, 0, 2]]
    trained = replace(project.experiment.trained, alignment=(landmarks, turned))
    again = reopened(Project(project.experiment.with_trained(trained)))
    assert draw_feature_space(again.context()).points.places == pytest.approx(turned)


@pytest.mark.parametrize("model", [SVM, MLP], ids=["svm", "mlp"])
def test_the_engine_shows_the_saved_model_and_goes_on_after_an_edit(reopened, model):
    experiment = reopened(Project(solved(preset(model)))).experiment
    session = Session(experiment)
    assert {snapshot.fitted for snapshot in session.snapshots} == {experiment.trained.fitted}
    assert session.first.progress.state == ("converged" if model.is_solver else "finished")
    edited = experiment.with_data(experiment.data.added(np.array([(0.0, 3)]), 0))
    last = session.edit(edited)
    if model.is_solver:
        assert last.fitted.predict(edited.data.X[-1:]) == 0
    else:
        assert [reading.step for reading in last.context.curves.readings] == [*range(25)]


def test_a_saved_network_goes_on_from_its_weights(reopened):
    experiment = reopened(Project(solved(preset(MLP)))).experiment
    training = Training(experiment, trained=experiment.trained)
    assert training.carry_on(replace(experiment, model=replace(MLP, learning_rate=0)))
    finish(training.to_the_end())
    assert_same(training.freeze(), experiment.trained.fitted)


def test_a_network_saved_at_a_moment_before_a_class_was_drawn_reopens(reopened):
    earlier = solved(preset(MLP))
    later = earlier.with_data(earlier.data.with_new_class().added(np.array([(0.0, 3)]), 2))
    project = Project(later.with_trained(earlier.trained))
    again = reopened(project)
    assert_same(project, again)
    last = Session(again.experiment).edit(replace(again.experiment, touched=True))
    assert last.fitted.model.labels.tolist() == [0, 1, 2]


def test_a_pane_dragged_shut_and_a_file_name_that_is_not_utf_8_are_saved(reopened):
    data = replace(preset().data, source="caf\udce9.csv")
    again = reopened(Project(Experiment(data, SVM), Layout(splits=(0, 1, 0.5), size=(0, 700))))
    assert (again.layout.splits, again.layout.size) == ((0.01, 0.99, 0.5), (1, 700))
    assert again.experiment.data.source == "caf?.csv"


def test_what_would_not_open_does_not_replace_what_does(tmp_path):
    path = finish(write_project(Project(preset()), tmp_path / "a.kvis"))
    earlier, stale = path.read_bytes(), Layout(viewpoint=Viewpoint(plane=survey().plane()))
    with pytest.raises(KvisError, match="was not saved"):
        finish(write_project(Project(preset(), stale), path))
    assert path.read_bytes() == earlier


# Each save is a fork, killed one line further on than the last; then one dies within its write.
KILLED_SAVES = """
import itertools, os, resource, signal, sys
from pathlib import Path
from kvis.core.steps import finish
from kvis.project import read_project, write_project

path, new = Path(sys.argv[1]), read_project(Path(sys.argv[2]))
old = path.read_bytes()

def killed_saving(prepare):
    path.write_bytes(old)
    if not (child := os.fork()):
        prepare()
        finish(write_project(new, path))
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    print(-os.waitstatus_to_exitcode(status), len(read_project(path).experiment.data), flush=True)
    return os.WIFSIGNALED(status)

def die_after(lines):
    left = itertools.count(lines, -1)
    def trace(frame, event, _):
        if Path(frame.f_code.co_filename).name not in ("files.py", "archive.py"):
            return None
        if event == "line" and not next(left):
            os.kill(os.getpid(), signal.SIGKILL)
        return trace
    sys.settrace(trace)

def die_in_the_write():
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

killed_saving(die_in_the_write)
for lines in itertools.count():
    if not killed_saving(lambda: die_after(lines)):
        break
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")
def test_a_process_killed_at_any_point_of_a_save_leaves_a_whole_project(tmp_path):
    old, new = (
        finish(write_project(Project(preset(count=count)), tmp_path / f"{count}.kvis"))
        for count in (10, 20)
    )
    command = [sys.executable, "-c", KILLED_SAVES, old, new]
    lines = subprocess.check_output(command, text=True).splitlines()
    (within, *killed, finished) = [tuple(map(int, line.split())) for line in lines]
    assert within == (signal.SIGXFSZ, 10)
    assert len(killed) > 30
    assert killed == sorted(killed)
    assert killed[0] == (signal.SIGKILL, 10)
    assert finished == (0, 20)


def test_the_lab_reopens_whole_without_any_training(reopened, monkeypatch):
    project = whole_lab()
    for model in MODELS:
        monkeypatch.setattr(model, "start", lambda *_: pytest.fail("it trained again"))
    again = finish(finish(reopened(project).with_model()).with_findings(views))
    assert np.inf == again.experiment.model.C
    assert_same(project, again)


def test_a_pin_that_was_saved_before_it_caught_up_is_fitted_on_the_saved_points(reopened):
    project = whole_lab()
    fewer = project.experiment.with_data(project.experiment.data.removed(np.arange(3)))
    again = reopened(replace(project, experiment=fewer))
    assert again.layout.pin.experiment.trained is None
    pinned = finish(again.with_model()).context().pinned
    expected = solved(replace(fewer, model=MLP)).trained.fitted
    assert np.array_equal(pinned.fitted.scores(fewer.data.X), expected.scores(fewer.data.X))
