"""Lessons 17 and 18."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVR, NuSVR

from tests.course.oracles import gaussian, near

LINE = np.linspace(-2, 2, 41)[:, None]


def _agreeing(s, machine):
    """scikit-learn's machine on the training points, which the window's must agree with."""
    machine.set_params(tol=1e-6).fit(s.X, s.y)
    assert near(s.fitted.predict(LINE), machine.predict(LINE), 0.01)
    return machine


def _errors(s):
    return s.y - s.fitted.predict(s.X)


def _process(s, gamma, noise, amplitude):
    kernel = amplitude * RBF((2 * gamma) ** -0.5)
    process = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
    mean, deviation = process.fit(s.X, s.y - s.y.mean()).predict(LINE, return_std=True)
    assert near(s.fitted.predict(LINE), mean + s.y.mean())
    assert near(s.fitted.deviations(LINE), deviation)
    return process


def _samples(s):
    return np.array([line.places for line in s.views["input"].picture.lines[:-1]])


def tube__tube(s):
    machine = _agreeing(s, SVR(C=10, gamma=1, epsilon=0.1))
    reaching = np.flatnonzero(abs(_errors(s)) > 0.1 - 2e-3)
    s.says("on the tube or outside it", np.array_equal(reaching, machine.support_))
    s.says("25 of the 40", (s.facts["n_support"], len(s.X)) == (25, 40))
    slack = (abs(_errors(s)) - 0.1).clip(min=0).sum()
    norm = s.expansion.c @ gaussian(s.expansion.vectors, s.expansion.vectors, 1) @ s.expansion.c
    s.says("it minimises", near(norm / 2 + 10 * slack, -s.facts["objective"], 0.05))
    yield
    s.type("epsilon", 0.2)
    s.is_not_enough()
    s.type("epsilon", 0.25)
    machine = _agreeing(s, SVR(C=10, gamma=1, epsilon=0.25))
    few = SVR(**machine.get_params()).fit(s.X[machine.support_], s.y[machine.support_])
    s.says("the same curve as all 40", near(few.predict(LINE), machine.predict(LINE)))
    s.type("epsilon", 1.5)
    s.says("it is level", np.ptp(s.fitted.predict(LINE)) == 0)


def tube__outlier(s):
    _agreeing(s, SVR(C=1, kernel="linear", epsilon=0.15))
    tube, squares = s.fitted.predict(LINE), s.pinned.predict(LINE)
    s.says("**least squares**", near(squares, np.polyval(np.polyfit(s.X[:, 0], s.y, 1), LINE).T))
    s.says("one of those lies well above the tube", (_errors(s) > 0.3).sum() == 1)
    s.says("nine points", len(s.X) == 9)
    s.says("with the force $C$", near(s.expansion.c[s.expansion.vectors[:, 0] == 1.5], 1))
    yield
    s.stroke((1.5, 1.3), (1.5, 2))
    s.is_not_enough()
    s.stroke((1.5, 2), (1.5, 3.05))
    s.user.until(lambda: s.pinned.predict(LINE)[-1] > squares[-1] + 0.4)
    s.says("its height no longer matters", near(s.fitted.predict(LINE), tube, 0.005))


def tube__plane(s):
    x = s.X[:, 0]
    s.says("No line fits", (s.y - np.polyval(np.polyfit(x, s.y, 1), x)).std() > 0.9 * s.y.std())
    floor = np.column_stack([x, x**2])
    plane = SVR(C=1, kernel="linear", epsilon=0.15, tol=1e-6).fit(floor, s.y)
    s.says(
        "a tilted plane over that floor", near(s.fitted.predict(s.X), plane.predict(floor), 0.01)
    )
    yield
    s.slide_to_the_end(s.views["lift"].slider)
    scene = s.app.engine.snapshot.pictures["lift"]
    s.says("two parallel planes", scene.margins == (-0.15, 0.15))
    heights = scene.points.places @ scene.normal - scene.offset
    s.says("as far above or below the middle plane", near(heights, _errors(s)))


def _shares_bound_nu(s):
    machine = _agreeing(s, NuSVR(C=10, gamma=1, nu=0.3))
    outside = abs(_errors(s)) > s.facts["epsilon"] + 2e-3
    return outside.mean() <= 0.3 <= len(machine.support_) / len(s.X)


def tube__nu(s):
    s.says("At most that share of the points lie outside", _shares_bound_nu(s))
    yield
    s.type("noise", 0.3)
    s.is_not_enough()
    s.type("noise", 0.45)
    s.says("on either side of 30%", _shares_bound_nu(s))


def gp__ridge(s):
    def rmses(penalty):
        ridge = KernelRidge(alpha=penalty, kernel="rbf", gamma=3).fit(s.X, s.y - s.y.mean())
        errors = (ridge.predict(X) + s.y.mean() - y for X, y in ((s.X, s.y), s.held_out))
        return [np.sqrt(np.mean(error**2)) for error in errors]

    alpha = np.linalg.solve(gaussian(s.X, s.X, 3) + 1e-4 * np.eye(len(s.X)), s.y - s.y.mean())
    s.says("One linear system solves it", near(s.expansion.c, alpha))
    s.says("every training point has a term", s.expansion.c.all())
    training, held_out = rmses(1e-4)
    s.says("the curve follows the noise", training < 0.3 and held_out > 1)
    yield
    s.type("penalty", 10)
    s.is_not_enough()
    s.type("penalty", 0.3)
    s.says("About 0.3 is best", min((0.03, 0.1, 0.3, 1, 3), key=lambda p: rmses(p)[1]) == 0.3)
    s.says("The training error has risen", rmses(0.3)[0] > training)
    s.says("the held-out error has fallen", rmses(0.3)[1] < held_out)


def gp__prior(s):
    def turns():
        return (np.diff(np.sign(np.diff(_samples(s)[:, ::3, 1]))) != 0).sum()

    samples, before = _samples(s), turns()
    s.says("five thin curves", len(samples) == 5)
    misses = [abs(np.interp(s.X[:, 0], *sample.T) - s.y).max() for sample in samples]
    s.says("ignore the points", min(misses) > 0.5)
    s.type("amplitude", 2)
    s.says("how far they swing", near(_samples(s)[..., 1], 2 * samples[..., 1]))
    s.type("amplitude", 0.5)
    yield
    s.type("gamma", 10)
    s.says("turns more often", turns() > 2 * before)


def gp__posterior(s):
    _process(s, 1, 0.01, 0.5)
    misses = [abs(np.interp(s.X[:, 0], *sample.T) - s.y).max() for sample in _samples(s)]
    s.says("pass near the points", max(misses) < 0.4)
    in_the_gap = s.fitted.deviations(np.zeros((1, 1)))
    s.says("narrow at the points and wide in the gap", s.fitted.deviations(s.X) < in_the_gap / 5)
    yield
    s.stroke((0, 1))
    _process(s, 1, 0.01, 0.5)
    high = s.fitted
    s.press("Ctrl+Z")
    s.stroke((0, -1))
    s.says("The band narrows", s.fitted.deviations(np.zeros((1, 1))) < in_the_gap / 5)
    s.says("whatever you find there", near(s.fitted.deviations(LINE), high.deviations(LINE)))
    s.says("Only the mean depends", abs(s.fitted.predict(LINE) - high.predict(LINE)).max() > 1)


def gp__same(s):
    _process(s, 1, 0.01, 2)
    ridge = KernelRidge(alpha=1, kernel="rbf", gamma=1).fit(s.X, s.y - s.y.mean())
    curve = ridge.predict(LINE) + s.y.mean()
    s.says(r"kernel ridge with $\lambda = 1$", near(s.pinned.predict(LINE), curve))
    yield
    s.type("noise_variance", 1)
    s.is_not_enough()
    s.type("noise_variance", 2)
    s.says("they agree everywhere", near(s.fitted.predict(LINE), curve))


def gp__evidence(s):
    guess = _process(s, 30, 0.3, 1).log_marginal_likelihood_value_
    s.says("a poor guess", near(s.facts["log_evidence"], guess) and guess < -30)
    s.says("noise of variance 0.04", near(s.app.experiment.recipe.noise**2, 0.04))
    yield
    s.user.push(s.panel.controls.evidence.maximise)
    s.user.settle()
    model = s.app.experiment.model
    _process(s, model.kernel.gamma, model.noise, model.amplitude)
    s.says("a smooth curve", model.kernel.gamma < 1)
    s.says("a noise of 0.05", near(model.noise, 0.05, 0.005))
