"""A multilayer perceptron as torch code that draws the same weights and batches as kvis."""

from itertools import pairwise
from typing import TYPE_CHECKING

from kvis.models.contracts import Code, Problem
from kvis.models.nets.activations import ACTIVATIONS

if TYPE_CHECKING:
    from kvis.models.nets.settings import MlpSettings

_OPTIMIZERS = {
    "adam": "Adam(net.parameters(), lr={})",
    "sgd": "SGD(net.parameters(), lr={})",
    "momentum": "SGD(net.parameters(), lr={}, momentum=0.9)",
    "rmsprop": "RMSprop(net.parameters(), lr={})",
}
_BODY = """\
classes, y = np.unique(y, return_inverse=True)
X, y = torch.tensor(X, dtype=torch.float32), torch.tensor(y)
random = np.random.default_rng({seed})
net = nn.Sequential(
{layers}
)
linears = [layer for layer in net if isinstance(layer, nn.Linear)]
for layer in linears:  # Glorot's initialisation
    reach = (6 / (layer.in_features + layer.out_features)) ** 0.5
    drawn = random.uniform(-reach, reach, (layer.out_features, layer.in_features + 1))
    layer.load_state_dict(dict(weight=torch.tensor(drawn[:, 1:]), bias=torch.tensor(drawn[:, 0])))

torch.manual_seed({seed})  # for dropout
optimizer = torch.optim.{optimizer}
for _ in range({epochs}):
    for rows in reversed(torch.tensor(random.permutation(len(y))).split({batch_size})):
        loss = nn.functional.cross_entropy(net(X[rows]), y[rows])
{penalties}        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
net.eval()
return lambda X: classes[net(torch.tensor(X, dtype=torch.float32)).argmax(dim=1).numpy()]"""


def mlp_code(settings: "MlpSettings", problem: Problem, epochs: int) -> Code:
    widths = (problem.X.shape[1], *settings.hidden)
    after = f"nn.{ACTIVATIONS[settings.activation].torch_name}(),"
    after += f" nn.Dropout({settings.dropout!r})," if settings.dropout else ""
    layers = [f"    nn.Linear({a}, {b}), {after}" for a, b in pairwise(widths)]
    penalties = (
        f"        loss += {factor!r} * sum(layer.weight.{size}().sum() for layer in linears)\n"
        for factor, size in ((settings.l1, "abs"), (settings.l2, "square"))
        if factor
    )
    body = _BODY.format(
        seed=problem.seed,
        layers="\n".join([*layers, f"    nn.Linear({widths[-1]}, len(classes)),"]),
        optimizer=_OPTIMIZERS[settings.optimizer].format(repr(settings.learning_rate)),
        epochs=epochs,
        batch_size=settings.batch_size,
        penalties="".join(penalties),
    )
    return Code(("import torch", "from torch import nn"), body)
