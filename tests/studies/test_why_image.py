"""Why this image: the map against models with known answers, and the nearest images."""

import zipfile
from dataclasses import dataclass, replace

import numpy as np
import pytest
from PIL import Image
from sklearn.neighbors import NearestNeighbors

from kvis.core.steps import finish
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.full_size import full_size
from kvis.data.images.imageset import ImageSet
from kvis.data.images.originals import opened
from kvis.data.images.reading import read_images
from kvis.data.scaling import Scaler
from kvis.engine.experiment import Experiment, Preparation
from kvis.kernels import Gaussian, Linear
from kvis.models import MODELS
from kvis.models.fitted import Fitted
from kvis.models.multiclass import HighestScore
from kvis.models.pretrained.model import PretrainedSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots import PLOTS, items_of
from kvis.plots.items import Hotspot, Photo
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project, read_project, write_project
from kvis.project.layout import Layout
from kvis.studies.why_image import WhyImage
from tests.engine.digits import digits
from tests.engine.support import solved
from tests.models.pixels import save_tiny_network
from tests.plots.support import assert_finite, words_of

VIEW = next(plot for plot in PLOTS if plot.name == "why-image")


@dataclass(frozen=True, eq=False)
class OnePatch(HighestScore):
    """f is the brightness of one box of the pixels, or of the original, less a half."""

    box: tuple[int, int, int, int]  # left, top, right and bottom
    of_original: bool = False
    labels = np.arange(2)
    support_keys = np.empty(0, int)

    def read(self, batch):
        framed = (
            batch if self.of_original else ImageBatch.of(batch.pixels.reshape(-1, *batch.shape))
        )
        boxes = (framed.original(row).crop(self.box) for row in range(len(batch)))
        return np.array([[np.mean(box) / 255] for box in boxes])

    def scores(self, X):
        return np.vstack([np.zeros(len(X)), X[:, 0] - 0.5])

    def arrays(self):
        return {"box": np.array(self.box)}


def one_white_among_black(size, framing):
    images = [Image.new("L", size, shade) for shade in (255, 0, 0, 0)]
    return ImageSet.of_batch(framing.batch(images), [1, 0, 0, 0], "AB", framing, "shades")


def explained(experiment, fitted=None, patch="medium", **viewpoint):
    context = experiment.context(
        fitted or experiment.trained.fitted, viewpoint=Viewpoint(**viewpoint)
    )
    finding = [*WhyImage(patch).run(context.for_studies)][-1]
    return replace(context, findings={"why-image": finding}), finding.arrays


def of_one_patch(data, model):
    fitted = Fitted(model, Scaler(np.zeros(1), np.ones(1)))
    return explained(Experiment(data, SvmSettings()), fitted)


def expected_map(shape, row, column):
    """Four patches cover the cell, and each takes f down by 1. A cell has the mean of its four."""
    falls = np.zeros(shape)
    falls[row - 1 : row + 2, column - 1 : column + 2] = np.outer([1, 2, 1], [1, 2, 1]) / 4
    return falls


def test_the_map_is_of_the_one_patch_that_the_model_depends_on():
    data = one_white_among_black((20, 20), Framing(20, colour="grey"))
    found = of_one_patch(data, OnePatch((14, 4, 16, 6)))[1]
    np.testing.assert_allclose(found["leads"], [-0.5, 0.5])
    np.testing.assert_allclose(found["falls"][1], expected_map((10, 10), 2, 7))
    np.testing.assert_allclose(found["falls"][0], -found["falls"][1])


def test_a_model_of_originals_gets_a_map_beyond_the_crop_and_one_of_pixels_does_not():
    data = one_white_among_black((80, 40), Framing(40, colour="grey"))
    found = of_one_patch(data, OnePatch((8, 24, 12, 28), of_original=True))[1]
    np.testing.assert_allclose(found["falls"][1], expected_map((10, 20), 6, 2))
    found = of_one_patch(data, OnePatch((8, 24, 12, 28)))[1]  # the crop starts 5 cells in
    np.testing.assert_allclose(found["falls"][1], expected_map((10, 20), 6, 7), atol=1e-9)


@pytest.mark.parametrize("name", ["svm", pytest.param("cnn", marks=pytest.mark.slow)])
def test_the_nearest_are_training_images_in_the_feature_space(name):
    experiment = solved(digits(name))
    data, fitted = experiment.data, experiment.trained.fitted
    training = np.flatnonzero(~experiment.held_out)
    found, others = explained(experiment, image=int(training[3]))[1], np.delete(training, 3)
    X = fitted.scaler(data.X)
    X = fitted.model.features(X) if name == "cnn" else X
    search = NearestNeighbors(n_neighbors=12).fit(X[others].astype(float))
    (distances,), (places,) = search.kneighbors(X[training[[3]]].astype(float))
    if name == "svm":
        distances = np.sqrt(2 - 2 * np.exp(-fitted.model.kernel.gamma * distances**2))
    np.testing.assert_allclose(found["distances"], distances, 1e-3)
    assert set(found["nearest"][:6]) <= set(data.ids[others[places]])


def test_a_narrow_kernel_still_finds_the_nearest():
    def nearest(kernel):
        return explained(solved(replace(digits("svm"), model=SvmSettings(kernel))))[1]["nearest"]

    assert nearest(Gaussian(1e4))[:4].tolist() == nearest(Linear())[:4].tolist()


def test_it_names_the_label_and_the_prediction_at_the_threshold_and_maps_any_class():
    data = one_white_among_black((20, 20), Framing(20, colour="grey"))
    context = of_one_patch(data, OnePatch((14, 4, 16, 6)))[0]
    assert {"labelled B", "predicted B", "what mattered for B", "0.50"} <= set(
        words_of(VIEW.draw(context))
    )
    moved = replace(context, fitted=context.fitted.at_threshold(0.75))
    assert {"✕ predicted A", "what mattered for A", "−0.25"} <= set(words_of(VIEW.draw(moved)))

    def colour_of_patch(label):
        picture = VIEW.draw(replace(context, viewpoint=Viewpoint(explained=label)))
        map = [item for item in items_of(picture, (640, 480)) if isinstance(item, Photo)][1].pixels
        return map[len(map) // 4, 3 * len(map) // 4].argmax()

    assert (colour_of_patch(0), colour_of_patch(1)) == (0, 2)  # red, and blue
    other = VIEW.draw(replace(context, viewpoint=Viewpoint(image=1)))
    assert "labelled A" in words_of(other)
    assert "predicted B" not in words_of(other)


@pytest.mark.parametrize("size", [(160, 70), (340, 700), (1500, 260), (1100, 700)], ids=str)
def test_it_stays_within_any_pane(size):
    picture = VIEW.draw(explained(solved(digits("svm")), patch="large")[0])
    items = items_of(picture, size)
    for item in items:
        assert_finite(item)
    boxes = np.array([item.box for item in items if isinstance(item, Photo | Hotspot)])
    assert (boxes >= 0).all()
    assert (boxes[:, :2] + boxes[:, 2:] <= np.add(size, 0.01)).all()


def test_an_odd_image_is_explained_by_what_makes_it_odd():
    pixels = np.random.default_rng(0).integers(0, 20, (30, 1, 10, 10), dtype=np.uint8)
    pixels[0, 0, 6:8, 2:4] = 255
    framing = Framing(10, colour="grey")
    data = ImageSet.of_batch(ImageBatch.of(pixels), [0] * 30, ["all"], framing, "spots")
    model = SvmSettings(Gaussian(0.3), nu=0.3)
    context, found = explained(solved(Experiment(data.with_task("novelty"), model)))
    assert {"odd", "what mattered for odd"} <= set(words_of(VIEW.draw(context)))
    row, column = np.unravel_index(found["falls"][1].argmax(), (10, 10))
    assert (row // 2, column // 2) == (3, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", [m.name for m in MODELS if "images" in m.takes and m.reads_pixels])
def test_every_model_gets_a_whole_map_and_its_own_prediction(name):
    context, found = explained(solved(digits(name)), patch="large")
    assert found["winner"] == context.fitted.predict(context.data.X[:1])
    assert found["falls"].std() > 0
    assert (np.diff(found["distances"]) >= 0).sum() == 11


@pytest.mark.slow
def test_pretrained_features_get_a_map_that_a_project_keeps_without_the_covered_copies(tmp_path):
    pytest.importorskip("transformers")
    model = PretrainedSettings(save_tiny_network(tmp_path / "tiny"))
    experiment = solved(Experiment(digits().data.take(slice(12)), model, Preparation()))
    context, found = explained(experiment, patch="large")
    assert np.abs(found["falls"]).min(axis=0).max() > 0
    assert len(context.fitted.model.arrays()["seen/keys"]) == 12
    layout = replace(Layout.first_for("images"), findings=context.findings)
    saved = read_project(finish(write_project(Project(experiment, layout), tmp_path / "a.kvis")))
    assert words_of(VIEW.draw(saved.context())) == words_of(VIEW.draw(context))


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_large_image_is_read_again_unless_its_file_has_changed(tmp_path, is_zipped):
    file, archive = tmp_path / "photos" / "a.png", tmp_path / "photos.zip"
    file.parent.mkdir()

    def write(angle):
        Image.linear_gradient("L").rotate(angle).resize((600, 400)).save(file)
        with zipfile.ZipFile(archive, "w") as packed:
            packed.write(file, "a.png")

    write(30 * is_zipped)
    (original,) = finish(
        read_images([archive if is_zipped else file.parent])
    ).dataset.unsorted.originals
    photo = opened(finish(full_size(original, None)))
    assert (opened(original).size, photo.size) == ((384, 256), (600, 400))
    assert np.abs(np.asarray(photo, float) - np.asarray(Image.open(file))).mean() < 1
    write(90)
    assert finish(full_size(original, None)) == b""
    (archive if is_zipped else file).unlink()
    assert finish(full_size(original, None)) == b""


def test_a_project_opens_with_an_unlabelled_image_chosen(tmp_path):
    experiment = digits("svm")
    experiment = experiment.with_data(
        experiment.data.with_unsorted(experiment.data.batch(slice(2)))
    )
    layout = replace(Layout.first_for("images"), viewpoint=Viewpoint(image=-2, explained=1))
    saved = read_project(finish(write_project(Project(experiment, layout), tmp_path / "a.kvis")))
    assert (saved.layout.viewpoint.image, saved.layout.viewpoint.explained) == (-2, 1)
