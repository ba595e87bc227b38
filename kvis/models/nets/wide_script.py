"""The wide network as torch code, which draws the same weights and takes the same steps."""

import numpy as np

from kvis.kernels.networks import BIAS_VARIANCE, WEIGHT_VARIANCE, Ntk
from kvis.models.contracts import Problem
from kvis.models.nets.wide import WideSettings
from kvis.models.nets.wide_run import MOST_RISE, RENEWAL, ROUNDING, targets_of
from kvis.models.settings import Code

_VALUES = (
    "mean, spread = y.mean(), y.std() if np.ptp(y) else 1.0\ny = (y[:, None] - mean) / spread",
    "mean + spread * outputs(X)[:, 0]",
)
_TWO_CLASSES = (
    "classes = np.unique(y)\ny = np.where(y[:, None] == classes[1], 1.0, -1.0)",
    "classes[(outputs(X)[:, 0] > 0).astype(int)]",
)
_CLASSES = (
    "classes = np.unique(y)\ny = np.where(y[:, None] == classes, 1.0, -1.0)",
    "classes[outputs(X).argmax(axis=1)]",
)
_BODY = """\
{targets}
X, y, alpha = torch.tensor(X, dtype=torch.float64), torch.tensor(y), {alpha!r}
random, widths = np.random.default_rng({seed}), {widths}
# A layer's first column is its biases.
start = [torch.tensor(random.standard_normal((b, a + 1))) for a, b in zip(widths, widths[1:])]

def network(layers, h):
    for number, W in enumerate(layers):
        h = torch.{activation}(h) if number else h
        h = ({weight_variance!r} / h.shape[-1]) ** 0.5 * h @ W[:, 1:].T
        h = h + {bias_variance!r}**0.5 * W[:, 0]
    return h

def loss(layers):
    return (alpha * (network(layers, X) - f0) - y).square().sum() / len(y) / 2

def mean_diagonal(layers):  # of the tangent kernel
    def squared_gradient(x):
        return sum(part.square().sum() for part in grad(lambda at: network(at, x).sum())(layers))

    return float(vmap(squared_gradient, chunk_size={chunk})(X).mean()) / y.shape[1]

layers, f0 = start, network(start, X)
least = loss(layers)
for step in range({steps}):
    if step % {renewal} == 0:  # the second rate is n/μ, for the infinite kernel's largest μ
        rate = min({rate}, {most_rate!r})
    gradient = grad(loss)(layers)
    while True:
        tried = [W - rate / alpha**2 * part for W, part in zip(layers, gradient)]
        if (reached := loss(tried)) <= {most_rise!r} * least + {rounding!r}:
            break
        rate /= 2
    layers, least = tried, min(least, reached)

def outputs(X):
    X = torch.tensor(X, dtype=torch.float64)
    return alpha * (network(layers, X) - network(start, X)).numpy()

return lambda X: {result}"""


def script(settings: WideSettings, problem: Problem, steps: int) -> Code:
    X, outputs, rate = problem.X, targets_of(problem).shape[1], settings.learning_rate
    settings.check_size(problem, outputs)
    largest = np.linalg.eigvalsh(Ntk(settings.layers, settings.activation)(X, X))[-1]
    of_classes = _CLASSES if outputs > 1 else _TWO_CLASSES
    targets, result = _VALUES if problem.task == "regress" else of_classes
    body = _BODY.format(
        targets=targets,
        result=result,
        alpha=settings.laziness,
        seed=problem.seed,
        widths=settings.widths(X.shape[1], outputs),
        activation=settings.activation,
        weight_variance=WEIGHT_VARIANCE,
        bias_variance=BIAS_VARIANCE,
        steps=steps,
        chunk=8 if settings.layers > 1 else 256,
        renewal=RENEWAL,
        rate="1 / mean_diagonal(layers)" if rate == "auto" else repr(rate),
        most_rate=float(len(X) / largest),
        most_rise=MOST_RISE,
        rounding=ROUNDING,
    )
    imports = "import torch", "from torch.func import grad, vmap"
    return Code(imports, body, "lambda X: outputs(X)[:, 0]")
