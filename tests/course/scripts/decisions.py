"""The lessons on one class, and on scores and decisions."""

import numpy as np
from sklearn.metrics import log_loss
from sklearn.svm import OneClassSVM

from tests.course.oracles import near, svc


def _one_class(s, **settings):
    return OneClassSVM(**{"gamma": 1, "nu": 0.1, "tol": 1e-8} | settings).fit(s.X)


def _f(s, X):
    return s.fitted.scores(np.array(X, float))[0]


def one_class__region(s):
    theirs = _one_class(s)
    f = theirs.decision_function(s.X)
    f[theirs.support_] -= theirs.dual_coef_[0]
    s.says(
        "ranks them by it", near(s.views["ranking"].picture.columns["oddness"], -np.sort(f), 0.02)
    )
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
    s.says(r"\alpha_i = \nu n", near(alphas.sum(), 10) and alphas.max() <= 1)
    yield
    s.type("nu", 0.29)
    s.is_not_enough()
    s.type("nu", 0.35)
    s.says("at most $\\nu n$ points are outside", (_f(s, s.X) < 0).sum() <= 35)
    s.says("at least $\\nu n$ points are support", s.facts["n_support"] >= 35)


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
    s.says("false alarms", (_one_class(s, gamma=30).predict(s.held_out[0]) < 0).mean() >= 0.4)


def decisions__threshold(s):
    (X, y), model, view = s.held_out, s.fitted.model, s.views["roc"]
    alarms = (svc(s, kernel="rbf", gamma=1, C=1).predict(X) > y).sum()
    yield
    stops = view.picture.stops
    path = stops[[view.picture.stop_of(0), np.argmax(stops[:, 1] >= 0.98)]]
    s.user.drag(view, view.graph.to_pixels(path) * s.app.appearance.magnification)
    s.rest()
    s.says("falls below 0", s.fitted.threshold < 0)
    s.says("More of A", (s.fitted.predict(X) > y).sum() > alarms)
    s.says("Nothing was trained", s.fitted.model is model)


def decisions__platt(s):
    yield
    s.user.type(s.views["roc"].entry, "25%")
    s.is_not_enough()
    s.user.type(s.views["roc"].entry, "20%")
    s.rest()
    P = s.fitted.model.probabilities(s.fitted.scores(s.data.X))[1]
    s.says("$4P = 1 - P$", s.fitted.predict(s.data.X) == (4 * P > 1 - P))


def decisions__losses(s):
    P = s.fitted.model.probabilities(s.fitted.scores(s.X))[1]
    s.says("logarithm of the odds", near(s.f(s.X), np.log(P / (1 - P)), 1e-6))
    yield
    s.says("above 0", np.count_nonzero(s.expansion.c) == len(s.X))


def decisions__calibration(s):
    X, y = s.held_out

    def chances():
        return s.fitted.model.probabilities(s.fitted.scores(X))[1]

    before = chances()
    yield
    s.type("C", 1000)
    s.says("crowd towards 0 and 1", abs(chances() - 0.5).mean() > abs(before - 0.5).mean() + 0.05)
    s.says("more than doubles", log_loss(y, chances()) > 2 * log_loss(y, before))
