"""LIBSVM's model files, for C-SVC.

There, a pair's f is positive for the earlier class; here, for the later. With more than two
classes their order breaks ties, so it is kept and the signs flip. Two classes swap instead, which
also sends f = 0 to the same class.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, quoted
from kvis.core.palette import MOST_CLASSES
from kvis.core.steps import Steps
from kvis.data import libsvm
from kvis.data.imported import shortest
from kvis.data.limits import check_limit
from kvis.data.scaling import Scaler
from kvis.data.schema import Schema
from kvis.kernels import Gaussian, Kernel, Linear, Polynomial, Sigmoid
from kvis.models.contracts import Classifier
from kvis.models.svm.model import SvmModel

_KERNELS: dict[str, type[Kernel]] = {
    "linear": Linear,
    "polynomial": Polynomial,
    "rbf": Gaussian,
    "sigmoid": Sigmoid,
}
_UNUSED = ("probA", "probB")
_KEYWORDS = ("degree", "gamma", "coef0", "nr_class", "total_sv", "rho", "label", "nr_sv", *_UNUSED)


def model_text(model: Classifier, numbers: Sequence[int], first_index: int) -> str:
    """`numbers` are the labels to write for the data's classes."""
    if not (isinstance(model, SvmModel) and model.has_margins):
        raise KvisError("A LIBSVM model file holds only a kernel SVM. Export a script.")
    kind = next((name for name, known in _KERNELS.items() if type(model.kernel) is known), None)
    if kind is None:
        raise KvisError(
            f"A LIBSVM model file cannot hold the {model.kernel.title}: it knows only "
            f"{', '.join(_KERNELS)}. Export a script."
        )
    order, sign = (slice(None, None, -1), 1) if len(model.labels) == 2 else (slice(None), -1)
    settings = [key for key in _KEYWORDS if key in model.kernel.declarations()]
    header: dict[str, Any] = {key: [getattr(model.kernel, key)] for key in settings} | {
        "nr_class": [len(model.labels)],
        "total_sv": [len(model.vectors)],
        "rho": sign * model.biases,
        "label": [numbers[label] for label in model.labels[order]],
        "nr_sv": model.counts[order],
    }
    lines = [f"{key} {' '.join(shortest(float(v)) for v in row)}\n" for key, row in header.items()]
    vectors = libsvm.lines_of(sign * model.coefficients.T[order], model.vectors[order], first_index)
    return "".join(["svm_type c_svc\n", f"kernel_type {kind}\n", *lines, "SV\n", *vectors])


def range_text(scaler: Scaler, first_index: int) -> str:
    """For `svm-scale -r`. Any scaling maps some range onto −1 to 1."""
    ends = zip(scaler.centre - scaler.spread, scaler.centre + scaler.spread, strict=True)
    lines = (f"{i} {low:.17g} {high:.17g}\n" for i, (low, high) in enumerate(ends, first_index))
    return "x\n-1 1\n" + "".join(lines)


@dataclass(frozen=True, eq=False)
class ModelFile:
    """It does not say how many features there are, so the model waits for a schema."""

    kernel: Kernel
    classes: tuple[str, ...]
    counts: Array
    rho: Array
    vectors: libsvm.SparseRows

    def model(self, schema: Schema) -> tuple[SvmModel, tuple[str, ...]]:
        count = len(self.classes)
        order, sign = (slice(None, None, -1), 1) if count == 2 else (slice(None), -1)
        vectors = self.vectors.dense(schema.first_index, len(schema.features))[order].copy()
        coefficients = sign * np.reshape(self.vectors.leads, (-1, count - 1))[order].T
        rows, unknown = np.arange(len(vectors)), np.full(len(self.rho), np.nan)
        parts = rows, rows, vectors, self.counts[order], coefficients, sign * self.rho
        model = SvmModel(self.kernel, np.arange(count), *parts, unknown, unknown)
        return replace(model, **model.measured()), self.classes[order]


def is_model(text: str) -> bool:
    return text.lstrip().startswith("svm_type")


def parse_model(lines: list[str], name: str) -> Steps[ModelFile]:
    header: dict[str, list[str]] = {}
    for number, line in enumerate(lines, 1):
        key, *words = line.split() or [""]
        if key == "SV":
            break
        if key == "svm_type" and words != ["c_svc"]:
            raise KvisError(f"{name} is a model of type {quoted(' '.join(words))}, not c_svc.")
        if key == "kernel_type" and " ".join(words) not in _KERNELS:
            known = ", ".join(_KERNELS)
            raise KvisError(f"{name} has the kernel {quoted(' '.join(words))}; kvis reads {known}.")
        if key not in ("", "svm_type", "kernel_type", *_KEYWORDS):
            raise KvisError(f"{name}, line {number}: {quoted(key)} is not a keyword of LIBSVM.")
        header[key] = words
    else:
        raise KvisError(f"{name} is cut short: the line “SV” is missing.")

    def read(key: str, count: int = 1, kind: type = float) -> Array:
        try:
            values: Array = np.array([kind(word) for word in header[key]], dtype=kind)
        except (KeyError, ValueError, OverflowError):
            values = np.empty(0)
        if len(values) != count or not np.isfinite(values).all():
            raise KvisError(f"{name}: “{key}” is missing, or does not hold {count} fitting values.")
        return values

    [count] = read("nr_class", kind=int).tolist()
    check_limit(name, count, MOST_CLASSES, "classes")
    if count < 2 or "kernel_type" not in header:
        raise KvisError(f"{name} needs a kernel_type and at least two classes.")
    make = _KERNELS[header["kernel_type"][0]]
    settings = {key: read(key).item() for key in make.declarations()}
    try:
        kernel = make(**settings)
    except KvisError as error:
        raise KvisError(f"{name}: {error}") from None
    classes, counts = tuple(map(str, read("label", count, int))), read("nr_sv", count, int)
    vectors = yield from libsvm.parse(lines[number:], name, number + 1)
    if not len(vectors) == read("total_sv", kind=int)[0] == sum(counts.tolist()) or min(counts) < 0:
        raise KvisError(f"{name} has {len(vectors)} support vectors, which its header contradicts.")
    if len(set(classes)) < count or not len(vectors):
        raise KvisError(f"{name} repeats a label, or has no support vectors.")
    for line_number, lead in zip(vectors.lines, vectors.leads, strict=True):
        if len(lead) != count - 1:
            raise KvisError(
                f"{name}, line {line_number}: a coefficient is missing or one too many."
            )
    return ModelFile(kernel, classes, counts, read("rho", count * (count - 1) // 2), vectors)
