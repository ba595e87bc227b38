"""Lessons 17 and 18."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVR, NuSVR

from tests.course.answers import choices_are, number_is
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


def _line_residuals(s):
    """By x, from scikit-learn's line."""
    machine = _agreeing(s, SVR(C=1, kernel="linear", epsilon=0.15))
    return dict(zip(s.X[:, 0], s.y - machine.predict(s.X), strict=True))


def tube__regression(s):
    residuals = _line_residuals(s)
    s.says("$1.3 - 0.74 = 0.56$", s.y.max() == 1.3 and near(residuals[1.5], 0.56, 0.005))
    s.says("$f(1) = 0.5$", near(s.fitted.predict(np.ones((1, 1))), 0.5))
    number_is(s, residuals[1])


def tube__slack(s):
    residuals, epsilon = _line_residuals(s), s.facts["epsilon"]
    s.says("$0.56 - 0.15 = 0.41$", near(residuals[1.5] - epsilon, 0.41, 0.005))
    s.says("the residual 0.04", near(residuals[0.5], 0.04, 0.005))
    number_is(s, max(0, abs(-0.4) - epsilon))


def tube__tube(s):
    machine = _agreeing(s, SVR(C=10, gamma=1, epsilon=0.1))
    reaching = np.flatnonzero(abs(_errors(s)) > 0.1 - 2e-3)
    s.says(
        "on the tube's edge (solid rings) or outside it", np.array_equal(reaching, machine.support_)
    )
    s.says("25 of the 40", (s.facts["n_support"], len(s.X)) == (25, 40))
    slack = (abs(_errors(s)) - 0.1).clip(min=0).sum()
    norm = s.expansion.c @ gaussian(s.expansion.vectors, s.expansion.vectors, 1) @ s.expansion.c
    s.says("minimises the same sum", near(norm / 2 + 10 * slack, -s.facts["objective"], 0.05))
    yield
    s.type("epsilon", 0.2)
    s.is_not_enough()
    s.type("epsilon", 0.25)
    machine = _agreeing(s, SVR(C=10, gamma=1, epsilon=0.25))
    few = SVR(**machine.get_params()).fit(s.X[machine.support_], s.y[machine.support_])
    s.says("the same curve as all 40", near(few.predict(LINE), machine.predict(LINE)))
    s.type("epsilon", 1.5)
    s.says("a level line", np.ptp(s.fitted.predict(LINE)) == 0)


def tube__outlier(s):
    _agreeing(s, SVR(C=1, kernel="linear", epsilon=0.15))
    tube, squares = s.fitted.predict(LINE), s.pinned.predict(LINE)
    s.says("**least squares**", near(squares, np.polyval(np.polyfit(s.X[:, 0], s.y, 1), LINE).T))
    s.says("one lies well above the tube", (_errors(s) > 0.3).sum() == 1)
    s.says("nine points", len(s.X) == 9)
    s.says("$1 - 0.81 = 0.19$", near(1**2 - 0.9**2, 0.19))
    s.says("$9 - 8.41 = 0.59$", near(3**2 - 2.9**2, 0.59))
    s.says("no more influence", near(s.expansion.c[s.expansion.vectors[:, 0] == 1.5], 1))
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
    s.says("a tilted plane", near(s.fitted.predict(s.X), plane.predict(floor), 0.01))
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
    s.says("at most 18 rings are dashed", _shares_bound_nu(s) and len(s.X) == 60)
    yield
    s.type("noise", 0.3)
    s.is_not_enough()
    s.type("noise", 0.45)
    s.says("on either side of 18", _shares_bound_nu(s))


def gp__squares(s):
    K, y = gaussian(s.X, s.X, 3), s.y - s.y.mean()
    alpha = KernelRidge(alpha=1e-4, kernel="precomputed").fit(K, y).dual_coef_
    s.says("is only 0.0001", near(s.expansion.c, alpha))
    s.says("misses many", (abs(s.fitted.predict(s.held_out[0]) - s.held_out[1]) > 0.6).sum() > 4)

    def norm(C, gamma):
        machine = SVR(C=C, gamma=gamma).fit(s.X, s.y)
        c, vectors = machine.dual_coef_[0], machine.support_vectors_
        return c @ gaussian(vectors, vectors, gamma) @ c, machine.score(s.X, s.y)

    usual = norm(1, 3)
    choices_are(
        s, *(np.less(other, usual).all() for other in (norm(0.1, 3), norm(10, 3), norm(1, 30)))
    )


def gp__system(s):
    def at_zero(penalty):
        return KernelRidge(alpha=penalty, kernel="rbf", gamma=0.693).fit(s.X, s.y).predict([[0]])[0]

    s.says("The kernel is 0.5 between them", near(s.expansion.kernel(s.X, s.X)[0], (1, 0.5)))
    s.says("so $u = 1$", near(s.expansion.c, (1, -1)))
    s.says("= 0.5$, as the curve shows", near([at_zero(0.5), *s.fitted.predict(s.X[:1])], 0.5))
    number_is(s, at_zero(1.5))
    s.type("penalty", 1.5)
    number_is(s, s.fitted.predict(s.X[:1])[0])


def gp__ridge(s):
    def rmses(penalty):
        ridge = KernelRidge(alpha=penalty, kernel="rbf", gamma=3).fit(s.X, s.y - s.y.mean())
        errors = (ridge.predict(X) + s.y.mean() - y for X, y in ((s.X, s.y), s.held_out))
        return [np.sqrt(np.mean(error**2)) for error in errors]

    s.says("= 0.5$$", near(np.sqrt(np.mean(np.square([0.1, -0.7]))), 0.5))
    training, held_out = rmses(1e-4)
    s.says("the held-out RMSE is over 1", training < 0.3 and held_out > 1)
    yield
    s.type("penalty", 10)
    s.is_not_enough()
    s.type("penalty", 0.3)
    s.says("About 0.3 is best", min((0.03, 0.1, 0.3, 1, 3), key=lambda p: rmses(p)[1]) == 0.3)
    s.says("The training error has risen", rmses(0.3)[0] > training)
    s.says("the held-out error has fallen", rmses(0.3)[1] < held_out)


def gp__process(s):
    def band():
        return s.views["input"].picture.areas[0].outline[:, 1].max()

    samples = _samples(s)
    s.says("five pink curves", len(samples) == 5)
    s.says("here 0", near(s.y.mean(), 0))
    misses = [abs(np.interp(s.X[:, 0], *sample.T) - s.y).max() for sample in samples]
    s.says("ignore the points", min(misses) > 0.5)
    s.says("to 1.41", near([band(), 2 * 0.5**0.5], 1.41, 0.005))
    s.type("amplitude", 2)
    number_is(s, band())
    s.says("swing twice as far", near(_samples(s)[..., 1], 2 * samples[..., 1]))


def gp__prior(s):
    def turns():
        return (np.diff(np.sign(np.diff(_samples(s)[:, ::3, 1]))) != 0).sum()

    before, kernel = turns(), s.expansion.kernel(np.array([[0.1], [2]]), np.zeros((1, 1)))
    s.says("= 0.99$", near(kernel[0], 0.99, 0.005))
    s.says("= 0.02$", near(kernel[1], 0.02, 0.005))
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
    s.says(r"ridge with $\lambda = 1$", near(s.pinned.predict(LINE), curve))
    close = KernelRidge(alpha=0.005, kernel="rbf", gamma=1).fit(s.X, s.y - s.y.mean())
    s.says("= 0.005$", near(s.fitted.predict(LINE), close.predict(LINE) + s.y.mean()))
    yield
    s.type("noise_variance", 1)
    s.is_not_enough()
    s.type("noise_variance", 2)
    s.says("the curves agree everywhere", near(s.fitted.predict(LINE), curve))


def gp__evidence(s):
    guess = _process(s, 30, 0.3, 1).log_marginal_likelihood_value_
    s.says("below $-30$", near(s.facts["log_evidence"], guess) and guess < -30)
    s.says("noise of variance 0.04", near(s.app.experiment.recipe.noise**2, 0.04))
    yield
    s.user.push(s.panel.controls.evidence.maximise)
    s.user.settle()
    model = s.app.experiment.model
    _process(s, model.kernel.gamma, model.noise, model.amplitude)
    s.says(r"$\gamma$ near 0.8", near(model.kernel.gamma, 0.8, 0.05))
    s.says(r"$\sigma^2$ near 0.05", near(model.noise, 0.05, 0.005))
