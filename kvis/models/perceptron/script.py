"""A kernel perceptron as NumPy code that makes the same mistakes as kvis."""

from typing import TYPE_CHECKING

from kvis.models.contracts import Code

if TYPE_CHECKING:
    from kvis.models.perceptron.settings import PerceptronSettings

_BODY = """\
def k(A, B):
    return {kernel}

classes, machines = np.unique(y), []
order = np.random.default_rng({seed}).random(len(y)).argsort()
for first, second in combinations(classes, 2):
    rows = order[np.isin(y[order], (first, second))]
    points, signs = X[rows], np.where(y[rows] == second, 1, -1)
    c, f, i = np.zeros(len(rows)), np.zeros(len(rows)), -1
    for _ in range({cap}):
        wrong = np.flatnonzero(signs * f <= 0)
        if not len(wrong):
            break
        i = wrong[np.searchsorted(wrong, i + 1) % len(wrong)]  # the next one, going round
        c[i] += signs[i]
        f += signs[i] * k(points[[i]], points)[0]
    machines.append((first, second, points[c != 0], c[c != 0]))

def predict(X):
    winners = np.array([np.where(c @ k(P, X) > 0, b, a) for a, b, P, c in machines])
    return classes[(winners[:, :, None] == classes).sum(axis=0).argmax(axis=1)]

return predict"""


def perceptron_code(settings: "PerceptronSettings", seed: int) -> Code:
    # The arguments of an SVC: either a function, or a name and its settings.
    imports, arguments = settings.kernel.code()
    kernel = arguments.removeprefix("kernel=lambda A, B: ")
    if kernel == arguments:
        kernel = f"pairwise_kernels(A, B, metric={arguments.removeprefix('kernel=')})"
        imports = (*imports, "from sklearn.metrics.pairwise import pairwise_kernels")
    if settings.has_bias:
        kernel += " + 1  # the 1 learns the bias"
    body = _BODY.format(kernel=kernel, seed=seed, cap=settings.max_iter)
    return Code((*imports, "from itertools import combinations"), body)
