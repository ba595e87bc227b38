"""torch modules as people write them, untrained but with varied weights and running statistics."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.normal(size=(60, 2))
TWO, THREE, VALUES = (POINTS[:, 0] > 0).astype(int), np.arange(60) % 3, np.sin(POINTS[:, 0])
BYTES = RANDOM.integers(0, 256, (24, 3, 12, 12), dtype=np.uint8)
NORMALISED = (BYTES / 255 - [[[0.485]], [[0.456]], [[0.406]]]) / [[[0.229]], [[0.224]], [[0.225]]]
KINDS = np.arange(24) % 3


def made(build):
    """In training mode, as users leave it."""
    torch.manual_seed(0)
    module = build()
    for name, tensor in module.state_dict().items():
        if "running" in name or (tensor.ndim == 1 and name.endswith("weight")):
            tensor.uniform_(0.5, 1.5)
    return module


def chain(outputs, *last):
    first = nn.Linear(2, 8), nn.BatchNorm1d(8), nn.ReLU(inplace=True), nn.Dropout(0.5)
    return nn.Sequential(*first, nn.Linear(8, 6), nn.GELU(), nn.Linear(6, outputs), *last)


class Written(nn.Module):
    """Functional activations, and whatever `end` makes of the logits and the last hidden layer."""

    def __init__(self, outputs, end=lambda z, h: z):
        super().__init__()
        self.out, self.fc2, self.fc1 = nn.Linear(8, outputs), nn.Linear(8, 8), nn.Linear(2, 8)
        self.end = end

    def forward(self, x):
        self.hidden = torch.tanh(self.fc2(F.leaky_relu(self.fc1(x))))
        return self.end(self.out(self.hidden), self.hidden)


class Skipping(Written):
    def __init__(self, outputs):
        super().__init__(outputs)
        self.norm = nn.LayerNorm(8)

    def forward(self, x):
        h = F.relu(self.fc1(x))
        return self.out(self.norm(h + F.relu(self.fc2(h))))


class ByHand(nn.Module):
    def __init__(self):
        super().__init__()
        self.A, self.B = nn.Parameter(torch.randn(2, 5)), nn.Parameter(torch.randn(5, 1))
        self.b = nn.Parameter(torch.randn(1))

    def forward(self, x):
        return ((x @ self.A).relu() @ self.B + self.b).squeeze()


class Convnet(nn.Module):
    def __init__(self, first=lambda x: x, channels=3):
        super().__init__()
        self.conv1, self.norm = nn.Conv2d(channels, 4, 3, padding=1), nn.BatchNorm2d(4)
        self.conv2, self.fc = nn.Conv2d(4, 4, 3, padding="same", bias=False), nn.Linear(4, 3)
        self.first = first

    def maps(self, x):
        return F.relu(self.norm(self.conv1(self.first(x))), inplace=True)

    def forward(self, x):
        x = F.max_pool2d(self.maps(x), 2)
        out = self.conv2(x)
        out += x
        return F.log_softmax(self.fc(F.adaptive_avg_pool2d(out.relu(), 1).squeeze()), dim=1)
