"""The lessons on one class, and on scores and decisions."""

import numpy as np
from scipy.special import expit
from sklearn.metrics import confusion_matrix, log_loss, roc_auc_score
from sklearn.svm import SVC, OneClassSVM

from tests.course.answers import choices_are, number_is
from tests.course.oracles import near, svc


def _one_class(s, **settings):
    return OneClassSVM(**{"gamma": 1, "nu": 0.1, "tol": 1e-8} | settings).fit(s.X)


def _f(s, X):
    return s.fitted.scores(np.array(X, float))[0]


def one_class__usual(s):
    theirs = _one_class(s)
    s.says("The 100 points", len(s.X) == 100)
    s.says("adds up the bumps", near(_f(s, s.X), theirs.decision_function(s.X), 0.02))
    s.says("No weight", s.fitted.model.c > 0)
    far, b = _f(s, [(9, 9), (99, 99)]), theirs.offset_[0]
    choices_are(s, near(far, 0), near(far, -b, 0.02) and b > 0, far[1] < far[0] - 1)


def one_class__region(s):
    theirs = _one_class(s)
    f = theirs.decision_function(s.X)
    f[theirs.support_] -= theirs.dual_coef_[0]
    columns = s.views["ranking"].picture.columns
    s.says("ranks the points by it", near(columns["oddness"], -np.sort(f), 0.02))
    s.says("$1 + 0.65 = 1.65$", near([columns["f(x)"][0], -f.min()], (-0.65, 1.65), 0.005))
    yield
    s.stroke(s.X[f.argmax()] + 0.1)
    s.is_not_enough()
    s.press("Ctrl+Z")
    extent = s.views["input"].picture.extent
    xs, ys = np.meshgrid(*extent.grid(12, 12))
    places = np.column_stack([xs[1:-1, 1:-1].ravel(), ys[1:-1, 1:-1].ravel()])
    s.stroke(places[_f(s, places).argmin()])
    s.says(
        "near $b$", near(s.views["ranking"].picture.columns["oddness"][0], s.facts["bias"], 0.15)
    )


def one_class__nu(s):
    alphas = s.fitted.model.c
    s.says("the weights add up to 10", near(alphas.sum(), 10) and alphas.max() <= 1)
    theirs = _one_class(s)
    s.says("Here there are 6", (theirs.decision_function(s.X) < -1e-4).sum() == 6)
    s.says("Here there are 14", len(theirs.support_) == s.facts["n_support"] == 14)
    yield
    s.type("nu", 0.29)
    s.is_not_enough()
    s.type("nu", 0.35)
    s.says("such as 0.35", (_f(s, s.X) < 0).sum() <= 35)
    assert s.facts["n_support"] >= 35


def one_class__origin(s):
    s.says("within the ball", np.linalg.norm(s.views["lift"].picture.points.places, axis=1) <= 1)
    yield
    s.type("gamma", 0.05)
    theirs = _one_class(s, gamma=0.05)
    norm = np.sqrt(theirs.dual_coef_[0] @ theirs.score_samples(theirs.support_vectors_))
    s.says("a small cap", near(s.facts["distance"], theirs.offset_[0] / norm, 1e-3))


def one_class__new(s):
    s.says("about as many", abs((_f(s, s.held_out[0]) < 0).mean() - 0.1) < 0.08)
    yield
    s.type("gamma", 30)
    s.says("at most 10%", (_f(s, s.X) < 0).mean() <= 0.1)
    s.says("most new points", (_one_class(s, gamma=30).predict(s.held_out[0]) < 0).mean() > 0.5)


def decisions__errors(s):
    X, y = s.held_out
    counts = confusion_matrix(y, svc(s, kernel="rbf", gamma=1, C=1).predict(X))
    assert (counts == confusion_matrix(y, s.fitted.predict(X))).all()
    s.says("65 patients found and 10 missed", counts[1] == (10, 65))
    s.says("= 86.7", near(counts[1, 1] / counts[1].sum(), 0.867, 0.0005))
    s.says("63 points called A and 12 called B", counts[0] == (63, 12))
    number_is(s, 100 * counts[0, 1] / counts[0].sum())


def decisions__threshold(s):
    (X, y), model, view = s.held_out, s.fitted.model, s.views["roc"]
    scores = svc(s, kernel="rbf", gamma=1, C=1).decision_function(X)
    s.says("Here it is 0.92", near(roc_auc_score(y, scores), 0.92, 0.005))
    yield
    stops = view.picture.stops
    path = stops[[view.picture.stop_of(0), np.argmax(stops[:, 1] >= 0.98)]]
    s.user.drag(view, view.graph.to_pixels(path) * s.app.appearance.magnification)
    s.rest()
    s.says("below $-1$", s.fitted.threshold < -1)
    s.says("More than half of A", s.fitted.predict(X)[y == 0].mean() > 0.5)
    s.says("Nothing was trained", s.fitted.model is model)


def decisions__probability(s):
    P = s.fitted.model.probabilities(s.fitted.scores(s.data.X))[1]
    s.says(r"(2.28\, f(x) - 0.06)", near(P, expit(2.28 * s.f(s.data.X) - 0.06)))
    s.says("= 90", near(expit(2.28 - 0.06), 0.9, 0.005))
    number_is(s, 100 * expit(-2.28 - 0.06))


def decisions__platt(s):
    s.says("= 1.2$, and saying B costs 0.7", near((4 * 0.3, 1 - 0.3), (1.2, 0.7)))
    yield
    s.user.type(s.views["roc"].entry, "25%")
    s.is_not_enough()
    s.user.type(s.views["roc"].entry, "20%")
    s.rest()
    P = s.fitted.model.probabilities(s.fitted.scores(s.data.X))[1]
    s.says("$4P = 1 - P$", s.fitted.predict(s.data.X) == (4 * P > 1 - P))


def decisions__losses(s):
    P = s.fitted.model.probabilities(s.fitted.scores(s.X))[1]
    s.says(r"\mathrm{sigmoid}(f(x))", near(P, expit(s.f(s.X)), 1e-6))
    s.says("= 0.69$", near(log_loss([1], [0.5], labels=(0, 1)), 0.69, 0.005))
    losses = expit(2), log_loss([1], [expit(2)], labels=(0, 1))
    s.says("88%, and the loss is 0.13", near(losses, (0.88, 0.13), 0.005))
    s.says("a weight above 0", np.count_nonzero(s.expansion.c) == len(s.X))
    margins = np.linspace(-3, 9)
    log, hinge = -np.log(expit(margins)), (1 - margins).clip(min=0)
    is_the_kernel = len(SVC(gamma=4, C=3).fit(s.X, s.y).support_) == len(s.X)
    choices_are(s, (np.diff(log) < 0).all(), (log > hinge).all(), is_the_kernel)


def decisions__calibration(s):
    X, y = s.held_out

    def chances():
        return s.fitted.model.probabilities(s.fitted.scores(X))[1]

    before = chances()
    yield
    s.type("C", 1000)
    s.says("crowd towards 0 and 1", abs(chances() - 0.5).mean() > abs(before - 0.5).mean() + 0.05)
    s.says("more than doubles", log_loss(y, chances()) > 2 * log_loss(y, before))
