"""scikit-learn's fitted SVC, NuSVC, SVR, NuSVR and OneClassSVM as kvis's own models of the same."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.data.scaling import Scaler
from kvis.kernels import Gaussian, Kernel, Laplacian, Linear, Polynomial, Sigmoid
from kvis.models.contracts import Model, Problem
from kvis.models.fitted import Fitted
from kvis.models.svm.model import SvmModel
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.single import OneClassModel, SvrModel

_KERNELS = {kind.name: kind for kind in (Linear, Polynomial, Gaussian, Laplacian, Sigmoid)}
_DIGITS = 9  # to which a support vector must equal a row


@dataclass(frozen=True)
class FunctionKernel(Kernel):
    name, title = "function", "Your function"

    function: Callable[[Array, Array], Array]

    @property
    def mathtext(self) -> str:
        return "k(s, t)"

    def __call__(self, A: Array, B: Array) -> Array:
        return np.asarray(self.function(A, B), float)

    def diagonal(self, A: Array) -> Array:
        return np.array([self(row, row).item() for row in A[:, None]])


class _OfOtherRows:
    """Some of its support vectors are not among the rows on show, so no view can place them."""

    def expansion(self, *classes: int) -> Any:
        return None

    def terms(self, *classes: int) -> Any:
        return super().expansion(*classes)  # type: ignore[misc]

    def alphas(self) -> Any:
        return None


class SvmOfOtherRows(_OfOtherRows, SvmModel):
    pass


class SvrOfOtherRows(_OfOtherRows, SvrModel):
    pass


class OneClassOfOtherRows(_OfOtherRows, OneClassModel):
    pass


def is_machine(final: Any) -> bool:
    return all(hasattr(final, name) for name in ("support_", "dual_coef_", "intercept_", "kernel"))


def read_machine(final: Any, scaler: Scaler, problem: Problem, labels: Array) -> Fitted:
    """`labels` are the indices of a classifier's classes, and must increase."""
    support, vectors = np.asarray(final.support_), _dense(final.support_vectors_)
    count = getattr(final, "shape_fit_", (len(problem.X),))[0]
    own = scaler(problem.X[support]) if count == len(problem.X) else None
    if callable(final.kernel) and not vectors.size:  # then scikit-learn keeps all its training rows
        vectors = _dense(final._BaseLibSVM__Xfit)[support]
    are_same_rows = own is not None and np.allclose(own, vectors, rtol=1e-6, atol=1e-6)
    if problem.task == "classify" and are_same_rows:
        are_same_rows = np.array_equal(problem.y[support], np.repeat(labels, final.n_support_))
    keys = problem.keys[support] if are_same_rows else _keys(vectors, scaler, problem)
    kernel, c, biases = kernel_of(final), _dense(final.dual_coef_), -np.ravel(final.intercept_)
    if problem.task == "classify":
        sign = 1 if len(labels) == 2 else -1  # with more classes, f is positive for the earlier
        counts, zeros = np.asarray(final.n_support_), np.zeros(len(biases))
        kind = SvmModel if (keys >= 0).all() else SvmOfOtherRows
        terms = support, keys, vectors, counts, sign * c, sign * biases
        svm = kind(kernel, labels, *terms, zeros, zeros)
        model: Model = _completed(svm, final, problem.y if are_same_rows else None)
    else:
        parts = kernel, vectors, keys, c[0], float(biases[0])
        model = _single(final, parts, problem, problem.y[support] if are_same_rows else None)
    equivalent = _settings(final, kernel, problem, labels) if are_same_rows else None
    return Fitted(model, scaler, equivalent=equivalent)


def _dense(values: Any) -> Array:
    return np.array(values.toarray() if hasattr(values, "toarray") else values, float)


def kernel_of(final: Any) -> Kernel:
    if callable(final.kernel):
        return FunctionKernel(final.kernel)
    kind = _KERNELS[final.kernel]
    values = {key: getattr(final, key) for key in kind.declarations()}
    if "gamma" in values:  # the number that "scale" or "auto" came to
        values["gamma"] = float(getattr(final, "_gamma", values["gamma"]))
    return kind(**values)


def _keys(vectors: Array, scaler: Scaler, problem: Problem) -> Array:
    """Of the rows that the support vectors are; −1 for one that is none of them."""
    known: dict[bytes, list[int]] = {}
    for row, key in zip(scaler(problem.X).round(_DIGITS) + 0.0, problem.keys.tolist(), strict=True):
        known.setdefault(row.tobytes(), []).append(key)
    found = (known.get(row.tobytes()) or [-1] for row in vectors.round(_DIGITS) + 0.0)
    return np.array([keys.pop() for keys in found], dtype=np.int64)


def _completed(svm: SvmModel, final: Any, y: Array | None) -> SvmModel:
    """With its norms and probabilities, and the r of ν-SVC if its training labels are known."""
    svm = replace(svm, **svm.measured())
    if hasattr(final, "predict_proba") and len(getattr(final, "_probA", ())):
        svm = replace(svm, sigmoids=np.column_stack([final._probA, -final._probB]))
    if not _has_nu(final):
        return svm
    if y is None:
        return replace(svm, r=np.zeros(len(svm.pairs)))
    sizes = np.array([np.isin(y, svm.labels[list(pair)]).sum() for pair in svm.pairs])
    totals = svm.squared_norms / 2 - svm.objectives  # Σα, which was νn before LIBSVM divided by r
    return replace(svm, r=final.nu * sizes / totals)


def _single(
    final: Any, parts: tuple[Kernel, Array, Array, Array, float], problem: Problem, z: Array | None
) -> Model:
    """`z` holds the support vectors' targets, if they are known."""
    kernel, vectors, keys, c, bias = parts
    sums, is_listed = kernel.sums(vectors, c[None], vectors)[0], (keys >= 0).all()
    norm = float(c @ sums)
    if problem.task == "novelty":
        return (OneClassModel if is_listed else OneClassOfOtherRows)(*parts, norm, minimum=norm / 2)
    is_nu, minimum = _has_nu(final), None
    epsilon = None if is_nu else float(final.epsilon)
    if z is not None:
        is_free = np.abs(c) < final.C * (1 - 1e-9)  # these lie on the tube's edge
        if is_nu and is_free.any():
            epsilon = float(np.median(np.abs(z - sums + bias)[is_free]))
        minimum = norm / 2 - float(c @ z) + (0 if is_nu else final.epsilon * float(np.abs(c).sum()))
    kind = SvrModel if is_listed else SvrOfOtherRows
    return kind(*parts, norm, minimum=minimum, epsilon=epsilon, is_nu=is_nu)


def _has_nu(final: Any) -> bool:
    return bool(getattr(final, "nu", None))


def _settings(final: Any, kernel: Kernel, problem: Problem, labels: Array) -> SvmSettings | None:
    """kvis's settings for the same problem, which its mathematics is then written in."""
    C = float(final.C) if getattr(final, "C", 0) else 1.0
    factors = np.asarray(getattr(final, "class_weight_", ()), float)
    is_weighted = problem.task == "classify" and (factors != 1).any()
    is_bounded = problem.task == "classify" and _has_nu(final)
    most = C * (factors.max() if is_weighted else 1) * (1 + 1e-9)
    if not is_bounded and np.abs(_dense(final.dual_coef_)).max(initial=0) > most:
        return None  # it was fitted with sample weights
    names = (problem.classes[label] for label in labels)
    return SvmSettings(
        Gaussian() if isinstance(kernel, FunctionKernel) else kernel,
        float(np.clip(C, 1e-12, 1e12)),
        tuple(zip(names, factors.clip(1e-9, 1e9), strict=True)) if is_weighted else "none",
        float(np.clip(final.tol, 1e-15, 1)),
        epsilon=float(getattr(final, "epsilon", 0)),
        nu=float(final.nu) if _has_nu(final) else "off",
    )
