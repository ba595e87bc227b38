"""The talk: what its slides and its speaker's notes claim, and what the notes say to do."""

from math import comb

import numpy as np
from sklearn.decomposition import PCA
from sklearn.svm import SVC

from kvis.lessons.course import contents, milestones
from tests.course.oracles import gaussian, margin, near, neighbourliness, separable, svc
from tests.course.scripts.games import at_random, has_learned_to_catch, worst_frames
from tests.course.scripts.hybrids import (
    beats_pixels,
    edge_evenness,
    first_full_stage,
    has_edge_maps,
    mean_cosines,
    mixes,
    uses_no_labels,
)
from tests.course.scripts.networks import layer, shapes


def talk__problem(s):
    s.says("six shapes", len(s.data.classes) == 6)
    s.says("784 pixels", s.data.shape == (1, 28, 28))
    seen = PCA(3, random_state=0).fit_transform(s.X)
    s.says("the classes are mixed up", neighbourliness(seen, s.y) < 0.5)


def _pixel_accuracy(s):
    X, y = s.held_out
    return SVC(kernel="linear", C=10).fit(s.X / 255, s.y).score(X / 255, y)


def talk__pixels(s):
    s.says("over 90% of its training images", s.errors < 0.1 * len(s.X))
    s.says("under half of the", max(_pixel_accuracy(s), s.accuracy) < 0.5)


def talk__game(s):
    rewards = np.array(at_random("catch"))
    s.says("after the ninth move", rewards.shape[1] == 9 and not rewards[:, :8].any())
    s.says("averages $-0.8$", near(rewards[:, 8].mean(), -0.8, 0.04))


def talk__values(s):
    s.says("multiplied by 0.9", s.app.experiment.model.discount == 0.9)
    yield
    s.train()
    has_learned_to_catch(s)


def talk__learning(s):
    history = s.fitted.model.history
    s.says(
        "from chance to nearly 1", history.check_returns[0] < -0.5 < 0.9 < history.check_returns[-1]
    )
    s.says("stays lower", history.returns[-30:].mean() < history.check_returns[-6:].mean())


def talk__hidden(s):
    rows, balls, paddles = worst_frames(s, "a weighted sum of them", "128 numbers")
    s.says("too far from the ball", abs(balls - paddles) > 9 - rows)


def talk__neurons(s):
    s.says("These three neurons", shapes(s) == [(3,)] and not separable(layer(s, 0, s.X), s.y))
    s.says("No straight line", not separable(s.X, s.y))
    yield
    s.train()
    s.says("a flat plane separates", separable(layer(s, 0, s.X), s.y))


def talk__convolution(s):
    s.says("16 learned filters", s.fitted.model.layers()[0].filters.shape == (16, 1, 3, 3))
    maps, shifted = (layer(s, 0, x).reshape(16, 28, 28) for x in (s.X[:1], np.roll(s.X[:1], 2)))
    s.says("its maps shift along", near(shifted[..., 3:-1], maps[..., 1:-3]))


def talk__stages(s):
    maps = layer(s, 0, s.X[:1]).reshape(-1, 14, 2, 14, 2)
    s.says("largest value in each 2 × 2", near(layer(s, 1, s.X[:1]), maps.max(axis=(2, 4)).ravel()))
    s.says("14, 7 and 3", [shape[-1] for shape in shapes(s)[1:6:2]] == [14, 7, 3])


def talk__classes(s):
    X, y = s.held_out
    s.says("Over 90% of the held-out", s.accuracy > 0.9)
    s.says("under half with pixels", _pixel_accuracy(s) < 0.5)
    s.says("its own region", neighbourliness(layer(s, len(shapes(s)) - 1, X), y) > 0.9)


def talk__lines(s):
    directions = set()
    for seed in 1, 2, 3:
        s.type("seed", seed)
        s.says("Each line is perfect", s.errors == 0)
        w = s.f(np.eye(2)) - s.f([(0, 0)])
        directions.add(round(np.arctan2(*w), 3))
    s.says("many lines separate", len(directions) == 3)


def talk__margin(s):
    before = margin(svc(s))
    s.says("the three ringed points", len(svc(s).support_) == s.facts["n_support"] == 3)
    s.stroke((4, 2), (3.6, 1.8))
    s.says("nothing happens", near(s.facts["margin"], before) and (s.X != (4, 2)).any(axis=1).all())
    s.stroke((1, 1), (2, 2))
    s.says("the margin widens", margin(svc(s)) > before + 0.5)


def talk__width(s):
    machine = svc(s)
    s.says("$-1$ on one edge", near(abs(s.f(machine.support_vectors_)), 1))
    s.says("the slope is 0.94", near(np.linalg.norm(machine.coef_), 0.94, 0.005))
    s.says("the width is 2.12", near([margin(machine), s.facts["margin"]], 2.12, 0.005))


def talk__primal(s):
    s.says(r"y_i\, f(x_i) \geq 1", (2 * s.y - 1) * s.f(s.X) > 1 - 1e-6)
    s.says("both weights are 2/3", near(svc(s).coef_, 2 / 3))


def talk__multipliers(s):
    machine = svc(s)
    s.says("4/9, 2/9 and 2/9", near(np.sort(abs(machine.dual_coef_[0])) * 9, (2, 2, 4)))
    s.says(r"\alpha_i\, y_i\, x_i", near(s.expansion.c @ s.expansion.vectors, machine.coef_))


def talk__dual(s):
    s.says("every weight at 0", not s.expansion.c.any())
    yield
    s.press("S")
    s.says("two at a time", np.count_nonzero(s.expansion.c) == 2)
    s.train()
    s.says("values meet", near(-s.facts["objective"], np.square(svc(s).coef_).sum() / 2))


def talk__offset(s):
    along = s.X @ svc(s).coef_[0]
    s.says("B lies at 4/3", near(along[s.y == 1].min(), 4 / 3))
    s.says("A at −2/3", near(along[s.y == 0].max(), -2 / 3))
    s.says("$b = 1/3$", near(s.facts["bias"], 1 / 3))


def talk__soft(s):
    s.says("a very narrow margin", margin(svc(s, C=1000)) < 0.3)
    s.type("C", 0.3)
    machine = svc(s, C=0.3)
    s.says("The margin widens", margin(machine) > 2)
    s.says("the only error", np.flatnonzero(machine.predict(s.X) != s.y) == [len(s.X) - 1])


def talk__parabola(s):
    s.says("no single cut", not separable(s.X, s.y))
    yield
    s.slide_to_the_end(s.views["lift"].slider)
    s.says("one straight line separates", separable(np.hstack([s.X, s.X**2]), s.y) and not s.errors)


def talk__paraboloid(s):
    s.says("No line separates", not separable(s.X, s.y))
    yield
    s.slide_to_the_end(s.views["lift"].slider)
    bowl = np.column_stack([s.X, np.square(s.X).sum(axis=1)])
    s.says("a plane passes between them", separable(bowl, s.y) and not s.errors)


def talk__kernel(s):
    s.says(r"\langle s, t\rangle^2", near(s.expansion.kernel(s.X, s.X), (s.X @ s.X.T) ** 2))
    first, second = s.expansion.kernel.lift(np.array([(1.0, 2), (3, 1)]))
    s.says("are 9, 12 and 4", near(first * second, (9, 12, 4)))
    s.says("a plane still separates", not s.errors)


def talk__trick(s):
    machine = svc(s, C=100, kernel="poly", degree=2, gamma=1, coef0=1)
    s.says("one row for each support vector", len(machine.support_) == s.facts["n_support"])
    s.says("about 16 billion", near(comb(784 + 4, 4) / 1e9, 16, 0.5))


def talk__maps(s):
    diagonal = np.hstack([s.X, s.X]) / 2**0.5
    assert s.app.engine.request.viewpoint.maps[1:] == ("x", "x/sqrt(2), x/sqrt(2)")
    s.says("both have the kernel", near(diagonal @ diagonal.T, s.X @ s.X.T))


def talk__gaussian(s):
    machine = svc(s, C=100, kernel="rbf", gamma=2)
    s.says("separates even these two spirals", machine.predict(s.X) == s.y)
    s.type("gamma", 100)
    s.says("follows single points", s.facts["n_support"] > 0.75 * len(s.X))


def talk__history(s):
    years = {(milestone.lesson, milestone.year) for milestone in milestones()}
    s.says("both date from 1964", {("margin", 1964), ("perceptron", 1964)} <= years)
    s.says("only in 1992", ("trick", 1992) in years)
    s.says("2014 and 2015", {("ckn", 2014), ("fried", 2015)} <= years)


def talk__ckn_kernel(s):
    has_edge_maps(s, "These 12 maps")
    s.says("an arc in every map", edge_evenness(s, "circle") > 0.6)
    s.says("in only some", edge_evenness(s, "square") < 0.45)


def talk__ckn_layer(s):
    s.says("just 128 typical patches", shapes(s)[1][0] == 128)
    s.says("without any labels", uses_no_labels(s))


def talk__ckn_result(s):
    s.says("over 93%", s.accuracy > 0.93)
    beats_pixels(s)
    first = next(step.project for step in s.lessons.lesson.steps if step.project)
    s.says("twice as many images", len(first.experiment.data) == 2 * len(s.data))


def talk__features(s):
    s.says("is the Gaussian kernel", near(mean_cosines(s.X, 2), gaussian(s.X[:1], s.X, 2), 0.03))
    yield
    s.type("n_components", 200)
    s.says("separate the spirals too", not s.errors and (s.pinned.predict(s.X) == s.y).all())


def talk__fried(s):
    mixes(s, "the Hadamard transform")
    s.says("The first H fills the gaps", first_full_stage(s) == 2)


def talk__count(s):
    last = s.fitted.model.layers()[-1]
    s.says("1,024 neurons, and only 3,072", (last.shape, last.parameters) == ((1024,), 3072))
    s.says("needs 200 weights", np.prod(shapes(s)[-2]) == 200)
    s.says("38,812 weights", s.facts["n_weights"] == 25_500 + 3072 + 10_240)
    s.says("130,500", s.facts["n_dense_weights"] == 25_500 + 200 * 500 + 5000)
    s.says("over 95%", s.accuracy > 0.95)


def talk__start(s):
    s.says("the 25 lessons", sum(entry.number is not None for entry in contents()) == 25)
