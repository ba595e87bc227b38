"""Gaussian process regression (Rasmussen and Williams, 2006, chapter 2).

The prior over f has the covariance a·k(s, t), and the mean of the training values as its mean.
A value is f plus noise of variance σ². The posterior mean is the ridge regression with λ = σ²/a.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kvis.core.arrays import BLOCK_WORK, Array, SavedArrays, blocks, grid_points, require
from kvis.core.errors import KvisError
from kvis.core.settings import Number, setting
from kvis.core.steps import Pieces, finish
from kvis.kernels import Gaussian, Kernel
from kvis.kernels.base import Axis, axis_for, interpolated
from kvis.models.cholesky import Factor, Gram, Singular
from kvis.models.contracts import Fact, Model, Problem
from kvis.models.kernel_settings import CholeskySettings
from kvis.models.kernel_sum import KernelSum
from kvis.models.ridge import GramOf, RidgeModel, RidgeRun, fitting_values
from kvis.models.settings import Code, Run

LEAST, MOST = 1e-30, 1e30  # of the noise and the amplitude
_VARIANCE = Number(LEAST, MOST, slider=(1e-4, 1e4), log=True, words=("scale",))
_NOISE_SHARE = 0.25  # of the values' variance, for noise=scale
_SINGULAR = (
    "The noise is lost in the rounding of this Gram matrix. Raise it, lower the amplitude, or "
    "scale the data."
)
_BODY = """\
def k(A, B):
    return {amplitude!r} * ({kernel})

L = np.linalg.cholesky(k(X, X) + {noise!r} * np.eye(len(X)))
c = cho_solve((L, True), y - y.mean())

def predict(points, return_std=False):
    K = k(points, X)
    if not return_std:
        return K @ c + y.mean()
    prior = np.array([k(point[None], point[None]).item() for point in points])
    explained = np.square(solve_triangular(L, K.T, lower=True)).sum(axis=0)
    return K @ c + y.mean(), np.sqrt(np.maximum(prior - explained, 0))

return predict"""


def log_evidence(fit: float, log_determinant: float, count: int, amplitude: float) -> float:
    """log p(z) = −½ zᵀM⁻¹z/a − ½ log det M − (n/2) log 2πa, with M = K + λI and `fit` = zᵀM⁻¹z."""
    return -0.5 * float(fit / amplitude + log_determinant + count * np.log(2 * np.pi * amplitude))


@dataclass(frozen=True, eq=False)
class GpModel(RidgeModel):
    noise: float
    amplitude: float
    log_evidence: float
    # Of K + λI. It is too large to save, so a saved model makes it again when it is first needed.
    factors: list[Factor] = field(default_factory=list)

    @property
    def _factor(self) -> Factor:
        if not self.factors:
            shift = self.noise / self.amplitude
            try:
                gram = finish(Gram.of(self.kernel, self.vectors, shift))
                self.factors.append(finish(gram.factored(shift)))
            except Singular:
                raise KvisError(_SINGULAR) from None
        return self.factors[0]

    def _variances(self, X: Array) -> Array:
        """a·(k(x, x) − k(x, X)(K + λI)⁻¹k(X, x)) for each row x."""
        factor, vectors, explained = self._factor, self.vectors, np.empty(len(X))
        cost = factor.cost + len(vectors) * self.kernel.cost(X.shape[1])
        at_once = min(BLOCK_WORK // cost, max(128, (1 << 17) // len(vectors)))
        for rows in blocks(len(X), 1, at_once):
            explained[rows] = factor.squares(self.kernel.with_gaps(vectors, X[rows]))
        return self.amplitude * (self.kernel.diagonal(X) - explained)

    def deviations(self, X: Array) -> Array:
        """Of f itself. A new measurement has the noise on top."""
        if X.shape[1] == 1 and len(X) and (axis := self._axis(X[:, 0])).weights is not None:
            return np.sqrt((axis.weights @ self._variances(axis.nodes[:, None])).clip(min=0))
        return np.sqrt(self._variances(X).clip(min=0))

    def _axis(self, places: Array) -> Axis:
        """The variance is a sum of products of two Gaussians, which are Gaussians of twice the γ.

        So, like f, it follows from its values at a few Chebyshev nodes.
        """
        if not isinstance(self.kernel, Gaussian) or float(self.kernel.gamma) > 1e11:
            return Axis(places)
        return axis_for(Gaussian(2 * float(self.kernel.gamma)), places)

    def grid_deviations(self, xs: Array, ys: Array) -> Array:
        across, up = self._axis(xs), self._axis(ys)
        at_nodes = self._variances(grid_points(across.nodes, up.nodes))
        variances = interpolated(at_nodes.reshape(len(up.nodes), -1), across, up)
        return np.sqrt(variances.clip(min=0)).ravel()

    def prior(self, X: Array) -> tuple[Array, Array]:
        variances = self.amplitude * self.kernel.diagonal(X)
        return np.full(len(X), -self.bias), np.sqrt(variances.clip(min=0))

    def samples(self, X: Array, count: int, *, of_prior: bool = False) -> Array:
        """mean + Lu, with LLᵀ the covariance at X and u normal. NaN where k has no value.

        u depends only on len(X), so at the same points the samples follow an edit smoothly.
        """
        random = np.random.default_rng(0)
        order = random.permutation(len(X))  # so that the first few, which decide most, lie apart
        draws = random.standard_normal((count, len(X)))
        mean = self.prior(X)[0] if of_prior else self.scores(X)[0]
        diagonal = self.kernel.diagonal(X)
        rows = order[np.isfinite(mean + diagonal)[order]]
        covariance = self.kernel.with_gaps(X[rows], X[rows])
        if not of_prior:
            K, factor = self.kernel.with_gaps(self.vectors, X[rows]), self._factor
            for some in blocks(len(rows), K.size + 4 * factor.cost, BLOCK_WORK):
                covariance[some] -= factor.solve(K[:, some]).T @ K
        root = _root(covariance, diagonal[rows]) * self.amplitude**0.5
        samples = np.full((count, len(X)), np.nan)
        samples[:, rows] = mean[rows] + draws[:, : len(rows)] @ root.T
        return samples

    def facts(self) -> tuple[Fact, ...]:
        help = "The log of the density of the training values under the prior. More is better."
        return (Fact("log_evidence", "Log evidence", self.log_evidence, help), *super().facts())

    def arrays(self) -> dict[str, Array]:
        names = "noise", "amplitude", "log_evidence"
        return super().arrays() | {name: np.array(getattr(self, name)) for name in names}


def _root(covariance: Array, prior: Array) -> Array:
    """L with LLᵀ = the covariance, plus as small a share of the prior variances as it needs."""
    for share in 10.0 ** np.arange(-12, -1, 2):
        try:
            return np.linalg.cholesky(covariance + np.diag(share * prior + 1e-300))
        except np.linalg.LinAlgError:
            continue
    return np.full(covariance.shape, np.nan)  # a typed formula that is no kernel at these points


@dataclass(frozen=True)
class GpSettings(CholeskySettings):
    name = "gp"
    title = "Gaussian process"
    step_name = "step"
    has_steps = False
    takes = ("values",)

    noise: float | str = setting(
        "scale",
        _VARIANCE,
        "Noise σ²",
        "The variance of the noise on each value: more noise gives a smoother function.",
    )
    amplitude: float | str = setting(
        "scale",
        _VARIANCE,
        "Amplitude",
        "Multiplies the kernel, and so the variance of f where there are no points.",
    )

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(Gaussian.for_drawing(), 0.04, 1.0)

    def resolved(self, problem: Problem) -> Self:
        """`scale` gives the prior the variance of the values, and the noise a quarter of that."""
        kernel, variance = self.kernel.resolved(problem.X), float(problem.y.var()) or 1.0
        noise, amplitude = self.noise, self.amplitude
        if noise == "scale":
            noise = rounded(_NOISE_SHARE * variance)
        if amplitude == "scale":
            with np.errstate(all="ignore"):
                size = float(kernel.diagonal(problem.X).mean())
            amplitude = rounded(variance / size if size > 0 else variance)
        return replace(self, kernel=kernel, noise=noise, amplitude=amplitude)

    def suited_to(self, problem: Problem) -> Self:
        suited = replace(super().suited_to(problem), noise="scale", amplitude="scale")
        try:
            return suited.resolved(problem)
        except KvisError:  # a typed formula that does not fit, which training will report
            return suited

    def start(self, problem: Problem, device: str = "auto") -> Run:
        return RidgeRun(self, problem, device)

    def fitting(self, problem: Problem, gram_of: GramOf) -> Pieces[Model]:
        kernel = self.checked_kernel(problem)
        return self.resolved(problem)._fitting(kernel, problem, gram_of)

    def _fitting(self, kernel: Kernel, problem: Problem, gram_of: GramOf) -> Pieces[Model]:
        noise, amplitude = float(self.noise), float(self.amplitude)
        try:
            fields, factor = yield from fitting_values(kernel, problem, noise / amplitude, gram_of)
        except Singular:
            raise KvisError(_SINGULAR) from None
        fit = float((problem.y + fields["bias"]) @ fields["c"])
        evidence = log_evidence(fit, factor.log_determinant, len(problem.y), amplitude)
        figures = {"noise": noise, "amplitude": amplitude, "log_evidence": evidence}
        return GpModel(**fields, **figures, factors=[factor])  # type: ignore[arg-type]

    def thaw(self, stored: SavedArrays, features: int) -> GpModel:
        fields = KernelSum.saved_fields(stored, self.kernel, features)
        require(0 < len(fields["vectors"]) <= self.most_points, "the training points")
        for name in "noise", "amplitude":
            fields[name] = stored.take(name, float).item()
            require(LEAST <= fields[name] <= MOST, f"the {name}")
        return GpModel(**fields, log_evidence=stored.take("log_evidence", float).item())

    def code(self, problem: Problem, steps: int) -> Code:
        (imports, kernel), numbers = self.kernel_code(problem), self.resolved(problem)
        body = _BODY.format(kernel=kernel, noise=numbers.noise, amplitude=numbers.amplitude)
        solving = "from scipy.linalg import cho_solve, solve_triangular"
        return Code((*imports, solving), self.kernel.definition + body)


def rounded(variance: float) -> float:
    """To three digits, which a form can show, and within the range of the settings."""
    return float(f"{min(MOST, max(LEAST, variance)):.3g}")
