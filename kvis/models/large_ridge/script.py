"""The script of a large ridge model: the same method, written out in NumPy."""

import textwrap

from kvis.core.steps import finish
from kvis.models.contracts import Problem
from kvis.models.large_ridge import eigenpro, reduction, system
from kvis.models.large_ridge.falkon import choosing_centres
from kvis.models.large_ridge.run import method_for, setting_up
from kvis.models.ridge import RidgeSettings
from kvis.models.settings import Code

_START = """\
def k(A, B):
    return {kernel}

penalty, n = {penalty!r}, len(X)
order = np.random.default_rng({seed}).permutation(n)  # every sample is the first few of these
"""
_CLASSES = (
    "classes = np.unique(y)\nZ = (y[:, None] == classes).astype(float)  # one for each class\n"
)
_EIGENPAIRS = """
def top_eigenpairs(M, count):
    V = np.random.default_rng({seed}).normal(size=(len(M), min(len(M), count + {spare})))
    for _ in range({rounds}):
        V = np.linalg.qr(M @ V)[0]
    values, turn = np.linalg.eigh(V.T @ M @ V)
    return values[::-1][:count], V @ turn[:, ::-1][:, :count]
"""
_REDUCTION = """
# The kernel sees only these principal components.
sample = X[order[:{rows}]] - X[order[:{rows}]].mean(axis=0)
directions = top_eigenpairs(sample.T @ sample, {sought})[1][:, :{kept}]
X = X @ directions
"""
_SOLVERS = {
    "exact": """
centres, C = X, np.linalg.solve(k(X, X) + penalty * np.eye(n), Z)
""",
    "eigenpro": """
# EigenPro: descent on (K + penalty * I) C = Z, damped along K's largest eigenvectors.
centres, Z, C = X[order], Z[order], np.zeros(Z.shape)
K = k(centres[:{first}], centres[:{first}])  # it starts from the exact solve on a sample
shift = max(penalty, {first_penalty} * K.diagonal().mean())
C[:{first}] = np.linalg.solve(K + shift * np.eye(len(K)), Z[:{first}])
values, U = top_eigenpairs(k(centres[:{size}], centres[:{size}]), {damped})
values = values.clip(min={least} * values[0]) + penalty
damping = (1 - (values[-1] / values) ** {power}) / values
random = np.random.default_rng({seed})
for number, count in enumerate({counts}):  # stopping early regularises
    visits, left = (random.permutation(n) if number else np.arange(n))[:count], 0
    for batch in np.split(visits, range({batch}, count, {batch})):
        K = k(centres[batch], centres)
        K[np.arange(len(batch)), batch] += penalty
        R = K @ C - Z[batch]
        along, squares = U.T @ (K[:, :{size}].T @ R), (R**2).sum(axis=0)
        curvature = (R * (K[:, batch] @ R)).sum(axis=0) - damping @ along**2
        rate, left = squares / np.where(curvature > 0, curvature, np.inf), left + squares.sum()
        C[batch] -= rate * R
        C[:{size}] += U @ (rate * damping[:, None] * along)
    if left <= {tolerance}**2 * (Z[visits] ** 2).sum():
        break
""",
    "falkon": """
# Ridge on the Nystroem features of these random centres, which is what Falkon converges to.
centres = X[[
{rows}
]]
whitening = np.linalg.inv(np.linalg.cholesky(k(centres, centres))).T
squares, products = penalty * np.eye(len(centres)), 0
for rows in np.array_split(np.arange(n), 1 + n // 4000):
    features = k(X[rows], centres) @ whitening
    squares, products = squares + features.T @ features, products + features.T @ Z[rows]
C = whitening @ np.linalg.solve(squares, products)
""",
}
_SCORES = """
def scores(points):
    parts = np.array_split({points}, 1 + len(points) // 500)
    return np.vstack([k(part, centres) @ C for part in parts]) + means

"""


def large_code(settings: RidgeSettings, problem: Problem) -> Code:
    (imports, kernel), seed = settings.kernel_code(problem), problem.seed
    method, is_values = method_for(settings, problem), problem.task == "regress"
    given, reduced = finish(setting_up(settings, settings.checked_kernel(problem), problem))
    body = _START.format(kernel=kernel, penalty=settings.penalty, seed=seed)
    body += "Z = y[:, None]\n" if is_values else _CLASSES
    body += "Z, means = Z - Z.mean(axis=0), Z.mean(axis=0)\n"
    if reduced or method.solver == "eigenpro":
        body += _EIGENPAIRS.format(seed=seed, spare=reduction.SPARE, rounds=reduction.ROUNDS)
    if reduced:
        rows, sought = reduced.sizes(problem.X.shape, settings.components_for(problem))
        body += _REDUCTION.format(rows=rows, sought=sought, kept=reduced.directions.shape[1])
    size, damped, batch = eigenpro.sizes(method.rows)
    centres = (
        finish(choosing_centres(given, settings.centres))[0] if method.solver == "falkon" else ()
    )
    body += _SOLVERS[method.solver].format(
        first=min(method.rows, system.FIRST_ROWS),
        first_penalty=system.FIRST_PENALTY,
        size=size,
        damped=damped,
        batch=batch,
        least=eigenpro.LEAST_VALUE,
        power=eigenpro.POWER,
        tolerance=eigenpro.TOLERANCE,
        counts=f"[n] * {int(method.passes)}" + " + [n // 2]" * bool(method.passes % 1),
        seed=seed,
        rows=textwrap.indent(textwrap.fill(", ".join(map(str, centres)), 90), "    "),
    )
    body += _SCORES.format(points="points @ directions" if reduced else "points")
    answer = "scores(points)[:, 0]" if is_values else "classes[scores(points).argmax(axis=1)]"
    body = f"{settings.kernel.definition}{body}return lambda points: {answer}"
    return Code(imports, body, "lambda points: np.diff(scores(points))[:, 0]")
