"""Training a large ridge model: a first one from a sample, then one for each step of its solver."""

from dataclasses import replace

import numpy as np

from kvis.core.devices import choose_device, memory_explained, one_blas_thread
from kvis.core.errors import KvisError
from kvis.core.steps import Pieces
from kvis.kernels import Kernel
from kvis.models.cholesky import Gram, Singular
from kvis.models.contracts import Problem
from kvis.models.large_ridge.centres import Centres
from kvis.models.large_ridge.eigenpro import eigenpro, usual_passes
from kvis.models.large_ridge.falkon import USUAL_PASSES, falkon
from kvis.models.large_ridge.model import LargeRidge, Method, large_model
from kvis.models.large_ridge.reduction import Reduction
from kvis.models.large_ridge.system import (
    Solution,
    Solving,
    System,
    Targets,
    check_finite,
    first_solution,
)
from kvis.models.ridge import LOST_PENALTY, RidgeClassifier, RidgeModel, RidgeSettings
from kvis.models.stepwise import StepwiseRun, Work

_GPU_CELLS = 10**9  # kernel values in a pass
_DOUBLE = "With this kernel or solver, ridge needs double precision, and runs on the CPU."


def method_for(settings: RidgeSettings, problem: Problem) -> Method:
    solver, count = settings.solver_for(problem), len(problem.y)
    usual = {"exact": 1, "eigenpro": usual_passes(count), "falkon": USUAL_PASSES}[solver]
    return Method(solver, count, usual if isinstance(settings.passes, str) else settings.passes)


def setting_up(
    settings: RidgeSettings, kernel: Kernel, problem: Problem
) -> Pieces[tuple[System, Reduction | None]]:
    X, order = problem.X, np.random.default_rng(problem.seed).permutation(len(problem.y))
    reduction = yield from Reduction.of(X, order, settings.components_for(problem), problem.seed)
    X = (yield from reduction.reducing(X)) if reduction else X
    return System(kernel, X, Targets.of(problem), order, settings.penalty, problem.seed), reduction


class LargeRun(StepwiseRun):
    def __init__(self, settings: RidgeSettings, problem: Problem, device: str) -> None:
        self._settings, self._problem = settings, problem
        self._method, kernel = method_for(settings, problem), settings.checked_kernel(problem)
        count, solver = len(problem.y), self._method.solver
        cells = count * {"exact": 0, "eigenpro": count, "falkon": settings.centres}[solver]
        self._chosen = choose_device(device, worth_a_gpu=cells >= _GPU_CELLS)
        self._is_asked, self.converged = device != "auto", None
        self.device = "cpu" if solver == "exact" else self._chosen
        self._begin(self._training(kernel), problem)

    @property
    def warnings(self) -> tuple[str, ...]:
        warnings = [_DOUBLE] if self._is_asked and self.device != self._chosen else []
        if self.converged is False:
            warnings.append(
                f"Falkon has not converged in the most passes allowed, {self._method.passes:g}. "
                "Raise passes, or the penalty."
            )
        return tuple(warnings)

    def advance(self, until_step: int, deadline: float) -> None:
        with memory_explained("fewer points"):
            super().advance(until_step, deadline)

    def _training(self, kernel: Kernel) -> Work:
        settings, method = self._settings, self._method
        system, reduction = yield from setting_up(settings, kernel, self._problem)
        if method.solver == "exact":
            problem = replace(self._problem, X=np.asarray(system.X, float))
            plain = yield from settings.solving(kernel, problem, Gram.of)
            self.converged, centres = True, Centres(kernel, system.X, None)
            method = replace(method, converged=True)
            return large_model(replace(plain, vectors=system.X), centres, method, reduction)

        def model(solution: Solution, *, is_first: bool = False) -> LargeRidge:
            found = replace(method, is_first=is_first, converged=solution.converged)
            return large_model(self._plain(system, solution), solution.centres, found, reduction)

        first = yield from first_solution(system)
        yield model(first, is_first=True)
        solving: Solving = (
            eigenpro(system, first, method.passes, self._chosen)
            if method.solver == "eigenpro"
            else falkon(system, settings.centres, int(method.passes), self._chosen)
        )
        while True:
            # After a product BLAS's threads spin for a while, on the cores that the tiles need.
            has_batches = method.solver == "eigenpro" and self.steps > 0 and self.device == "cpu"
            with one_blas_thread(has_batches):
                try:
                    solution = next(solving)
                except StopIteration as end:
                    last: Solution = end.value
                    break
                except Singular:
                    raise KvisError(LOST_PENALTY) from None
                if solution:
                    self.device = solution.centres.device or "cpu"
                newest = model(solution) if solution else None
            yield newest
        # EigenPro is meant to stop early, so that is no failure.
        self.converged = last.converged or (None if method.solver == "eigenpro" else False)
        return model(last)

    def _plain(self, system: System, solution: Solution) -> RidgeModel | RidgeClassifier:
        Z, keys = system.Z, self._problem.keys[solution.rows]
        c, products = Z.outputs.T @ solution.C.T, Z.outputs.T @ solution.products @ Z.outputs
        check_finite(products)
        own, vectors = products.diagonal().clip(min=0), solution.centres.vectors[: len(keys)]
        if Z.labels is None:
            return RidgeModel(system.kernel, vectors, keys, c[0], -float(Z.means[0]), float(own[0]))
        norms = (own[:, None] + own - products - products.T).clip(min=0)
        np.fill_diagonal(norms, own)
        return RidgeClassifier(system.kernel, Z.labels, vectors, keys, c, -Z.means, norms)
