"""An SVM as scikit-learn code."""

import math
from typing import TYPE_CHECKING

from kvis.models.contracts import Code, Problem

if TYPE_CHECKING:
    from kvis.models.svm.settings import SvmSettings


def svm_code(settings: "SvmSettings", problem: Problem) -> Code:
    imports, kernel = settings.kernel.resolved(problem.X).code()
    hard = math.isinf(settings.C)
    arguments = [kernel, 'C=float("inf")' if hard else f"C={settings.C!r}"]
    if settings.class_weight == "balanced":
        arguments.append('class_weight="balanced"')
    elif not isinstance(settings.class_weight, str):
        factors = settings.weights(problem).tolist()
        weights = {label: factors[label] for label in sorted(set(problem.y.tolist()))}
        arguments.append(f"class_weight={weights!r}")
    if settings.tol != type(settings).tol:
        arguments.append(f"tol={settings.tol!r}")
    if 0 <= settings.max_iter < 2**31:  # SVC takes no larger cap
        arguments.append(f"max_iter={settings.max_iter}")
    elif hard:  # or SVC would never return from points that it cannot separate
        arguments.append("max_iter=10_000_000")
    return Code(
        (*imports, "from sklearn.svm import SVC"),
        f"model = SVC({', '.join(arguments)})\nreturn model.fit(X, y).predict",
    )
