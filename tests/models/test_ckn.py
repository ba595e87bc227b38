"""Training a Convolutional Kernel Network, and what the trained one shows."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC, LinearSVC

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.models.ckn import run as running
from kvis.models.ckn.forward import Network
from kvis.models.ckn.settings import CknSettings
from kvis.models.feature_cache import FeatureCache
from tests.models.pixels import digits, image_problem, in_slices, out_of_memory, stripes, thawed
from tests.models.training import accuracy, finished, preset, trained

SMALL = CknSettings(filters=(32,), patches=2000)
KINDS = {
    "gradient, 2016": SMALL,
    "gradient, 2014": replace(SMALL, method="gaussian", grid=3),
    "patch, 2016": replace(SMALL, input="patch", filters=(32, 64), patch=2, grid=5),
    "patch, 2014": replace(SMALL, input="patch", method="gaussian", grid=3),
}
SEEN, NEW = digits(), digits(500, 800)


@pytest.fixture(scope="module", params=KINDS.values(), ids=KINDS)
def settings(request):
    return request.param


@pytest.fixture(scope="module")
def model(settings):
    return trained(settings, SEEN)


def test_it_beats_a_linear_svm_on_the_pixels(model):
    plain = SVC(kernel="linear").fit(SEEN.X, SEEN.y).score(NEW.X, NEW.y)
    assert accuracy(model, NEW) > plain > 0.85


def test_its_svm_is_linear_svc_on_its_features(model):
    features = model.activations(SEEN.X, len(model.layers()) - 1).astype(float)
    np.testing.assert_allclose(np.linalg.norm(features, axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(features.mean(axis=1), 0, atol=1e-7)
    oracle = LinearSVC(C=10, dual=False, tol=1e-7).fit(features, SEEN.y)
    expected = oracle.decision_function(features).T
    np.testing.assert_allclose(model.scores(SEEN.X), expected, atol=0.01)
    primal = (np.square(oracle.coef_).sum() + np.square(oracle.intercept_).sum()) / 2
    primal += 10 * expected.size * model.loss(expected, SEEN.y)
    assert model.objective == pytest.approx(-primal, rel=1e-4)


def test_a_pairs_plane_lies_in_the_span_of_its_support_vectors(model):
    space = model.space(3, 8)
    np.testing.assert_allclose(space.f(NEW.X), model.between(model.scores(NEW.X), 3, 8), atol=1e-9)
    support = SEEN.X[np.isin(SEEN.keys, space.support_keys)]
    assert len(support) < len(SEEN.X)
    f = space.f(support) + model.between(model.biases, 3, 8)
    shortest = f @ np.linalg.lstsq(space.inner(support, support), f)[0]
    assert math.sqrt(shortest) == pytest.approx(space.norm, rel=1e-3)


def test_stages_and_accounts_end_in_the_activations(model):
    x, (*layers, last) = NEW.X[0], model.layers()
    for number, layer in enumerate(layers):
        maps, stages = model.activations(NEW.X[:2], number), model.stages(x, number)
        assert maps.shape == (2, *layer.shape)
        np.testing.assert_allclose(stages[-1].values, maps[0], atol=1e-5)
        np.testing.assert_allclose(stages[3].values, stages[2].values * stages[0].values, 1e-6)
        assert ("whitening" in stages[-1].title) == ("Nyström" in layer.title)
        account = model.account(x, number, (5, 1, 2))
        norm, cosine, *_, activation = (value for _, value in account.sums)
        assert activation == pytest.approx(maps[0, 5, 1, 2], abs=1e-5)
        assert (account.patch * account.filter).sum() == pytest.approx(norm * cosine, abs=1e-5)
        below = model.activations(x[None], number - 1)[0] if number else x.reshape(1, 8, 8)
        left, top, width, height = account.box
        cut = below[:, top : top + height, left : left + width]
        np.testing.assert_allclose(account.patch - account.patch.mean(), cut - cut.mean(), 0, 1e-6)
    assert last.shape == (math.prod(layers[-1].shape),)
    assert (model.account(x, len(layers), (0, 0, 0)), model.stages(x, len(layers))) == (None, ())


def test_it_is_saved_whole(settings, model):
    again = thawed(settings, model, SEEN)
    np.testing.assert_allclose(again.scores(NEW.X), model.scores(NEW.X), atol=1e-5)
    assert (again.facts(), again.objective) == (model.facts(), model.objective)
    with pytest.raises(ValueError, match="wrong values"):
        thawed(replace(settings, filters=(31,)), model, SEEN)
    with pytest.raises(ValueError, match="shape"):
        settings.thaw(SavedArrays(model.arrays()), 63)


def test_the_seed_decides_and_the_deadlines_do_not(settings, model):
    run = settings.start(SEEN, "cpu")
    in_slices(run)
    np.testing.assert_array_equal(run.freeze().weights, model.weights)


def test_another_seed_gives_other_filters():
    first, second = (trained(SMALL, replace(stripes((1, 8, 8)), seed=seed)) for seed in (0, 1))
    assert not np.allclose(first.layers()[1].filters, second.layers()[1].filters)


def test_it_says_what_it_is_doing_and_learns_before_all_is_encoded(monkeypatch):
    at_once = trained(SMALL, SEEN)
    monkeypatch.setattr(running, "FIRST_IMAGES", 100)
    run = SMALL.start(SEEN, "cpu")
    run.advance(2**62, 0)
    assert (run.ready, run.phase.split(",")[0]) == (False, "learning layer 2's filters")
    run.advance(5, math.inf)
    assert run.phase == "fitting the SVM to 100 of 500 images"
    early = run.freeze()
    before = early.scores(NEW.X)
    assert accuracy(early, NEW) > 0.7
    assert "encoding images, 100%" in in_slices(run)
    np.testing.assert_array_equal(early.scores(NEW.X), before)
    np.testing.assert_allclose(run.freeze().scores(NEW.X), at_once.scores(NEW.X), atol=0.02)


@pytest.mark.parametrize(("C", "y"), [(0.5, SEEN.y), (30, SEEN.y), (10, SEEN.y % 3)])
def test_another_c_or_other_labels_keep_the_filters_and_features(C, y, monkeypatch):
    run, edited = finished(SMALL.start(SEEN, "cpu")), replace(SEEN, y=y)
    cold, encoder = trained(replace(SMALL, C=C), edited), run.freeze().encoder
    with monkeypatch.context() as patch:
        patch.delattr(Network, "features")
        assert run.carry_on(edited, replace(SMALL, C=C))
        warm = finished(run).freeze()
    assert warm.encoder is encoder
    assert run.converged
    np.testing.assert_allclose(warm.scores(NEW.X), cold.scores(NEW.X), atol=0.02)


def test_running_out_of_memory_is_explained_and_spoils_nothing(monkeypatch):
    run = SMALL.start(SEEN, "cpu")
    with monkeypatch.context() as patch:
        patch.setattr(Network, "features", out_of_memory)
        with pytest.raises(KvisError, match="Choose fewer filters or smaller images, or the CPU"):
            finished(run)
    np.testing.assert_array_equal(finished(run).freeze().weights, trained(SMALL, SEEN).weights)


def test_other_changes_need_a_new_run():
    run = SMALL.start(SEEN, "cpu")
    assert not run.carry_on(SEEN, replace(SMALL, sigma=0.7))
    assert not run.carry_on(replace(SEEN, seed=1), SMALL)
    assert not run.carry_on(NEW, SMALL)


def test_frames_share_their_encoded_images_across_threads(monkeypatch):
    run = SMALL.start(SEEN, "cpu")
    run.advance(1, math.inf)
    first = run.freeze()
    with ThreadPoolExecutor(2) as pool:
        scoring = [pool.submit(first.scores, NEW.X) for _ in range(2)]
        last = finished(run).freeze()
    np.testing.assert_allclose(*(each.result() for each in scoring), atol=1e-5)
    monkeypatch.delattr(Network, "features")
    assert accuracy(last, NEW) > 0.9
    assert last.scores(NEW.X[:0]).shape == (10, 0)


def test_the_memo_forgets_the_least_recently_used():
    memo, made = FeatureCache(3 * 9000), []

    def rows(*keys):
        def make(places):
            made.extend(keys[place] for place in places)
            return np.array([np.full(1000, float(keys[place])) for place in places])

        return memo.rows(keys, make)[:, 0].tolist()

    assert rows(1, 2, 2, 3) + rows(1, 4) + rows(1, 2, 5, 6, 7) == [1, 2, 2, 3, 1, 4, 1, 2, 5, 6, 7]
    assert (made, [*memo.contents()]) == ([1, 2, 3, 4, 2, 5, 6, 7], [5, 6, 7])


@pytest.mark.parametrize("shape", [(3, 8, 8), (1, 9, 31), (3, 50, 50), (3, 224, 224)], ids=str)
def test_every_size_of_image(settings, shape):
    settings = replace(settings, filters=(8,) * len(settings.filters), patches=300)
    model = trained(settings, stripes(shape, 6))
    assert model.labels.tolist() == [0, 2]
    assert accuracy(model, stripes(shape, 4, seed=1)) == 1
    assert np.isfinite(model.scores(np.zeros((1, math.prod(shape))))).all()


def test_the_default_preset_is_the_defaults():
    assert CknSettings().with_value("preset", "full").with_value("preset", "quick") == CknSettings()


@pytest.mark.parametrize(
    ("change", "problem", "words"),
    [
        ({}, preset("moons"), "takes images"),
        ({"method": "gaussian", "patch": 9}, SEEN, "Layer 2 gets maps of 8×8, too small"),
        ({"input": "patch", "filters": (1024,)}, stripes((1, 224, 224), 2), "Layer 1 is too large"),
        ({"filters": (1024,), "grid": 8}, stripes((1, 8, 8), 24_000), "too much memory"),
        ({}, image_problem(np.full((4, 3, 8, 8), 200), [0, 1, 0, 1]), "one flat colour"),
    ],
)
def test_refusals(change, problem, words):
    with pytest.raises(KvisError, match=words):
        trained(replace(SMALL, **change), problem)
