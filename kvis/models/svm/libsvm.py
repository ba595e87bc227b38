"""LIBSVM's model files, of all five types.

There, a pair's f is positive for the earlier class; here, for the later. With more than two
classes their order breaks ties, so it is kept and the signs flip. Two classes swap instead, which
also sends f = 0 to the same class. Flipping f keeps Platt's A and negates B.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, counted, quoted
from kvis.core.palette import MOST_CLASSES
from kvis.core.steps import Steps
from kvis.data import libsvm
from kvis.data.dataset import TaskName
from kvis.data.imported import shortest
from kvis.data.limits import check_limit
from kvis.data.scaling import Scaler
from kvis.data.schema import Schema
from kvis.kernels import Gaussian, Kernel, Linear, Polynomial, Sigmoid
from kvis.kernels.base import KernelOverflow
from kvis.models.contracts import Model
from kvis.models.settings import ModelSettings
from kvis.models.svm.model import SvmModel
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.single import DENSITY_MARKS, OneClassModel, SingleMachine, SvrModel

_KERNELS: dict[str, type[Kernel]] = {
    "linear": Linear,
    "polynomial": Polynomial,
    "rbf": Gaussian,
    "sigmoid": Sigmoid,
}
_TASKS: dict[str, TaskName] = {
    "c_svc": "classify",
    "nu_svc": "classify",
    "one_class": "novelty",
    "epsilon_svr": "regress",
    "nu_svr": "regress",
}
_KEYWORDS = (  # of the lines that hold numbers, in LIBSVM's order
    *("degree", "gamma", "coef0", "nr_class", "total_sv", "rho", "label"),
    *("probA", "probB", "prob_density_marks", "nr_sv"),
)


def check_fits_file(settings: ModelSettings) -> None:
    """Refuse a model that the format cannot hold, before it is trained."""
    if settings.is_foreign:
        raise KvisError(f"A LIBSVM model file holds only kvis's SVM, not your {settings.title}.")
    if not isinstance(settings, SvmSettings):
        raise KvisError(
            f"A LIBSVM model file holds only an SVM, not the model {settings.name}. "
            "Export a script."
        )
    _kernel_type(settings.kernel)


def _kernel_type(kernel: Kernel) -> str:
    kind = next((name for name, known in _KERNELS.items() if type(kernel) is known), None)
    if kind is None:
        title = kernel.title if "kernel" in kernel.title else f"kernel “{kernel.title}”"
        raise KvisError(
            f"A LIBSVM model file cannot hold the {title}: it knows only "
            f"{', '.join(_KERNELS)}. Export a script."
        )
    return kind


def _orientation(classes: int) -> tuple[slice, int]:
    """The order of the classes and the sign of f, from ours to the file's or back."""
    return (slice(None, None, -1), 1) if classes == 2 else (slice(None), -1)


def model_text(
    model: Model, numbers: Sequence[int], first_index: int, *, threshold: float = 0.0
) -> str:
    """`numbers` are the labels to write for the data's classes.

    The file's f is ours less the threshold, and its sigmoid moves along to give the same P.
    """
    header: dict[str, Any]
    if isinstance(model, SvmModel) and model.has_margins:
        (order, sign), count = _orientation(len(model.labels)), len(model.labels)
        kind = "c_svc" if model.r is None else "nu_svc"
        coefficients, vectors = sign * model.coefficients.T[order], model.vectors[order]
        header = {"rho": sign * (model.biases + threshold), "nr_sv": model.counts[order]}
        header["label"] = [numbers[label] for label in model.labels[order]]
        if model.sigmoids is not None:
            A, B = model.sigmoids.T
            header |= {"probA": A, "probB": sign * (B + A * threshold)}
    elif isinstance(model, SingleMachine):
        coefficients, vectors, count = model.c[:, None], model.vectors, 2
        if isinstance(model, SvrModel):
            kind, header = "nu_svr" if model.is_nu else "epsilon_svr", {"probA": model.laplace}
        else:
            assert isinstance(model, OneClassModel)
            kind, header = "one_class", {"prob_density_marks": model.marks}
        header["rho"] = model.bias
    else:
        raise KvisError("A LIBSVM model file holds only a kernel SVM. Export a script.")
    header |= {key: value for key, _, value in model.kernel.entries()}
    header |= {"nr_class": count, "total_sv": len(vectors)}
    lines = [f"svm_type {kind}\n", f"kernel_type {_kernel_type(model.kernel)}\n"]
    for key in (key for key in _KEYWORDS if header.get(key) is not None):
        lines.append(f"{key} {' '.join(shortest(float(v)) for v in np.ravel(header[key]))}\n")
    return "".join([*lines, "SV\n", *libsvm.lines_of(coefficients, vectors, first_index)])


def range_text(scaler: Scaler, first_index: int) -> str:
    """For `svm-scale -r`. Any scaling maps some range onto −1 to 1."""
    ends = zip(scaler.centre - scaler.spread, scaler.centre + scaler.spread, strict=True)
    lines = (f"{i} {low:.17g} {high:.17g}\n" for i, (low, high) in enumerate(ends, first_index))
    return "x\n-1 1\n" + "".join(lines)


@dataclass(frozen=True, eq=False)
class ModelFile:
    """It does not say how many features there are, so the model waits for a schema."""

    kind: str  # its svm_type
    kernel: Kernel
    vectors: libsvm.SparseRows
    coefficients: Array  # (support vectors, classes − 1)
    rho: Array
    classes: tuple[str, ...]  # none unless it classifies
    counts: Array
    # The rows probA and probB; or a regression's probA; or the marks of a one-class machine.
    calibration: Array | None

    @property
    def task(self) -> TaskName:
        return _TASKS[self.kind]

    def in_units(self, centre: float, spread: float) -> Self:
        """The regression that predicts centre + spread·f."""
        laplace = None if self.calibration is None else self.calibration * spread
        c, rho = self.coefficients * spread, self.rho * spread - centre
        return replace(self, coefficients=c, rho=rho, calibration=laplace)

    def model(self, schema: Schema) -> tuple[SvmModel | SingleMachine, tuple[str, ...]]:
        """And its classes. A ν-SVC comes as the C-SVC that it equals, as the file holds no ν."""
        vectors = self.vectors.dense(schema.first_index, len(schema.features))
        if self.task != "classify":
            return self._single(vectors), ()
        (order, sign), labels = _orientation(len(self.classes)), np.arange(len(self.classes))
        rows, unknown = np.arange(len(vectors)), np.full(len(self.rho), np.nan)
        terms = vectors[order].copy(), self.counts[order], sign * self.coefficients[order].T
        model = SvmModel(
            self.kernel,
            labels,
            rows,
            rows,
            *terms,
            sign * self.rho,
            unknown,
            unknown,
            sigmoids=None if self.calibration is None else self.calibration.T * (1, sign),
        )
        return replace(model, **model.measured()), self.classes[order]

    def _single(self, vectors: Array) -> SingleMachine:
        c = self.coefficients[:, 0]
        with np.errstate(all="ignore"):
            squared_norm = float(c @ self.kernel.sums(vectors, c[None], vectors)[0])
        if not np.isfinite(squared_norm):
            raise KernelOverflow
        parts = self.kernel, vectors, np.arange(len(c)), c, float(self.rho[0]), squared_norm
        if self.task == "novelty":
            return OneClassModel(*parts, minimum=squared_norm / 2, marks=self.calibration)
        laplace = None if self.calibration is None else self.calibration.item()
        is_nu = self.kind == "nu_svr"
        return SvrModel(*parts, minimum=None, epsilon=None, is_nu=is_nu, laplace=laplace)

    @property
    def settings(self) -> SvmSettings:
        """The file holds no C, ν or ε. With these, its support vectors give about the same model.

        As α ≤ C, the largest α usually equals C. A one-class machine has Σα = νn.
        """
        alphas, probability = np.abs(self.coefficients), "off" if self.calibration is None else "on"
        settings = SvmSettings(self.kernel, probability=probability)
        if self.task == "novelty":
            return replace(settings, nu=float(np.clip(alphas.mean(), 1e-9, 1)))
        C = float(np.clip(alphas.max(initial=0), 1e-12, 1e12)) if alphas.size else settings.C
        return replace(settings, C=C, epsilon=0.0 if self.task == "regress" else settings.epsilon)


def is_model(text: str) -> bool:
    return text.lstrip().startswith("svm_type")


@dataclass(frozen=True)
class _Header:
    name: str
    words: dict[str, list[str]]
    length: int  # in lines, with "SV"

    @classmethod
    def parse(cls, lines: list[str], name: str) -> Self:
        found: dict[str, list[str]] = {}
        for number, line in enumerate(lines, 1):
            key, *words = line.split() or [""]
            if key == "SV":
                return cls(name, found, number)
            if key not in ("", "svm_type", "kernel_type", *_KEYWORDS):
                raise KvisError(f"{name}, line {number}: {quoted(key)} is not a keyword of LIBSVM.")
            found[key] = words
        raise KvisError(f"{name} is cut short: the line “SV” is missing.")

    def choice(self, key: str, known: dict[str, Any]) -> str:
        if key not in self.words:
            raise KvisError(f"{self.name} needs a {key}.")
        if (word := " ".join(self.words[key])) not in known:
            names = ", ".join(known)
            raise KvisError(f"{self.name} has the {key} {quoted(word)}; kvis reads {names}.")
        return word

    def numbers(self, key: str, count: int = 1, kind: type = float) -> Array:
        try:
            values: Array = np.array([kind(word) for word in self.words[key]], dtype=kind)
        except (KeyError, ValueError, OverflowError):
            values = np.empty(0)
        if len(values) != count or not np.isfinite(values).all():
            wanted = counted(count, "fitting value")
            raise KvisError(f"{self.name}: “{key}” is missing, or does not hold {wanted}.")
        return values

    def kernel(self) -> Kernel:
        make = _KERNELS[self.choice("kernel_type", _KERNELS)]
        settings = {key: self.numbers(key).item() for key in make.declarations()}
        try:
            return make(**settings)
        except KvisError as error:
            raise KvisError(f"{self.name}: {error}") from None

    def calibration(self, task: TaskName, pairs: int) -> Array | None:
        if task == "classify" and {"probA", "probB"} & set(self.words):
            return np.array([self.numbers(key, pairs) for key in ("probA", "probB")])
        if task == "regress" and "probA" in self.words:
            if (scale := self.numbers("probA")) < 0:
                raise KvisError(
                    f"{self.name}: “probA” is the errors' scale, so it is not negative."
                )
            return scale
        if task == "novelty" and "prob_density_marks" in self.words:
            if (np.diff(marks := self.numbers("prob_density_marks", DENSITY_MARKS)) < 0).any():
                raise KvisError(f"{self.name}: “prob_density_marks” is not in rising order.")
            return marks
        return None


def parse_model(lines: list[str], name: str) -> Steps[ModelFile]:
    header = _Header.parse(lines, name)
    kind, kernel = header.choice("svm_type", _TASKS), header.kernel()
    [count], task = header.numbers("nr_class", kind=int).tolist(), _TASKS[kind]
    check_limit(name, count, MOST_CLASSES, "classes")
    classes, counts = tuple[str, ...](), header.numbers("total_sv", kind=int)
    total, pairs = counts.item(), count * (count - 1) // 2
    if task == "classify":
        if count < 2:
            raise KvisError(f"{name} needs at least two classes.")
        classes = tuple(map(str, header.numbers("label", count, int)))
        counts = header.numbers("nr_sv", count, int)
        if len(set(classes)) < count:
            raise KvisError(f"{name} repeats a label.")
    elif count != 2:
        raise KvisError(f"{name} is of type {kind}, whose “nr_class” is 2, not {count}.")
    rho, calibration = header.numbers("rho", pairs), header.calibration(task, pairs)
    vectors = yield from libsvm.parse(lines[header.length :], name, header.length + 1)
    if not len(vectors) == total == sum(counts.tolist()) or min(counts) < 0:
        raise KvisError(f"{name} has {len(vectors)} support vectors, which its header contradicts.")
    if not len(vectors) and task != "regress":  # whose tube can hold all points
        raise KvisError(f"{name} has no support vectors.")
    for line, lead in zip(vectors.lines, vectors.leads, strict=True):
        if len(lead) != count - 1:
            raise KvisError(f"{name}, line {line}: a coefficient is missing or one too many.")
    coefficients = np.reshape(vectors.leads, (-1, count - 1))
    return ModelFile(kind, kernel, vectors, coefficients, rho, classes, counts, calibration)
