"""The window's exact lift, as an array."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM
from sklearn.utils.validation import check_is_fitted, validate_data

from kvis.api.machine import KernelMachine
from kvis.api.saved import SavedModel
from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError, listed
from kvis.data.dataset import TaskName
from kvis.data.images.imageset import ImageSet
from kvis.models.contracts import FeatureSpace, Model
from kvis.models.foreign.machines import kernel_of
from kvis.models.foreign.structure import taken_apart, task_of
from kvis.plots.projection import LANDMARKS, Projection

_MACHINES, _LINEAR = (SVC, NuSVC, SVR, NuSVR, OneClassSVM), (LinearSVC, LinearSVR)


@dataclass(frozen=True, eq=False)
class _InSpace:
    """A model's feature space, with training points and X as the rows that it takes."""

    task: TaskName
    space: FeatureSpace
    landmarks: Array
    points: Array
    bias: float
    flat: Array  # (landmarks, 2): v₁ and v₂ are turned to match these


def lift(model: Any, X: Any, *, pair: Sequence[Any] | None = None) -> Array:
    """X in the feature space of a fitted SVM, a pipeline that ends in one, or a loaded project.

    The shape is (n, 3). Let v₁ and v₂ be the directions at right angles to w in which the training
    points vary most, and u = ⟨w, φ(x)⟩/‖w‖. The columns are:

    - for two classes: v₁, v₂ and f(x)/‖w‖, the signed distance to the learned plane;
    - for one class: v₁, v₂ and u, all from the origin, which the plane lies b/‖w‖ above;
    - for a regression: u, v₁ and the prediction, which lies on the plane f = ‖w‖u − b.

    `pair` names two of `classes_`, of which the second lies above the plane.
    If the kernel has no feature space, or w = 0, it warns and column 2 is f(x).
    """
    steps, final = taken_apart(model)
    if not isinstance(final, (KernelMachine, SavedModel, *_MACHINES, *_LINEAR)):
        raise TypeError(
            "lift needs a KernelSVC or another SVM, a pipeline that ends in one, or a loaded "
            f"project, not {type(final).__name__}."
        )
    if isinstance(final, SavedModel) and not final._experiment.data.has_rows:
        raise KvisError(f"lift needs a model of points or images, not of {final._experiment.kind}.")
    check_is_fitted(final)
    places = _places_of(pair, final)
    for step in steps:
        X = step.transform(X)
    if isinstance(final, SavedModel):
        found = _of_saved(final, X, sorted(places))
    else:
        read = _of_own if isinstance(final, KernelMachine) else _of_scikit_learn
        found = read(final, X, sorted(places))
    if not (space := found.space).norm:
        cause = "w = 0, so there is no plane" if space.definite else "No feature space exists"
        clipped = "" if space.definite else ", and negative eigenvalues are clipped"
        warnings.warn(f"{cause}: column 2 is f(x){clipped}.", stacklevel=2)
    return _lifted(found) * (1, 1, 1 if places == sorted(places) else -1)


def _lifted(found: _InSpace) -> Array:
    space = found.space
    projection = Projection.of(space, found.landmarks)
    if found.task != "regress":  # turning would mix v₁ with v₂, which a regression leaves out
        projection = projection.aligned(found.landmarks, found.flat)
    places = projection(found.points)
    if found.task == "classify" or not space.norm:
        return places
    level = found.bias / space.norm
    if found.task == "novelty":
        return places + projection.to_origin(level)
    return np.column_stack([places[:, 2] + level, places[:, 0], places[:, 2] * space.norm])


def _places_of(pair: Sequence[Any] | None, final: Any) -> list[int]:
    """Of the two classes among `classes_`; none if it is no classifier."""
    classes = np.asarray(getattr(final, "classes_", ())).tolist()
    names = listed(list(map(str, classes)))
    if pair is None:
        if len(classes) > 2:
            raise KvisError(
                f"lift needs a model of two classes, not {len(classes)}. Choose two of {names}, "
                f"as in pair={tuple(classes[:2])!r}."
            )
        return list(range(len(classes)))
    if not classes:
        raise KvisError("pair is only for a classifier.")
    places = [classes.index(one) for one in pair if one in classes] if np.iterable(pair) else []
    if len(set(places)) != 2 or len(pair) != 2:
        raise KvisError(f"pair must be two different classes among {names}, not {pair!r}.")
    return places


def _bias(model: Model) -> float:
    expansion = None if model.task == "classify" else model.expansion()
    return expansion.bias if expansion else 0.0


def _of_saved(saved: SavedModel, X: Any, places: list[int]) -> _InSpace:
    fitted, data = saved._fitted, saved._experiment.data
    space = fitted.space(*(fitted.classifier.labels[places].tolist() if places else ()))
    rows = data.sample(LANDMARKS, ~saved._experiment.held_out)
    landmarks = fitted.model.read(data.batch(rows)) if isinstance(data, ImageSet) else data.X[rows]
    points = np.concatenate([landmarks[:0], *saved._inputs(X)])
    model, flat = fitted.model, landmarks[:, :2].astype(float)
    return _InSpace(model.task, space, landmarks, points, _bias(model), flat)


def _of_own(machine: KernelMachine, X: Any, places: list[int]) -> _InSpace:
    space, landmarks, points = machine._in_space(machine._checked(X), *places)
    model = machine._fitted.model
    return _InSpace(model.task, space, landmarks, points, _bias(model), landmarks[:, :2])


def _of_scikit_learn(svm: Any, X: Any, places: list[int]) -> _InSpace:
    """Its support vectors stand for the training points. A linear SVM has none, so X does.

    A projection needs only f at a point and its inner products with the landmarks. So those are
    the rows, and sparse ones stay sparse.
    """
    if getattr(svm, "kernel", "") == "precomputed":
        raise KvisError(
            f"A precomputed {type(svm).__name__} keeps no kernel values, which the lift needs. "
            "Give it the kernel as a function, or use kvis.KernelSVC."
        )
    X = validate_data(svm, X, reset=False, accept_sparse="csr", dtype=np.float64)
    if isinstance(svm, _LINEAR):
        vectors, definite = X, True
        terms, bias = _linear_plane(svm, places)
        c = np.ones(1)
    else:
        vectors = svm._BaseLibSVM__Xfit[svm.support_] if callable(svm.kernel) else None
        vectors = svm.support_vectors_ if vectors is None else vectors
        (c, bias), definite = _dual_plane(svm, places), kernel_of(svm).definite
        terms, c = vectors[np.flatnonzero(c)], c[c != 0]
    count = vectors.shape[0]
    if not count:
        raise KvisError(f"This {type(svm).__name__} has no support vectors, and so no plane.")
    landmarks = vectors[np.random.default_rng(0).choice(count, min(count, LANDMARKS), False)]

    def sums(Z: Any) -> Array:
        parts = blocks(Z.shape[0], len(c), 1 << 22)
        return np.concatenate([_kernel_values(svm, Z[rows], terms) @ c for rows in parts])

    def rows(Z: Any) -> Array:
        return np.column_stack([sums(Z) - bias, _kernel_values(svm, Z, landmarks)])

    norm = max(0.0, float(c @ sums(terms))) ** 0.5 if definite else 0.0
    space = FeatureSpace(lambda A, _: A[:, 1:], lambda A: A[:, 0], norm, np.empty(0, int))
    task, flat = task_of(svm), _dense(landmarks[:, :2])
    assert task
    return _InSpace(task, replace(space, definite=definite), rows(landmarks), rows(X), bias, flat)


def _linear_plane(svm: Any, places: list[int]) -> tuple[Array, float]:
    """w as a row, and b. With more classes, the plane is where two classes' scores are equal."""
    weights = np.atleast_2d(_dense(svm.coef_))
    both = np.column_stack([weights, np.zeros(len(weights)) - svm.intercept_])
    own = both[0] if len(both) == 1 else both[places[1]] - both[places[0]]
    return own[None, :-1], float(own[-1])


def _dual_plane(svm: Any, places: list[int]) -> tuple[Array, float]:
    """c of every support vector, and b, in f(x) = Σ cᵢ k(xᵢ, x) − b."""
    coefficients = _dense(svm.dual_coef_)
    if len(svm.intercept_) == 1:
        return coefficients[0], -float(svm.intercept_[0])
    # With more classes, scikit-learn's machines are positive for the earlier one.
    (first, second), count = places, len(svm.classes_)
    own = np.repeat(np.arange(count), svm.n_support_)
    c = coefficients[second - 1] * (own == first) + coefficients[first] * (own == second)
    return -c, float(svm.intercept_[[*combinations(range(count), 2)].index((first, second))])


def _kernel_values(svm: Any, A: Any, B: Any) -> Array:
    if callable(kernel := getattr(svm, "kernel", "linear")):
        return _dense(kernel(A, B))
    own = {} if kernel == "linear" else vars(kernel_of(svm))
    return pairwise_kernels(A, B, kernel, filter_params=True, **own)


def _dense(values: Any) -> Array:
    return np.asarray(values.toarray() if sparse.issparse(values) else values, float)
