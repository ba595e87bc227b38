"""The overview by t-SNE and PCA, against scikit-learn's, and as images are labelled."""

import threading
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, load_iris
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.core.palette import NO_CLASS
from kvis.data.dataset import Dataset
from kvis.data.images.batch import Framing, ImageBatch
from kvis.data.images.imageset import ImageSet
from kvis.engine.experiment import Experiment
from kvis.models.nets.model import MlpSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots.images.scenes import draw_image_lift
from kvis.plots.items import Axes, Markers
from kvis.plots.overview import ONLY_NEIGHBOURS, draw_overview
from kvis.project import read_project
from kvis.studies import overview
from kvis.studies.overview import Overview
from tests.plots.support import context_of

PCA_MAP = Overview(method="pca")


def table(X):
    data = Dataset.of(X, np.arange(len(X)) % 2, features=[*"abcd"], equal_axes=False)
    return Experiment(data, SvmSettings())


def iris(count=40):
    return table(np.unique(load_iris().data, axis=0)[::3][:count])


def images(count=60, labelled=0):
    batch = ImageBatch.of((15 * load_digits().images[:count, None]).astype(np.uint8))
    data = ImageSet.empty(Framing(size=8, colour="grey")).with_unsorted(batch)
    for label in range(2 * bool(labelled)):
        data = data.labelled(np.arange(labelled // 2), label)
    return Experiment(data, SvmSettings())


def picture_of(study, context):
    *_, finding = study.run(context.for_studies)
    return draw_overview(replace(context, findings={"overview": finding})), finding


def test_it_is_scikit_learns_tsne_of_the_standardised_columns_and_says_what_it_keeps():
    experiment = iris(24)
    picture, finding = picture_of(Overview(perplexity=5, map_seed=3), experiment.context(None))
    X = experiment.data.X[picture.rows]
    with threadpool_limits(1):
        wanted = TSNE(perplexity=5, random_state=3).fit_transform(scale(X))
    np.testing.assert_allclose(picture.points.places, wanted, rtol=1e-4)
    assert ONLY_NEIGHBOURS in picture.caption
    assert "of the standardised columns, perplexity 5" in picture.caption
    assert finding.share == 1


def test_it_shows_its_steps_and_stops_between_two(monkeypatch):
    ended, fit = [], TSNE.fit_transform
    monkeypatch.setattr(TSNE, "fit_transform", lambda own, X: ended.append(fit(own, X)))
    findings = Overview().run(images(400).study_input)
    early = next(one for one in findings if np.isfinite(one.arrays["places"]).all())
    findings.close()
    assert 0 < early.share < 1
    assert not ended
    assert not [thread for thread in threading.enumerate() if "t-SNE" in thread.name]


@pytest.mark.parametrize(("n_jobs", "wanted"), [("auto", 3), (2, 2)])
def test_n_jobs_reaches_scikit_learn(monkeypatch, n_jobs, wanted):
    seen = []

    def fit(own, X):
        seen.append(joblib.effective_n_jobs(own.n_jobs))
        return X[:, :2]

    monkeypatch.setattr(TSNE, "fit_transform", fit)
    with joblib.parallel_config("threading", n_jobs=3):
        list(Overview(n_jobs=n_jobs).run(iris().study_input))
    assert seen == [wanted]


def test_pca_is_scikit_learns_and_of_a_networks_last_layer():
    context = context_of(replace(iris(), model=MlpSettings(hidden=(6, 5), epochs=2)))
    picture, _ = picture_of(PCA_MAP, context)
    hidden = context.fitted.model.activations(context.data.X[picture.rows], 1)
    oracle = PCA(2).fit(hidden)
    np.testing.assert_allclose(picture.points.places, oracle.transform(hidden), atol=1e-5)
    share = oracle.explained_variance_ratio_.sum()
    assert f"last hidden layer, {share:.0%} of variance" in picture.caption
    assert "columns" in picture_of(replace(PCA_MAP, of="inputs"), context)[0].caption


@pytest.mark.parametrize("size", [(900, 300), (300, 600)])
def test_pca_is_drawn_with_one_scale_inside_its_axes(size):
    picture, _ = picture_of(PCA_MAP, iris().context(None))
    items = {type(item): item for item in picture.items(size)}
    pixels = items[Markers].places
    ratios = pdist(pixels) / pdist(picture.points.places)
    np.testing.assert_allclose(ratios, ratios[0])
    assert items[Axes].graph.holds(pixels).all()


def test_components_that_are_found_on_some_images_place_them_all(monkeypatch):
    monkeypatch.setattr(overview, "_MOST_CELLS", 64 * 100)
    experiment = images(300)
    picture, _ = picture_of(PCA_MAP, experiment.context(None))
    X = experiment.data.images_at(picture.rows).pixels / 255
    np.testing.assert_allclose(picture.points.places, PCA(2).fit(X[:256]).transform(X), atol=1e-3)


def test_labelling_images_moves_none_and_keeps_the_sample():
    before = images()
    picture, finding = picture_of(replace(PCA_MAP, sample=40), before.context(None))
    assert "a sample of 40 of 60 images" in picture.caption
    assert set(picture.points.labels) == {NO_CLASS}
    after = before.with_data(before.data.with_label(picture.points.ids[:7], 1))
    later = draw_overview(after.context(None, findings={"overview": finding}))
    assert later.caption == picture.caption
    np.testing.assert_array_equal(later.points.places, picture.points.places)
    assert later.points.labels.tolist() == [1] * 7 + [NO_CLASS] * 33
    pixels = before.data.images_at(picture.rows).pixels
    np.testing.assert_array_equal(after.data.images_at(later.rows).pixels, pixels)


def test_a_map_is_out_of_date_after_an_edit_and_never_shown_for_other_data():
    experiment = iris()
    findings = {"overview": picture_of(PCA_MAP, experiment.context(None))[1]}
    fewer = experiment.with_data(experiment.data.removed(np.array([0])))
    assert draw_overview(fewer.context(None, findings=findings)).caption.startswith("Out of date")
    assert draw_overview(table(experiment.data.X + 100).context(None, findings=findings)).hint


def test_too_few_different_rows_and_a_damaged_map_are_refused():
    with pytest.raises(KvisError, match="at least 4 different points"):
        Overview().run(table(np.ones((9, 4))).study_input)
    arrays = picture_of(PCA_MAP, iris().context(None))[1].arrays
    assert PCA_MAP.thaw(SavedArrays(arrays)).keys() == arrays.keys()
    with pytest.raises(KvisError, match="the overview"):
        PCA_MAP.thaw(SavedArrays(arrays | {"keys": arrays["keys"][::-1]}))


@pytest.mark.parametrize("labelled", [0, 20])
def test_the_feature_space_has_the_unlabelled_images_too(labelled):
    context = context_of(images(labelled=labelled))
    points = draw_image_lift(context).points
    is_loose = points.ids < 0
    assert sorted(points.ids[is_loose]) == list(range(labelled - 60, 0))
    assert set(points.labels[is_loose]) == {NO_CLASS}
    assert not (points.wrong | points.faint)[is_loose].any()
    if labelled:
        f = context.scores_for(context.data.images_at(points.ids[is_loose]))[0]
        heights = points.places[is_loose, 2] * context.fitted.space(0, 1).norm
        np.testing.assert_allclose(heights, f, atol=1e-4)


def test_a_saved_map_and_three_chosen_columns_open_as_they_were():
    project = read_project(Path(__file__).parents[1] / "lab/version-2/overview-and-3d.kvis")
    picture = draw_overview(project.context())
    assert picture.caption.startswith(ONLY_NEIGHBOURS)
    assert sorted(picture.rows) == list(range(24))
    assert project.layout.viewpoint.columns_3d == (3, 0, 2)
