"""An SVM as scikit-learn code."""

import math
import textwrap
from typing import TYPE_CHECKING

import numpy as np

from kvis.models.contracts import Problem
from kvis.models.settings import Code

if TYPE_CHECKING:
    from kvis.models.svm.settings import SvmSettings

# scikit-learn's own `probability=True` shuffles differently, and is deprecated.
_PROBABILITIES = """\
# Platt's sigmoid for each pair of classes, fitted to five-fold cross-validated scores.
classes, pairs = model.classes_, {}
for i, j in combinations(range(len(classes)), 2):
    rows = shuffled[np.isin(y[shuffled], classes[[i, j]])]
    later, f = y[rows] == classes[j], np.empty(len(rows))
    for fold in np.array_split(np.arange(len(rows)), min(5, len(rows))):
        kept = np.delete(rows, fold)
        if len(set(y[kept])) == 2:
            f[fold] = clone(model).fit(X[kept], y[kept]).decision_function(X[rows[fold]])
        else:
            f[fold] = 1 if y[kept[0]] == classes[j] else -1
    targets = np.where(later, 1 - 1 / (later.sum() + 2), 1 / ((~later).sum() + 2))
    sigmoid = LogisticRegression(C=1e12, tol=1e-8).fit(
        np.tile(f, 2)[:, None], np.repeat([1, 0], len(f)), np.append(targets, 1 - targets)
    )
    pairs[i, j] = clone(model).fit(X[rows], y[rows]), sigmoid

def probabilities(X):
    \"\"\"A column for each class, by pairwise coupling.\"\"\"
    r = np.zeros((len(X), len(classes), len(classes)))
    for (i, j), (machine, sigmoid) in pairs.items():
        within = sigmoid.predict_proba(machine.decision_function(X)[:, None])
        r[:, i, j], r[:, j, i] = within.clip(1e-7, 1 - 1e-7).T
    Q = np.eye(len(classes)) * (r**2).sum(axis=1)[:, None] - r * r.swapaxes(1, 2)
    p = np.linalg.solve(Q + 1, np.ones((len(X), len(classes), 1)))[..., 0]
    return p / p.sum(axis=1, keepdims=True)

def predict(X):
    return model.predict(X)

print(f"Training log loss: {log_loss(y, probabilities(X)):.4f}")
predict.probabilities = probabilities
return predict"""
_PROBABILITY_IMPORTS = (
    "from itertools import combinations",
    "from sklearn.base import clone",
    "from sklearn.linear_model import LogisticRegression",
    "from sklearn.metrics import log_loss",
)
# Points on the boundary count as inside, and SMO finds it only to within its tolerance.
_NOVELTY = """\
model.fit(X)

def predict(X):
    return np.where(model.decision_function(X) >= -model.tol, 1, -1)

predict.f = model.decision_function
return predict"""
_LAPLACE = """\
folds = [(np.setdiff1d(shuffled, f), f) for f in np.array_split(shuffled, min(5, len(y)))]
errors = np.abs(y - cross_val_predict(model, X, y, cv=folds))
print(f"Laplace scale: {errors[errors <= 5 * 2**0.5 * errors.mean()].mean():.6g}")
return model.predict"""


def svm_code(settings: "SvmSettings", problem: Problem) -> Code:
    imports, kernel = settings.kernel.resolved(problem.X).code()
    name, arguments = _estimator(settings, problem)
    imports = *imports, f"from sklearn.svm import {name}"
    model = f"model = {name}({', '.join([kernel, *arguments, *_stopping(settings, problem)])})\n"
    model = settings.kernel.definition + model
    if problem.task == "novelty":
        return Code(imports, model + _NOVELTY, has_scores=True)
    if settings.probability == "off":
        return Code(
            imports, f"{model}return model.fit(X, y).predict", "model.fit(X, y).decision_function"
        )
    from kvis.models.svm.folds import shuffle_ranks

    order = np.argsort(shuffle_ranks(problem.keys, problem.seed)).tolist()
    rows = textwrap.fill(str(order), 90, initial_indent="    ", subsequent_indent="     ")
    start = f"{model}model.fit(X, y)\nshuffled = np.array(  # the rows in kvis's order\n{rows}\n)\n"
    if problem.task == "classify":
        imports, body = (*imports, *_PROBABILITY_IMPORTS), start + _PROBABILITIES
        return Code(imports, body, "model.decision_function", has_probabilities=True)
    folding = "from sklearn.model_selection import cross_val_predict"
    return Code((*imports, folding), start + _LAPLACE)


def _estimator(settings: "SvmSettings", problem: Problem) -> tuple[str, list[str]]:
    """Its class in scikit-learn, and the arguments that set its form."""
    is_nu, nu = not isinstance(settings.nu, str), f"nu={settings.one_class_nu!r}"
    C = 'C=float("inf")' if math.isinf(settings.C) else f"C={settings.C!r}"
    if problem.task == "novelty":
        return "OneClassSVM", [nu]
    if problem.task == "regress":
        return ("NuSVR", [C, nu]) if is_nu else ("SVR", [C, f"epsilon={settings.epsilon!r}"])
    if is_nu:
        return "NuSVC", [nu]
    if settings.class_weight == "none":
        return "SVC", [C]
    # Each fold keeps the weights of the whole, so with probabilities they are spelled out.
    if settings.class_weight == "balanced" and settings.probability == "off":
        return "SVC", [C, 'class_weight="balanced"']
    factors = settings.weights(problem).tolist()
    weights = {label: factors[label] for label in sorted(set(problem.y.tolist()))}
    return "SVC", [C, f"class_weight={weights!r}"]


def _stopping(settings: "SvmSettings", problem: Problem) -> list[str]:
    tol = settings.tolerance(problem)
    arguments = [f"tol={tol!r}"] if tol != type(settings).tol else []
    if 0 <= settings.max_iter < 2**31:  # scikit-learn takes no larger cap
        arguments.append(f"max_iter={settings.max_iter}")
    elif math.isinf(settings.C):  # or SVC would never return from points that it cannot separate
        arguments.append("max_iter=10_000_000")
    return arguments
