import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kvis
from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data.images.batch import Framing
from kvis.data.images.builtin import load_built_in
from kvis.data.images.imageset import ImageSet
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment, Preparation
from kvis.export.files import image_predictions_csv
from kvis.models import MODELS
from kvis.models.svm.settings import SvmSettings
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project, read_project, write_project
from kvis.project.decoding import decode
from kvis.project.encoding import encode
from kvis.project.layout import Layout
from kvis.project.opening import read_any
from kvis.project.predicting import predict_images
from tests.data.images.support import noise, read, save, stripes
from tests.engine.support import MLP

POINTS_ONLY = [model for model in MODELS if "images" not in model.takes]
IMAGES_ONLY = [model for model in MODELS if "images" in model.takes and "points" not in model.takes]


def opened(data, model=MLP):
    return replace(Experiment.opening(), model=model).with_images(data)


def with_model(experiment):
    return finish(Project(experiment).with_model()).experiment


def reopened(experiment, folder):
    return read_project(finish(write_project(Project(experiment), folder / "a.kvis"))).experiment


def scores(experiment, batch):
    fitted = experiment.trained.fitted
    return fitted.scores(fitted.model.read(batch))


@pytest.fixture
def folder(tmp_path):
    return stripes(tmp_path / "stripes")


def test_a_model_gets_pixels_from_0_to_1_and_a_gamma_that_suits_them():
    data = finish(load_built_in("digits")).dataset
    experiment = opened(data, SvmSettings.for_drawing())
    problem, _ = experiment.problem()
    assert experiment.held_out.mean() == pytest.approx(0.2, abs=0.005)
    assert problem.X.dtype == np.float32
    assert np.array_equal(problem.images.pixels, data.X[~experiment.held_out])
    assert np.allclose(problem.X, problem.images.pixels / 255)
    assert experiment.model.kernel.gamma == pytest.approx(1 / (64 * problem.X.var()), rel=0.05)
    unsorted = opened(ImageSet.empty(data.framing).with_unsorted(data.batch()), SvmSettings())
    assert unsorted.model.kernel.gamma == pytest.approx(experiment.model.kernel.gamma, rel=0.1)
    assert unsorted.obstacle.startswith("Label images of two classes")
    assert experiment.with_recipe(Recipe()).model == SvmSettings.for_drawing()
    assert opened(data.with_test_set(data.take(slice(9)))).preparation.holdout == 0


def test_the_model_is_always_one_that_takes_the_data():
    empty = ImageSet.empty(Framing())
    assert all("images" in opened(empty, model()).model.takes for model in POINTS_ONLY)
    for model in IMAGES_ONLY:
        experiment = opened(empty, model())
        assert isinstance(experiment.model, model)
        assert "points" in experiment.with_recipe(Recipe()).model.takes
        assert "points" in experiment.with_table(Recipe().generate(), Preparation()).model.takes


@pytest.mark.parametrize("model", [MLP, SvmSettings()], ids=lambda model: model.name)
def test_a_project_reopens_whole_after_its_folder_has_gone(folder, tmp_path, model):
    save(folder / "loose.jpg", noise(300, 400, 3))
    before = opened(finish(read_any(folder)).dataset.removed([3]), model)
    before = with_model(replace(before, preparation=Preparation(0.3, "standard")))
    shutil.rmtree(folder)
    after = reopened(before, tmp_path)
    old, new = before.data, after.data
    assert (new.source, new.framing) == (old.source, old.framing)
    assert (new.classes, after.model) == (old.classes, before.model)
    for name in old.per_row:
        assert np.array_equal(getattr(new, name), getattr(old, name)), name
    assert (new.unsorted.names.tolist(), new.unsorted.original(0).size) == (
        ["loose.jpg"],
        (341, 256),
    )
    assert np.array_equal(scores(after, new.batch()), scores(before, old.batch()))
    larger = [finish(data.reframed(Framing(90))).unsorted.pixels for data in (old, new)]
    assert np.array_equal(*larger)
    with np.load(tmp_path / "a.kvis") as arrays:
        assert np.array_equal(arrays["data/X"], old.X)


def test_what_is_looked_at_is_saved(folder, tmp_path):
    viewpoint = Viewpoint(
        image=np.int64(0), layer=-1, opened=2, stage=3, sorting="worst", cell=(1, 0)
    )
    project = Project(opened(read(folder).dataset), Layout(viewpoint=viewpoint))
    after = read_project(finish(write_project(project, tmp_path / "a.kvis")))
    assert after.layout.viewpoint == viewpoint


def test_a_set_without_images_reopens(tmp_path):
    data = reopened(opened(ImageSet.empty(Framing(9, "pad"))), tmp_path).data
    assert (len(data), data.framing, data.classes) == (0, Framing(9, "pad"), ("A", "B"))


@pytest.mark.parametrize("removed", [range(0, 20, 2), range(10)], ids=["half", "a class"])
def test_the_last_model_is_saved_beside_the_changes_that_wait_for_train(folder, tmp_path, removed):
    first = with_model(opened(read(folder).dataset, SvmSettings(C=3)))
    edited = replace(first.with_data(first.data.removed(list(removed))), model=MLP)
    after = reopened(edited.with_trained(replace(first.trained, settings=first.model)), tmp_path)
    assert (after.model, after.as_trained().model, len(after.data)) == (MLP, first.model, 10)
    assert np.array_equal(scores(after, first.data.batch()), scores(first, first.data.batch()))
    assert kvis.load(tmp_path / "a.kvis").predict([folder / "across/0.png"]).tolist() == ["across"]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("data/X", lambda X: X[:, 1:]),
        ("data/X", lambda X: X / 255),
        ("data/X", lambda X: X[1:]),
        ("data/y", lambda y: y + 1),
        ("data/original_sizes", lambda sizes: sizes + 1),
        ("unsorted/X", lambda X: np.zeros((1, X.shape[1]), X.dtype)),
        ("scaler/spread", lambda spread: spread * 0),
    ],
)
def test_arrays_that_do_not_fit_are_refused(folder, name, damage):
    manifest, arrays = encode(Project(with_model(opened(read(folder).dataset))))
    manifest = json.loads(json.dumps(manifest))
    decode(manifest, arrays)
    with pytest.raises(ValueError, match="wrong values"):
        decode(manifest, arrays | {name: damage(arrays[name])})


def test_a_model_that_does_not_take_the_data_is_refused(folder):
    manifest, arrays = encode(Project(opened(read(folder).dataset)))
    manifest = json.loads(json.dumps(manifest)) | {"model": "perceptron", "settings": {}}
    with pytest.raises(ValueError, match="the kind of model"):
        decode(manifest, arrays)


def test_a_damaged_original_is_an_error_that_says_so(folder):
    data = read(folder).dataset
    data = replace(data, originals=np.array([content[:60] for content in data.originals], object))
    with pytest.raises(KvisError, match="copy of an image is damaged"):
        finish(data.reframed(Framing(5)))


@pytest.mark.slow
def test_all_of_mnist_is_saved_in_many_steps(public_data, tmp_path):
    data = read(public_data / "mnist").dataset
    assert len(list(write_project(Project(opened(data)), tmp_path / "a.kvis"))) > 50
    assert np.array_equal(read_project(tmp_path / "a.kvis").experiment.data.X, data.X)


def test_predictions_are_a_table_that_a_spreadsheet_will_not_run(folder, tmp_path, monkeypatch):
    experiment = with_model(opened(read(folder).dataset.with_class_name(0, "=1+1")))
    monkeypatch.chdir(stripes(tmp_path / "new", 9, seed=1))
    Path("down/bad.png").touch()
    Path("notes.txt").write_text("none")
    found = finish(predict_images(experiment, experiment.trained.fitted, [Path()]))
    assert found.labels == ["=1+1"] * 9 + ["down"] * 9 + [""]
    assert np.sign(found.scores[:-1]).tolist() == [-1] * 9 + [1] * 9
    assert found.warnings == (
        "Skipped 2 files of new: down/bad.png (empty); notes.txt (not an image).",
    )
    header, first, *_, last = image_predictions_csv(found).decode().splitlines()
    assert header == "file,predicted class,score"
    assert first == f"{Path('across/0.png')},'=1+1,{found.scores[0]:.6g}"
    assert last == f"{Path('down/bad.png')},,"


def test_a_loaded_model_takes_paths_images_and_arrays(folder, tmp_path):
    reopened(with_model(opened(read(folder).dataset)), tmp_path)
    model, paths = kvis.load(tmp_path / "a.kvis"), [folder / "down/0.png", folder / "across/0.png"]
    images = [Image.open(io.BytesIO(path.read_bytes())) for path in paths]
    pixels = np.array(images)
    forms = (
        *(paths, np.array(list(map(str, paths))), images, pixels, pixels[:, None]),
        *(pixels.reshape(2, -1).astype(float), pixels.reshape(2, -1).tolist()),
        pixels.repeat(3, 1).repeat(3, 2)[..., None].repeat(3, 3),
        [pixels[0], pixels[1].repeat(2, 0).repeat(2, 1)],
    )
    for X in forms:
        assert model.predict(X).tolist() == ["down", "across"]
    assert (model.classes_.tolist(), len(model.predict([]))) == (["across", "down"], 0)
    causes = {
        "whole numbers from 0 to 255": pixels / 255,
        "has the shape": pixels.reshape(2, -1)[:, 1:],
        "a list of images": paths[0],
        "gone.png cannot be used": [tmp_path / "gone.png"],
    }
    for cause, X in causes.items():
        with pytest.raises(KvisError, match=cause):
            model.predict(X)
