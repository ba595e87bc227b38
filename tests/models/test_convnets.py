"""The convolutional networks: their training and their saved arrays."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from kvis.core.arrays import SavedArrays
from kvis.core.errors import KvisError
from kvis.models.augmentation import augmented
from kvis.models.convnets.forward import through
from kvis.models.convnets.parts import Convolution, Dense, Fried, Pooling
from kvis.models.convnets.run import rate_share
from kvis.models.convnets.settings import CnnSettings, FriedSettings
from kvis.models.nets.model import MlpSettings
from tests.models.training import accuracy, facts, finished, image_problem, preset, stripes, trained

LENET = CnnSettings().with_value("preset", "lenet")
FAST = CnnSettings(design="fast", depth=2, update="muon", smoothing=0.1)
NETS = {"cnn": CnnSettings(), "lenet": LENET, "fried": FriedSettings(), "fast": FAST}
PIXEL_MLP = MlpSettings().with_value("preset", "pixels")
STRIPES = stripes()
each_net = pytest.mark.parametrize("settings", NETS.values(), ids=NETS)


def same(first, second):
    a, b = first.arrays(), second.arrays()
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [*NETS.values(), FriedSettings(fastfood="fixed"), PIXEL_MLP],
    ids=[*NETS, "fixed", "mlp"],
)
def test_the_defaults_learn_the_digits(settings):
    digits = load_digits()
    pixels, y = digits.images[:, None] * 15, digits.target
    model = trained(settings, image_problem(pixels[::2], y[::2]))
    assert accuracy(model, image_problem(pixels[1::2], y[1::2])) > 0.9


def test_the_weights_on_mnist_are_as_many_as_in_the_paper():
    problem = image_problem(np.zeros((10, 1, 28, 28)), range(10))

    def counts(settings):
        return facts(settings.start(problem, "cpu").freeze())

    assert counts(LENET) == {"n_parameters": 431_080}
    expected = {"n_parameters": 38_892, "n_weights": 38_812, "n_dense_weights": 430_500}
    assert counts(FriedSettings()) == counts(FriedSettings(fastfood="fixed")) == expected
    assert counts(FriedSettings(units=2048))["n_weights"] == 52_124


@pytest.mark.parametrize("kind", [CnnSettings, FriedSettings, MlpSettings])
def test_each_preset_sets_everything_and_the_first_is_the_default(kind):
    assert next(iter(kind.declarations())) == "preset"
    assert list(kind.presets) == list(kind.declarations()["preset"].kind.titles)
    changed = kind()
    vars(changed).update(dict.fromkeys(kind.declarations(), "something else"))
    for name in kind.presets:
        assert changed.with_value("preset", name) == kind().with_value("preset", name)
        assert kind().with_value("preset", name).with_value("preset", kind().preset) == kind()


def test_the_perceptron_suits_itself_to_pixels_once():
    assert MlpSettings().suited_to(preset("moons")) == MlpSettings()
    assert MlpSettings().suited_to(STRIPES) == PIXEL_MLP
    assert replace(PIXEL_MLP, hidden=(9,)).suited_to(STRIPES).hidden == (9,)


@pytest.mark.parametrize(
    "part",
    [
        Convolution((2, 5, 4), 3, side=3, stride=1, padding=1, relu=True),
        Convolution((2, 7, 7), 2, side=5, stride=2, padding=0, relu=False),
        Pooling((2, 5, 4)),
        Dense((2, 2, 2), 3),
        Fried((3, 2, 1), 11, adaptive=True),
    ],
    ids=lambda part: part.title,
)
def test_gradients_are_those_of_finite_differences(part):
    random = np.random.default_rng(0)
    own = {name: torch.tensor(array) for name, array in part.drawn(random).items()}
    own = {name: t.double() if t.is_floating_point() else t for name, t in own.items()}
    h = torch.tensor(random.normal(size=(3, *part.source)), requires_grad=True)

    def output(h, *learned):
        return through(part, own | dict(zip(part.learned, learned, strict=True)), h)

    assert output(h, *map(own.get, part.learned)).shape == (3, *part.shape)
    assert torch.autograd.gradcheck(output, (h, *(own[n].requires_grad_() for n in part.learned)))


@each_net
@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (1, 8, 8), (3, 9, 31), (1, 65, 2), (3, 100, 100), (3, 224, 224)], ids=str
)
def test_any_size_of_image_trains(settings, shape):
    problem = stripes(shape, count=3)
    run = finished(replace(settings, epochs=1, batch_size=2, augment="mirror").start(problem))
    model = run.freeze()
    assert (run.steps, run.warnings) == (2, ())
    assert np.isfinite(model.scores(problem.X)).all()
    for index, layer in enumerate(model.layers()):
        assert model.activations(problem.X, index).shape == (3, *layer.shape)


def test_what_cannot_be_trained_is_refused_with_the_way_on():
    with pytest.raises(KvisError, match="takes images, not points"):
        CnnSettings().start(preset("moons"))
    with pytest.raises(KvisError, match=r"limit is 50,000,000\. Choose fewer units"):
        CnnSettings(channels=(512,), units=16_384).start(STRIPES)
    wide = CnnSettings(channels=(512,), depth=4, units=1, batch_size=100)
    with pytest.raises(KvisError, match="batch size of at most 28,"):
        wide.start(stripes((1, 64, 64), 100), "cpu")


@pytest.mark.parametrize("settings", [CnnSettings(), PIXEL_MLP], ids=["cnn", "mlp"])
def test_running_out_of_memory_names_the_way_on(settings, monkeypatch):
    run = settings.start(STRIPES, "cpu")
    monkeypatch.setattr(torch.nn.functional, "cross_entropy", lambda *_: torch.empty(2**58))
    with pytest.raises(KvisError, match="Choose a smaller batch size"):
        run.advance(1, math.inf)


@each_net
def test_a_seed_decides_the_result_however_the_work_is_cut(settings):
    settings = replace(settings, epochs=2, dropout=0.3, augment="mirror", batch_size=20)
    before, run = torch.get_rng_state(), settings.start(STRIPES, "cpu")
    phases = []
    while not run.finished:
        run.advance(2**62, 0)
        phases.append((run.steps, run.phase))
    assert phases == [(n + 1, f"epoch {n // 3 + 1} of 2") for n in range(6)]
    assert same(run.freeze(), trained(settings, STRIPES))
    assert not same(run.freeze(), trained(settings, stripes(seed=1)))
    assert torch.equal(torch.get_rng_state(), before)


def test_a_frozen_model_stays_as_it_was():
    run = CnnSettings().start(STRIPES, "cpu")
    run.advance(1, math.inf)
    model = run.freeze()
    copies = {name: array.copy() for name, array in model.arrays().items()}
    model.scores(STRIPES.X)
    assert not same(finished(run).freeze(), model)
    np.testing.assert_equal(model.arrays(), copies)


@each_net
def test_training_goes_on_from_the_present_weights(settings):
    settings = replace(settings, epochs=2)
    run = finished(settings.start(STRIPES, "cpu"))
    model, more = run.freeze(), replace(settings, epochs=8, augment="shift")
    assert run.carry_on(STRIPES, more)
    for going in run, more.resume(STRIPES, "cpu", model, 4):
        assert (going.steps, going.finished, going.phase) == (4, False, "epoch 1 of 8")
        assert same(going.freeze(), model)
        later = finished(going).freeze()
        assert going.steps == 20
        before, after = (m.loss(m.scores(STRIPES.X), STRIPES.y) for m in (model, later))
        assert after < before


def test_a_step_beyond_the_end_trains_on():
    run = finished(CnnSettings(epochs=1).start(STRIPES, "cpu"))
    model = run.freeze()
    run.advance(3, math.inf)
    assert (run.steps, run.finished, run.phase) == (3, True, "epoch 2 of 2")
    assert not same(run.freeze(), model)


def test_another_network_or_other_classes_need_a_new_run():
    run = CnnSettings().start(STRIPES, "cpu")
    for settings in CnnSettings(units=9), CnnSettings(depth=2), FriedSettings(), PIXEL_MLP:
        assert not run.carry_on(STRIPES, settings)
    fewer = replace(STRIPES, y=STRIPES.y.clip(max=1))
    for problem in fewer, stripes(seed=1), stripes((1, 8, 18)), preset("moons"):
        assert not run.carry_on(problem, CnnSettings())


@pytest.mark.parametrize("fastfood", ["adaptive", "fixed"])
def test_only_adaptive_diagonals_move(fastfood):
    run = FriedSettings(fastfood=fastfood, epochs=1).start(STRIPES, "cpu")
    first, last = run.freeze().state[-2], finished(run).freeze().state[-2]
    moved = {name for name in first if not np.array_equal(first[name], last[name])}
    assert moved == ({"signs", "gains", "scales"} if fastfood == "adaptive" else set())


@each_net
def test_divergence_pauses_at_a_finite_step(settings):
    X = STRIPES.X.copy()
    X[7] = np.finfo(np.float32).max
    run = finished(replace(settings, batch_size=4).start(replace(STRIPES, X=X), "cpu"))
    assert run.converged is False
    assert "no longer a number" in run.warnings[0]
    assert all(np.isfinite(array).all() for array in run.freeze().arrays().values())
    assert np.isfinite(run.freeze().scores(STRIPES.X)).all()
    assert not run.carry_on(STRIPES, settings)


@each_net
def test_the_highest_rate_leaves_a_model_that_can_be_drawn(settings):
    model = trained(replace(settings, learning_rate=10, batch_size=4), STRIPES)
    assert np.isfinite(model.scores(STRIPES.X)).all()


@pytest.mark.parametrize("settings", [*NETS.values(), PIXEL_MLP], ids=[*NETS, "mlp"])
def test_a_model_comes_back_from_its_arrays(settings):
    problem = stripes((3, 9, 12))
    model = trained(replace(settings, epochs=1), problem)
    again = settings.thaw(SavedArrays(model.arrays()), 324)
    assert again.image == (3, 9, 12)
    np.testing.assert_array_equal(again.scores(problem.X), model.scores(problem.X))
    with pytest.raises(ValueError, match="size of the images"):
        settings.thaw(SavedArrays(model.arrays() | {"image": np.array([3, -9, -12])}), 324)


@pytest.mark.parametrize(
    ("settings", "name", "cause"),
    [(FriedSettings(), "order4", "permutation"), (CnnSettings(), "variance0", "variances")],
)
def test_damaged_arrays_are_refused(settings, name, cause):
    arrays = settings.start(STRIPES, "cpu").freeze().arrays()
    arrays[name][0] = -1
    with pytest.raises(ValueError, match=cause):
        settings.thaw(SavedArrays(arrays), 144)


@pytest.mark.parametrize("how", ["none", "shift", "mirror", "nudge"])
def test_augmentation_gives_every_small_shift_and_nothing_else(how):
    image = np.random.default_rng(0).random((2, 28, 30))
    padded = np.pad(image, ((0, 0), (2, 2), (2, 2)), "edge")
    shifts = [padded[:, top : top + 28, left : left + 30] for top, left in np.ndindex(5, 5)]
    allowed = {"none": [image], "shift": shifts, "mirror": shifts + [s[..., ::-1] for s in shifts]}
    allowed["nudge"] = [
        allowed["mirror"][n + m] for n in (6, 7, 8, 11, 12, 13, 16, 17, 18) for m in (0, 25)
    ]
    results = augmented(np.repeat(image[None], 600, 0), how, np.random.default_rng(0))
    assert {result.tobytes() for result in results} == {a.tobytes() for a in allowed[how]}


def test_a_warp_moves_turns_and_zooms_within_its_bounds():
    down, across = np.mgrid[:28, :40] - np.array([13.5, 19.5])[:, None, None]
    images = np.repeat(np.array([[across, down]], np.float32), 500, 0)
    read = augmented(images, "warp", np.random.default_rng(0))  # each pixel holds its source
    places = read[:, 0] + 1j * read[:, 1]
    rightward, downward = (places[:, r, c] - places[:, 13, 19] for r, c in ((13, 20), (14, 19)))
    np.testing.assert_allclose(downward, 1j * rightward, atol=1e-4)  # no shear
    centre = places[:, 13:15, 19:21].mean(axis=(1, 2))
    found = np.degrees(np.angle(rightward)), np.log(abs(rightward)), centre.real, centre.imag
    assert [abs(each).max() for each in found] == pytest.approx(
        [10, np.log(1.12), 40 / 14, 2], 0.02
    )


def test_an_elastic_change_bends_lines_but_folds_nothing():
    columns = np.tile(np.arange(28, dtype=np.float32), (300, 1, 28, 1))
    moves = (augmented(columns, "elastic", np.random.default_rng(0)) - columns)[:, 0, 6:-6, 6:-6]
    assert abs(moves.mean()) < 0.1
    assert 0.8 < moves.std() < 1.5  # pixels
    assert np.diff(moves, axis=2).min() > -1
    sag = moves[:, 7] - (moves[:, 0] + moves[:, 14]) / 2  # 0 under any affine map
    assert sag.std() > 0.4


def test_a_photograph_is_cropped_mirrored_and_lit_anew():
    ramp = np.tile(np.arange(32, dtype=np.float32), (500, 3, 32, 1))
    rows = augmented(ramp, "photo", np.random.default_rng(0))[:, 0, 0]
    slopes = rows[:, 16] - rows[:, 15]
    assert (slopes < 0).mean() == pytest.approx(0.5, abs=0.07)
    assert [abs(slopes).min(), abs(slopes).max()] == pytest.approx([0.8, 1.25], abs=0.01)
    assert set((np.diff(rows) == 0).sum(axis=1)) == {0, 1, 2, 3, 4}  # repeated at the edge


def test_the_rate_rises_and_then_falls_as_half_a_cosine():
    shares = [rate_share(done, 1000) for done in (0, 19, 500, 1000, 5000)]
    assert shares == pytest.approx([0.05, 1, 0.5, 0.01, 0.01], abs=1e-3)
