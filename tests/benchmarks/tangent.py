"""The tangent kernel by layers against Jacobians (200 points, three ReLU layers of 256)"""

from statistics import median

import torch
from torch import nn

from kvis import tangent_kernel
from kvis.data.presets import Recipe
from kvis.models.nets.model import MlpRegressor
from tests.benchmarks.report import milliseconds, print_table, print_targets, timed

WIDTH, TARGET, REPEATS = 256, 50, 7


def point_by_point(net, X):
    gradients = (torch.autograd.grad(net(x)[0], [*net.parameters()]) for x in X)
    J = torch.stack([torch.cat([part.ravel() for part in parts]) for parts in gradients])
    return J @ J.T


def vectorised(net, X):
    gradient = torch.func.grad(lambda weights, x: torch.func.functional_call(net, weights, x)[0])
    weights = {name: p.detach() for name, p in net.named_parameters()}
    parts = torch.func.vmap(gradient, (None, 0))(weights, X).values()
    return sum(J @ J.T for J in (part.flatten(1) for part in parts))


def run():
    torch.manual_seed(0)
    sizes = (2, WIDTH), (WIDTH, WIDTH), (WIDTH, WIDTH)
    hidden = (part for size in sizes for part in (nn.Linear(*size), nn.ReLU()))
    net = nn.Sequential(*hidden, nn.Linear(WIDTH, 1)).double()
    X = torch.tensor(Recipe("moons", 200).generate().X)
    weights, biases = (
        tuple(getattr(layer, name).detach().numpy() for layer in net[::2])
        for name in ("weight", "bias")
    )
    network, points = MlpRegressor(weights, biases, "relu").network(), X.numpy()
    ways = {
        "By layers, in the window": lambda: torch.from_numpy(network.tangent(points, points)),
        "By layers, tangent_kernel": lambda: tangent_kernel(net, X),
        "Jacobians, by vmap": lambda: vectorised(net, X),
        "Jacobians, point by point": lambda: point_by_point(net, X),
    }
    grams = [way() for way in ways.values()]
    times = [median(timed(way)[0] for _ in range(REPEATS)) for way in ways.values()]
    gaps = [float((gram - grams[-1]).norm() / gram.norm()) for gram in grams]
    rows = [
        [name, milliseconds(own), *(f"{slow / own:.1f}" for slow in times[2:]), f"{gap:.0e}"]
        for name, own, gap in zip(ways, times, gaps, strict=True)
    ]
    print_table(["Method", "Time", "Times faster than vmap", "Than point by point", "Gap"], rows)
    print(f"\nMedians of {REPEATS} calls, in double precision. The gap is relative.")
    return print_targets(
        {
            f"the window's is {TARGET} times faster than both": min(times[2:]) >= TARGET * times[0],
            "the same matrix, to 10⁻¹²": max(gaps) < 1e-12,
        }
    )
